"""What a search found, as the tables that the report and `wardgraph train` show."""

from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from wardgraph.cohort_search import Search
from wardgraph.predictors.cohorts.categories import Verdicts
from wardgraph.predictors.cohorts.evidence import Evidence
from wardgraph.predictors.cohorts.membership import Member
from wardgraph.predictors.cohorts.metrics import member_metrics
from wardgraph.predictors.cohorts.term_map import TermMap, map_terms

_MAPPED = 150  # terms that qualify, and as many that do not
OTHER_TERMS = "other terms"


class CohortResult(NamedTuple):
    search: Search
    verdicts: Mapping[str, Verdicts]
    evidence: Mapping[str, list[Evidence]]
    members: Mapping[str, Member]
    labels: Mapping[str, bool]
    matrices: Mapping[str, np.ndarray]  # by method; none without labels

    def _patients(self) -> dict[tuple[str, str], set[str]]:
        """By phrase and qualifying term, members or not."""
        found = defaultdict(set)
        for phrase, places in self.evidence.items():
            for each in places:
                if self.verdicts[phrase][each.term].score > self.search.settings.threshold:
                    found[phrase, each.term].add(each.patient)
        return found

    def subtypes(self) -> pd.DataFrame:
        found: dict[tuple[str, str, str], set[str]] = defaultdict(set)
        for (phrase, key), patients in self._patients().items():
            term = self.search.terms[key]
            found[phrase, term.concept_id or "", term.concept_name or term.wording] |= patients
        rows = [(*key, len(patients), len(patients & self.members.keys())) for key, patients in found.items()]
        return self._ranked(rows, "phrase concept_id subtype patients members")

    def terms(self) -> pd.DataFrame:
        """A row for each wording: an abbreviation shares that of its expansion."""
        patients = self._patients()
        alike = defaultdict(list)
        for phrase, key in patients:
            alike[phrase, self.search.terms[key].wording.casefold()].append(key)
        rows = []
        for (phrase, wording), keys in alike.items():
            verdicts = [self.verdicts[phrase][key] for key in keys]
            having = set().union(*(patients[phrase, key] for key in keys))
            reviews = [self.labels[patient] for patient in having & self.labels.keys()]
            rows.append(
                (
                    phrase,
                    wording,
                    ", ".join(sorted({self.search.terms[key].text for key in keys} - {wording})),
                    ", ".join(sorted({verdict.reason for verdict in verdicts})),
                    round(max(verdicts).score, 2),
                    len(having),
                    reviews.count(True),
                    reviews.count(False),
                )
            )
        table = self._ranked(rows, "phrase term also_written reason score patients labelled_yes labelled_no")
        return table if self.labels else table.iloc[:, :-2]

    @staticmethod
    def _ranked(rows: list[tuple], columns: str) -> pd.DataFrame:
        table = pd.DataFrame(sorted(rows), columns=columns.split())
        return table.sort_values("patients", ascending=False, kind="stable", ignore_index=True)

    def metrics(self) -> pd.DataFrame:
        rows = [
            (method, metric, *estimate)
            for method, matrix in self.matrices.items()
            for metric, estimate in member_metrics(matrix).items()
        ]
        return pd.DataFrame(rows, columns=["model", "metric", "value", "low", "high"])

    def term_map(self) -> TermMap | None:
        """The commonest qualifying terms beside a sample of the others, as the network sees them."""
        search, terms = self.search, self.terms().drop_duplicates("term")
        groups = dict(zip(terms.term[:_MAPPED], terms.phrase[:_MAPPED], strict=True))
        others = sorted({term.wording.casefold() for term in search.conditions} - set(terms.term))
        groups |= dict.fromkeys(others[:: 1 + len(others) // _MAPPED], OTHER_TERMS)
        if terms.empty or len(groups) < 3:
            return None
        vectors = search.patient_encoder.encode(list(groups))
        if search.learns:
            vectors = search.model(search.settings).reduced(vectors)
        return map_terms(list(groups), list(groups.values()), vectors)
