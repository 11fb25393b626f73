"""A cohort's result as tables."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import pandas as pd

from wardgraph.cohorts.evaluation import CohortResult

MEMBER_COLUMNS = "patient_id score evidence namespace evidence_source term concept_id reason evidence_count"
OTHER_TERMS = "other terms"
_MAPPED = 150  # terms that qualify, and as many that do not


def memberships(result: CohortResult) -> dict[str, dict[str, Any]]:
    """By the patient's key, the properties of the IN_COHORT edge."""
    edges = {}
    for patient, member in result.members.items():
        edge = {"evidence": "Labelled as a member.", "evidence_source": "labels", "reason": "review"}
        for _, phrase, best in member.support[:1]:
            term, reason = result.criteria.terms[best.term], result.verdicts[phrase][best.term].reason
            edge = {
                "evidence": best.text,
                "evidence_source": best.source,
                "term": term.wording,
                "reason": reason,
            }
            edge |= {"concept_id": term.concept_id} if term.concept_id else {}
        edges[patient] = edge | {"score": member.score, "evidence_count": len(member.support)}
    return edges


def members_table(edges: Mapping[str, dict[str, Any]]) -> pd.DataFrame:
    """In order of rank."""
    rows = [
        edge | dict(zip(("namespace", "patient_id"), key.split(":", 1), strict=True))
        for key, edge in edges.items()
    ]
    columns = MEMBER_COLUMNS.split()
    table = pd.DataFrame([list(map(row.get, columns)) for row in rows], columns=columns)
    order = ["score", "evidence_count", "patient_id", "namespace"]
    return table.sort_values(order, ascending=[False, False, True, True], ignore_index=True)


def subtypes_table(result: CohortResult) -> pd.DataFrame:
    found: dict[tuple[str, str, str], set[str]] = defaultdict(set)
    for (phrase, key), patients in _patients(result).items():
        term = result.criteria.terms[key]
        found[phrase, term.concept_id or "", term.concept_name or term.wording] |= patients
    rows = [(*key, len(patients), len(patients & result.members.keys())) for key, patients in found.items()]
    return _ranked(rows, "phrase concept_id subtype patients members")


def terms_table(result: CohortResult) -> pd.DataFrame:
    """An abbreviation shares the row of its expansion."""
    patients, terms = _patients(result), result.criteria.terms
    alike = defaultdict(list)
    for phrase, key in patients:
        alike[phrase, terms[key].wording.casefold()].append(key)
    rows = []
    for (phrase, wording), keys in alike.items():
        verdicts = [result.verdicts[phrase][key] for key in keys]
        having = set().union(*(patients[phrase, key] for key in keys))
        reviews = [result.labels[patient] for patient in having & result.labels.keys()]
        others = ", ".join(sorted({terms[key].text for key in keys} - {wording}))
        reasons = ", ".join(sorted({verdict.reason for verdict in verdicts}))
        counts = len(having), reviews.count(True), reviews.count(False)
        rows.append((phrase, wording, others, reasons, round(max(verdicts).score, 2), *counts))
    table = _ranked(rows, "phrase term also_written reason score patients labelled_yes labelled_no")
    return table if result.labels else table.iloc[:, :-2]


def mapped_terms(result: CohortResult) -> dict[str, str]:
    """The commonest qualifying terms with their phrases, beside a sample of the others."""
    terms = terms_table(result).drop_duplicates("term")
    groups = dict(zip(terms.term[:_MAPPED], terms.phrase[:_MAPPED], strict=True))
    others = sorted({term.wording.casefold() for term in result.criteria.conditions()} - set(terms.term))
    return groups and groups | dict.fromkeys(others[:: 1 + len(others) // _MAPPED], OTHER_TERMS)


def _patients(result: CohortResult) -> dict[tuple[str, str], set[str]]:
    """By phrase and qualifying term, members or not."""
    found = defaultdict(set)
    for phrase, places in result.evidence.items():
        for each in places:
            if result.verdicts[phrase][each.term].score > result.criteria.settings.threshold:
                found[phrase, each.term].add(each.patient)
    return found


def _ranked(rows: list[Any], columns: str) -> pd.DataFrame:
    table = pd.DataFrame(sorted(rows), columns=columns.split())
    return table.sort_values("patients", ascending=False, kind="stable", ignore_index=True)
