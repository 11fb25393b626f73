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
RETURN patient.key, properties(member);

// name: others
MATCH (cohort:Cohort) WHERE NOT cohort.name IN $names RETURN cohort.name;

// name: drop
MATCH (cohort:Cohort {name: $name}) DETACH DELETE cohort;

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
