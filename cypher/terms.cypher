// name: terms
MATCH (entity:Entity)
OPTIONAL MATCH (entity)-[link:REFERS_TO]->(concept:Concept)
RETURN entity.key AS key, entity.text, entity.sense, EXISTS { (entity)<-[:MENTIONS]-() }, concept.id, concept.name,
  concept.kind, link.score, link.method
ORDER BY key;

// name: around
RETURN COLLECT { MATCH (concept:Concept)-[:IS_A*1..2]->(above:Concept) WHERE concept.id IN $ids RETURN DISTINCT above.id },
  COLLECT {
    MATCH (concept:Concept)-[:IS_A]->(parent:Concept) WHERE concept.id IN $ids
    WITH DISTINCT parent
    MATCH (parent)<-[:IS_A]-(beside:Concept)
    RETURN DISTINCT beside.id
  };

// name: sample
// The last digits of ids say nothing about concepts, so this is a sample, and the same one each time.
MATCH (concept:Disease|Phenotype) WHERE concept.obsolete IS NULL AND size(concept.name) <= 30
RETURN concept.id AS id
ORDER BY reverse(id)
LIMIT $count;

// name: concept_vectors
UNWIND $keys AS id
MATCH (concept:Concept {id: id}) WHERE concept.transe IS NOT NULL
RETURN id, concept.transe;
