"""A file of patient_id,label or stay_id,label, with `namespace` where ids repeat."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from wardgraph.graph.connection import Graph
from wardgraph.predictors.stays import Stay
from wardgraph.support.errors import InputError
from wardgraph.support.progress import log

_ANSWERS = dict.fromkeys(("1", "1.0", "true", "yes", "y"), True) | dict.fromkeys(
    ("0", "0.0", "false", "no", "n"), False
)


def labels_version(path: Path | None, setting: str = "labels") -> str | None:
    if path and not path.is_file():
        raise InputError(f"There is no file {path}. Correct `{setting}` in the project file.")
    return hashlib.sha256(path.read_bytes()).hexdigest() if path else None


def read_labels(graph: Graph, path: Path) -> dict[str, str]:
    """By the patient's key."""
    return _by_key(path, "patient", lambda ids: graph.read("classifiers.patients_of_ids", ids=ids))


def read_reviews(graph: Graph, path: Path | None) -> dict[str, bool]:
    return _yes_or_no(path, read_labels(graph, path)) if path else {}


def read_stay_labels(stays: Sequence[Stay], path: Path) -> dict[str, bool]:
    """By the stay's key."""
    return _yes_or_no(path, _by_key(path, "stay", lambda _: ((s.id, s.namespace, s.key) for s in stays)))


def _by_key(path: Path, noun: str, find: Callable[[list[str]], Iterable[Sequence[str]]]) -> dict[str, str]:
    """`find` gives id, namespace and key. A blank label is one that has not been given yet."""
    from wardgraph.support.tables import read_table

    column = f"{noun}_id"
    rows = read_table(path, [column, "label"], ["namespace"]).dropna(subset=[column, "label"])
    keys: dict[str, dict[str, str]] = defaultdict(dict)
    for id, namespace, key in find(rows[column].unique().tolist()):
        keys[id][namespace] = key
    labels: dict[str, str] = {}
    spellings: dict[str, str] = {}
    unknown = 0
    for number, id, written, namespace in rows.itertuples():
        label = spellings.setdefault(written.casefold(), written)
        found = [key for space, key in keys[id].items() if namespace in (None, space)]
        if len(found) > 1:
            raise InputError(
                f"{path}, row {number + 1}: several sources have that id. Add a column `namespace`."
            )
        if found and labels.setdefault(found[0], label) != label:
            raise InputError(f"{path}, row {number + 1}: that {noun} has another label above. Keep one.")
        unknown += not found
    if unknown:
        log.warning("%s: %d of %d rows name no %s in the graph", path.name, unknown, len(rows), noun)
    return labels


def _yes_or_no(path: Path, labels: dict[str, str]) -> dict[str, bool]:
    if any(label.lower() not in _ANSWERS for label in labels.values()):
        raise InputError(
            f"{path} has a label that is neither yes nor no. Use 1 or 0, yes or no, true or false."
        )
    return {key: _ANSWERS[label.lower()] for key, label in labels.items()}
