"""Accuracy and speed of extraction, status and linking, beside the stock tools.

python benchmarks/mentions.py bc5cdr [--part train] [--graph all]
python benchmarks/mentions.py negation
python benchmarks/mentions.py speed
python benchmarks/mentions.py build --graph all
"""

import argparse
import logging
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from harness import PRECISION, seconds
from mentions_data import GRAPHS, bc5cdr, concepts_of, maccrobat, mtsamples, negex

from wardgraph.embeddings.text.cache import CachedEncoder, public_vectors
from wardgraph.embeddings.text.encoder import EncoderSettings, make_encoder
from wardgraph.graph.types import Term
from wardgraph.language.annotator import Annotator
from wardgraph.language.extract.medcat_parts import CAT
from wardgraph.language.senses import definitions
from wardgraph.language.settings import MentionSettings
from wardgraph.language.status import assertions
from wardgraph.support.caches import user_cache


def encoder_in(cache):
    """The knowledge's vectors are taken from the user's cache, where it has them."""
    encoder = make_encoder(EncoderSettings(precision=PRECISION))
    return CachedEncoder(encoder, cache / "vectors", also=public_vectors(user_cache(), encoder))


def annotator_of(concepts, name, cache):
    encoder = encoder_in(cache)
    return Annotator(
        MentionSettings(),
        llm=None,
        concepts=lambda: concepts,
        knowledge_version=name,
        knowledge_encoder=encoder,
        patient_encoder=encoder,
        knowledge_cache=cache / name,
        patient_cache=cache / "notes",
    )


def stock_medcat(concepts):
    """Untrained, with its default components and its regex tokenizer."""
    from medcat.config import Config
    from medcat.model_creation.cdb_maker import CDBMaker
    from medcat.vocab import Vocab

    logging.getLogger("medcat").setLevel(logging.ERROR)

    config = Config()
    config.general.nlp.provider = "regex"
    rows = [
        (concept.id, name, "P" if name == concept.name else "A")
        for concept in concepts
        for name in dict.fromkeys([concept.name, *concept.synonyms])
    ]
    return CAT(
        CDBMaker(config).prepare_csvs([pd.DataFrame(rows, columns=["cui", "name", "name_status"])]), Vocab()
    )


def with_interval(counts, measure):
    """A 95% bootstrap interval over the rows of `counts`, which are documents."""
    counts = np.array(counts)
    draws = np.random.default_rng(0).integers(len(counts), size=(2000, len(counts)))
    low, high = np.percentile([measure(*counts[draw].sum(axis=0)) for draw in draws], [2.5, 97.5])
    return f"{measure(*counts.sum(axis=0)):.3f} ({low:.3f} to {high:.3f})"


def print_f1(label, pairs):
    counts = [(len(gold & found), len(found - gold), len(gold - found)) for gold, found in pairs]
    right, wrong, missed = np.sum(counts, axis=0)
    f1 = with_interval(counts, lambda right, wrong, missed: 2 * right / (2 * right + wrong + missed))
    print(f"{label}: F1 {f1}, P {right / (right + wrong):.3f}, R {right / (right + missed):.3f}")


def print_share(label, documents):
    counts = [(sum(marks), len(marks)) for marks in documents]
    print(f"{label}: {with_interval(counts, np.divide)} of {sum(map(len, documents))}")


def mesh_ids(concepts):
    return {c.id: {code for code in c.xrefs if code.startswith("MESH:")} for c in concepts}


