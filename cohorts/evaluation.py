"""Finds a cohort's members. This only reads: it takes no lock, trains nothing and renders nothing."""

from collections import defaultdict
from collections.abc import Mapping
from itertools import chain
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from wardgraph.cohorts.criteria import Criteria
from wardgraph.cohorts.evidence import Evidence, is_in_period, qualifying_statuses, read_evidence
from wardgraph.cohorts.membership import Member, find_members
from wardgraph.cohorts.review import DOUBTFUL, revised, with_labels
from wardgraph.cohorts.verdicts import network_verdicts, open_terms, settled_verdicts
from wardgraph.cohorts.wordings import Exceptions, find_words
from wardgraph.embeddings.text.encoder import Encoder
from wardgraph.ingest.judge.questions import Judge
from wardgraph.language.resolve import Resolver
from wardgraph.predictors.confusion import confusion
from wardgraph.predictors.labels import read_reviews
from wardgraph.predictors.terms.categories import Verdicts

if TYPE_CHECKING:
    from wardgraph.predictors.terms.model import TermModel

OWN_NETWORK = "wardgraph"  # the name of the cohort's own network, beside its ablations
_FOLDS = 5


class Sources(NamedTuple):
    resolver: Resolver
    encoder: Encoder  # for the patients' terms
    time_zones: Mapping[str, str]  # by namespace
    judge: Judge | None = None  # whose stored answers count


class CohortResult(NamedTuple):
    criteria: Criteria
    verdicts: Mapping[str, Verdicts]  # these two are by phrase
    evidence: Mapping[str, list[Evidence]]
    members: Mapping[str, Member]  # these two are by the patient's key
    labels: Mapping[str, bool]
    matrices: Mapping[str, np.ndarray]  # the confusion matrix of each method; none without labels


def evaluate(criteria: Criteria, sources: Sources, networks: Mapping[str, TermModel]) -> CohortResult:
    """`networks` are already trained. With none, only the ontology, the words and stored answers decide."""
    graph, settings = sources.resolver.graph, criteria.settings
    labels = read_reviews(graph, settings.labels)
    settled = settled_verdicts(graph, criteria, sources.judge)
    terms = open_terms(sources.resolver, criteria) if networks else []
    methods = {OWN_NETWORK: settled}
    for name, network in networks.items():
        learned = network_verdicts(graph, sources.encoder, criteria, network, terms)
        methods[name] = {phrase: learned[phrase] | own for phrase, own in settled.items()}
    if networks and labels:
        methods["no network"] = settled

    evidence = _evidence(criteria, sources, list(methods.values()))
    verdicts = revised(settings, methods[OWN_NETWORK], evidence, labels)
    members = with_labels(find_members(settings, verdicts, evidence), labels)
    matrices = _compare(criteria, sources, methods, evidence, labels) if labels else {}
    return CohortResult(criteria, verdicts, evidence, members, labels, matrices)


def _evidence(
    criteria: Criteria, sources: Sources, methods: list[dict[str, Verdicts]]
) -> dict[str, list[Evidence]]:
    """By phrase, for the terms to which some method gives any chance."""
    settings = criteria.settings
    floor = min(DOUBTFUL, settings.threshold)
    hopeful = {
        phrase: {key for verdicts in methods for key, each in verdicts[phrase].items() if each.score > floor}
        for phrase in settings.phrases
    }
    stored = read_evidence(
        sources.resolver.graph, set().union(*hopeful.values()), settings, sources.time_zones
    )
    written = (each for each in criteria.written if each.status in qualifying_statuses(settings))
    places = defaultdict(list)
    for each in chain(stored, written):
        if is_in_period(each, settings, sources.time_zones):
            places[each.term].append(each)
    found = {}
    for category in criteria.categories:
        exceptions = Exceptions(settings.ignore, category.expansion.excluded_words)
        own = (each for key in sorted(hopeful[category.phrase]) for each in places[key])
        found[category.phrase] = [each for each in own if not exceptions.cover(each)]
    return found


def _compare(
    criteria: Criteria,
    sources: Sources,
    methods: dict[str, dict[str, Verdicts]],
    evidence: dict[str, list[Evidence]],
    labels: Mapping[str, bool],
) -> dict[str, np.ndarray]:
    """No method is measured on a label that it has seen."""
    settings, patients, helped = criteria.settings, sorted(labels), set()
    for fold in range(_FOLDS):
        held_out = set(patients[fold::_FOLDS])
        others = {patient: labels[patient] for patient in patients if patient not in held_out}
        verdicts = revised(settings, methods[OWN_NETWORK], evidence, others)
        helped |= held_out & find_members(settings, verdicts, evidence).keys()
    found = {name: set(find_members(settings, verdicts, evidence)) for name, verdicts in methods.items()}
    found = {OWN_NETWORK: set(), "with other patients' labels": helped} | found
    found["keyword search"] = _by_keywords(criteria, sources)
    truth = np.array(list(labels.values()))
    return {
        name: confusion(truth, np.array([one in own for one in labels]), 2) for name, own in found.items()
    }


def _by_keywords(criteria: Criteria, sources: Sources) -> set[str]:
    """Whoever has the phrase or one of its examples in a note, denied or not."""
    settings, having = criteria.settings, {}
    for category in criteria.categories:
        found = find_words(
            sources.resolver.graph, [category.label, *settings.examples.get(category.phrase, ())]
        )
        having[category.phrase] = {
            each.patient
            for each in chain(*found.values())
            if is_in_period(each, settings, sources.time_zones)
        }
    included = set().union(*(having[phrase] for phrase in settings.include))
    return included.intersection(*map(having.__getitem__, settings.require)).difference(
        *map(having.__getitem__, settings.without)
    )
