"""A cohort's phrases, read against the graph's knowledge and terms."""

from contextlib import suppress
from typing import NamedTuple

from wardgraph.cohorts.evidence import Evidence
from wardgraph.cohorts.settings import CohortSettings
from wardgraph.cohorts.wordings import find_in_names, find_words, words_key
from wardgraph.language.curies import is_curie
from wardgraph.language.resolve import ComparisonError, NoMatchError, Resolver
from wardgraph.language.subtypes import expand
from wardgraph.language.words import exact_key, listed_phrases, stems
from wardgraph.predictors.terms.categories import (
    Category,
    KnownTerm,
    Verdict,
    Verdicts,
    curated_verdicts,
    read_terms,
)
from wardgraph.support.errors import InputError
from wardgraph.support.progress import log

_DRUG_CLASSES = listed_phrases("drug_classes")


class Criteria(NamedTuple):
    settings: CohortSettings
    categories: list[Category]  # one for each phrase
    terms: dict[str, KnownTerm]  # by key: the graph's, and the words that are looked for as written
    written: list[Evidence]  # where those words stand in the notes
    curated: dict[str, Verdicts]  # by phrase, what the ontology and the words settle

    def conditions(self) -> list[KnownTerm]:
        """The terms that a model may judge. Codes are not: one may read "family history of"."""
        return [
            term
            for term in self.terms.values()
            if term.in_notes
            and term.kind != "Drug"
            and (term.concept_id or exact_key(stems(term.wording)) not in _DRUG_CLASSES)
        ]


def read_criteria(resolver: Resolver, settings: CohortSettings) -> Criteria:
    """A phrase of `include` that no concept has is looked for as written, and some record must have it."""
    graph = resolver.graph
    if (settings.since or settings.until) and graph.read("cohorts.has_relative_clock")[0][0]:
        raise InputError(
            "Some records count time from the stay and have no dates. Leave out `since` and `until`."
        )
    ignored = _ignored(resolver, settings)
    unmatched: dict[str, NoMatchError] = {}
    categories = [_category(resolver, settings, phrase, ignored, unmatched) for phrase in settings.phrases]
    written = find_words(graph, [text for category in categories for text in category.words])
    named = find_in_names(graph, list(written))
    for phrase, missing in unmatched.items():
        if not (written[phrase] or named[phrase] or settings.llm):
            raise NoMatchError(
                f"{missing} No note has those words either; `examples` can say what they mean."
            )
        log.warning("%s Its words are looked for as written.", missing)

    terms = read_terms(graph) + [KnownTerm(words_key(words), words, "", False) for words in written]
    found = Verdict(1.0, "words")
    curated = {
        category.phrase: {key: found for words in category.words for key in named[words]}
        | curated_verdicts(category, terms)
        | {words_key(words): found for words in category.words}
        for category in categories
    }
    places = [each for own in written.values() for each in own]
    return Criteria(settings, categories, {term.key: term for term in terms}, places, curated)


def _category(
    resolver: Resolver,
    settings: CohortSettings,
    phrase: str,
    ignored: list[dict[str, str]],
    unmatched: dict[str, NoMatchError],
) -> Category:
    """In `require` or `without`, bare words need examples: "anticoagulant" would exclude almost nobody."""
    roots: dict[str, str] = {}
    words = []
    for text in (phrase, *settings.examples.get(phrase, ())):
        try:
            roots |= resolver.concepts(text)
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
        log.info("%r is read as %s", phrase, "; ".join(f"{name} ({curie})" for curie, name in roots.items()))
    # Ignoring "malignancy" in a cohort of cancer ignores that word, and not every cancer.
    barred = {
        curie: name for own in ignored if next(iter(roots), None) not in own for curie, name in own.items()
    }
    expansion = expand(resolver.graph, list(roots))
    kept = {curie: name for curie, name in expansion.concepts.items() if curie not in barred}
    return Category(phrase, roots, expansion._replace(concepts=kept, ignored=barred), words)


def _ignored(resolver: Resolver, settings: CohortSettings) -> list[dict[str, str]]:
    """Each phrase's concepts. Ignoring the acronym "CRF" leaves chronic renal failure alone."""
    found = []
    for phrase in settings.ignore:
        if is_curie(phrase):
            found.append(resolver.with_subtypes(phrase))
        elif not (phrase.isupper() and phrase.isalnum()):
            with suppress(InputError):
                found.append(resolver.with_subtypes(phrase))
    return found
