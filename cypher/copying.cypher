// These run only on a project's own server, whose release has id(). Numbers take far less memory than element ids.

// name: last_node
MATCH (node) RETURN coalesce(max(id(node)), 0);

// name: nodes
MATCH (node) RETURN id(node), labels(node), properties(node);

// name: edges
MATCH (from)-[edge]->(to) RETURN id(from), id(to), type(edge), properties(edge);

// name: create_nodes
// Vectors come apart from the other properties, since SET would store them in twice the space.
UNWIND $rows AS row
CREATE (node:$(row[1]))
SET node = row[2]
WITH row, node
CALL (row, node) {
  UNWIND row[3] AS vector
  CALL db.create.setNodeVectorProperty(node, vector[0], vector[1])
}
RETURN row[0], id(node);

// name: create_edges
UNWIND $rows AS row
MATCH (from) WHERE id(from) = row[0]
MATCH (to) WHERE id(to) = row[1]
CREATE (from)-[edge:$(row[2])]->(to)
SET edge = row[3];

// name: constraints
SHOW CONSTRAINTS YIELD createStatement;

// name: indexes
SHOW INDEXES YIELD createStatement, type, owningConstraint
WHERE type <> 'LOOKUP' AND owningConstraint IS NULL
RETURN createStatement;
