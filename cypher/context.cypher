// name: facts
// A row is a stay's key and its prediction time. Facts come from the whole hospital stay. On the calendar clock,
// so do the patient's notes, codes and drugs from $history seconds before it. The arrays are cut by the caller.
// Of a record that has since been amended, the version of that time is taken.
// With $for_reading, a note also brings the place and status of every mention.
UNWIND $rows AS row
MATCH (patient:Patient)-[:HAD_STAY]->(stay:Stay {key: row[0]})
WITH patient, stay, row[1] AS until, coalesce([(stay)-[:PART_OF]->(parent) | parent][0], stay) AS whole
WITH patient, stay, until, coalesce(whole.start, stay.start) AS admitted,
  [whole] + [(whole)<-[:PART_OF]-(part) | part] AS family,
  CASE WHEN stay.clock = 'calendar'
    THEN [patient] + [(patient)-[:HAD_STAY]->(other {clock: 'calendar'}) | other] ELSE [] END AS dated
WITH patient, stay, until, admitted, family, [owner IN dated WHERE NOT owner IN family] AS others
RETURN stay.key, stay.start - admitted,
  size([other IN family + others WHERE other.kind = stay.kind AND other.start < stay.start]),
  COLLECT {
    UNWIND family AS owner
    MATCH (owner)-[:HAS_SERIES|HAD_SERIES]->(series) WHERE $variables IS NULL OR series.variable IN $variables
    WITH series, series.times AS times, series.known_at AS known_at, series.replaced_at AS replaced_at
    WHERE times[0] <= until
    WITH series, [times, series.values, CASE WHEN replaced_at IS NULL THEN nullIf(known_at, times)
      ELSE [i IN range(0, size(times) - 1) | CASE WHEN replaced_at[i] > until THEN known_at[i] ELSE until + 1 END] END] AS arrays
    RETURN [series.variable, coalesce(series.unit, '')] + arrays
  },
  COLLECT {
    UNWIND family AS owner
    MATCH (owner)-[finding:HAS_FINDING|EARLIER_FACT]->(entity)
    WHERE finding.known_at <= until < coalesce(finding.replaced_at, until + 1) AND finding.variable IS NOT NULL
      AND ($variables IS NULL OR finding.variable IN $variables)
    WITH owner, entity, finding.variable AS variable, min([finding.known_at, finding.time, finding.value, finding.z]) AS first
    RETURN [first[1], entity.key, variable, first[2], first[3]]
  },
  COLLECT {
    UNWIND family + others AS owner
    MATCH (owner)-[fact:HAS_CODE|GIVEN|EARLIER_FACT]->(entity)
    WHERE fact.known_at <= until < coalesce(fact.replaced_at, until + 1) AND fact.variable IS NULL
    UNWIND CASE WHEN owner IN family OR fact.known_at >= admitted - $history THEN [fact.known_at]
      ELSE [known IN fact.known_times WHERE admitted - $history <= known <= until] END AS known
    WITH owner, entity, coalesce(fact.type, type(fact)) AS type, min(known) AS known
    RETURN [known, entity.key, type]
  },
  COLLECT {
    MATCH (patient)-[:HAS_NOTE|HAD_NOTE]->(note) WHERE note.known_at <= until < coalesce(note.replaced_at, until + 1)
    WITH note, CASE WHEN note.stay IS NULL THEN coalesce([(note)-[:DURING]->(during) | during][0], patient)
      ELSE [owner IN family + others WHERE owner:Stay AND owner.key = note.stay][0] END AS owner
    WHERE owner IN family OR (owner IN others AND note.known_at >= admitted - $history)
    RETURN [note.known_at, elementId(note), coalesce(note.type, 'note'),
      [(note)-[mention:MENTIONS|MENTIONED]->(entity) WHERE mention.status IN $statuses
        | [mention.start, mention.end, entity.key]]]
      + CASE WHEN $for_reading
        THEN [[(note)-[mention:MENTIONS|MENTIONED]->() | [mention.start, mention.end, mention.status]]] ELSE [] END
  };

// name: texts
// Apart from the facts: once a statement has read a long text, each array that it reads takes that much longer.
UNWIND $ids AS id
MATCH (note) WHERE elementId(note) = id
RETURN id, note.text;

// name: entities
UNWIND $keys AS key
MATCH (entity:Entity {key: key})
RETURN key, entity.text, [(entity)-[:REFERS_TO]->(concept:Concept) | concept.id][0];

// name: neighbourhoods
// Each path is its last concept, its number of IS_A steps or $related, and its steps. The limits keep hubs out.
UNWIND $ids AS id
MATCH (concept:Concept {id: id})
RETURN id, [text IN [concept.name, concept.definition, concept.description] WHERE text IS NOT NULL],
  COLLECT {
    MATCH path = (concept)-[:SAME_AS|TWIN_OF*0..1]-()-[up:IS_A*0..4]->(reached:Concept)
    WHERE reached <> concept AND none(edge IN relationships(path) WHERE edge.source IN ['llm', 'review'])
    WITH reached, min([size(up), length(path),
      [step IN range(1, length(path)) | [type(relationships(path)[step - 1]), nodes(path)[step].name]]]) AS best
    RETURN [reached.id, best[0], best[2]] ORDER BY best[0], reached.id LIMIT 16
  },
  COLLECT {
    MATCH (concept)-[edge:HAS_PHENOTYPE|INDICATED_FOR]->(reached:Concept)
    WHERE NOT edge.source IN ['llm', 'review']
    WITH reached, min(type(edge)) AS relation
    RETURN [reached.id, $related, [[relation, reached.name]]] ORDER BY COUNT { (reached)<-[:HAS_PHENOTYPE|INDICATED_FOR]-() }, reached.id LIMIT 4
  };

// name: nodes
UNWIND $ids AS id
MATCH (concept:Concept {id: id})
RETURN id, concept.name, concept.text_vector, concept.transe;
