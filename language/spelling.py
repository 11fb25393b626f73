"""Mends slips of typing and spelling. It is cautious, since a right word mended is a false finding."""

from collections.abc import Container, Iterator

_VOWELS = "aeiouy"
_SHORTEST = 7
_LONG = 9


def mended(word: str, known: Container[str]) -> str | None:
    """The one known word that is a slip away."""
    if not _SHORTEST <= len(word) <= 30 or not word.isalpha():
        return None
    found = {candidate for candidate in _slips(word) if candidate in known}
    return found.pop() if len(found) == 1 else None


def _slips(word: str) -> Iterator[str]:
    # The first letter is seldom wrong, and a change in the last two makes another form of the word.
    for at in range(1, len(word) - 2):
        head, letter, tail = word[:at], word[at], word[at + 1 :]
        yield head + tail[0] + letter + tail[1:]
        if len(word) > _SHORTEST:
            yield head + letter * 2 + tail
            if letter == tail[0]:
                yield head + tail
        # Long words have few neighbours, so more kinds of slip are safe to mend.
        if len(word) >= _LONG and at > 1:
            yield from (head + extra + letter + tail for extra in _VOWELS + "chlnprst")
            if letter in _VOWELS + "hr":
                yield head + tail
            if letter in _VOWELS and at > 3:  # not hemithorax for hemothorax
                yield from (head + vowel + tail for vowel in _VOWELS)
    if len(word) >= _LONG and word[-2] in _VOWELS and word[-1] in "lnm":
        yield from (word[:-2] + vowel + word[-1] for vowel in _VOWELS)
