"""An outcome model's page: its task, held-out figures, curves, subgroups and ablations."""

import math
from itertools import pairwise
from pathlib import Path

from wardgraph.pages.rendering import COLOURS, write_page
from wardgraph.predictors.outcomes.outcome import Outcome, graph_verdict


def write_report(path: Path, outcome: Outcome) -> None:
    header = outcome.header()
    groups = [(score, rate, size, _wilson(rate, size)) for score, rate, size in header["calibration"]]
    write_page(
        path,
        "outcome.html",
        title=f"Outcome {outcome.name}",
        name=outcome.name,
        model=header,
        colours=dict(zip(header["curves"], COLOURS, strict=False)),
        # Each precision holds for the recall that its threshold gains, as in the AUPRC.
        steps={
            model: [(x, point[2]) for last, point in pairwise([[0, 0], *curve]) for x in (last[1], point[1])]
            for model, curve in header["curves"].items()
        },
        groups=groups,
        top=min(1, 1.05 * max(groups[-1][0], *(group[3][1] for group in groups))),
        graph_verdict=graph_verdict,
    )


def _wilson(rate: float, size: float) -> tuple[float, float]:
    """Wilson's 95% interval of a rate."""
    pull = 1.96**2 / size
    margin = math.sqrt(pull * rate * (1 - rate) + pull**2 / 4)
    return (rate + pull / 2 - margin) / (1 + pull), (rate + pull / 2 + margin) / (1 + pull)
