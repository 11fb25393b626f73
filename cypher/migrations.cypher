// name: add_occurrences
// Format 1 kept one time on each edge.
MATCH ()-[fact:HAS_CODE|GIVEN|HAS_FINDING]->()
WHERE fact.times IS NULL AND fact.known_at IS NOT NULL
CALL (fact) {
  SET fact.times = [coalesce(fact.time, fact.known_at)],
    fact.known_times = CASE WHEN fact.value IS NULL THEN [fact.known_at] END,
    fact.values = CASE WHEN fact.value IS NOT NULL THEN [fact.value] END
} IN TRANSACTIONS OF 20000 ROWS;
