"""Words as compared: a `stem` ignores case, accents, plurals and spelling, and `roots` also derivation."""

import re
import tomllib
import unicodedata
from collections.abc import Iterable
from functools import lru_cache
from importlib.resources import files

# "Gastro-esophageal" and "pre-diabetes" are one word each.
_BOUND = r"(?i:[a-z]{3,12}o|pre|hyper|sub|intra|extra|peri|para|multi|poly|hemi|anti)-(?=[A-Za-z]{4})"
WORD = rf"\d+\.\d+|(?:{_BOUND})?[^\W_]+(?:[\u0300-\u036f]+[^\W_]*)*(?:['\u2019][sS]\b)?"
_WORD = re.compile(WORD)
_NUMERALS = {"i": "1", "ii": "2", "iii": "3", "iv": "4", "v": "5"}
_BRITISH = re.compile(r"[ao](?=e[a-z]{2}|ea$)|(?<=[a-z]{2}o)u(?=r(?:s|al)?$)")
_DERIVED = re.compile(
    r"(?<=.{4})(?:ically|ical|ation|ated|ating|ative|ous|ic|ia|al|ion|ive|ing|ed|ness|y|a|um|us|(?<=.{5})e)$"
)
_REMEMBERED = 1 << 18


def shipped(name: str) -> str:
    return files(__package__).joinpath("lists", name).read_text(encoding="utf-8")


LISTS: dict[str, str] = tomllib.loads(shipped("words.toml"))


def _pairs(name: str) -> dict[str, str]:
    return dict(pair.split() for pair in LISTS[name].split(","))


_IRREGULAR = _pairs("irregular_plurals")
_NOT_PLURALS = frozenset(LISTS["not_plurals"].split())
_PREFIXES, _SUFFIXES = _pairs("prefixes"), _pairs("suffixes")


def split(text: str) -> list[str]:
    return _WORD.findall(text)


def fold(word: str) -> str:
    if not word.isascii():
        word = "".join(c for c in unicodedata.normalize("NFKD", word) if not unicodedata.combining(c))
    return word.casefold().replace("-", "").removesuffix("'s").removesuffix("\u2019s")


def _singular(word: str) -> str:
    if word in _IRREGULAR:
        return _IRREGULAR[word]
    if len(word) < 4 or word in _NOT_PLURALS or word.endswith(("ss", "us", "is")):
        return word
    if word.endswith("ies") and len(word) > 4:
        return word[:-3] + "y"
    if word.endswith(("sses", "shes", "ches", "xes")):
        return word[:-2]
    return word[:-1] if word.endswith(("s", "ae")) else word


@lru_cache(_REMEMBERED)
def stem(word: str) -> str:
    word = _singular(fold(word))
    word = _NUMERALS.get(word, word)
    return _BRITISH.sub("", word).replace("leuc", "leuk").replace("sulph", "sulf") if len(word) > 4 else word


def stems(text: str) -> list[str]:
    return [stem(word) for word in split(text)]


def listed(name: str) -> frozenset[str]:
    return frozenset(stems(LISTS[name]))


_CONNECTIVES = listed("prepositions") | listed("articles")
_MEANINGS = {word: line[0] for line in map(stems, LISTS["same_meaning"].splitlines()) for word in line}


def _root(word: str) -> str:
    word = _MEANINGS.get(word, word)
    return word[:-3] + "sis" if word.endswith("otic") else _DERIVED.sub("", word)


@lru_cache(_REMEMBERED)
def roots(word: str) -> tuple[str, ...]:
    """Of a stem: none for a connective, and two for a compound such as "nephropathy"."""
    if word in _CONNECTIVES:
        return ()
    for suffix, meaning in _SUFFIXES.items():
        if word.endswith(suffix):
            prefix = word.removesuffix(suffix)
            if site := _PREFIXES.get(prefix) or _PREFIXES.get(prefix + "o"):
                return _root(site), _root(meaning)
    return (_root(word),)


def listed_phrases(name: str) -> frozenset[str]:
    """As exact keys."""
    return frozenset(exact_key(stems(phrase)) for phrase in LISTS[name].split(","))


def roots_in(text: str) -> set[str]:
    return {root for word in stems(text) for root in roots(word)}


def listed_roots(name: str) -> frozenset[str]:
    return frozenset(roots_in(LISTS[name]))


def exact_key(words: Iterable[str]) -> str:
    return " ".join(words)


def loose_key(words: Iterable[str]) -> str:
    """The same for "cancer of the kidneys" and "renal cancer"."""
    return loose_key_of_roots(root for word in words for root in roots(word))


def loose_key_of_roots(found: Iterable[str]) -> str:
    return "~" + "~".join(sorted(found))
