"""SQL that turns a code and the name of its system into a CURIE."""

from wardgraph.language.curies import DOTS, PREFIXES
from wardgraph.support.sql import Database

_IN_RECORDS = {"ICD10": "ICD10CM"}  # a hospital's own modification is rarely named
_FOR_PROCEDURES = {"ICD9": "ICD9PROC", "ICD10CM": "ICD10PCS"}


def system_name(system: str, is_procedure: str = "false") -> str:
    """ICD numbers procedures apart from diagnoses: 3893 is 38.93 of the one and 389.3 of the other."""
    name = f"regexp_replace(upper({system}), '[^A-Z0-9]', '', 'g')"
    cases = []
    for prefix, pattern in PREFIXES.items():
        ours = _IN_RECORDS.get(prefix, prefix)
        own = f"CASE WHEN {is_procedure} THEN '{_FOR_PROCEDURES.get(ours, ours)}' ELSE '{ours}' END"
        cases.append(f"WHEN regexp_full_match({name}, '{pattern}') THEN {own}")
    return f"(CASE {' '.join(cases)} ELSE {name} END)"


def prefix_of(code: str) -> str:
    return f"nullif(regexp_extract({code}, '^([^:]+):', 1), '')"


def curie(name: str, code: str) -> str:
    """`ICD9:428.0` from a `system_name` and `4280`."""
    local = rf"regexp_replace(upper(regexp_replace({code}, '^[^:]+:', '')), '^(\d{{5,}})\.0$', '\1')"
    dotted = " ".join(
        rf"WHEN '{system}' THEN regexp_replace(replace({local}, '.', ''), '{pattern}', '\1.\2')"
        for system, pattern in DOTS.items()
    )
    return f"({name} || ':' || CASE {name} {dotted} ELSE {local} END)"


def is_snomed(db: Database, rows: str, code: str, description: str) -> bool:
    """Whether all the codes have the form of SNOMED's, and enough else says that this is no chance."""
    return bool(
        db.execute(rf"""
            SELECT bool_and(regexp_full_match({code}, '[1-9]\d{{2,14}}[01]0\d'))
                AND (count(DISTINCT {code}) >= 10
                OR bool_or(regexp_matches({description}, '\((disorder|finding|procedure|situation)\)$')))
            FROM {rows}
        """).fetchall()[0][0]
    )
