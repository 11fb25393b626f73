// name: sources
MATCH (stay:Stay)
RETURN stay.records, collect(DISTINCT stay.kind), count(stay.end) > 0;

// name: stay_ids
MATCH (stay:Stay) RETURN DISTINCT stay.id;

// name: stays
UNWIND $ids AS id
MATCH (patient:Patient)-[:HAD_STAY]->(stay:Stay {id: id})
WITH patient, stay, coalesce([(stay)-[:PART_OF]->(parent) | parent][0], stay) AS whole
RETURN stay.key, stay.id, stay.namespace, stay.records, patient.key, patient.id, whole.id, stay.kind,
  stay.clock = 'calendar', coalesce(stay.start, 0), stay.end, whole.end, stay.age, patient.sex, stay.died,
  whole.transferred, stay.whole_days IS NOT NULL, stay.start IS NOT NULL, patient.digest;

// name: source_inputs
RETURN COLLECT {
    MATCH (:Stay {records: $records})-[:HAS_SERIES]->(series)
    RETURN DISTINCT [series.variable, coalesce(series.unit, '')]
  },
  EXISTS { (:Stay {records: $records})<-[:HAD_STAY]-()-[:HAS_NOTE]->() }
    OR EXISTS { (:Stay {records: $records})-[:HAS_CODE|GIVEN]->() };

// name: state
MATCH (outcome:Outcome {name: $name}) RETURN properties(outcome);

// name: set_state
MERGE (outcome:Outcome {name: $name}) SET outcome += $values;

// name: others
MATCH (outcome:Outcome) WHERE NOT outcome.name IN $names RETURN outcome.name;

// name: remove_state
MATCH (outcome:Outcome {name: $name}) DELETE outcome;

// name: remove_predictions
MATCH (prediction:Prediction {outcome: $name})
WITH prediction LIMIT 20000
DETACH DELETE prediction
RETURN count(*);

// name: predictions
UNWIND $keys AS key
MATCH (:Stay {key: key})-[:HAS_PREDICTION]->(prediction {outcome: $name})
RETURN key, prediction.probability, prediction.time, prediction.trained_on, prediction.stamp;

// name: unsettled_stays
// A score stands while its stamp does, except that an open stay's prediction time follows the clock.
MATCH (patient:Patient)-[:HAD_STAY]->(stay:Stay)
WHERE stay.end IS NULL OR NOT EXISTS {
  MATCH (stay)-[:HAS_PREDICTION]->(prediction {outcome: $name}) WHERE prediction.stamp = $salt + patient.digest
}
RETURN DISTINCT stay.id;

// name: linker
MATCH (entity:Entity) RETURN entity.linker LIMIT 1;

// name: write_predictions
// A stay that loses its score keeps its node only to record that the model was trained on it.
UNWIND $rows AS row
MATCH (stay:Stay {key: row[0]})
MERGE (stay)-[:HAS_PREDICTION]->(prediction:Prediction {outcome: $name})
SET prediction.probability = row[1], prediction.time = row[2], prediction.model_version = $version,
  prediction.trained_on = coalesce(prediction.trained_on, row[3]), prediction.stamp = row[4]
WITH prediction WHERE prediction.probability IS NULL AND NOT coalesce(prediction.trained_on, false)
DETACH DELETE prediction;
