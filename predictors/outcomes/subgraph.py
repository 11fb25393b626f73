"""Encodes each stay's subgraph: neighbours inform the stay's concepts, and those inform the stay."""

import warnings
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from wardgraph.predictors.context import RELATED, Context
from wardgraph.predictors.outcomes.inputs import (
    MAX_CONCEPTS_A_STAY,
    STATIC_SIZE,
    TEXT_SIZE,
    TRANSE_SIZE,
    Inputs,
)
from wardgraph.predictors.outcomes.noise import Dropout

# Neither of torch-geometric's warnings is anything that a user can act on.
warnings.filterwarnings("ignore", "The usage of `scatter", UserWarning)
with warnings.catch_warnings():
    warnings.filterwarnings("ignore", "`torch.jit.script", FutureWarning)
    from torch_geometric.data import Data
    from torch_geometric.nn import GINEConv, SAGEConv


class Subgraphs(NamedTuple):
    """A batch's subgraphs, each shared concept held once. Edges lead only towards stays, so none mix."""

    nodes: Tensor
    seed_nodes: Tensor
    node_to_seed: Tensor
    relations: Tensor
    seed_to_stay: Tensor

    @classmethod
    def of(cls, inputs: Inputs, rows: np.ndarray, device: torch.device) -> Subgraphs:
        held = inputs.seeds[rows].tocoo()
        seeds, seed_of_edge = np.unique(held.col, return_inverse=True)
        paths = inputs.paths[seeds].tocoo()
        nodes, places = np.unique(np.append(inputs.seed_nodes[seeds], paths.col), return_inverse=True)
        indices = (
            places[: len(seeds)],
            np.stack([places[len(seeds) :], paths.row]),
            paths.data - 1,
            np.stack([seed_of_edge, held.row]),
        )
        return cls(
            torch.as_tensor(inputs.nodes[nodes], device=device),
            *(torch.as_tensor(index, dtype=torch.long, device=device) for index in indices),
        )


class SubgraphEncoder(nn.Module):
    def __init__(self, size: int, dropout: float) -> None:
        super().__init__()
        self.nodes = nn.Linear(TEXT_SIZE + TRANSE_SIZE, size)
        self.relations = nn.Embedding(RELATED + 1, size)
        nn.init.normal_(self.relations.weight, std=0.1)
        self.to_seeds = GINEConv(nn.Sequential(nn.Linear(size, size), nn.ReLU()), aggr="mean")
        self.to_stays = SAGEConv((size, STATIC_SIZE), size, aggr=["mean", "max"])
        self.hide = Dropout(dropout, whole_rows=True)

    def forward(self, graphs: Subgraphs, static: Tensor) -> Tensor:
        nodes = self.nodes(graphs.nodes)
        # Hiding a concept's own vectors teaches the network to read unseen concepts from their neighbours.
        own = self.hide(nodes[graphs.seed_nodes])
        seeds = self.to_seeds((nodes, own), graphs.node_to_seed, self.relations(graphs.relations))
        return self.to_stays((seeds, static), graphs.seed_to_stay)


def as_data(context: Context) -> Data:
    """One stay's subgraph with the graph's own vectors. Node 0 is the stay, and edges point towards it."""
    seeds = context.concepts()[:MAX_CONCEPTS_A_STAY]
    nodes = list(
        dict.fromkeys(one for seed in seeds for one in (seed.node, *(path.end for path in seed.paths)))
    )
    place = {node: number for number, node in enumerate(nodes, 1)}
    edges = [(place[seed.node], 0, RELATED + 1) for seed in seeds]
    edges += [(place[path.end], place[seed.node], path.relation) for seed in seeds for path in seed.paths]
    table = torch.tensor(edges, dtype=torch.long).reshape(-1, 3).T

    def rows(vectors: list[np.ndarray | None]) -> Tensor:
        zeros = np.zeros(max((len(one) for one in vectors if one is not None), default=0), np.float32)
        return torch.from_numpy(np.stack([zeros if one is None else one for one in (None, *vectors)]))

    return Data(
        x=rows([node.text_vector for node in nodes]),
        transe=rows([node.transe for node in nodes]),
        edge_index=table[:2].contiguous(),
        edge_type=table[2],
        concept_ids=[None, *(node.id for node in nodes)],
    )