def measure_bc5cdr(options, cache):
    concepts = concepts_of(options.graph)
    mesh = mesh_ids(concepts)
    scored = set().union(*mesh_ids(concepts_of("mondo")).values())
    abstracts = bc5cdr(options.part)
    golds = [set().union(*(gold.ids for gold in abstract.diseases)) & scored for abstract in abstracts]

    def codes(ids):
        return set().union(*(mesh[curie] for curie in ids)) & scored

    print(f"BC5CDR {options.part}, graph: {options.graph}")
    annotator = annotator_of(concepts, options.graph, cache)
    notes = annotator.extract([abstract.text for abstract in abstracts])
    terms = sorted({mention.term for note in notes for mention in note})
    links = dict(zip(terms, annotator.link(terms), strict=True))
    found = [codes(links[m.term].concept_id for m in note if links[m.term].linked) for note in notes]
    print_f1("Ids per abstract", zip(golds, found, strict=True))
    cat = stock_medcat(concepts)
    found = [codes(entity.cui for entity in cat(abstract.text).linked_ents) for abstract in abstracts]
    print_f1("Ids per abstract, stock MedCAT", zip(golds, found, strict=True))

    with_mesh = [concept for concept in concepts if mesh[concept.id] & scored]
    mentions = [[gold for gold in abstract.diseases if gold.ids & scored] for abstract in abstracts]
    texts = [
        [a.text[gold.start : gold.end] for gold in own] for a, own in zip(abstracts, mentions, strict=True)
    ]

    def print_top1(label, choose):
        marks = [
            [
                bool(mesh.get(curie, set()) & gold.ids)
                for curie, gold in zip(choose(own, a), golds, strict=True)
            ]
            for a, own, golds in zip(abstracts, texts, mentions, strict=True)
        ]
        print_share(f"Top-1 among terms with a MeSH id, {label}", marks)

    def linked(terms):
        return [link.concept_id for link in linker.link(terms)]

    linker = annotator_of(with_mesh, f"{options.graph}-mesh", cache)
    print_top1(
        "the abstract's abbreviations expanded",
        lambda own, a: linked([Term.of(text, definitions(a.text).get(text, "")) for text in own]),
    )
    print_top1("the mention alone", lambda own, _: linked([Term.of(text) for text in own]))
    owners, names = zip(*((c.id, name) for c in with_mesh for name in (c.name, *c.synonyms)), strict=True)
    encoder = encoder_in(cache)
    vectors = encoder.encode(names)
    print_top1(
        "nearest synonym",
        lambda own, _: [owners[row] for row in (encoder.encode(own) @ vectors.T).argmax(axis=1)],
    )


def measure_negation(options, cache):
    for label, documents in (("NegEx rows", negex()), ("MACCROBAT diseases and symptoms", maccrobat())):
        pairs = [
            (
                {place for place, negated in enumerate(document.negated) if negated},
                {place for place, said in enumerate(assertions(*document[:2])) if said.status == "absent"},
            )
            for document in documents
        ]
        print_f1(f"Negation, {label}", pairs)


def measure_speed(options, cache):
    """Each round reads notes that neither has seen, in one process."""
    concepts = concepts_of(options.graph)
    annotator, cat = annotator_of(concepts, options.graph, cache), stock_medcat(concepts)
    annotator.extract(["Fever."])
    cat("Fever.")
    notes, rounds = mtsamples(), 5
    ours = np.array([seconds(annotator.extract, notes[first::rounds]) for first in range(rounds)])
    stock = np.array([seconds(list, map(cat, notes[first::rounds])) for first in range(rounds)])
    print(
        f"{len(notes)} MTSamples notes a second, graph {options.graph}: "
        f"{len(notes) / ours.sum():.0f} with status, "
        f"stock MedCAT {len(notes) / stock.sum():.0f}; {stock.sum() / ours.sum():.1f}x "
        f"({min(stock / ours):.1f} to {max(stock / ours):.1f} over {rounds} parts)"
    )
    joined = "\n\n".join(notes) * 2
    for size in (1_250_000, 5_000_000):
        print(f"One note of {size:,} characters: {seconds(annotator.extract, [joined[:size]]):.1f} s")


def measure_build(options, cache):
    concepts = concepts_of(options.graph)
    for label in ("First", "Later"):
        annotator = annotator_of(concepts, options.graph, cache)
        note = seconds(annotator.extract, ["Known CKD. Denies fever."])
        vector = seconds(annotator.link, [Term("sluggish kidneys")])
        print(f"{label} use, graph {options.graph}: a note {note:.1f} s, then a vector link {vector:.1f} s")


if __name__ == "__main__":
    jobs = {
        "bc5cdr": measure_bc5cdr,
        "negation": measure_negation,
        "speed": measure_speed,
        "build": measure_build,
    }
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("job", choices=jobs)
    parser.add_argument("--part", choices=["train", "dev"], default="dev")
    parser.add_argument("--graph", choices=GRAPHS, default="mondo")
    parser.add_argument("--cache", type=Path, help="a folder that keeps vectors between runs")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        jobs[options.job](options, options.cache or Path(folder))
