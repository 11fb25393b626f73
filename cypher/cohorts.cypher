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

// name: terms
MATCH (entity:Entity)
OPTIONAL MATCH (entity)-[link:REFERS_TO]->(concept:Concept)
RETURN entity.key AS key, entity.text, entity.sense, EXISTS { (entity)<-[:MENTIONS]-() }, concept.id, concept.name,
  concept.kind, link.score, link.method
ORDER BY key;

// name: mentions
// The caller cuts the sentences out, since each substring would read through the note from its start.
UNWIND $terms AS term
MATCH (:Entity {key: term})<-[mention:MENTIONS]-(note)
WHERE mention.status IN $statuses
WITH note, collect([term, mention.status, mention.start, mention.end, mention.sentence_start, mention.sentence_end]) AS own
MATCH (note)<-[:HAS_NOTE]-(patient)
RETURN patient.key, 'note ' + note.id, coalesce(note.time, note.known_at), note.text, own;

// name: facts
UNWIND $terms AS term
MATCH (entity:Entity {key: term})<-[fact:HAS_CODE|GIVEN|HAS_FINDING]-(owner)
WHERE type(fact) IN $types
MATCH (owner)<-[:HAD_STAY*0..1]-(patient:Patient)
RETURN patient.key, term, type(fact), CASE WHEN owner:Stay THEN owner.id END, fact.times,
  entity.text, entity.sense, fact.values;

// name: drugs_and_codes
MATCH (entity:Entity) WHERE EXISTS { (entity)<-[:GIVEN|HAS_CODE]-() }
RETURN entity.key, entity.text;

// name: notes_with_words
// A first sieve, blind to British spelling.
MATCH (patient:Patient)-[:HAS_NOTE]->(note:Note)
WITH patient, note, replace(replace(toLower(note.text), 'ae', 'e'), 'oe', 'e') AS text
WHERE all(needle IN $needles WHERE text CONTAINS needle)
RETURN patient.key, 'note ' + note.id, coalesce(note.time, note.known_at), note.text;

// name: has_relative_clock
RETURN EXISTS { (:Stay {clock: 'relative'}) };

// name: patients_of_ids
UNWIND $ids AS id
MATCH (patient:Patient {id: id})
RETURN id, patient.namespace, patient.key;

// name: version
MATCH (cohort:Cohort {name: $name}) RETURN cohort.version;

// name: write_members
// One transaction, so that nobody sees half a cohort. An edge that would come out the same is left alone.
MERGE (cohort:Cohort {name: $name})
SET cohort.version = $version
WITH cohort
CALL (cohort) {
  MATCH (patient:Patient)-[old:IN_COHORT]->(cohort)
  WHERE $members[patient.key] IS NULL OR $members[patient.key] <> properties(old)
  DELETE old
  RETURN count(CASE WHEN $members[patient.key] IS NULL THEN 1 END) AS left
}
CALL (cohort) {
  UNWIND keys($members) AS key
  MATCH (patient:Patient {key: key})
  WHERE NOT EXISTS { (patient)-[:IN_COHORT]->(cohort) }
  CREATE (patient)-[new:IN_COHORT]->(cohort)
  SET new = $members[key]
  RETURN count(*) AS written
}
RETURN written, left;

// name: members
MATCH (patient:Patient)-[member:IN_COHORT]->(:Cohort {name: $name})
RETURN patient.id AS patient_id, member.score AS score, member.evidence AS evidence, patient.namespace AS namespace,
  member.evidence_source AS evidence_source, member.term AS term, member.concept_id AS concept_id,
  member.reason AS reason, member.evidence_count AS evidence_count
ORDER BY score DESC, evidence_count DESC, patient_id, namespace;

// name: others
MATCH (cohort:Cohort) WHERE NOT cohort.name IN $names RETURN cohort.name;

// name: drop
MATCH (cohort:Cohort) WHERE cohort.name IN $names DETACH DELETE cohort;

// name: around
RETURN COLLECT { MATCH (concept:Concept)-[:IS_A*1..2]->(above:Concept) WHERE concept.id IN $ids RETURN DISTINCT above.id },
  COLLECT {
    MATCH (concept:Concept)-[:IS_A]->(parent:Concept) WHERE concept.id IN $ids
    WITH DISTINCT parent
    MATCH (parent)<-[:IS_A]-(beside:Concept)
    RETURN DISTINCT beside.id
  };

// name: strangers
// The last digits of ids say nothing about concepts, so this is a sample, and the same one each time.
MATCH (concept:Disease|Phenotype) WHERE concept.obsolete IS NULL AND size(concept.name) <= 30
RETURN concept.id AS id
ORDER BY reverse(id)
LIMIT $count;

// name: wordings
UNWIND $ids AS id
MATCH (concept:Concept {id: id})
RETURN id, concept.name, coalesce(concept.synonyms, []);

// name: concept_vectors
UNWIND $keys AS id
MATCH (concept:Concept {id: id}) WHERE concept.transe IS NOT NULL
RETURN id, concept.transe;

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

// name: characteristics
// Of the members, then of everyone else. A patient's age is that at their earliest stay.
MATCH (patient:Patient)
WITH patient, EXISTS { (patient)-[:IN_COHORT]->(:Cohort {name: $name}) } AS member,
  COLLECT { MATCH (patient)-[:HAD_STAY]->(stay) RETURN min(stay.age) }[0] AS age,
  COLLECT { MATCH (patient)-[:HAD_STAY]->(stay) RETURN max(toInteger(stay.died)) }[0] AS died
RETURN member, count(*) AS patients,
  [percentileCont(age, 0.5), percentileCont(age, 0.25), percentileCont(age, 0.75)] AS age,
  [sum(toInteger(patient.sex = 'female')), count(patient.sex)] AS female, [sum(died), count(died)] AS died
ORDER BY member DESC;
