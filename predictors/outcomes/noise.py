"""Dropout that draws on its own thread's generator, so networks trained side by side stay reproducible."""

import threading
from collections.abc import Sequence

import torch
from torch import Tensor, nn

_thread = threading.local()


def draw_from(generator: torch.Generator) -> None:
    _thread.generator = generator


def kept(shape: Sequence[int], dropped_share: float, device: torch.device) -> Tensor:
    return torch.rand(shape, device=device, generator=getattr(_thread, "generator", None)) >= dropped_share


class Dropout(nn.Module):
    def __init__(self, share: float, *, whole_rows: bool = False) -> None:
        super().__init__()
        self.share, self.whole_rows = share, whole_rows

    def forward(self, values: Tensor) -> Tensor:
        if not self.training:
            return values
        shape = (len(values), 1) if self.whole_rows else values.shape
        return values * (kept(shape, self.share, values.device) / (1 - self.share))
