"""Cypher to CSV with the driver and pandas: a baseline of notes.py. Arguments: `cohort` or `query`, an id."""

import sys

import neo4j
from stock import connect

MENTIONS = """
    MATCH (:Concept {id: $id})<-[:IS_A*0..]-(subtype) WITH DISTINCT subtype
    MATCH (subtype)<-[:REFERS_TO]-()<-[mention:MENTIONS]-(note)<-[:HAS_NOTE]-(patient)
    WHERE mention.status IN ['present', 'historical']
    WITH patient.id AS patient_id, subtype.name AS concept,
      substring(note.text, mention.sentence_start, mention.sentence_end - mention.sentence_start) AS evidence
"""
ENDINGS = {
    "cohort": "RETURN patient_id, count(*) AS mentions, min(evidence) AS evidence",
    "query": "RETURN * ORDER BY patient_id LIMIT 1000",
}

job, concept = sys.argv[1:]
with connect() as driver:
    table = driver.execute_query(MENTIONS + ENDINGS[job], id=concept, result_transformer_=neo4j.Result.to_df)
table.to_csv(sys.stdout, index=False)
