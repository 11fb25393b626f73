"""What every user of DuckDB needs."""

from typing import Any

import duckdb

Database = duckdb.DuckDBPyConnection
# Extensions would be fetched from the network.
OFFLINE: dict[str, Any] = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}


def literal(text: object) -> str:
    """SQL for a text, where DuckDB takes no parameter."""
    return "'" + str(text).replace("'", "''") + "'"


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'
