import platform
import sys

import pytest

from wardgraph.cli import main


@pytest.mark.parametrize(
    ("system", "machine", "advice"), [("win32", "AMD64", "WSL 2"), ("darwin", "x86_64", "Intel Macs")]
)
def test_other_systems_are_refused_with_a_way_out(monkeypatch, capsys, tmp_path, system, machine, advice):
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", system)
        patch.setattr(platform, "machine", lambda: machine)
        code = main(["-C", str(tmp_path), "status"])
    assert code == 1 and advice in capsys.readouterr().err
