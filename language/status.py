"""Whether a mention is present, denied, doubted, past, imagined or a relative's.

A cue governs mentions up to the end of its clause.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Container, Sequence
from typing import NamedTuple, cast

from wardgraph.graph.types import Status
from wardgraph.language.cues import RELATIVES, Cue, find_cues, tokens, words_of
from wardgraph.language.sections import sections
from wardgraph.language.sentences import sentences

# The first that applies wins: "no family history of stroke" is a denial, and "if no fever" is not.
_PRECEDENCE = ("hypothetical", "absent", "family", "allergy", "possible", "historical", "present")
_FRESH_STARTS, _SEVERITIES, _HAVING, _TELLING = map(
    words_of, ("fresh_starts", "severities", "having", "telling")
)
_WEAK_DENIALS = ("not", "without")
_MORE_ALLERGENS = "allergy, if a drug"
_LIST_WORDS = frozenset((",", "and", "or", "nor", "/"))
_OWNERS = frozenset(
    ("his", "her", "their", "the", "a", "both", "one", "two", "patient", "'", "s", "maternal", "paternal")
)
_ANSWERS = frozenset(("no", "none", "negative", "neg", "denies", "denied", "absent", "never"))
_COMPANY = frozenset(("by", "per", "to", "with", "care", "presence"))
_SIGNS = (["(", "-", ")"], ["(", "+", ")"])
_GAP = 10  # the most words between a cue and a mention, or between two items of a list
_GAP_AFTER = 4


class Assertion(NamedTuple):
    status: Status
    sentence_start: int
    sentence_end: int


def assertions(
    text: str, spans: Sequence[tuple[int, int]], drugs: Container[tuple[int, int]] = ()
) -> list[Assertion]:
    """One for each span. `drugs` are those of the spans that name a drug."""
    if not spans:
        return []
    bounds = sentences(text)
    starts = [start for start, _ in bounds]
    parts = sections(text, bounds)
    part_starts = [part.start for part in parts]
    by_sentence: dict[int, list[tuple[int, int]]] = {}
    for span in spans:
        by_sentence.setdefault(max(0, bisect_right(starts, span[0]) - 1), []).append(span)
    found = {}
    for number, own in by_sentence.items():
        start, end = bounds[number][0], max(bounds[number][1], *(span[1] for span in own))
        sentence = _Sentence(text, start, end, own)
        for span in own:
            said = sentence.statuses(span, span in drugs) | {
                parts[bisect_right(part_starts, span[0]) - 1].status
            }
            status = min(said, key=_PRECEDENCE.index)
            # An allergen and its reaction are what would happen if the drug were taken.
            found[span] = Assertion(
                cast(Status, "hypothetical" if status == "allergy" else status), start, end
            )
    return [found[span] for span in spans]


class _Sentence:
    def __init__(self, text: str, start: int, end: int, spans: list[tuple[int, int]]) -> None:
        self.words, self._starts = tokens(text, start, end)
        self._mentioned = {place for span in spans for place in range(*self._places(span))}
        # A cue within a name, as in "migraine without aura", is part of the name.
        self._cues = [
            cue for cue in find_cues(self.words) if not self._mentioned.issuperset(range(cue.start, cue.end))
        ]
        self._ahead = self._reach_ahead() if self._cues or self._word(0) == "should" else {}
        self._behind = self._reach_behind() if self._cues else {}
        self._minus = self._under_a_minus() if "-" in self.words else set()

    def _places(self, span: tuple[int, int]) -> tuple[int, int]:
        return max(0, bisect_right(self._starts, span[0]) - 1), bisect_left(self._starts, span[1])

    def statuses(self, span: tuple[int, int], is_drug: bool) -> set[str]:
        first, end = self._places(span)
        ahead, behind = set(self._ahead.get(first, ())), set(self._behind.get(end - 1, ()))
        if is_drug:
            behind.discard(
                "hypothetical"
            )  # "antibiotic prophylaxis" is given, and "DVT prophylaxis" prevents
            if _MORE_ALLERGENS in ahead:
                ahead.add("allergy")
        said = (ahead | behind) - {_MORE_ALLERGENS}
        if not self._minus.isdisjoint((first, end - 1)):
            said.add("absent")
        # A form's "Fever: no" is a denial, and "Fever: no rigors" is not.
        if (
            self._word(end) in (":", "-", "?")
            and self._word(end + 1) in _ANSWERS
            and not self._word(end + 2).isalpha()
        ):
            said.add("absent")
        return said

    def _under_a_minus(self) -> set[int]:
        """The first sign shows whether the writer has "(+) cough (-) fever" or "cough (+) fever (-)"."""
        words = self.words
        signs = [at for at in range(len(words)) if words[at] == "(" and words[at : at + 3] in _SIGNS]
        minuses = [at for at in signs if words[at + 1] == "-"]
        if not signs or signs[0] - 1 in self._mentioned:
            return {at - 1 for at in minuses}
        denied = set()
        for at in minuses:
            place = at + 3
            while place in self._mentioned or (place > at + 3 and self._word(place) in _LIST_WORDS):
                denied.add(place)
                place += 1
            if place == at + 3:
                denied.add(at - 1)
        return denied

    def _word(self, place: int) -> str:
        return self.words[place] if 0 <= place < len(self.words) else ""

    def _reach_ahead(self) -> dict[int, set[str]]:
        """What the cues to its left say of each mentioned token, in one pass."""
        said: dict[int, set[str]] = {}
        ending_at = {cue.end: cue for cue in self._cues}
        active: dict[str, int] = {}  # each status in force, and the depth of brackets where its cue stood
        if self._word(0) == "should":  # "Should fever develop, call"
            active["hypothetical"] = 0
        gap = depth = 0
        near, near_until = None, 0
        weak_denial = False
        for place, word in enumerate(self.words):
            touching = None
            if cue := ending_at.get(place):
                touching = cue.roles.get("just_before")
                if "shortly_before" in cue.roles:
                    near, near_until = cue.roles["shortly_before"], place + _GAP_AFTER
                elif cue.roles.get("other") == "stops":
                    self._stop(active, cue)
                elif status := self._status_ahead(cue):
                    if status == "absent":
                        weak_denial = "absent" not in active and self.words[place - 1] in _WEAK_DENIALS
                    active[status], gap = depth, 0
            if place >= near_until or word in (",", "with", "and", "for", ";"):
                near = None
            if place in self._mentioned:
                said[place] = {*active, *filter(None, (touching, near))}
                gap, weak_denial = 0, False
            elif word in "([":
                depth += 1
            elif word in ")]":
                depth -= 1
                active = {status: level for status, level in active.items() if level <= depth}
            elif word in _LIST_WORDS:
                gap = min(gap, _GAP // 2)
                self._next_item(active, place, weak_denial)
            elif (word == ":" and not cue) or (gap := gap + 1) > _GAP:
                active = {status: level for status, level in active.items() if status == "family"}
        return said

    def _next_item(self, active: dict[str, int], place: int, weak_denial: bool) -> None:
        if "allergy" in active:  # "allergy to codeine, asthma": the list goes on for drugs only
            active[_MORE_ALLERGENS] = active.pop("allergy")
        if self.words[place] not in (",", "and"):
            return
        # In "no fever, severe pain or rash", the "or" shows that the denial goes on.
        has_or = not {"or", "nor"}.isdisjoint(self.words[place : place + 12])
        following = self._word(place + 1)
        if following in _FRESH_STARTS or (following in _SEVERITIES and not has_or):
            for status in ("absent", "possible", _MORE_ALLERGENS):
                active.pop(status, None)
        elif weak_denial and not has_or:  # "not eating well, fatigue"
            active.pop("absent", None)

    def _stop(self, active: dict[str, int], cue: Cue) -> None:
        word = self.words[cue.start]
        # "A mother who had cancer" and "if it spreads and there is fever" go on as they began.
        kept = (
            {"family", "hypothetical"}
            if word in ("who", "which", "and", "due", "from", "secondary", "positive")
            else set()
        )
        if word == "and" and self._word(cue.start + 1) in ("he", "she", "the"):
            kept.discard("family")
        # In "a man with a family history of gout who has anemia", no relative is named.
        if word == "who" and RELATIVES.isdisjoint(self.words[: cue.start]):
            kept.discard("family")
        for status in set(active) - kept:
            del active[status]

    def _status_ahead(self, cue: Cue) -> str | None:
        if cue.roles.get("other") == "relatives":
            following = self.words[cue.end : cue.end + 6]
            verb = next((word for word in following if word in _HAVING or word in _TELLING), None)
            is_company = any(word in _COMPANY for word in self.words[max(0, cue.start - 3) : cue.start])
            return "family" if verb in _HAVING and not is_company else None
        status = cue.roles.get("before")
        # "Sepsis ruled out, pneumonia" looks back only. "Sepsis versus pneumonia" looks both ways.
        looks_back = "just_after" in cue.roles and cue.start - 1 in self._mentioned
        if looks_back and cue.end not in self._mentioned and self._word(cue.end) in (",", "and", ":"):
            return None
        return status

    def _reach_behind(self) -> dict[int, set[str]]:
        said: dict[int, set[str]] = {}
        limit = 0
        for cue in self._cues:
            touching = cue.roles.get("just_after")
            if touching and not (
                touching == "absent" and cue.end in self._mentioned and "just_before" in cue.roles
            ):
                said.setdefault(cue.start - 1, set()).add(touching)
            # In "cough, resolved pneumonia" the cue belongs to what follows.
            looks_ahead = "just_before" in cue.roles and cue.end in self._mentioned
            if status := None if looks_ahead else self._status_behind(cue):
                gap = 0
                for place in range(cue.start - 1, limit - 1, -1):
                    if place in self._mentioned:
                        said.setdefault(place, set()).add(status)
                        gap = _GAP_AFTER - 1
                        if self._word(place - 1) == "," and self._word(cue.start - 1) == ",":
                            break  # "anemia, ileus, resolved" is a list of separate remarks
                    elif self.words[place] in (":", "with") or (
                        self.words[place] not in _LIST_WORDS and (gap := gap + 1) > _GAP_AFTER
                    ):
                        break
            if status or cue.roles.get("other") == "stops":
                limit = cue.end
        return said

    def _status_behind(self, cue: Cue) -> str | None:
        if cue.roles.get("other") == "relatives":  # "diabetes in his mother"
            place = cue.start - 1
            while place > cue.start - 4 and self._word(place) in _OWNERS:
                place -= 1
            return "family" if self._word(place) in ("in", "(") else None
        return cue.roles.get("after")
