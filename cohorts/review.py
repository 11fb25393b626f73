"""What reviewed patients say about terms and about the cohort."""

from collections import Counter
from collections.abc import Iterable, Mapping

from wardgraph.cohorts.evidence import Evidence
from wardgraph.cohorts.membership import Member, find_members
from wardgraph.cohorts.settings import CohortSettings
from wardgraph.predictors.terms.categories import Verdict, Verdicts

DOUBTFUL = 0.2  # a term with a lower score is beyond the help of reviews, so its evidence is never read
_PRIOR = 2  # a model's score counts as this many reviews
_GUESSES = ("network", "llm")


def revised(
    settings: CohortSettings,
    verdicts: Mapping[str, Verdicts],
    evidence: Mapping[str, Iterable[Evidence]],
    labels: Mapping[str, bool],
) -> dict[str, Verdicts]:
    """A model's score for a term moves towards the labels of the patients who have it.

    The ontology's terms stay as they are: a reviewer who lists only mistakes must not empty the cohort.
    """
    votes: Counter[tuple[str, str, bool]] = Counter()
    lenient = settings.model_copy(update={"threshold": min(DOUBTFUL, settings.threshold)})
    for patient, member in find_members(lenient, verdicts, evidence).items():
        terms = {(each.phrase, each.evidence.term) for each in member.support}
        if patient in labels and all(verdicts[phrase][term].reason in _GUESSES for phrase, term in terms):
            votes.update((phrase, term, labels[patient]) for phrase, term in terms)
    result = {phrase: dict(own) for phrase, own in verdicts.items()}
    for phrase, term, _ in votes:
        yes, no = votes[phrase, term, True], votes[phrase, term, False]
        score = (_PRIOR * verdicts[phrase][term].score + yes) / (_PRIOR + yes + no)
        result[phrase][term] = Verdict(score, "review")
    return result


def with_labels(members: Mapping[str, Member], labels: Mapping[str, bool]) -> dict[str, Member]:
    """A label has the last word on its own patient."""
    confirmed = {
        patient: members.get(patient, Member(1.0, [], []))._replace(score=1.0)
        for patient, label in labels.items()
        if label
    }
    return {patient: member for patient, member in members.items() if patient not in labels} | confirmed
