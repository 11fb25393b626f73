// Queries for users. Under each name: what it returns, then its parameters, with their defaults as JSON.
// `wardgraph query` turns plain words into concept ids: for $condition with its subtypes, for $concept and $other without.

// name: timeline
// A patient's stays, notes, findings, codes and drugs in order of time.
// $patient
MATCH (patient:Patient {id: $patient})
CALL (patient) {
  MATCH (patient)-[:HAD_STAY]->(stay)
  UNWIND [[stay.start, 'begins'], [stay.end, 'ends']] AS event
  WITH stay, event WHERE event[0] IS NOT NULL
  RETURN stay, event[0] AS at, stay.kind + ' stay' AS what, event[1] AS detail
  UNION ALL
  MATCH (patient)-[:HAS_NOTE]->(note)
  OPTIONAL MATCH (note)-[:DURING]->(stay)
  RETURN stay, coalesce(note.time, note.known_at) AS at, 'note ' + note.id AS what, note.text AS detail
  UNION ALL
  MATCH (patient)-[:HAD_STAY*0..1]->(owner)-[fact:HAS_FINDING|HAS_CODE|GIVEN]->(entity)
  // A finding shows once, and a code or drug at each occurrence.
  UNWIND range(0, coalesce(fact.count, 1) - 1) AS nth
  RETURN CASE WHEN owner:Stay THEN owner END AS stay, fact.times[nth] AS at,
    CASE type(fact) WHEN 'HAS_FINDING' THEN 'finding' WHEN 'HAS_CODE' THEN 'code' ELSE 'drug' END AS what,
    entity.text + CASE type(fact)
      WHEN 'HAS_FINDING' THEN ' (' + fact.variable + ' ' + toString(fact.values[0]) + ')'
      WHEN 'HAS_CODE' THEN ' (' + entity.sense + ')'
      ELSE rtrim(' ' + ltrim(coalesce(fact.doses[nth], '') + ' ' + coalesce(fact.routes[nth], ''))) END AS detail
}
WITH patient, stay, at, what, detail, coalesce(stay.clock = 'relative', false) AS relative
ORDER BY patient.namespace, CASE WHEN relative THEN coalesce([(stay)-[:PART_OF]->(whole) | whole.id][0], stay.id) END,
  at, what, detail
RETURN patient.namespace AS namespace, stay.id AS stay_id,
  CASE WHEN at IS NULL THEN null WHEN relative THEN toString(round(at / 3600.0, 1)) + ' h'
    ELSE toString(datetime({epochSeconds: at})) END AS time, what, detail;

// name: paths
// Patient-entity-disease paths, of one patient or of any. Denied and family mentions are left out.
// $patient = null
// $limit = 100
CALL () {
  MATCH (patient:Patient {id: $patient}) RETURN patient
  UNION ALL
  MATCH (patient:Patient) WHERE $patient IS NULL RETURN patient
}
MATCH path = (patient)-[:HAS_NOTE|HAD_STAY*0..1]->()-[fact:MENTIONS|HAS_CODE|HAS_FINDING]->(entity:Entity)
  -[:REFERS_TO]->(concept:Disease|Phenotype)
WHERE coalesce(fact.status, 'present') IN $affirmed
RETURN patient.id AS patient_id, entity.text AS entity, concept.id AS concept_id, concept.name AS disease, path
LIMIT $limit;

// name: patients_with
// Mentions and codes of a condition or its subtypes, with the sentence. Codes count as present.
// $condition
// $status = null
// $since = null
// $until = null
// $limit = 1000
UNWIND $condition AS id
MATCH (concept:Concept {id: id})<-[:REFERS_TO]-(entity)<-[fact:MENTIONS|HAS_CODE]-(record)
WHERE coalesce(fact.status, 'present') IN coalesce($status, $affirmed)
MATCH (record)<-[:HAS_NOTE|HAD_STAY*0..1]-(patient:Patient)
UNWIND coalesce(fact.times, [coalesce(record.time, record.known_at)]) AS at
WITH *, coalesce($zones[patient.namespace], 'UTC') AS zone
WHERE ($since IS NULL OR at >= datetime({date: date($since), timezone: zone}).epochSeconds)
  AND ($until IS NULL OR at < datetime({date: date($until) + duration('P1D'), timezone: zone}).epochSeconds)
WITH * ORDER BY patient.key, at, record.key, fact.start LIMIT $limit
RETURN patient.id AS patient_id, patient.namespace AS namespace, concept.name AS concept,
  coalesce(fact.status, 'present') AS status,
  CASE WHEN at IS NOT NULL AND NOT EXISTS { (record)-[:DURING*0..1]->({clock: 'relative'}) }
    THEN date(datetime({epochSeconds: at, timezone: zone})) END AS date,
  CASE WHEN record:Note THEN substring(record.text, fact.sentence_start, fact.sentence_end - fact.sentence_start)
    ELSE entity.sense + ' ' + entity.text END AS evidence;

// name: comorbidities
// The other diseases of patients with a condition, by number of patients.
// $condition
// $limit = 25
UNWIND $condition AS id
MATCH (:Concept {id: id})<-[:REFERS_TO]-()<-[fact:MENTIONS|HAS_CODE]-()<-[:HAS_NOTE|HAD_STAY*0..1]-(patient:Patient)
WHERE coalesce(fact.status, 'present') IN $affirmed
WITH collect(DISTINCT patient) AS group
WITH group, size(group) AS total
UNWIND group AS patient
MATCH (patient)-[:HAS_NOTE|HAD_STAY*0..1]->()-[fact:MENTIONS|HAS_CODE]->(entity)
WHERE coalesce(fact.status, 'present') IN $affirmed
WITH total, entity, collect(DISTINCT patient) AS affected
MATCH (entity)-[:REFERS_TO]->(other:Disease|Phenotype)
WHERE NOT other.id IN $condition
UNWIND affected AS patient
WITH total, other, count(DISTINCT patient) AS patients
RETURN other.id AS concept_id, other.name AS disease, patients, round(1.0 * patients / total, 3) AS share
ORDER BY patients DESC, concept_id LIMIT $limit;

