// name: is_current
RETURN EXISTS { (:Artefact {name: $name, inputs: $inputs}) };

// name: discard
MATCH (artefact:Artefact) WHERE artefact.name = $name OR artefact.name STARTS WITH $name + '/' DELETE artefact;

// name: record
MERGE (artefact:Artefact {name: $name}) SET artefact.inputs = $inputs;
