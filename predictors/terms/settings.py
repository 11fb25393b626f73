"""The settings of the network, which cohorts and classifiers share."""

from wardgraph.support.settings import Settings


class NetworkSettings(Settings):
    """The paper's parts, each of which can be left out."""

    autoencoder: bool = True
    graph: bool = True
    attention: bool = True

    def ablations(self) -> dict[str, NetworkSettings]:
        parts = {part: getattr(self, part) for part in NetworkSettings.model_fields}
        return {f"no {part}": NetworkSettings(**parts | {part: False}) for part in parts if parts[part]}
