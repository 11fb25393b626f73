"""A project's own Neo4j server."""
