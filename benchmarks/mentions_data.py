"""The public corpora and graphs that benchmarks/mentions.py measures on."""

import csv
import gzip
import re
import tarfile
from typing import NamedTuple

from harness import DATA
from merged_sources import concepts_from_files

from wardgraph.graph.types import Concept
from wardgraph.ingest.knowledge.settings import KnowledgeSource

_MONDO, _HPO = ("obo", "ontologies/mondo.obo.gz"), ("obo", "ontologies/hp.obo.gz")
GRAPHS = {"mondo": [_MONDO], "hpo": [_HPO], "all": [_MONDO, _HPO, ("primekg", "primekg")]}


class Gold(NamedTuple):
    start: int
    end: int
    ids: set[str]


class Abstract(NamedTuple):
    text: str
    diseases: list[Gold]


class Polarities(NamedTuple):
    text: str
    spans: list[tuple[int, int]]
    negated: list[bool]


def _lines(name: str) -> list[str]:
    return gzip.decompress((DATA / name).read_bytes()).decode().splitlines(keepends=True)


def concepts_of(graph: str) -> list[Concept]:
    return concepts_from_files(
        [KnowledgeSource(format=form, path=DATA / path) for form, path in GRAPHS[graph]]
    )


def bc5cdr(part: str) -> list[Abstract]:
    abstracts = []
    for block in "".join(_lines(f"bc5cdr/{part}.pubtator.txt.gz")).strip().split("\n\n"):
        title, body, *notes = block.splitlines()
        diseases = [
            Gold(int(row[1]), int(row[2]), {f"MESH:{code}" for code in row[5].split("|")})
            for row in (note.split("\t") for note in notes)
            if len(row) > 5 and row[4] == "Disease"
        ]
        abstracts.append(Abstract(f"{title.split('|', 2)[2]} {body.split('|', 2)[2]}", diseases))
    return abstracts


def mtsamples() -> list[str]:
    rows = csv.DictReader(_lines("mtsamples/mtsamples.csv.gz"))
    return list(dict.fromkeys(row["transcription"] for row in rows if row["transcription"]))


def negex() -> list[Polarities]:
    """A condition that cannot be found in its sentence has no span, and counts as not negated."""
    rows = []
    for line in _lines("negex/annotations.tsv.gz"):
        _, _, condition, sentence, label, *_ = line.split("\t")
        pattern = r"\s*".join(map(re.escape, condition.upper().split()))
        match = re.search(pattern, sentence) or re.search(pattern, sentence, re.IGNORECASE)
        rows.append(Polarities(sentence, [match.span()] if match else [], [label == "Negated"]))
    return rows


def maccrobat() -> list[Polarities]:
    with tarfile.open(DATA / "maccrobat/maccrobat.tar.gz") as archive:
        files = {m.name: archive.extractfile(m).read().decode() for m in archive if m.isfile()}
    reports = []
    for name in sorted(name for name in files if name.endswith(".ann")):
        events = dict(re.findall(r"^(E\d+)\t\w+:(T\d+)", files[name], re.MULTILINE))
        denied = {events.get(e, e) for e in re.findall(r"\tPOLARITY (\w+) NEG\b", files[name])}
        found = re.findall(
            r"^(T\d+)\t(?:Disease_disorder|Sign_symptom) (\d+) (?:[\d; ]* )?(\d+)\t",
            files[name],
            re.MULTILINE,
        )
        spans = [(int(start), int(end)) for _, start, end in found]
        reports.append(Polarities(files[name[:-3] + "txt"], spans, [row[0] in denied for row in found]))
    return reports
