"""The connection to Neo4j, its schema and migrations, and the project's own server."""
