"""Notes to mentions, and terms to concepts."""

from collections import Counter
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from importlib.metadata import version
from pathlib import Path

from wardgraph.embeddings.llm.answers import Answers
from wardgraph.embeddings.llm.client import AnswerError, Llm, LlmSettings, make_llm
from wardgraph.embeddings.text.cache import CachedEncoder
from wardgraph.embeddings.text.encoder import Encoder
from wardgraph.graph.types import Concept, Link, Mention, Term
from wardgraph.language.corrections import IGNORED, Corrections, read_corrections
from wardgraph.language.extract.extractor import OwnExtractor, spans_from
from wardgraph.language.extract.llm_extractor import LlmExtractor
from wardgraph.language.extract.note_reader import Found, NoteReader
from wardgraph.language.link.linker import Linker
from wardgraph.language.link.lookup import NameLookup
from wardgraph.language.link.similar import SimilarSynonyms
from wardgraph.language.settings import MentionSettings
from wardgraph.language.vocabulary import Vocabulary, build_vocabulary
from wardgraph.support.batches import by_size
from wardgraph.support.caches import cache_entry
from wardgraph.support.cluster import Cluster
from wardgraph.support.digests import code_digest, fingerprint, model_fingerprint
from wardgraph.support.errors import InputError, UnreachableError
from wardgraph.support.progress import log
from wardgraph.support.workers import affordable_processes, spread

_CHARACTERS_A_BATCH = 500_000
_CHARACTERS_A_PROCESS = 2_000_000  # fewer would not repay its start
_BYTES_A_PROCESS, _BYTES_A_NAME = 200_000_000, 1000


def note_batches[Note](notes: Iterable[Note], length: Callable[[Note], int]) -> Iterator[list[Note]]:
    return by_size(notes, lambda note: 100 + length(note), _CHARACTERS_A_BATCH)