// name: similar_patients
// Patients who share most of a patient's rarest concepts. A rarer concept weighs more.
// $patient
// $limit = 10
MATCH (patient:Patient {id: $patient})-[:HAS_NOTE|HAD_STAY*0..1]->()-[fact:MENTIONS|HAS_CODE]->()-[:REFERS_TO]->(concept)
WHERE coalesce(fact.status, 'present') IN $affirmed
WITH DISTINCT patient, concept
MATCH (concept)<-[:REFERS_TO]-(entity)
WITH patient, concept, sum(COUNT { (entity)<-[:MENTIONS]-() } + COUNT { (entity)<-[:HAS_CODE]-() }) AS uses
// What very many records share says little, and is costly to follow.
WHERE uses <= 5000
WITH * ORDER BY uses, concept.id LIMIT 20
MATCH (concept)<-[:REFERS_TO]-()<-[fact:MENTIONS|HAS_CODE]-()<-[:HAS_NOTE|HAD_STAY*0..1]-(other:Patient)
WHERE other <> patient AND coalesce(fact.status, 'present') IN $affirmed
WITH DISTINCT other, concept, uses
WITH other, sum(1 / log(1 + uses)) AS score, collect(concept) AS shared
ORDER BY score DESC, other.key LIMIT $limit
RETURN other.id AS patient_id, other.namespace AS namespace, round(score, 3) AS score,
  [concept IN shared | concept.name] AS shared;

// name: contraindications
// Drugs that the knowledge sources contraindicate for a patient's conditions; those on the patient's record come first.
// $patient
// $limit = 100
MATCH (patient:Patient {id: $patient})-[:HAS_NOTE|HAD_STAY*0..1]->()-[fact:MENTIONS|HAS_CODE|GIVEN]->()-[:REFERS_TO]->(own)
WHERE coalesce(fact.status, 'present') IN $affirmed
WITH patient, collect(DISTINCT own) AS record
UNWIND record AS condition
MATCH (condition:Disease|Phenotype)-[:SAME_AS|TWIN_OF*0..1]-()-[:IN_GROUP*0..1]->(listed)<-[edge:CONTRAINDICATED_FOR]-(drug)
WHERE edge.source <> 'llm'
RETURN DISTINCT patient.namespace AS namespace, drug.name AS drug, drug IN record AS on_record, condition.name AS condition,
  listed.name + CASE WHEN listed:DiseaseGroup THEN ' (a group of diseases)' ELSE '' END AS listed_for, edge.source AS source
ORDER BY on_record DESC, drug, condition LIMIT $limit;

// name: path_between
// A shortest path of curated edges between two concepts, of at most 20 steps.
// $concept
// $other
MATCH (one:Concept), (two:Concept)
WHERE one.id IN $concept AND two.id IN $other AND one <> two
MATCH path = shortestPath((one)-[*..20]-(two))
WHERE all(edge IN relationships(path) WHERE edge.source IS NOT NULL AND NOT edge.source IN ['llm', 'review'])
RETURN length(path) AS steps, path ORDER BY steps LIMIT 1;

// name: nearest_by_text
// The concepts whose names lie closest to a concept's, or to any words, by the text encoder.
// $concept
// $limit = 10
// Words that no concept has come as their own vector, in place of ids.
OPTIONAL MATCH (concept:Concept {id: toString($concept[0])})
WITH concept, CASE WHEN $concept[0] IS :: FLOAT NOT NULL THEN $concept ELSE concept.text_vector END AS vector
WHERE vector IS NOT NULL
// The index is approximate: it finds the true nearest only when asked for many more.
CALL db.index.vector.queryNodes('concept_text', 200 + $limit, vector) YIELD node, score
WHERE concept IS NULL OR node <> concept
RETURN node.id AS concept_id, node.name AS name, node.kind AS kind, 2 * score - 1 AS cosine
ORDER BY cosine DESC, concept_id LIMIT $limit;

// name: nearest_by_transe
// The concepts whose place in the graph is most like a concept's, by TransE.
// $concept
// $limit = 10
MATCH (concept:Concept {id: $concept[0]}) WHERE concept.transe IS NOT NULL
CALL db.index.vector.queryNodes('concept_transe', 200 + $limit, concept.transe) YIELD node, score
WHERE node <> concept
RETURN node.id AS concept_id, node.name AS name, node.kind AS kind, 2 * score - 1 AS cosine
ORDER BY cosine DESC, concept_id LIMIT $limit;

// name: unlinked_terms
// Terms that link to no concept, most used first: candidates for the site's corrections file.
// $limit = 100
MATCH (entity:Entity) WHERE NOT EXISTS { (entity)-[:REFERS_TO]->() }
RETURN entity.text AS term, entity.sense AS sense, COUNT { (entity)<--() } AS uses
ORDER BY uses DESC, term LIMIT $limit;

// name: llm_edges
// A language model's answers that nobody has reviewed, the least certain first.
// $limit = 100
MATCH (category:Category)<-[answer:IS_A|IS_NOT_A {source: 'llm'}]-(entity:Entity)
WHERE NOT EXISTS { (category)<-[:IS_A|IS_NOT_A {source: 'review'}]-(entity) }
RETURN entity.text AS term, type(answer) AS answer, category.name AS category, answer.probability AS probability,
  answer.model AS model
ORDER BY abs(probability - 0.5), term LIMIT $limit;
