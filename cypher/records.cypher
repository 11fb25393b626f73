// Rows are lists, not maps, where there are many: they are much quicker to send.

// name: write_patients
UNWIND $rows AS row
MERGE (patient:Patient {key: row[0].key})
SET patient += row[0];

// name: write_digests
UNWIND $rows AS row
MATCH (patient:Patient {key: row[0]})
SET patient.digest = row[1];

// name: write_stays
UNWIND $rows AS row
MATCH (patient:Patient {key: row[1]})
MERGE (stay:Stay {key: row[0].key})
SET stay += row[0]
WITH patient, stay
CALL (stay) { MATCH (stay)<-[old:HAD_STAY]-() DELETE old }
CREATE (patient)-[:HAD_STAY]->(stay);

// name: write_wards
UNWIND $rows AS row
MATCH (part:Stay {key: row[0]}), (whole:Stay {key: row[1]})
CREATE (part)-[:PART_OF]->(whole);

// name: write_notes
UNWIND $rows AS row
MATCH (patient:Patient {key: row[1]})
OPTIONAL MATCH (stay:Stay {key: row[2]})
MERGE (note:Note {key: row[0].key})
WITH row, patient, stay, note, note.text <> row[0].text AS rewritten
CALL (note, rewritten) {
  MATCH (note)-[old:HAS_NOTE|DURING|MENTIONS]-()
  WHERE rewritten OR type(old) <> 'MENTIONS'
  DELETE old
}
SET note += row[0], note.mention_digest = CASE WHEN NOT rewritten THEN note.mention_digest END
CREATE (patient)-[:HAS_NOTE]->(note)
FOREACH (_ IN CASE WHEN stay IS NULL THEN [] ELSE [1] END | CREATE (note)-[:DURING]->(stay));

// name: write_earlier_notes
UNWIND $rows AS row
MATCH (patient:Patient {key: row[1]})
MERGE (note:EarlierNote {key: row[0].key})
SET note += row[0]
WITH patient, note
CALL (note) { MATCH (note)<-[old:HAD_NOTE]-() DELETE old }
CREATE (patient)-[:HAD_NOTE]->(note);

// name: write_series
// A row begins with its owner: whether that is a stay, and its key. known_at is not sent where it equals the times.
UNWIND $rows AS row
OPTIONAL MATCH (stay:Stay {key: CASE WHEN row[0] THEN row[1] END})
OPTIONAL MATCH (patient:Patient {key: CASE WHEN NOT row[0] THEN row[1] END})
WITH row, coalesce(stay, patient) AS owner
UNWIND row[2] AS series
CREATE (owner)-[:HAS_SERIES]->(:Series {
  variable: series[0], unit: series[1], name: series[2], times: series[3], known_at: coalesce(series[4], series[3]),
  values: series[5], comparators: series[6]
});

// name: write_text_series
UNWIND $rows AS row
OPTIONAL MATCH (stay:Stay {key: CASE WHEN row[0] THEN row[1] END})
OPTIONAL MATCH (patient:Patient {key: CASE WHEN NOT row[0] THEN row[1] END})
WITH row, coalesce(stay, patient) AS owner
UNWIND row[2] AS series
CREATE (owner)-[:HAS_TEXT_SERIES]->(:TextSeries {
  variable: series[0], name: series[2], times: series[3], known_at: coalesce(series[4], series[3]), values: series[5]
});

// name: write_earlier_series
UNWIND $rows AS row
OPTIONAL MATCH (stay:Stay {key: CASE WHEN row[0] THEN row[1] END})
OPTIONAL MATCH (patient:Patient {key: CASE WHEN NOT row[0] THEN row[1] END})
WITH row, coalesce(stay, patient) AS owner
UNWIND row[2] AS series
CREATE (owner)-[:HAD_SERIES]->(:EarlierSeries {
  variable: series[0], unit: series[1], times: series[3], known_at: coalesce(series[4], series[3]), values: series[5],
  replaced_at: series[6]
});

// name: write_entities
UNWIND range(0, size($rows) - 1) AS index
MERGE (entity:Entity {key: $rows[index][0]})
ON CREATE SET entity.text = $rows[index][1], entity.sense = $rows[index][2]
RETURN index, elementId(entity);

// name: write_findings
UNWIND $rows AS row
OPTIONAL MATCH (stay:Stay {key: CASE WHEN row[0] THEN row[1] END})
OPTIONAL MATCH (patient:Patient {key: CASE WHEN NOT row[0] THEN row[1] END})
WITH row, coalesce(stay, patient) AS owner
UNWIND row[2] AS fact
MATCH (entity) WHERE elementId(entity) = fact[0]
CREATE (owner)-[:HAS_FINDING {
  variable: fact[1], known_at: fact[2], time: fact[3], value: fact[4], z: fact[5], times: fact[6], values: fact[7]
}]->(entity);

// name: write_facts
UNWIND $rows AS row
OPTIONAL MATCH (stay:Stay {key: CASE WHEN row[0] THEN row[1] END})
OPTIONAL MATCH (patient:Patient {key: CASE WHEN NOT row[0] THEN row[1] END})
WITH row, coalesce(stay, patient) AS owner
UNWIND row[2] AS fact
MATCH (entity) WHERE elementId(entity) = fact[0]
CREATE (owner)-[:$(fact[1]) {
  known_at: fact[2], time: fact[3], count: fact[4], times: fact[5], known_times: fact[6], ends: fact[7], doses: fact[8],
  routes: fact[9], codes: fact[10]
}]->(entity);

