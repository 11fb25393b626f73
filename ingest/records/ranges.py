"""Reference ranges: the shipped table, with the site's own in its place for each variable that the site
lists.
"""

from collections.abc import Sequence
from pathlib import Path

import duckdb

from wardgraph.ingest.records import values
from wardgraph.ingest.records.variables import reading
from wardgraph.support.digests import stamp
from wardgraph.support.errors import InputError
from wardgraph.support.sql import OFFLINE, Database
from wardgraph.support.tables import read_table

_OPTIONAL = ("unit", "sex", "from_age", "low_name", "high_name")


def load_ranges(db: Database, site: Path | None) -> None:
    """Makes the temporary table `ranges`, in each variable's stored unit, and the macro that chooses one."""
    db.execute("""
        CREATE OR REPLACE TEMP TABLE ranges (variable TEXT, unit TEXT, sex TEXT, from_age DOUBLE, low DOUBLE,
            high DOUBLE, low_name TEXT, high_name TEXT);

        SET VARIABLE adult = 40;  -- the age of someone whose age is unknown
        CREATE OR REPLACE TEMP MACRO with_ranges(series) AS TABLE
        SELECT own.*, low, high, low_name, high_name FROM query_table(series) own JOIN ranges USING (variable)
        WHERE coalesce(ranges.unit, own.unit) = own.unit AND from_age <= coalesce(age, getvariable('adult'))
            AND (ranges.sex IS NULL OR ranges.sex = own.sex)
        QUALIFY row_number() OVER (PARTITION BY own ORDER BY from_age DESC, ranges.sex NULLS LAST, low) = 1
    """)
    for path in _tables(site):
        _add(db, path)


def reference_ranges(
    site: Path | None, variables: Sequence[tuple[str, str]], age: float | None, sex: str | None
) -> dict[tuple[str, str], tuple[float, float]]:
    """By variable and unit, the range from which such a patient's findings come."""
    with duckdb.connect(config=OFFLINE) as db:
        load_ranges(db, site)
        db.execute(
            "CREATE TABLE series AS SELECT one[1] AS variable, one[2] AS unit, ?::DOUBLE AS age, "
            "?::TEXT AS sex FROM unnest(?::TEXT[][]) list(one)",
            [age, sex, list(map(list, variables))],
        )
        rows = db.execute("SELECT variable, unit, low, high FROM with_ranges('series')").fetchall()
    return {(variable, unit): (low, high) for variable, unit, low, high in rows}


def ranges_version(site: Path | None) -> str:
    return stamp(_tables(site))


def _tables(site: Path | None) -> list[Path]:
    if site and not site.is_file():
        raise InputError(f"{site} does not exist. Correct `ranges` under [findings].")
    return [Path(__file__).with_name("ranges.csv"), *([site] if site else [])]


def _add(db: Database, path: Path) -> None:
    table = read_table(path, ("variable", "low", "high"), _OPTIONAL)
    readings = [reading(name or "", unit) for name, unit in zip(table.variable, table.unit, strict=True)]
    for field in ("variable", "unit", "factor", "shift"):
        table[field] = [getattr(entry, field) for entry in readings]
    db.register("given_frame", table.reset_index())
    db.execute(
        "CREATE OR REPLACE TEMP VIEW given AS SELECT index, factor::DOUBLE AS factor, "
        "shift::DOUBLE AS shift, COLUMNS(* EXCLUDE (index, factor, shift))::TEXT FROM given_frame"
    )
    mark = values.decimal_mark(db, "(SELECT unnest([low, high]) AS limits FROM given)", "limits")
    low, high = (f"round({values.number(name, mark)} * factor + shift, 6)" for name in ("low", "high"))
    age = values.number("from_age", mark)
    sound = (
        f"variable <> '' AND {low} < {high} AND isfinite({high} - {low}) "
        f"AND (from_age IS NULL) = ({age} IS NULL) AND (sex IS NULL OR lower(sex) IN ('any', 'all', "
        f"'both') OR {values.sex('sex')} IS NOT NULL)"
    )
    for (row,) in db.execute(
        f"SELECT index + 1 FROM given WHERE ({sound}) IS NOT TRUE ORDER BY 1"
    ).fetchall():
        raise InputError(
            f"{path}, row {row}: a range needs a variable, a unit that fits it, "
            "and a number for low below the one for high."
        )
    named = "low_name IS NOT NULL OR high_name IS NOT NULL"

    def name(side: str) -> str:
        usual = f"(SELECT min({side}_name) FROM ranges WHERE ranges.variable = given.variable)"
        return (
            f"CASE WHEN {named} THEN {side}_name WHEN variable IN (SELECT variable FROM ranges) "
            f"THEN {usual} ELSE '{side} ' || replace(variable, '_', ' ') END"
        )

    db.execute(f"""
        CREATE OR REPLACE TEMP TABLE ranges AS
        FROM ranges WHERE variable NOT IN (SELECT variable FROM given)
        UNION ALL SELECT variable, unit, {values.sex("sex")}, coalesce({age}, 0), {low}, {high},
            {name("low")}, {name("high")} FROM given
    """)
