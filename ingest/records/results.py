"""Stages observations: numbers with their units and comparators, blood pressures, and results in words."""

import re

from wardgraph.ingest.records import times, values
from wardgraph.ingest.records.staging import Stage
from wardgraph.ingest.records.variables import Reading, reading
from wardgraph.support.errors import InputError
from wardgraph.support.sql import literal

MAX_VARIABLES = 20_000
MAX_RESULT_CHARACTERS = 100_000
_UNIT = r"%|°? ?[CF]|kg|lbs?|cm|mm ?Hg|bpm|mL|[a-zµμ]*/[a-z]+"
_FLAG = r"[(\[]?(?:HH?|LL?|hi|lo|high|low|A|N|abnormal|normal|critical)[)\]]?"
_RESULT = (
    r"(?i)^([<>]=?|[≤≥=]|less than|greater than|more than|below|above)? *"
    r"([-+\x{2212}]?[\d.,]*\d(?:[ \x{a0}\x{202f}'']\d{3})*"
    rf"(?:[.,]\d+)?(?:e[-+]?\d+)?) *({_UNIT})? *({_FLAG})? *[*!]*$"
)
_COMPARATORS = {"<": "<|less than|below", "<=": "<=|≤", ">": ">|greater than|more than|above", ">=": ">=|≥"}
_PRESSURES = r"^(\d{2,3}) ?/ ?(\d{1,3})(?: ?\((\d{2,3})\))?(?: ?mm ?[Hh]g)?$"
_IS_PRESSURE = r"blood.?pressure|(?<![a-z])(ni?|a|art)?bp(?![a-z])|85354-9|55284-4"
_OTHER_PRESSURE = r"pulmon|(?<![a-z])pa(?![a-z])|ankle|target|goal|systol|diastol|mean"
# What a laboratory writes in place of a number. Other words under a numeric variable are a fault.
_LAB_WORDS = (
    r"(?i)ha?emoly|clot|cancel|not ?(done|performed|detect|calc|measur)|pending|comment|see note|qns|tnp|"
    r"insufficient|unable|error|refused|contaminat|lipa?emi|icteric|"
    r"^(pos(itive)?|neg(ative)?|trace|normal|undetect.*)$"
)


