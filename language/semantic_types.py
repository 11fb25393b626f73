"""The UMLS semantic types of each kind of concept."""

# A concept with types of several kinds takes the first.
SEMANTIC_TYPES = {
    "Disease": "T019 T020 T037 T046 T047 T048 T049 T190 T191",
    "Phenotype": "T033 T034 T184",
    "Drug": "T121 T125 T127 T195 T200",
    "Procedure": "T058 T059 T060 T061",
    "Anatomy": "T017 T018 T021 T022 T023 T024 T025 T029 T030 T031",
    "Gene": "T028",
    "Exposure": "T131",
    "CellularComponent": "T026",
    "MolecularFunction": "T044 T045",
    "BiologicalProcess": "T038 T039 T040 T042 T043",
}
