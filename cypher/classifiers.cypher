// name: patients_of_ids
UNWIND $ids AS id
MATCH (patient:Patient {id: id})
RETURN id, patient.namespace, patient.key;

// name: patients
MATCH (patient:Patient) WHERE EXISTS { (patient)-[:HAS_NOTE]->() }
RETURN patient.key AS key, patient.id AS id, patient.namespace AS namespace
ORDER BY key;

// name: charts
UNWIND $patients AS key
MATCH (patient:Patient {key: key})
RETURN COLLECT { MATCH (patient)-[:HAS_NOTE]->(note) RETURN note.text ORDER BY note.time, note.key },
  COLLECT {
    MATCH (patient)-[:HAS_NOTE]->()-[mention:MENTIONS]->(entity:Entity) WHERE mention.status IN $statuses
    RETURN entity.key
  };
