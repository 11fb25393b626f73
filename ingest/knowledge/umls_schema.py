"""The UMLS vocabularies and relations, and their names in the graph."""

CLINICAL_KINDS = ("Disease", "Phenotype", "Drug", "Procedure", "Anatomy")
# Whose codes become cross-references. The joining ones do even when not chosen: they are PrimeKG's ids.
JOINING_VOCABULARIES = ("HPO", "DRUGBANK", "GO")
CODED_VOCABULARIES = (
    *JOINING_VOCABULARIES,
    *("MSH", "SNOMEDCT_US", "ICD9CM", "ICD10", "ICD10CM", "ICD10PCS", "RXNORM", "ATC", "LNC", "NCI", "OMIM"),
    *("ORPHANET", "MDR", "CPT"),
)
# Whose definitions are preferred, in this order.
DEFINING_VOCABULARIES = ("MSH", "NCI", "HPO", "SNOMEDCT_US", "ORPHANET", "MEDLINEPLUS", "CSP")
HIERARCHY = ("PAR", "CHD", "RB", "RN")  # the only rows that say something without a named relation
NO_EDGE = ("SIB", "XR")  # siblings, and "not related"
# An edge's type, the relation that reads in its direction, and the inverse of that.
RELATIONS = (
    ("IS_A", "isa", "inverse_isa"),
    # A hierarchy that does not say "isa" may also hold parts and complications, which are no subtypes.
    ("CHILD_OF", "CHD", "PAR"),
    ("NARROWER_THAN", "RN", "RB"),
    ("TREATS", "may_treat", "may_be_treated_by"),
    ("TREATS", "treats", "treated_by"),
    ("PREVENTS", "may_prevent", "may_be_prevented_by"),
    ("DIAGNOSES", "may_diagnose", "may_be_diagnosed_by"),
    ("CAUSES", "cause_of", "due_to"),
    ("CAUSES", "causative_agent_of", "has_causative_agent"),
    ("CAUSES", "induces", "induced_by"),
    ("CONTRAINDICATED_FOR", "contraindicated_with_disease", "has_contraindicated_drug"),
    ("HAS_PHENOTYPE", "has_manifestation", "manifestation_of"),
    ("HAS_PHENOTYPE", "has_definitional_manifestation", "definitional_manifestation_of"),
    ("HAS_PHENOTYPE", "disease_has_finding", "is_finding_of_disease"),
    ("HAS_PART", "has_part", "part_of"),
    ("HAS_FINDING_SITE", "has_finding_site", "finding_site_of"),
    ("HAS_INGREDIENT", "has_ingredient", "ingredient_of"),
    ("HAS_TRADENAME", "has_tradename", "tradename_of"),
    ("MAPS_TO", "mapped_to", "mapped_from"),
    ("MAPS_TO", "same_as", "same_as"),  # one vocabulary's opinion; UMLS itself keeps the two apart
)
# Types with a meaning of their own in the graph, which no other relation may take by having the same name.
RESERVED = {type for type, _, _ in RELATIONS} | {
    *("SAME_AS", "TWIN_OF", "IN_GROUP", "INDICATED_FOR", "IS_NOT_A", "REFERS_TO", "MENTIONS", "HAS_FINDING"),
    *("HAS_CODE", "GIVEN", "DURING", "PART_OF"),
}
