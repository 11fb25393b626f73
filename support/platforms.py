"""The systems that wardgraph runs on."""

import platform
import sys

from wardgraph.support.errors import WardgraphError

_SUPPORTED = {("linux", "x86_64"), ("linux", "aarch64"), ("darwin", "arm64")}
_REASONS = {
    "win32": "On Windows, Neo4j cannot be stopped cleanly and files cannot be kept private: use WSL 2.",
    "darwin": "PyTorch has no current build for Intel Macs: use the Docker image, or a native arm64 Python.",
}


def check_platform() -> None:
    if (sys.platform, platform.machine()) not in _SUPPORTED:
        raise WardgraphError(
            "wardgraph runs on Linux (x86-64 or ARM64) and on macOS with Apple silicon. "
            + _REASONS.get(sys.platform, "Use one of those.")
        )
