// name: meta
MATCH (meta:Meta {name: 'wardgraph'}) RETURN properties(meta) AS meta;

// name: set_meta
MERGE (meta:Meta {name: 'wardgraph'}) SET meta += $values;

// name: claim
MERGE (meta:Meta {name: 'wardgraph'})
ON CREATE SET meta.project = $project, meta.format = $format
RETURN properties(meta) AS meta;

// name: holds_our_labels
RETURN EXISTS { MATCH (:Patient|Stay|Note|Series|Entity|Concept|Cohort|Prediction) }
  AND NOT EXISTS { MATCH (:Meta {name: 'wardgraph'}) };

// name: await_indexes
CALL db.awaitIndexes(3600);

// name: create_meta_name
CREATE CONSTRAINT meta_name IF NOT EXISTS FOR (n:Meta) REQUIRE n.name IS UNIQUE;

// name: create_concept_id
CREATE CONSTRAINT concept_id IF NOT EXISTS FOR (n:Concept) REQUIRE n.id IS UNIQUE;

// name: create_patient_key
CREATE CONSTRAINT patient_key IF NOT EXISTS FOR (n:Patient) REQUIRE n.key IS UNIQUE;

// name: create_patient_id
CREATE INDEX patient_id IF NOT EXISTS FOR (n:Patient) ON (n.id);

// name: create_stay_key
CREATE CONSTRAINT stay_key IF NOT EXISTS FOR (n:Stay) REQUIRE n.key IS UNIQUE;

// name: create_stay_id
CREATE INDEX stay_id IF NOT EXISTS FOR (n:Stay) ON (n.id);

// name: create_note_key
CREATE CONSTRAINT note_key IF NOT EXISTS FOR (n:Note) REQUIRE n.key IS UNIQUE;

// name: create_earlier_note_key
CREATE CONSTRAINT earlier_note_key IF NOT EXISTS FOR (n:EarlierNote) REQUIRE n.key IS UNIQUE;

// name: create_entity_key
CREATE CONSTRAINT entity_key IF NOT EXISTS FOR (n:Entity) REQUIRE n.key IS UNIQUE;

// name: create_cohort_name
CREATE CONSTRAINT cohort_name IF NOT EXISTS FOR (n:Cohort) REQUIRE n.name IS UNIQUE;
