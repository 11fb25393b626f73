// name: write_concept_vectors
// The procedure stores 32-bit floats, where SET would store 64.
UNWIND $rows AS row
MATCH (concept:Concept {id: row[0]})
CALL db.create.setNodeVectorProperty(concept, $property, row[1]);

// name: remove_concept_vectors
UNWIND $rows AS row
MATCH (concept:Concept {id: row[0]})
REMOVE concept[$property];

// name: create_text_vector_index
CREATE VECTOR INDEX concept_text IF NOT EXISTS FOR (n:Concept) ON n.text_vector
OPTIONS {indexConfig: {`vector.similarity_function`: 'cosine', `vector.quantization.enabled`: false}};

// name: create_description_vector_index
CREATE VECTOR INDEX concept_description IF NOT EXISTS FOR (n:Concept) ON n.description_vector
OPTIONS {indexConfig: {`vector.similarity_function`: 'cosine', `vector.quantization.enabled`: false}};

// name: create_transe_index
CREATE VECTOR INDEX concept_transe IF NOT EXISTS FOR (n:Concept) ON n.transe
OPTIONS {indexConfig: {`vector.similarity_function`: 'cosine', `vector.quantization.enabled`: false}};

// name: drop_text_vector_index
DROP INDEX concept_text IF EXISTS;

// name: drop_description_vector_index
DROP INDEX concept_description IF EXISTS;

// name: drop_transe_index
DROP INDEX concept_transe IF EXISTS;

// name: unfitted_categories
// `transe_from` holds the model and the judges from which the vector was made. A review overrules a judge's answer.
MATCH (category:Category)
WITH category, [$version] + COLLECT {
  MATCH (category)<-[answer:IS_A|IS_NOT_A]-() WHERE answer.version IS NOT NULL
  RETURN DISTINCT answer.version AS judge ORDER BY judge
} AS origin
WHERE origin <> coalesce(category.transe_from, [])
RETURN category.name, origin, COLLECT {
  MATCH (category)<-[answer:IS_A|IS_NOT_A]-(entity:Entity)-[:REFERS_TO]->(concept)
  WHERE answer.source = 'review' OR NOT EXISTS { (entity)-[:IS_A|IS_NOT_A {source: 'review'}]->(category) }
  RETURN DISTINCT [type(answer), concept.id] AS pair ORDER BY pair
};

// name: write_category_vector
MATCH (category:Category {name: $name})
SET category.transe_from = $origin
WITH category
CALL db.create.setNodeVectorProperty(category, 'transe', $vector)
MATCH (category)<--(entity:Entity)
SET entity.transe_from = [];

// name: category_vectors
MATCH (category:Category) RETURN category.name, category.transe;

// name: unplaced_entities
// `transe_from` holds the model and the edges from which the vector was made. A review overrules the model's answer.
MATCH (entity:Entity)
WITH entity, [$version] + COLLECT {
  MATCH (entity)-[edge:REFERS_TO|IS_A|IS_NOT_A]->(target:Concept|Category)
  WHERE type(edge) = 'REFERS_TO' OR edge.source = 'review'
    OR NOT EXISTS { (entity)-[:IS_A|IS_NOT_A {source: 'review'}]->(target) }
  RETURN DISTINCT type(edge) + ' ' + coalesce(target.id, target.name) AS link ORDER BY link
} AS origin
WHERE origin <> coalesce(entity.transe_from, [$version]) AND (size(origin) > 1 OR entity.transe_from IS NOT NULL)
RETURN entity.key, origin;

// name: write_entity_vectors
UNWIND $rows AS row
MATCH (entity:Entity {key: row[0]})
SET entity.transe_from = CASE WHEN size(row[1]) > 1 THEN row[1] END, entity.transe = null
WITH entity, row WHERE row[2] IS NOT NULL
CALL db.create.setNodeVectorProperty(entity, 'transe', row[2]);
