"""One prefix for each vocabulary, however a source spells it."""

import re
from functools import cache

# Patterns over a vocabulary's name, address or OID, in capitals and without its punctuation.
PREFIXES = {
    "ICD9PROC": "ICD9(CM)?(PROC.*|PCS|VOL3)|.*21684011138836104",
    "ICD10PCS": ".*ICD10PCS|.*CMSGOVMEDICARECODINGICD10|.*216840111388364",
    "ICD9": "9|(.*SID)?ICD9(CM)?|.*21684011138836103",
    "ICD10CM": "10|(.*SID)?ICD10CM|.*2168401113883690",
    "ICD10": "(.*SID)?ICD10(WHO)?",
    "ICDO": "ICDO",
    # The Disease Ontology appends the edition: SNOMEDCT_US_2020_09_01.
    "SNOMEDCT": "SCT(ID)?|(HTTPS?)?SNOMED.*|.*2168401113883696",
    "RXNORM": ".*RXNORM|RXCUI|.*2168401113883688",
    "LOINC": "LNC?|(HTTPS?)?LOINC(ORG)?|.*216840111388361",
    "CPT": "(.*AMAASSNORGGO)?CPT4?",
    "NDC": "(.*SID)?NDC",
    "UMLS": "UMLSCUI",
    "MESH": "MSH",
    "NCIT": "NCI",
    "ORPHANET": "ORPHA|ORDO",
    "OMIM": "MIM",
    "HP": "HPO",
    "MEDDRA": "MDR",
}
DOTS = {"ICD9": r"^(E\d{3}|[^E]..)(.+)", "ICD9PROC": "^(..)(.+)", "ICD10CM": "^(...)(.+)"}  # where one goes
CUI = re.compile(r"C[0-9]{7}")
_CURIE = re.compile(r"[A-Za-z][\w.-]*:\S+")


def is_curie(text: str) -> bool:
    return bool(_CURIE.fullmatch(text))


@cache
def normal_prefix(prefix: str) -> str:
    plain = re.sub("[^A-Z0-9]", "", prefix.upper())
    return next((ours for ours, pattern in PREFIXES.items() if re.fullmatch(pattern, plain)), prefix.upper())


def normal_curie(text: str) -> str | None:
    """None for what is no CURIE."""
    prefix, _, code = text.partition(":")
    if not code or code.startswith("//"):
        return None
    prefix = normal_prefix(prefix)
    if prefix == "UMLS" and not CUI.fullmatch(code):
        return f"MEDGEN:{code}" if code.startswith("CN") else None
    return f"{prefix}:{code}"
