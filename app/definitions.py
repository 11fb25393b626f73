"""A cohort's description, read against the graph's knowledge."""

from contextlib import suppress
from typing import NamedTuple

from wardgraph.descriptions import ComparisonError, NoMatchError, is_curie, resolve
from wardgraph.graph.connection import Graph
from wardgraph.graph.errors import InputError
from wardgraph.graph.progress import log
from wardgraph.ingest.mentions.annotator import Annotator
from wardgraph.predictors.cohorts.categories import Category
from wardgraph.predictors.cohorts.evidence import Evidence
from wardgraph.predictors.cohorts.settings import CohortSettings
from wardgraph.predictors.cohorts.subtypes import Reach, reach
from wardgraph.wordings import find_in_names, find_words


class Definition(NamedTuple):
    categories: list[Category]
    written: dict[str, list[Evidence]]  # where each of the categories' `words` stands in the notes
    named: dict[str, list[str]]  # and the keys of the drugs and codes whose names hold them


def read_definition(graph: Graph, annotator: Annotator, settings: CohortSettings) -> Definition:
    """A phrase of `include` that no concept has is looked for as written, and some record must have it.

    In `require` or `without` it needs examples: the bare word "anticoagulant" would exclude almost nobody.
    """
    ignored = _ignored(graph, annotator, settings)
    categories, unmatched = [], {}
    for phrase in settings.phrases:
        roots: dict[str, str] = {}
        words = []
        for text in (phrase, *settings.examples.get(phrase, ())):
            try:
                roots |= resolve(graph, annotator, text)
            except ComparisonError:
                raise
            except NoMatchError as error:
                words.append(text)
                if settings.examples.get(phrase):
                    continue
                if phrase in (*settings.require, *settings.without):
                    raise NoMatchError(
                        f"{error} In `require` or `without`, list the terms that it stands for, "
                        f'as in examples = {{ "{phrase}" = ["..."] }}.'
                    ) from None
                unmatched[phrase] = error
        if roots:
            log.info(
                "%r is read as %s", phrase, "; ".join(f"{name} ({curie})" for curie, name in roots.items())
            )
        reached = _without(reach(graph, list(roots)), ignored, list(roots))
        categories.append(Category(phrase, roots, reached, words))

    written = find_words(graph, [text for category in categories for text in category.words])
    named = find_in_names(graph, list(written))
    for phrase, missing in unmatched.items():
        if not (written[phrase] or named[phrase] or settings.llm):
            raise NoMatchError(
                f"{missing} No note has those words either; `examples` can say what they mean."
            )
        log.warning("%s Its words are looked for as written.", missing)
    return Definition(categories, written, named)


def _ignored(graph: Graph, annotator: Annotator, settings: CohortSettings) -> dict[str, dict[str, str]]:
    """The concepts that each phrase reaches. Ignoring "CRF" leaves chronic renal failure alone."""
    found = {}
    for phrase in settings.ignore:
        if is_curie(phrase):
            found[phrase] = reach(graph, list(resolve(graph, annotator, phrase))).concepts
        elif not (phrase.isupper() and phrase.isalnum()):
            with suppress(InputError):
                found[phrase] = reach(graph, list(resolve(graph, annotator, phrase))).concepts
    return found


def _without(reached: Reach, ignored: dict[str, dict[str, str]], roots: list[str]) -> Reach:
    """Ignoring "malignancy" in a cohort of cancer ignores that word, and not every cancer."""
    barred = {
        curie: name
        for concepts in ignored.values()
        if concepts.keys().isdisjoint(roots[:1])
        for curie, name in concepts.items()
    }
    kept = {curie: name for curie, name in reached.concepts.items() if curie not in barred}
    return reached._replace(concepts=kept, ignored=barred)
