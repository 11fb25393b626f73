"""Finds names in a note's words: the graph's, in any word order, and conditions that only look like one."""

import re
from bisect import insort
from collections.abc import Collection, Container, Iterator
from typing import NamedTuple

from wardgraph.language.reading import Reader, Word, looks_like_condition
from wardgraph.language.senses import CONDITIONS_ABBREVIATED
from wardgraph.language.words import listed, listed_phrases, listed_roots

_MOST_WORDS = 10
_NOT_ALONE = listed("not_alone")
_PREPOSITIONS = listed("prepositions")
_NOT_ADJECTIVES = listed("not_adjectives")
_NOT_FINDINGS = listed_phrases("not_findings")
_SITES, _TROUBLES = listed_roots("sites"), listed_roots("troubles")
_WORSE = listed_roots("worse")
_TROUBLE_STARTS = _SITES | _TROUBLES | _WORSE
_NUMBERED = frozenset(
    ("type", "stage", "grade", "class", "trisomy", "monosomy", "factor", "covid", "bipolar")
)
_JOINING = frozenset(
    ("and", "or", "with", "without", "for", "by", "from", "due", "to", "not", "no", "is", "as")
)
_NOUN_ENDINGS = (("tensive", "tension"), ("otic", "osis"), ("ic", "ia"), ("ic", "y"))
_SHIPPED_STEMS = (
    listed("not_findings")
    | listed("worse")
    | {"function"}
    | listed("sites")
    | listed("troubles")
    | listed("common_conditions")
    | listed("drug_classes")
    | {word for name in CONDITIONS_ABBREVIATED for word in name.split()}
)


class Found(NamedTuple):
    first: int  # in tokens
    last: int
    key: str  # empty for a condition that the vocabulary lacks
    meaning: str  # empty where the words mean what they say


class _Match(NamedTuple):
    first: int  # in words
    last: int
    key: str | None  # None for a phrase that hides the names in it


def noun_forms(word: str) -> list[str]:
    """Such as "anemia" for "anemic"."""
    if word in _NOT_ADJECTIVES or len(word) < 6:
        return []
    return [word.removesuffix(ending) + noun for ending, noun in _NOUN_ENDINGS if word.endswith(ending)]


def _is_site(word: Word) -> bool:
    return len(word.roots) == 1 and word.roots[0] in _SITES


def _is_trouble_at_site(words: list[Word]) -> bool:
    """True for "thigh pain", "pain in the thigh" and "impaired renal function"."""
    first, *between, last = words
    if _is_site(first):
        return not between and last.roots[0] in _TROUBLES
    if _is_site(last):
        return first.roots[0] in _TROUBLES and bool(between) and not any(word.roots for word in between)
    return last.stem == "function" and first.roots[0] in _WORSE and any(map(_is_site, between))


def _text(words: list[Word]) -> str:
    return " ".join(word.text for word in words)


