"""The library of named queries, and their parameters."""

import json
import re
from datetime import date
from typing import Any, NamedTuple, get_args

from wardgraph.cypher import statements
from wardgraph.graph.types import AFFIRMED, Status
from wardgraph.support.errors import InputError
from wardgraph.workspace import Workspace

# Strings, quoted names and comments are matched too, so that a `$` in them is passed over.
_PARAMETER = re.compile(r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|`[^`]*`|//.*|\$(\w+)""")


class Query(NamedTuple):
    name: str
    summary: str
    required: list[str]
    defaults: dict[str, Any]
    cypher: str

    @property
    def usage(self) -> str:
        return " ".join([*self.required, *(f"[{name}]" for name in self.defaults)])


def library() -> dict[str, Query]:
    queries = {}
    for name, text in statements("library").items():
        summary, _, rest = text.partition("\n")
        parameters = re.findall(r"^// \$(\w+)(?: = (.+))?$", rest, re.MULTILINE)
        required = [key for key, default in parameters if not default]
        defaults = {key: json.loads(default) for key, default in parameters if default}
        queries[name] = Query(
            name, summary.removeprefix("// "), required, defaults, rest.split("\n", len(parameters))[-1]
        )
    return queries


def bind(space: Workspace, query: str, given: dict[str, Any]) -> tuple[str, dict[str, Any]]:
    """Cypher and its parameters.

    A single word is a library query's name; anything else is passed on as it is.
    """
    if not re.fullmatch(r"[\w-]+", query):
        return query, given
    if not (named := library().get(query.replace("-", "_"))):
        raise InputError(f"The library has no query '{query}'. It has {', '.join(library())}.")
    if given.keys() - {*named.required, *named.defaults} or set(named.required) - given.keys():
        raise InputError(f"{named.name} takes the parameters {named.usage}. Give each as --param KEY=VALUE.")
    values = {key: _value(space, named.name, key, value) for key, value in given.items() if value is not None}
    return named.cypher, {
        "zones": space.settings.time_zones,
        "affirmed": list(AFFIRMED),
    } | named.defaults | values


def written_out(cypher: str, values: dict[str, Any]) -> str:
    """One statement with the values in place.

    Neo4j Browser shows no rows for a `:param` and a query pasted together, and reads `{limit: 5}` as 5.0.
    """
    return (
        _PARAMETER.sub(lambda found: _literal(values[found[1]]) if found[1] in values else found[0], cypher)
        + ";"
    )


def _literal(value: Any) -> str:
    if isinstance(value, dict):
        return (
            "{"
            + ", ".join(f"`{key.replace('`', '``')}`: {_literal(own)}" for key, own in value.items())
            + "}"
        )
    if isinstance(value, list):
        return f"[{', '.join(map(_literal, value))}]"
    return json.dumps(value, ensure_ascii=False)


def _concepts(space: Workspace, query: str, key: str, words: str) -> list[Any]:
    from wardgraph.language.resolve import NoMatchError

    try:
        resolver = space.resolver()
        return list(resolver.with_subtypes(words) if key == "condition" else resolver.concepts(words))
    except NoMatchError:
        if query != "nearest_by_text" or not words.strip():
            raise
        return list(space.encoder.encode([words.lower()])[0].tolist())


def _value(space: Workspace, query: str, key: str, value: Any) -> Any:
    if key in ("condition", "concept", "other") and isinstance(value, str):
        return _concepts(space, query, key, value)
    if key == "patient":
        if not space.graph().read("records.has_patient", id=str(value))[0][0]:
            raise InputError("No patient has that id. Check it against the records' patient_id.")
        return str(value)
    if key == "status":
        value = re.findall(r"\w+", value.lower()) if isinstance(value, str) else list(value)
        if not set(value) <= set(get_args(Status)):
            raise InputError(f"status takes any of {', '.join(get_args(Status))}. Separate them with commas.")
    if key in ("since", "until") and space.graph().read("cohorts.has_relative_clock")[0][0]:
        raise InputError(f"Some records have no dates, only times within the stay. Leave out `{key}`.")
    try:
        return (
            int(value)
            if key == "limit"
            else date.fromisoformat(str(value)).isoformat()
            if key in ("since", "until")
            else value
        )
    except ValueError:
        raise InputError(
            f"`{key}` cannot be '{value}'. Write it like {'100' if key == 'limit' else '2025-03-31'}."
        ) from None
