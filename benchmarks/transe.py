"""On the PrimeKG extract, the time to reach the filtered MRR of PyKEEN's own loop at its best setting.

python benchmarks/transe.py [SECONDS FOR EACH OF PYKEEN'S SETTINGS]

Both sides train the same model on the same triples. Evaluation is not timed, nor is the
compilation of our step, which happens once for an installation.
"""

import logging
import sys
import time

import torch
from harness import DATA
from merged_sources import merged_files

from wardgraph.embeddings.transe import model as transe
from wardgraph.embeddings.transe.step import MARGIN
from wardgraph.ingest.knowledge.settings import KnowledgeSource, TransESettings
from wardgraph.ingest.knowledge.transe_vectors import MOST_EPOCHS, read_triples

# Batch size, Adam's learning rate, and negatives for each triple.
SETTINGS = [(1024, 0.01, 1), (8192, 0.01, 1), (32768, 0.03, 1), (8192, 0.01, 8)]
TEST_TRIPLES = 2000
SEEDS = 3


def main(budget=50.0):
    from pykeen.losses import MarginRankingLoss
    from pykeen.training import SLCWATrainingLoop
    from pykeen.triples import CoreTriplesFactory

    logging.getLogger("pykeen").setLevel(logging.ERROR)
    with merged_files([KnowledgeSource(format="primekg", path=DATA / "primekg")]) as db:
        triples = read_triples(db)
    training, test = triples.split(TEST_TRIPLES, seed=1)
    shape = len(triples.ids), len(triples.relations)
    print(
        f"The PrimeKG extract: {shape[0]:,} entities, "
        f"{len(training):,} training and {len(test):,} test triples"
    )

    def new_model(seed=0):
        return transe.new_model(*shape, TransESettings().dimensions, seed)

    def pykeen(batch_size, rate, negatives):
        """Its best MRR within the budget, and when it first came within 2% of that."""
        model = new_model()
        model.loss = MarginRankingLoss(MARGIN)
        factory = CoreTriplesFactory(torch.as_tensor(training, dtype=torch.long), *shape)
        loop = SLCWATrainingLoop(
            model=model,
            triples_factory=factory,
            optimizer=torch.optim.Adam(model.parameters(), rate),
            negative_sampler_kwargs={"num_negs_per_pos": negatives},
            automatic_memory_optimization=False,
        )
        seconds, epochs, curve = 0.0, 0, []
        while seconds < budget:
            started, epochs = time.perf_counter(), epochs + 1
            loop.train(
                factory, epochs, batch_size, continue_training=epochs > 1, use_tqdm=False, pin_memory=False
            )
            seconds += time.perf_counter() - started
            if seconds >= budget * (len(curve) + 1) / 8:
                curve.append((transe.evaluate(model, test, triples.rows)["mrr"], seconds))
        best = max(curve)[0]
        reached = min(when for mrr, when in curve if mrr >= 0.98 * best)
        print(
            f"PyKEEN, batch {batch_size}, rate {rate}, {negatives} negatives: "
            f"MRR {best:.4f} at {reached:.1f} s",
            flush=True,
        )
        return best, reached

    def ours(epochs, seed):
        model, started = new_model(seed), time.perf_counter()
        transe.train(model, training, epochs, seed)
        return time.perf_counter() - started, transe.evaluate(model, test, triples.rows)

    target, baseline = max(pykeen(*setting) for setting in SETTINGS)
    transe.train(new_model(), training[:10], 1, 0)
    for seed in range(SEEDS):
        for epochs in (2, 4, 6, 9, 13, 20, 30, MOST_EPOCHS):
            seconds, scores = ours(epochs, seed)
            if scores["mrr"] >= target:
                print(
                    f"wardgraph, seed {seed}: MRR {scores['mrr']:.4f} at {seconds:.2f} s, "
                    f"{baseline / seconds:.1f}x sooner"
                )
                break
        else:
            print(f"wardgraph, seed {seed}: does not reach {target:.4f}")
    seconds, scores = ours(MOST_EPOCHS, 0)
    print(
        f"wardgraph's default: MRR {scores['mrr']:.4f}, Hits@10 {scores['hits_at_10']:.3f} in {seconds:.1f} s"
    )


if __name__ == "__main__":
    main(*map(float, sys.argv[1:]))
