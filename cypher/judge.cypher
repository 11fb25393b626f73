// name: families
// Short names keep the exam to the kind of words that descriptions and notes use.
MATCH (parent:Disease|Phenotype)<-[:IS_A]-(child:Concept)
WHERE size(parent.name) <= 30 AND size(child.name) <= 30 AND NOT child.name =~ '.*\\d.*'
  AND NOT parent.name CONTAINS 'non-human' AND parent.obsolete IS NULL AND child.obsolete IS NULL
WITH parent, count(DISTINCT child.name) AS children
WHERE children >= $fewest
RETURN parent.id AS id
ORDER BY id;

// name: family
// Its name, its children's names, and all that lies above it or them.
MATCH (parent:Concept {id: $id})
RETURN parent.name,
  COLLECT {
    MATCH (parent)<-[:IS_A]-(child:Concept)
    WHERE size(child.name) <= 30 AND NOT child.name =~ '.*\\d.*' AND child.obsolete IS NULL
    RETURN DISTINCT child.name AS name ORDER BY name
  },
  COLLECT {
    MATCH (parent)<-[:IS_A*0..1]-(:Concept)-[:SAME_AS|TWIN_OF*0..1]-(same:Concept)
    WITH DISTINCT same
    MATCH (same)-[:IS_A*0..]->(above:Concept)
    RETURN DISTINCT above.id
  };

// name: exams
MATCH (exam:Exam)
RETURN exam.version, exam.knowledge, exam.model, exam.prompt, exam.pairs, exam.accuracy, exam.auroc, exam.yes_rate;

// name: write_exams
UNWIND $rows AS row
CREATE (:Exam {
  version: row[0], knowledge: row[1], model: row[2], prompt: row[3], pairs: row[4], accuracy: row[5], auroc: row[6],
  yes_rate: row[7]
});

// name: remove_exams
UNWIND $rows AS row
MATCH (exam:Exam {version: row[0]}) DELETE exam;

// name: edges
MATCH (category:Category)<-[edge:IS_A|IS_NOT_A]-(entity:Entity)
RETURN category.name, entity.key, coalesce(edge.version, 'review'), type(edge) = 'IS_A', edge.probability, edge.model,
  edge.prompt;

// name: write_edges
UNWIND $rows AS row
MATCH (entity:Entity {key: row[1]})
MERGE (category:Category {name: row[0]})
CREATE (entity)-[:$(CASE WHEN row[3] THEN 'IS_A' ELSE 'IS_NOT_A' END) {
  source: CASE row[2] WHEN 'review' THEN 'review' ELSE 'llm' END, version: nullIf(row[2], 'review'), probability: row[4],
  model: row[5], prompt: row[6]
}]->(category);

// name: remove_edges
UNWIND $rows AS row
MATCH (:Entity {key: row[1]})-[edge:IS_A|IS_NOT_A]->(category:Category {name: row[0]})
WHERE coalesce(edge.version, 'review') = row[2]
DELETE edge
WITH collect(DISTINCT category) AS categories
UNWIND categories AS category
WITH category WHERE NOT EXISTS { (category)--() }
DELETE category;

// name: missing_entities
RETURN [key IN $keys WHERE NOT EXISTS { (:Entity {key: key}) }];

// name: answers
MATCH (:Category {name: $category})<-[answer:IS_A|IS_NOT_A {version: $version}]-(entity:Entity)
RETURN entity.key, answer.probability;

// name: overrulings
MATCH (:Category {name: $category})<-[review:IS_A|IS_NOT_A {source: 'review'}]-(entity:Entity)
RETURN entity.key, type(review) = 'IS_A';

// name: rulings
RETURN EXISTS { (:Exam {version: $version}) }, COLLECT {
  MATCH (category:Category)<-[review {source: 'review'}]-(entity)
  RETURN [category.name, entity.key, type(review)] AS ruling ORDER BY ruling
};

// name: for_review
MATCH (category:Category)<-[answer:IS_A|IS_NOT_A {source: 'llm'}]-(entity:Entity)
WHERE $category IS NULL OR category.name = $category
OPTIONAL MATCH (category)<-[review:IS_A|IS_NOT_A {source: 'review'}]-(entity)
RETURN category.name AS category, entity.key AS term,
  CASE type(answer) WHEN 'IS_A' THEN 'yes' ELSE 'no' END AS said, answer.probability AS probability,
  answer.model AS model, CASE type(review) WHEN 'IS_A' THEN 'yes' WHEN 'IS_NOT_A' THEN 'no' END,
  COUNT { MATCH (entity)<-[:MENTIONS]-(:Note)<-[:HAS_NOTE]-(patient) RETURN DISTINCT patient } AS patients
ORDER BY category, said DESC, patients DESC, probability DESC, term, model;

// name: judged
MATCH (:Category {name: $category})<-[:IS_A|IS_NOT_A]-(entity:Entity)
WHERE toLower(entity.key) = $term OR entity.text = $term
RETURN DISTINCT entity.key;
