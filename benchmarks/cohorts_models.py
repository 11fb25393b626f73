"""The cohort pipeline's models: the LLM exam and its speed, and the paper's experiments on synthetic terms.

python benchmarks/cohorts_models.py exam                    SmolLM2-135M-Instruct and flan-t5-base
python benchmarks/cohorts_models.py reduction               section 4.1
python benchmarks/cohorts_models.py transe                  section 4.2
"""

import argparse
import tempfile
import tomllib
from pathlib import Path

import numpy as np
from harness import seconds
from llm_servers import serving, t5
from scipy.stats import binomtest
from sklearn.metrics import silhouette_score
from sklearn.model_selection import StratifiedKFold

from cohorts import project_of
from wardgraph.embeddings.llm.client import LlmSettings
from wardgraph.embeddings.text.encoder import EncoderSettings, make_encoder
from wardgraph.graph.connection import Graph
from wardgraph.ingest.judge.exam import set_exam, sit
from wardgraph.ingest.judge.questions import Judge, question
from wardgraph.predictors.terms.network import SubtypeNetwork, Vectors
from wardgraph.predictors.terms.settings import NetworkSettings

TERMS = tomllib.loads(Path(__file__).with_name("cohorts_terms.toml").read_text())


def share(right, count):
    low, high = binomtest(int(right), count).proportion_ci(method="wilson")
    return f"{int(right)}/{count} ({low:.2f} to {high:.2f})"


def spread(values):
    return f"{np.median(values):.2f} ({min(values):.2f} to {max(values):.2f} in {len(values)} runs)"


def exam(_):
    import gguf_models

    with project_of([("1", "Nothing.")], []) as project:
        papers = set_exam(graph := Graph(project.start()))
        graph.close()

    def examine(judge):
        result = sit(judge, papers)
        verdict = "passes" if result.passed else "is refused"
        print(
            f"{judge.model} {verdict}: {result}; {share(result.accuracy * result.pairs, result.pairs)}",
            flush=True,
        )

    with tempfile.TemporaryDirectory() as folder:
        judge = Judge(LlmSettings(model=gguf_models.smollm(Path(folder, "SmolLM2-135M-Instruct.gguf"))))
        examine(judge)
        terms = [term for paper in papers for term in paper.subtypes][:64]

        def term_first(term):
            """The paper's order, in which the words after the term are evaluated anew each time."""
            role, _, asked = question("", "cancer")[0]["content"].partition("\n\n")
            content = f'{role}\n\n"{term}"\n' + asked.removesuffix(' ""')
            return [{"role": "user", "content": content}]

        ways = {
            "wardgraph": lambda: judge.probabilities(terms, "cancer"),
            "chat loop, term first": lambda: [judge.llm.chat(term_first(t), max_tokens=1) for t in terms],
            "chat loop, term last": lambda: [
                judge.llm.chat(question(t, "cancer"), max_tokens=1) for t in terms
            ],
        }
        rates = {name: [] for name in ways}
        for name, ask in 3 * list(ways.items()):
            rates[name].append(len(terms) / seconds(ask))
        for name, own in rates.items():
            print(f"  {name}, judgements a second: {spread(own)}", flush=True)
    with serving(t5()) as url:
        for prompts in (1, 3):
            print(f"{prompts} prompts:", end=" ")
            examine(Judge(LlmSettings(model="flan-t5-base", url=url), prompts))


def reduction(_):
    encoder = make_encoder(EncoderSettings())

    def vectors(*groups):
        text = encoder.encode([term for group in groups for term in group])[:, None]
        return Vectors(text, text[:, :, :0]), np.repeat([0, 1], list(map(len, groups)))

    def right(known, unseen, settings):
        network = SubtypeNetwork.fit(known[0], np.eye(2)[known[1]], settings, exclusive=True)
        return (network.logits(unseen[0]).argmax(axis=1) == unseen[1]).sum()

    heart, mind = TERMS["cardiovascular"], TERMS["psychological"]
    by_system = vectors(heart["mild"] + heart["severe"], mind["mild"] + mind["severe"])
    by_severity = vectors(heart["mild"] + mind["mild"], heart["severe"] + mind["severe"])
    folds = list(StratifiedKFold(5, shuffle=True, random_state=0).split(by_system[1], by_system[1]))
    for name, settings in (
        ("autoencoder", NetworkSettings()),
        ("no autoencoder", NetworkSettings(autoencoder=False)),
    ):
        parts = [[(by_system[0].take(rows), by_system[1][rows]) for rows in fold] for fold in folds]
        print(f"{name}, 40 synthetic terms")
        print("  by system, on the training terms:", share(right(by_system, by_system, settings), 40))
        print("  by system, 5-fold:", share(sum(right(*part, settings) for part in parts), 40))
        print(
            "  by severity, from 40 other words:",
            share(right(vectors(*TERMS["severity"].values()), by_severity, settings), 40),
        )


def transe(_):
    from wardgraph.embeddings.transe import model as kge

    categories = list(TERMS["reactions"])
    terms = [term for own in TERMS["reactions"].values() for term in own]
    true = np.repeat([0, 1], list(map(len, TERMS["reactions"].values())))
    with serving(t5()) as url:
        judge = Judge(LlmSettings(model="flan-t5-base", url=url))
        shares = np.array([judge.probabilities(terms, category) for category in categories]).T
    wanted = np.eye(2, dtype=bool)[true]
    print(
        f"flan-t5-base, {len(terms)} synthetic terms: right answers",
        share(((shares > 0.5) == wanted).sum(), shares.size),
    )
    print("  the likelier category is right for", share((shares.argmax(axis=1) == true).sum(), len(terms)))
    # As in the paper, each term has one IS_A edge.
    for name, chosen in (("the true categories", true), ("its likelier categories", shares.argmax(axis=1))):
        triples = np.array([(term, 0, len(terms) + category) for term, category in enumerate(chosen)])
        scores = []
        for seed in range(5):
            model = kge.new_model(len(terms) + 2, 1, 64, seed)
            kge.train(model, triples, 1000, seed)
            scores.append(silhouette_score(kge.weights(model)[0][: len(terms)], true))
        print(f"  silhouette of TransE on {name}: {spread(scores)}")


if __name__ == "__main__":
    jobs = {job.__name__: job for job in (exam, reduction, transe)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("job", choices=jobs)
    given = parser.parse_args()
    jobs[given.job](given)
