import logging
from types import SimpleNamespace

from wardgraph.support import progress as shown


def test_a_log_gets_the_time_left_now_and_then(monkeypatch, caplog):
    clock = SimpleNamespace(now=0, monotonic=lambda: clock.now)
    monkeypatch.setattr(shown, "time", clock)
    with caplog.at_level(logging.INFO, "wardgraph"), shown.progress("Names", 4000) as advance:
        for clock.now in (5, 100, 105, 120):
            with shown.progress("Within", 1) as inner:
                inner(1)
            advance(1000)
    assert caplog.messages == ["Names: 2,000 of 4,000, about 2 min left", "Names: 4,000 in 120.0 s"]
