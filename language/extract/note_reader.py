"""One note to its mentions: MedCAT's spans, other extractors' and the site's, each with its status."""

from collections.abc import Sequence
from functools import cached_property
from importlib.metadata import version
from pathlib import Path

from wardgraph.graph.types import Mention, Term
from wardgraph.language.corrections import IGNORED, Corrections
from wardgraph.language.extract.extractor import Extractor, Span
from wardgraph.language.layout import Layout
from wardgraph.language.phrases import Phrases
from wardgraph.language.sections import is_heading
from wardgraph.language.settings import MentionSettings
from wardgraph.language.status import assertions
from wardgraph.language.vocabulary import Vocabulary
from wardgraph.support.digests import code_digest, fingerprint, model_fingerprint
from wardgraph.support.portable import Portable

Found = list[tuple[Span, str]]  # each span with its extractor's name


class NoteReader(Portable):
    """Runs MedCAT if given a vocabulary. `pack` is an unpacked model pack."""

    def __init__(
        self,
        settings: MentionSettings,
        corrections: Corrections,
        vocabulary: Vocabulary | None,
        pack: Path | None,
        extractor_version: str,
    ) -> None:
        self._settings = settings
        self._corrections = corrections
        self._vocabulary = vocabulary
        self._pack = pack
        self._extractor_version = extractor_version

    @cached_property
    def identity(self) -> str:
        pack = self._pack and model_fingerprint(self._pack)
        return fingerprint(self._extractor_version, code_digest(__name__), version("medcat"), pack)

    def read(self, notes: Sequence[tuple[str, Found | None]]) -> list[list[Mention] | None]:
        """Each note comes with what other extractors found in it, or None if one of them failed."""
        return [None if others is None else self._mentions(text, others) for text, others in notes]

    def _mentions(self, note: str, others: Found) -> list[Mention]:
        layout = Layout(note)
        text = layout.text
        others = [(Span(*layout.in_text(*span[:2]), *span[2:]), name) for span, name in others]
        spans = [
            (span, name)
            for span, name in self._spans(text, others)
            if self._corrections.target(span.term) != IGNORED and not is_heading(text, span.start)
        ]
        places = [span[:2] for span, _ in spans]
        found = assertions(text, places, {span[:2] for span, _ in spans if span.is_drug})
        return [
            Mention(*layout.in_note(*span[:2]), span.term, said.status, name, *layout.in_note(*said[1:]))
            for (span, name), said in zip(spans, found, strict=True)
        ]

    def _spans(self, text: str, others: Found) -> Found:
        """Of overlapping spans, MedCAT's stays. A site's term yields only to a whole name."""
        found = [(span, "medcat") for span in self._medcat(text)] + others
        if self._corrections.terms:
            around = {place: span for span, _ in reversed(found) for place in range(span.start, span.end)}
            found[:0] = [
                (Span(start, end, Term.of(text[start:end])), "corrections")
                for start, end in self._site_terms.find(text)
                if not (start in around and around[start].end >= end)
            ]
        kept = []
        taken = bytearray(len(text))
        for span, name in found:
            if not any(taken[span.start : span.end]):
                taken[span.start : span.end] = b"\1" * (span.end - span.start)
                kept.append((span, name))
        return sorted(kept)

    @cached_property
    def _medcat(self) -> Extractor:
        if self._vocabulary is None:
            return lambda text: []
        from wardgraph.language.extract.medcat_extractor import MedcatExtractor
        from wardgraph.language.extract.pack_extractor import PackExtractor

        if self._pack:
            return PackExtractor(self._pack, self._vocabulary, self._settings)
        return MedcatExtractor(self._vocabulary, self._settings)

    @cached_property
    def _site_terms(self) -> Phrases:
        return Phrases(self._corrections.terms)
