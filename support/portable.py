"""The base of tools that can be sent to another process."""

from functools import cached_property
from typing import Any


class Portable:
    """Travels without its cached properties, so each process loads the model for itself."""

    @cached_property
    def identity(self) -> str:
        """Equal on two machines only if the tool gives the same answers on both."""
        raise NotImplementedError

    def __getstate__(self) -> dict[str, Any]:
        return {
            name: value
            for name, value in vars(self).items()
            if not isinstance(getattr(type(self), name, None), cached_property)
        }
