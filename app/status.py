"""What `wardgraph status` shows. It takes no lock, so it answers during an ingest."""

import pandas as pd

from wardgraph.graph.schema import read_meta
from wardgraph.runs import read_runs
from wardgraph.workspace import Workspace


def status(space: Workspace) -> dict[str, pd.DataFrame]:
    facts: dict[str, object] = {"server": "stopped"}
    if space.settings.database.uri or space.server.process():
        meta = read_meta(space.graph())
        facts = {
            "server": space.address().uri,
            "ingest": "unfinished" if meta.get("unfinished") else "finished",
        }
        facts |= {"knowledge": ", ".join(meta.get("knowledge_sources", []))} | dict(
            space.graph().read("records.counts")[0]
        )
    history = read_runs(space.folder.runs)
    runs = [
        run
        | {
            "changes": "; ".join(
                f"{item} {count}" for step, item, count in run["changes"] if step != "reading"
            ),
            "timings": "; ".join(
                f"{step} {seconds} s" for step, seconds in run["timings"].items() if seconds >= 0.1
            ),
            **{
                fate: sum(count for _, item, count in run["changes"] if item.endswith(f": {fate}"))
                for fate in ("accepted", "rejected")
            },
        }
        for run in reversed(history)
    ]
    sources = pd.DataFrame(
        (history and history[-1]["sources"]) or [],
        columns=["records", "rows", "rejected", "waiting", "waiting_because", "passed_over", "newest_record"],
    )
    sources["last_new_rows"] = [
        next(
            (
                run["started"]
                for run in reversed(history)
                if any(item.startswith(f"{name}, ") for _, item, _ in run["changes"])
            ),
            None,
        )
        for name in sources["records"]
    ]
    return {
        "graph": pd.DataFrame(facts.items(), columns=["item", "value"]),
        "sources": sources,
        "runs": pd.DataFrame(
            runs,
            columns=["started", "command", "result", "seconds", "accepted", "rejected", "changes", "timings"],
        ),
    }
