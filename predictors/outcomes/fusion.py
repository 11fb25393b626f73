"""Ways to fuse a series sequence and a text sequence into one vector (REALM, sections 4.4 and 5.4)."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from wardgraph.predictors.outcomes.noise import Dropout

HEADS = 2


class Tokens(NamedTuple):
    """Padded sequences. Every stay has at least one real token."""

    values: Tensor  # stay x position x size
    mask: Tensor  # stay x position, true where real


class AttentionPool(nn.Module):
    def __init__(self, size: int) -> None:
        super().__init__()
        self.score = nn.Linear(size, 1)

    def forward(self, tokens: Tokens) -> Tensor:
        scores = self.score(tokens.values).masked_fill(~tokens.mask[..., None], -torch.inf)
        return (scores.softmax(dim=1) * tokens.values).sum(dim=1)


class AttentionBlock(nn.Module):
    """Attention, then a feed-forward layer, each with a residual and BatchNorm over real tokens only."""

    def __init__(self, size: int, dropout: float) -> None:
        super().__init__()
        self.attention = nn.MultiheadAttention(size, HEADS, batch_first=True)
        self.feed = nn.Sequential(nn.Linear(size, size), nn.ReLU(), Dropout(dropout), nn.Linear(size, size))
        # A modality that a data set lacks is constant, and the usual epsilon would blow up its rounding.
        self.norms = nn.ModuleList(nn.BatchNorm1d(size, eps=0.05) for _ in range(2))

    def forward(self, query: Tokens, source: Tokens) -> Tokens:
        attended, _ = self.attention(
            query.values, source.values, source.values, key_padding_mask=~source.mask, need_weights=False
        )
        places = query.mask.flatten().nonzero()[:, 0]
        padded = (query.values + attended).flatten(0, 1)
        real = self.norms[0](padded.index_select(0, places))
        real = self.norms[1](real + self.feed(real))
        return Tokens(torch.zeros_like(padded).index_copy(0, places, real).view_as(query.values), query.mask)


class AttentionFusion(nn.Module):
    """Equations 13 and 14. The sequences differ in length, so each is pooled before the learned mix."""

    def __init__(self, size: int, dropout: float) -> None:
        super().__init__()
        self.within = nn.ModuleList(AttentionBlock(size, dropout) for _ in range(2))
        self.across = nn.ModuleList(AttentionBlock(size, dropout) for _ in range(2))
        self.pools = nn.ModuleList(AttentionPool(size) for _ in range(2))
        self.mix = nn.Parameter(torch.zeros(()))

    def forward(self, series: Tokens, text: Tokens) -> Tensor:
        series, text = self.within[0](series, series), self.within[1](text, text)
        series, text = self.across[0](series, text), self.across[1](text, series)
        return torch.lerp(self.pools[1](text), self.pools[0](series), self.mix.sigmoid())


class PooledFusion(nn.Module):
    """The simpler fusions, which combine one pooled vector of each modality."""

    def __init__(self, size: int, dropout: float) -> None:
        super().__init__()
        self.pools = nn.ModuleList(AttentionPool(size) for _ in range(2))
        self.norm = nn.LayerNorm(size)
        self.drop = Dropout(dropout)

    def forward(self, series: Tokens, text: Tokens) -> Tensor:
        return self.norm(self.combine(self.drop(self.pools[0](series)), self.drop(self.pools[1](text))))

    def combine(self, series: Tensor, text: Tensor) -> Tensor:
        return series + text


class ConcatFusion(PooledFusion):
    def __init__(self, size: int, dropout: float) -> None:
        super().__init__(size, dropout)
        self.join = nn.Linear(2 * size, size)

    def combine(self, series: Tensor, text: Tensor) -> Tensor:
        return self.join(torch.cat([series, text], dim=1))


class TensorFusion(PooledFusion):
    """The outer product of the two vectors, each extended by a 1."""

    def __init__(self, size: int, dropout: float) -> None:
        super().__init__(size, dropout)
        self.join = nn.Linear((size + 1) ** 2, size)

    def combine(self, series: Tensor, text: Tensor) -> Tensor:
        series, text = (nn.functional.pad(vector, (0, 1), value=1) for vector in (series, text))
        return self.join((series[:, :, None] * text[:, None, :]).flatten(1))


class GatedFusion(PooledFusion):
    """MAG: the text shifts the series vector through a gate, by no more than that vector's length."""

    def __init__(self, size: int, dropout: float) -> None:
        super().__init__(size, dropout)
        self.gate = nn.Linear(2 * size, size)
        self.shift = nn.Linear(size, size)

    def combine(self, series: Tensor, text: Tensor) -> Tensor:
        shift = self.gate(torch.cat([series, text], dim=1)).relu() * self.shift(text)
        ratio = series.norm(dim=1, keepdim=True) / (shift.norm(dim=1, keepdim=True) + 1e-6)
        return series + ratio.clamp(max=1) * shift


FUSIONS: dict[str, type[nn.Module]] = {
    "attention": AttentionFusion,
    "add": PooledFusion,
    "concat": ConcatFusion,
    "tensor": TensorFusion,
    "MAG": GatedFusion,
}
