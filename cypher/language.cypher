// name: subtypes
// The concepts $ids with their equivalents, twins and subtypes, through no cross-reference, group or LLM edge.
// A subtype's twin adds only the subtypes that its own ontology alone has: HPO files fibroma under sarcoma.
UNWIND $ids AS id
MATCH (:Concept {id: id})-[:SAME_AS|TWIN_OF*0..2]-(same:Concept)
WITH DISTINCT same
MATCH (same)<-[:IS_A*0..]-(subtype:Concept)
WITH DISTINCT subtype
MATCH (subtype)-[:SAME_AS|TWIN_OF*0..2]-(same:Concept)
WITH DISTINCT same
MATCH (same) (()<-[:IS_A]-(below:Concept) WHERE NOT EXISTS { (below)-[:SAME_AS|TWIN_OF]-() }){0,3} (concept)
RETURN DISTINCT concept.id AS id, concept.name AS name
ORDER BY id;

// name: concepts_of_curie
CALL () {
  MATCH (concept:Concept {id: $curie}) RETURN concept
  UNION
  MATCH (concept:Concept) WHERE NOT EXISTS { (:Concept {id: $curie}) } AND $curie IN concept.xrefs RETURN concept
}
WITH concept WHERE NOT concept:DiseaseGroup
RETURN concept.id AS id, concept.name AS name
ORDER BY id;

// name: concepts_of_words
// $search is in Lucene's syntax.
CALL db.index.fulltext.queryNodes('concept_words', $search, {limit: $limit}) YIELD node AS concept, score
WHERE concept.obsolete IS NULL AND NOT concept:DiseaseGroup
RETURN concept.id AS id, concept.name AS name, coalesce(concept.synonyms, []) AS synonyms
ORDER BY score DESC, id;

// name: wordings
UNWIND $ids AS id
MATCH (concept:Concept {id: id})
RETURN id, concept.name, coalesce(concept.synonyms, []);

// name: titles
// Of a code's descriptions, the one that most records give comes last.
MATCH (entity:Entity) WHERE entity.sense IN $codes AND EXISTS { (entity)<-[:HAS_CODE]-() }
RETURN entity.sense, entity.text ORDER BY COUNT { (entity)<-[:HAS_CODE]-() }, entity.text;