class NameFinder:
    def __init__(self, keys: Container[str], known_stems: Collection[str]) -> None:
        self._keys = keys
        self._reader = Reader({*known_stems, *_SHIPPED_STEMS})

    def find(
        self, text: str, tokens: list[re.Match[str]], sentence_starts: Container[int]
    ) -> Iterator[Found]:
        run: list[Word] = []
        numbers: list[int] = []
        for number, word in self._reader.read(text, tokens):
            starts_sentence = tokens[number].start() in sentence_starts and numbers[-1:] != [number]
            if run and (starts_sentence or not word.known):
                yield from self._in_run(run, numbers, tokens)
                run, numbers = [], []
            if word.known or word.written in self._keys or looks_like_condition(word.stem):
                run.append(word)
                numbers.append(number)
        yield from self._in_run(run, numbers, tokens)

    def _in_run(self, run: list[Word], numbers: list[int], tokens: list[re.Match[str]]) -> Iterator[Found]:
        matches = [match for match in self._matches(run) if self._has_sound_ends(match, run, numbers, tokens)]
        # The longest wins, then the vocabulary's, then the one that holds the phrase's last word.
        matches.sort(key=lambda m: (m.first - m.last, m.key == "", -m.last))
        taken: set[int] = set()
        found = []
        for match in matches:
            first, last = numbers[match.first], numbers[match.last]
            if taken.isdisjoint(range(first, last + 1)):
                taken.update(range(first, last + 1))
                if match.key is not None:
                    words = [
                        word for word, number in zip(run, numbers, strict=True) if first <= number <= last
                    ]
                    changed = any(word.changed for word in words)
                    found.append((Found(first, last, match.key, _text(words) if changed else ""), words))
        for name, words in found:
            yield name
            if len(words) > 1 and _is_site(words[0]):
                yield from self._sharing_its_end(name.first, words[1:], tokens, taken)

    def _sharing_its_end(
        self, first: int, rest: list[Word], tokens: list[re.Match[str]], taken: set[int]
    ) -> Iterator[Found]:
        """The colon and the breast of "colon, breast and ovarian cancer"."""
        place, joints = first - 2, {"and", "or"}
        while place >= 0 and tokens[place + 1][0].lower() in joints and place not in taken:
            site = self._reader.word(tokens[place][0])
            if not _is_site(site) or (place and tokens[place - 1][0].lower() in ("the", "his", "her")):
                return
            words = [site, *rest]
            for match in self._matches(words):
                if match[:2] == (0, len(rest)) and match.key is not None:
                    yield Found(place, place, match.key, _text(words))
            place, joints = place - 2, {","}

    def _matches(self, run: list[Word]) -> Iterator[_Match]:
        keys = self._keys
        for first, word in enumerate(run):
            if not word.roots:
                continue
            if (key := self._alone(word)) is not None:
                yield _Match(first, first, key)
            exact, bag, any_order = word.stem, sorted(word.roots), word.stem not in _JOINING
            may_be_trouble = word.roots[0] in _TROUBLE_STARTS
            for last in range(first + 1, min(len(run), first + _MOST_WORDS)):
                following = run[last]
                exact += " " + following.stem
                if not following.roots:
                    # "Pain in the chest" is a name, and "opens his mouth" is not.
                    any_order &= following.stem in _PREPOSITIONS or not run[last - 1].roots
                    continue
                any_order &= following.stem not in ("without", "no", "not")
                for root in following.roots:
                    insort(bag, root)
                if exact in _NOT_FINDINGS:
                    yield _Match(first, last, None)
                elif exact in keys:
                    yield _Match(first, last, exact)
                elif any_order and following.stem not in _JOINING and (loose := "~" + "~".join(bag)) in keys:
                    yield _Match(first, last, loose)
                elif (
                    may_be_trouble
                    and any_order
                    and len(bag) < 4
                    and _is_trouble_at_site(run[first : last + 1])
                ):
                    yield _Match(first, last, "")

    def _alone(self, word: Word) -> str | None:
        if word.stem in _NOT_ALONE or len(word.stem) < 3:
            return None
        if word.stem in self._keys:
            return word.stem
        if word.written.isupper() and word.written in self._keys:
            return word.written
        if word.stem.endswith(("ic", "ive")):
            for noun in noun_forms(word.stem):
                if noun in self._keys and noun not in _NOT_ALONE:
                    return noun
        return "" if looks_like_condition(word.stem) else None

    def _has_sound_ends(
        self, match: _Match, run: list[Word], numbers: list[int], tokens: list[re.Match[str]]
    ) -> bool:
        """False for the likes of "cataract 2 years ago", though an ontology has a "cataract 2"."""
        if match.first == match.last:
            return True
        first, last = run[match.first], run[match.last]
        if (first.stem.isdigit() or first.stem == "a") and (match.key or "").startswith("~"):
            return False
        token = tokens[numbers[match.last]]
        if last.changed or token.string[token.start() - 1] == "-":
            return True
        if last.stem.isdigit():
            return run[match.last - 1].stem in _NUMBERED or (not token[0].isdigit() and token[0] != "I")
        return token[0] != "a" or not token.string[token.end() : token.end() + 2].strip().isalpha()