class ResultStage(Stage):
    def insert(self, after_row: int) -> None:
        not_plain = "c_value IS NOT NULL AND try_cast(c_value AS DOUBLE) IS NULL"
        self.is_plain = self.source.decimal != "," and not self.finds(not_plain)
        if not self.is_plain or {"id", "deleted"} <= self.given:
            self._split_pressures()
        if not self.is_plain:
            self._split_results()
        super().insert(after_row)
        if self.source.time_zone != "UTC" and "time" in self.given:
            self._part_repeated_hour()

    def _split_pressures(self) -> None:
        """`120/80` becomes two rows. A deletion by id takes all the parts."""
        renamed = {name.casefold(): ours for name, ours in self.source.variables.items()}
        slashed = f"SELECT DISTINCT c_variable FROM cells WHERE regexp_matches(c_value, '{_PRESSURES}')"
        if "deleted" in self.given:
            slashed += " OR c_deleted IS NOT NULL"
        names = [
            literal(name)
            for (name,) in self.db.execute(slashed).fetchall()
            if name
            and re.search(_IS_PRESSURE, own := renamed.get(name.casefold(), name).casefold())
            and not re.search(_OTHER_PRESSURE, own)
        ]
        named = f"c_variable IN ({', '.join(names) or 'NULL'})"
        split = f"{named} AND regexp_matches(c_value, '{_PRESSURES}')"
        if "deleted" in self.given:
            split += f" OR {values.flag('c_deleted')} AND (c_variable IS NULL OR {named})"
        elif not names:
            return
        changes = """CASE WHEN c_variable IS NOT NULL THEN part || '_bp' END AS c_variable,
            nullif(CASE place WHEN 1 THEN numbers.a WHEN 2 THEN numbers.b
                ELSE numbers.c END, '') AS c_value"""
        if "id" in self.given:
            changes += (
                f", {values.record_id('c_id')} || CASE place WHEN 1 THEN '' ELSE '/' || part END AS c_id"
            )
        label = f"coalesce({self.cell('label')}, c_variable) || ' ' || part AS c_label"
        changes, added = (f"{changes}, {label}", "") if "label" in self.given else (changes, f", {label}")
        self.given.add("label")
        self.rewrite(f"""
            FROM before WHERE ({split}) IS NOT TRUE UNION ALL BY NAME
            SELECT * EXCLUDE (numbers, place, part) REPLACE ({changes}) {added}
            FROM (SELECT *, regexp_extract(c_value, '{_PRESSURES}', ['a', 'b', 'c']) AS numbers
                  FROM before WHERE {split}),
                (VALUES (1, 'systolic'), (2, 'diastolic'), (3, 'mean')) parts(place, part)
        """)

    def _split_results(self) -> None:
        """`< 7.2 mmol/L H` gives its comparator, number, unit and flag."""
        unit = f"coalesce({self.cell('unit')}, nullif(_parts.unit, '')) AS c_unit"
        self.rewrite(f"""
            SELECT * {f"REPLACE ({unit})" if "unit" in self.given else f", {unit}"},
                coalesce(nullif(_parts.number, ''), c_value) AS _number
            FROM (SELECT *, CASE WHEN try_cast(c_value AS DOUBLE) IS NULL
                THEN regexp_extract(c_value, '{_RESULT}',
                    ['comparator', 'number', 'unit', 'flag']) END AS _parts
                FROM before)
        """)
        self.given.add("unit")

    def _observations(self) -> None:
        self._needs("stay_id", "patient_id")
        self._needs("variable")
        stay, deleted = self.cell("stay_id"), self.stored["deleted"]
        self._fault(f"{stay} IS NULL AND {self.cell('time')} IS NULL AND NOT {deleted}", "no stay_id or time")
        self.wanted.append(f"(c_value IS NOT NULL OR {deleted})")
        self.join = f"""LEFT JOIN readings ON c_variable = given_name
            AND coalesce({self.cell("unit")}, '') = given_unit
            AND coalesce({self.cell("code")}, '') = given_code"""
        # These three are written in two ways whose ranges do not overlap.
        value = """CASE
            WHEN assumed AND variable = 'temperature' AND p_value >= 79 THEN round((p_value - 32) / 1.8, 6)
            WHEN assumed AND variable = 'fio2' AND p_value > 1 THEN round(p_value / 100, 6)
            WHEN assumed AND variable = 'oxygen_saturation' AND p_value <= 1 THEN round(p_value * 100, 6)
            WHEN factor = 1 AND shift = 0 THEN p_value ELSE round(p_value * factor + shift, 6) END"""
        self.stored |= {
            "variable": "variable",
            "value": value,
            "unit": "CASE WHEN p_value IS NOT NULL THEN unit END",
            "label": f"coalesce({self.cell('label')}, label)",
            "by_time": f"{self.cell('patient_id')} IS NOT NULL "
            f"AND ({stay} IS NULL OR {'by_time' in self.given})",
        }
        self.parsed["value"] = "try_cast(c_value AS DOUBLE)"
        if not self.is_plain:
            self._comparators_and_words()
        self._fault("NOT isfinite(p_value)", "value is not a number")
        self.faults += [
            ("p_value IS NOT NULL AND factor IS NULL", "'the unit cannot be converted to ' || unit"),
            (f"{value} NOT BETWEEN least AND most", "'impossible for ' || variable || ' in ' || unit"),
        ]
        readings = self._list_readings()
        if self.source.format == "tables":
            if any(each.assumed and each.clear_to for each in readings):
                self._check_units()
            if "_wide" in self.columns and not self.is_plain:
                self._check_wide()

    def _comparators_and_words(self) -> None:
        usual = self.source.decimal or (None if self.source.format == "tables" else ".")
        mark = usual or values.decimal_mark(self.db, "cells", "_number")
        self.parsed["value"] = values.number("_number", mark)
        signs = " ".join(
            f"WHEN lower(_parts.comparator) IN {tuple(words.split('|'))} THEN '{sign}'"
            for sign, words in _COMPARATORS.items()
        )
        self.stored["comparator"] = f"CASE WHEN p_value IS NULL THEN NULL {signs} END"
        self.stored["words"] = "CASE WHEN p_value IS NULL THEN c_value END"
        self._fault(
            f"strlen(c_value) > {MAX_RESULT_CHARACTERS}",
            f"value is over {MAX_RESULT_CHARACTERS:,} characters",
        )
        if self.source.format == "tables":
            hint = "" if mark else "; if the file holds numbers like 1,234, set `decimal`"
            self._fault(
                f"p_value IS NULL AND (_parts.number <> '' "
                f"OR least IS NOT NULL AND NOT regexp_matches(c_value, '{_LAB_WORDS}'))",
                f"value is not a number{hint}",
            )
            self._fault("variable = 'urine_output' AND upper(_parts.flag) = 'L'", "L may mean litres or low")

    def _list_readings(self) -> list[Reading]:
        import pyarrow as pa

        names = self.db.execute(f"""
            SELECT DISTINCT c_variable, coalesce({self.cell("unit")}, ''), coalesce({self.cell("code")}, '')
            FROM cells WHERE c_variable IS NOT NULL LIMIT {MAX_VARIABLES + 1}
        """).fetchall()
        if len(names) > MAX_VARIABLES:
            raise InputError(
                f"{self.path} names over {MAX_VARIABLES:,} variables. Check its variable and unit columns."
            )
        source, synonyms = self.source, self.entry.synonyms
        readings = [
            reading(synonyms.get(name, name), unit or None, source.variables, source.units, code)
            for name, unit, code in names
        ]
        texts = ["given_name", "given_unit", "given_code", "variable", "label", "unit"]
        types = dict.fromkeys(Reading._fields, pa.float64()) | dict.fromkeys(texts, pa.string())
        rows = [
            dict(zip(texts, name, strict=False)) | own._asdict()
            for name, own in zip(names, readings, strict=True)
        ]
        self.db.register("readings", pa.Table.from_pylist(rows, pa.schema(types | {"assumed": pa.bool_()})))
        return readings

    def _check_units(self) -> None:
        """A glucose of 22 is very low in mg/dL and very high in mmol/L."""
        unclear = self.db.execute(f"""
            SELECT given_name, unit FROM (SELECT *, {self.parsed["value"]} AS number FROM cells) {self.join}
            WHERE assumed AND clear_to IS NOT NULL AND number IS NOT NULL
            GROUP BY ALL HAVING 3 * count(*) FILTER (number BETWEEN clear_from AND clear_to) < 2 * count(*)
            ORDER BY ALL
        """).fetchall()
        if unclear:
            names = ", ".join(f"{name} ({unit})" for name, unit in unclear)
            raise InputError(
                f"{self.path} gives no unit for these, and their values do not clearly fit the listed one: "
                f"{names}. Add a unit column, or name each unit under `units`, as in "
                f'units = {{ "{unclear[0][0]}" = "..." }}. Nothing was stored.'
            )

    def _check_wide(self) -> None:
        """A column that holds units or the names of tests shows that each row is one result."""
        columns = self.db.execute(r"""
            SELECT c_variable, list(DISTINCT c_value)[:200] FROM cells
            WHERE regexp_full_match(c_value, '\D.{0,80}') GROUP BY ALL ORDER BY c_variable
        """).fetchall()
        for column, words in columns:
            tests = [word for word in words if len(word) > 1 and reading(word, None).least is not None]
            units = [word for word in words if re.fullmatch(r"(?i)mm ?hg|\w{0,3}(mol|g|eq|u)/[dm]?l", word)]
            if units or len(tests) >= min(len(words), 2):
                raise InputError(
                    f"{self.path} seems to hold one result in each row: its column {column} holds "
                    f"{'units' if units else 'the names of tests'}. "
                    "Name its variable, value and unit under `columns`."
                )

    def _part_repeated_hour(self) -> None:
        """Of two readings at one clock time in the hour that comes twice, the first is the earlier."""
        mine = "file IN (SELECT file FROM staged_files) AND NOT relative"
        repeated = self.db.execute(f"""
            SELECT half FROM (SELECT DISTINCT time // 1800 AS half FROM new_observations WHERE {mine})
            WHERE {times.is_repeated("to_timestamp(half * 1800)")}
        """).fetchall()
        if repeated and not self.finds(times.has_zone("c_time")):
            self.db.execute(f"""
                UPDATE new_observations SET time = time - 3600 WHERE rowid IN (
                    SELECT arg_min(rowid, place) FROM new_observations
                    WHERE {mine} AND time // 1800 IN ({", ".join(str(half) for (half,) in repeated)})
                    GROUP BY patient_id, stay_id, time, label, updated_at, deleted HAVING count(*) = 2)
            """)
