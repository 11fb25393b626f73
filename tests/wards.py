"""A small ontology of two sources, and projects over it whose file a test can rewrite."""

import projects

import wardgraph

DISEASES = {
    "disease": [
        "cancer",
        "hypertensive disorder",
        "kidney failure",
        "mental disorder",
        "infection",
        "fracture",
    ],
    "cancer": ["carcinoma", "sarcoma", "lung cancer", "breast cancer", "colon cancer", "myeloma"],
    "carcinoma": [
        "adenocarcinoma",
        "squamous cell carcinoma",
        "basal cell carcinoma",
        "renal cell carcinoma",
    ],
    "sarcoma": ["liposarcoma", "osteosarcoma", "angiosarcoma", "chondrosarcoma", "fibrosarcoma"],
    "hypertensive disorder": ["essential hypertension", "portal hypertension", "pulmonary hypertension"],
    "portal hypertension": ["hepatoportal sclerosis"],
    "kidney failure": ["acute kidney failure", "uremia"],
    "mental disorder": ["mood disorder", "delirium", "schizophrenia", "insomnia", "anorexia nervosa"],
    "insomnia": ["psychophysiological insomnia"],
    "infection": ["pneumonia", "meningitis", "cellulitis", "tuberculosis", "malaria", "influenza"],
    "fracture": ["hip fracture", "rib fracture", "skull fracture", "wrist fracture", "ankle fracture"],
    "": [
        "fibroma",
        "coronary artery disorder",
        "cold agglutinin disease",
        "diabetes mellitus",
        "hypotension",
    ],
}
PHENOTYPES = {
    "": ["Hypertension", "Sarcoma", "Cough", "Hematuria"],
    "Hypertension": ["Hypertensive crisis"],
    "Sarcoma": ["Fibroma", "Synovial sarcoma"],
}
MORE = {
    "cancer": ['synonym: "malignancy" EXACT []'],
    "kidney failure": ['synonym: "renal failure" EXACT []'],
    "acute kidney failure": ["xref: ICD10CM:N17"],
    "hypertensive disorder": ['synonym: "hypertension" EXACT []'],
    "coronary artery disorder": ['synonym: "CAD" EXACT []'],
    "cold agglutinin disease": ['synonym: "CAD" EXACT []'],
}


def ontology(name, prefix, children):
    names = list(dict.fromkeys(each for parent, own in children.items() for each in (parent, *own) if each))
    ids = {each: f"{prefix}:{number + 9000000}" for number, each in enumerate(names)}
    stanzas = (
        [f"[Term]\nid: {ids[each]}\nname: {each}", *MORE.get(each, [])]
        + [f"is_a: {ids[parent]}" for parent, own in children.items() if parent and each in own]
        for each in names
    )
    return f"format-version: 1.2\nontology: {name}\n\n" + "\n\n".join(map("\n".join, stanzas)) + "\n"


class Ward:
    def __init__(self, project, encoder):
        self.project, self.folder, self._encoder = project, project.folder, encoder
        self._base = (self.folder / "wardgraph.toml").read_text()

    def define(self, sections):
        """Opens the project anew, with these further sections in its file."""
        self.project.close()
        (self.folder / "wardgraph.toml").write_text(f"{self._base}\n{sections}\n")
        self.project = wardgraph.open(self.folder, encoder=self._encoder)
        return self.project

    def cohort(self, keys, learn=None, more=""):
        keys += f'\nlearn = "{learn}"' if learn else ""
        return self.define(f"[cohorts.found]\n{keys}\n{more}").cohort("found")

    def members(self, keys, **options):
        return set(self.cohort(keys, **options).patient_id)

    def write(self, name, header, rows):
        projects.write_files(self.folder, {name: projects.table(header, rows)})

    def report(self, name="found"):
        return self.project.report(name).read_text(encoding="utf-8")