// name: write_earlier_facts
UNWIND $rows AS row
OPTIONAL MATCH (stay:Stay {key: CASE WHEN row[0] THEN row[1] END})
OPTIONAL MATCH (patient:Patient {key: CASE WHEN NOT row[0] THEN row[1] END})
WITH row, coalesce(stay, patient) AS owner
UNWIND row[2] AS fact
MATCH (entity) WHERE elementId(entity) = fact[0]
CREATE (owner)-[:EARLIER_FACT {
  type: fact[1], variable: fact[2], known_at: fact[3], replaced_at: fact[4], time: fact[5], value: fact[6], z: fact[7]
}]->(entity);

// name: write_mentions
UNWIND $rows AS row
OPTIONAL MATCH (current:Note {key: row[0]})
OPTIONAL MATCH (earlier:EarlierNote {key: row[0]})
WITH row, coalesce(current, earlier) AS note, CASE WHEN current IS NULL THEN 'MENTIONED' ELSE 'MENTIONS' END AS type
WHERE note IS NOT NULL AND coalesce(note.mention_digest, '') <> row[1]
SET note.mention_digest = row[1]
WITH row, note, type
CALL (note) { MATCH (note)-[old:MENTIONS|MENTIONED]->() DELETE old }
UNWIND row[2] AS mention
MATCH (entity) WHERE elementId(entity) = mention[0]
CREATE (note)-[:$(type) {
  start: mention[1], end: mention[2], status: mention[3], extractor: mention[4],
  sentence_start: mention[5], sentence_end: mention[6]
}]->(entity);

// name: unlinked_entities
MATCH (entity:Entity)
WHERE entity.linker IS NULL OR entity.linker <> $linker
RETURN entity.text, entity.sense
ORDER BY entity.key;

// name: write_links
UNWIND $rows AS row
MATCH (entity:Entity {key: row[0]})
SET entity.linker = $linker
WITH row, entity
CALL (row, entity) {
  MATCH (entity)-[old:REFERS_TO]->(concept)
  WHERE row[1] IS NULL OR concept.id <> row[1]
  DELETE old
}
MATCH (concept:Concept {id: row[1]})
MERGE (entity)-[link:REFERS_TO]->(concept)
SET link.score = row[2], link.method = row[3];

// name: remove_patients
UNWIND $rows AS key
MATCH (patient:Patient {key: key})
DETACH DELETE patient;

// name: remove_stays
UNWIND $rows AS key
MATCH (stay:Stay {key: key})
CALL (stay) { MATCH (stay)-[:HAS_SERIES|HAS_TEXT_SERIES|HAD_SERIES|HAS_PREDICTION]->(owned) DETACH DELETE owned }
DETACH DELETE stay;

// name: remove_wards
UNWIND $rows AS key
MATCH (:Stay {key: key})-[old:PART_OF]->()
DELETE old;

// name: remove_notes
UNWIND $rows AS key
MATCH (note:Note {key: key})
DETACH DELETE note;

// name: remove_earlier_notes
UNWIND $rows AS key
MATCH (note:EarlierNote {key: key})
DETACH DELETE note;

// name: remove_series
UNWIND $rows AS row
OPTIONAL MATCH (stay:Stay {key: CASE WHEN row[3] THEN row[0] END})
OPTIONAL MATCH (patient:Patient {key: CASE WHEN NOT row[3] THEN row[0] END})
WITH row, coalesce(stay, patient) AS owner
MATCH (owner)-[edge:HAS_SERIES|HAS_TEXT_SERIES|HAD_SERIES]->(series {variable: row[1]})
WHERE type(edge) = ['HAS_SERIES', 'HAS_TEXT_SERIES', 'HAD_SERIES'][row[4]] AND coalesce(series.unit, '') = row[2]
DETACH DELETE series;

// name: remove_facts
UNWIND $rows AS row
OPTIONAL MATCH (stay:Stay {key: CASE WHEN row[1] THEN row[2] END})
OPTIONAL MATCH (patient:Patient {key: CASE WHEN NOT row[1] THEN row[2] END})
WITH row, coalesce(stay, patient) AS owner
MATCH (owner)-[old:HAS_FINDING|HAS_CODE|GIVEN|EARLIER_FACT]->()
WHERE coalesce(old.type, type(old)) = row[0]
DELETE old;

// name: remove_unused_entities
MATCH (entity:Entity)
WHERE NOT EXISTS { (entity)<-[:MENTIONS|HAS_FINDING|HAS_CODE|GIVEN|MENTIONED|EARLIER_FACT]-() }
DETACH DELETE entity;

// name: write_run
CREATE (:Run {command: $command, started: datetime($started), seconds: $seconds, changes: $changes});

// name: counts
RETURN COUNT { (:Patient) } AS patients, COUNT { (:Stay) } AS stays, COUNT { (:Note) } AS notes,
  COUNT { (:Series) } AS series, COUNT { (:Entity) } AS entities, COUNT { (:Concept) } AS concepts;

// name: has_patient
RETURN EXISTS { (:Patient {id: $id}) };
