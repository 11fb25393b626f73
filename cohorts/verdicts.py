"""How well each term fits each phrase. A review outranks the ontology, that an LLM, and that the network."""

from typing import TYPE_CHECKING

from wardgraph.cohorts.criteria import Criteria
from wardgraph.embeddings.text.encoder import Encoder
from wardgraph.graph.connection import Graph
from wardgraph.graph.types import Term
from wardgraph.ingest.judge import edges
from wardgraph.ingest.judge.questions import Judge
from wardgraph.language.resolve import Resolver
from wardgraph.predictors.terms.categories import Category, KnownTerm, Verdict, Verdicts

if TYPE_CHECKING:
    from wardgraph.predictors.terms.model import TermModel


def settled_verdicts(graph: Graph, criteria: Criteria, judge: Judge | None) -> dict[str, Verdicts]:
    """By phrase, all but the network's. The LLM is not asked: its stored answers are read."""
    settled = {}
    for category in criteria.categories:
        answers = edges.answers(graph, judge, category.label) if judge else {}
        reviews = edges.overrulings(graph, category.label)
        settled[category.phrase] = (
            {key: Verdict(share, "llm") for key, share in answers.items()}
            | criteria.curated[category.phrase]
            | {key: Verdict(float(belongs), "review") for key, belongs in reviews.items()}
        )
    return settled


def open_terms(resolver: Resolver, criteria: Criteria) -> list[KnownTerm]:
    """Those that the network may add. One with no link borrows the TransE vector of its nearest concept."""
    conditions = criteria.conditions()
    unlinked = [term for term in conditions if not term.concept_id]
    nearest = resolver.annotator.link([Term(term.text, term.sense) for term in unlinked])
    return [
        *(term._replace(concept_id=link.concept_id) for term, link in zip(unlinked, nearest, strict=True)),
        *(term for term in conditions if term.concept_id and criteria.settings.learn == "all"),
    ]


def network_verdicts(
    graph: Graph, encoder: Encoder, criteria: Criteria, network: TermModel, terms: list[KnownTerm]
) -> dict[str, Verdicts]:
    scores = network.scores(graph, encoder, terms) if terms else {}

    def verdict(category: Category, term: KnownTerm) -> Verdict:
        # Alone, the network takes "leukoma" for a cancer.
        needs_support = criteria.settings.learn == "unlinked" and category.roots
        is_alone = needs_support and term.concept_id not in category.expansion.concepts
        return Verdict(scores[category.phrase][term.key] / (2 if is_alone else 1), "network")

    return {each.phrase: {term.key: verdict(each, term) for term in terms} for each in criteria.categories}