class Annotator:
    def __init__(
        self,
        settings: MentionSettings,
        *,
        llm: LlmSettings | None,
        concepts: Callable[[], list[Concept]],
        knowledge_version: str,
        knowledge_encoder: Encoder,
        patient_encoder: CachedEncoder,
        knowledge_cache: Path,
        patient_cache: Path,
        own: OwnExtractor | None = None,
        cluster: Cluster | None = None,
    ) -> None:
        if "llm" in settings.extractors and llm is None:
            raise InputError("The llm extractor has no model; add an [llm] section to the project file.")
        self._settings = settings
        self._own = own
        self._cluster = cluster
        self._llm: Llm | None = make_llm(llm, cluster) if llm and "llm" in settings.extractors else None
        self._concepts = concepts
        self._knowledge_version = knowledge_version
        self._knowledge_encoder = knowledge_encoder
        self._patient_encoder = patient_encoder
        self._knowledge_cache = knowledge_cache
        self._patient_cache = patient_cache
        self.unreachable: UnreachableError | None = None  # why the LLM read none of the last notes

    @cached_property
    def extractor_version(self) -> str:
        settings = self._settings
        medcat = llm = None
        if "medcat" in settings.extractors:
            medcat = version("medcat"), settings.pack and model_fingerprint(settings.pack)
        if self._llm:
            llm = self._llm.identity, self._llm.context, settings.llm_rounds
        # Which concept a site's term has is a matter for linking alone.
        corrections = self._corrections
        site_terms = (
            sorted(corrections.terms),
            sorted(k for k, to in corrections.targets.items() if to == IGNORED),
        )
        own = self._own and self._own.identity
        return fingerprint(
            code_digest(NoteReader.__module__, LlmExtractor.__module__),
            self._vocabulary_version,
            medcat,
            llm,
            site_terms,
            own,
        )

    @cached_property
    def linker_version(self) -> str:
        return fingerprint(
            code_digest(Linker.__module__),
            self._index_version,
            self._settings.threshold,
            self._corrections.targets,
        )

    def extract(
        self, texts: Sequence[str], advance: Callable[[int], None] = lambda _: None
    ) -> list[list[Mention] | None]:
        """None stands for a note that could not be read this time."""
        found = []
        for batch in self.extract_batches(note_batches(texts, len), sum(map(len, texts))):
            found += batch
            advance(len(batch))
        return found

    def extract_batches(
        self, batches: Iterable[Sequence[str]], characters: int
    ) -> Generator[list[list[Mention] | None]]:
        """As `extract`, on several cores if `characters`, the size of all the batches, is worth them."""
        processes, self.unreachable = 0, None
        if characters >= _CHARACTERS_A_PROCESS and self._uses_medcat:
            processes = min(characters // _CHARACTERS_A_PROCESS, affordable_processes(self._reader_bytes()))
        notes = (list(zip(texts, self._other_spans(texts), strict=True)) for texts in batches)
        with ThreadPoolExecutor(1) as meanwhile:
            if processes and self._vocabulary.synonyms:  # so many notes will have terms to link by vector
                meanwhile.submit(self._patient_encoder.load)
            yield from spread(self._reader, NoteReader.read, notes, self._cluster, processes)

    def link(self, terms: Sequence[Term]) -> list[Link]:
        return self._linker.link(terms) if terms else []

    def correction(self, term: Term) -> Link | None:
        """The link that the site's corrections give the term, if they name it."""
        return self.link([term])[0] if self._corrections.target(term) else None

    def _other_spans(self, texts: Sequence[str]) -> list[Found | None]:
        """These extractors stay in this process: the user's object may not travel, nor the LLM's cache."""
        if own := self._own:
            return [[(span, own.identity) for span in spans_from(own, text)] for text in texts]
        if not self._llm:
            return [[] for _ in texts]
        extractor, failures = self._llm_extractor, Counter[str]()

        def ask(text: str) -> Found | None:
            try:
                return None if self.unreachable else [(span, "llm") for span in extractor(text)]
            except AnswerError as error:
                failures[str(error)] += 1
            except UnreachableError as error:
                self.unreachable = error
            return None

        with ThreadPoolExecutor(self._llm.chats_at_once()) as pool:
            found = list(pool.map(ask, texts))
        for reason, count in failures.items():
            log.warning("The LLM failed on %d of %d notes: %s", count, len(texts), reason)
        return found

    @cached_property
    def _llm_extractor(self) -> LlmExtractor:
        assert self._llm
        answers = Answers(self._llm, self._patient_cache)
        return LlmExtractor(answers, NameLookup(self._vocabulary), self._settings.llm_rounds)

    @property
    def _uses_medcat(self) -> bool:
        return "medcat" in self._settings.extractors and not self._own

    @cached_property
    def _reader(self) -> NoteReader:
        vocabulary = self._vocabulary if self._uses_medcat else None
        return NoteReader(self._settings, self._corrections, vocabulary, self._pack, self.extractor_version)

    @cached_property
    def _pack(self) -> Path | None:
        if not (self._uses_medcat and (pack := self._settings.pack)):
            return None
        from wardgraph.language.extract.pack_extractor import unpacked

        # A site may have trained its pack on its own notes, so it is not shared.
        return unpacked(pack, cache_entry(self._patient_cache, "pack", model_fingerprint(pack)))

    def _reader_bytes(self) -> int:
        """An estimate of the memory that a process needs."""
        pack = sum(file.stat().st_size for file in self._pack.rglob("*")) if self._pack else 0
        return _BYTES_A_PROCESS + _BYTES_A_NAME * len(self._vocabulary.keys) + 4 * pack

    @cached_property
    def _corrections(self) -> Corrections:
        return read_corrections(self._settings.corrections)

    @cached_property
    def _vocabulary_version(self) -> str:
        settings = self._settings
        return fingerprint(
            code_digest(Vocabulary.__module__),
            self._knowledge_version,
            settings.kinds,
            settings.semantic_types,
        )

    @cached_property
    def _index_version(self) -> str:
        return fingerprint(
            self._vocabulary_version,
            self._knowledge_encoder.identity,
            code_digest(SimilarSynonyms.__module__),
        )

    @cached_property
    def _vocabulary(self) -> Vocabulary:
        path = cache_entry(self._knowledge_cache, "vocabulary", self._vocabulary_version) / "vocabulary.json"
        if path.exists():
            return Vocabulary.load(path)
        vocabulary = build_vocabulary(self._concepts(), self._settings)
        vocabulary.save(path)
        return vocabulary

    def _index(self) -> SimilarSynonyms:
        folder = cache_entry(self._knowledge_cache, "synonyms", self._index_version)
        return SimilarSynonyms(self._vocabulary, self._knowledge_encoder, folder)

    @cached_property
    def _linker(self) -> Linker:
        return Linker(
            self._vocabulary, self._corrections, self._index, self._patient_encoder, self._settings.threshold
        )
