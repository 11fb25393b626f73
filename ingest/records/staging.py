"""Parses and checks a reader's text rows into the table `new_KIND`, where a bad row has a `reason`."""

from pathlib import Path

from wardgraph.ingest.records import code_systems, times, values
from wardgraph.ingest.records.contract import Input, Kind
from wardgraph.ingest.records.settings import RecordsSource
from wardgraph.support.sql import Database, literal

MAX_NOTE_CHARACTERS = 10_000_000
MAX_ID_CHARACTERS = 200
MAX_TERM_CHARACTERS = 1000
_STAY_KINDS = {
    "hospital": "hospital inpatient ip imp acute observation",
    "icu": "icu intensivecare criticalcare",
    "emergency": "emergency ed er emer ae urgentcare",
    "outpatient": "outpatient op ambulatory amb clinic office wellness virtual home hospice snf",
}
_END_OF_TIME = 2e11  # warehouses write 9999-12-31 for what has not ended


class Stage:
    """Builds one query in two steps over the view `cells`: `parsed` (named p_NAME), then `stored` and
    `faults`. The table `staged_files` says which export each row belongs to.
    """

    def __init__(
        self, db: Database, kind: Kind, rows: str, source: RecordsSource, entry: Input, path: Path
    ) -> None:
        self.db, self.kind, self.source, self.entry, self.path = db, kind, source, entry, path
        self.offsets = entry.offsets or source.offsets
        if entry.costly:
            db.execute(f"CREATE OR REPLACE TEMP TABLE worked_out AS {rows}")
            rows = "FROM worked_out"
        self.columns = [name for name, *_ in db.execute(f"DESCRIBE {rows}").fetchall()]
        self.given = {name for name in self.columns if not name.startswith("_")}
        cells = ", ".join(f"{self._present(name)} AS c_{name}" for name in sorted(self.given))
        if source.format == "tables":
            written = ", ".join(f"""coalesce("{name}", '')""" for name in sorted(self.given))
            cells += f", md5_number_lower(concat_ws(chr(31), {written})) AS _origin"
        else:
            cells += ", NULL::UBIGINT AS _origin"
        self.cells = rows
        self.rewrite(f"SELECT _file, _row, {cells} FROM before")
        self.parsed: dict[str, str] = {}
        self.stored: dict[str, str] = {
            "namespace": literal(source.space),
            "relative": "false",
            "deleted": "false",
        }
        self.faults: list[tuple[str, str]] = []
        self.join = ""
        self.wanted = ["true"]

    def _present(self, name: str) -> str:
        if name == "text":
            return r"""nullif(nullif("text", 'NULL'), '\N')"""
        is_result = name == "value" and self.source.format != "tables"
        meaningful = ["none"] if is_result else ["na"] if name in ("variable", "label") else []
        return values.present(f'"{name}"', *meaningful)

    def rewrite(self, query: str) -> None:
        """Makes `cells` a query over `before`, which is what it has been so far."""
        self.cells = f"WITH before AS NOT MATERIALIZED ({self.cells}) {query}"
        self.db.execute(f"CREATE OR REPLACE TEMP VIEW cells AS {self.cells}")

    def finds(self, condition: str) -> bool:
        return bool(self.db.execute(f"SELECT 1 FROM cells WHERE {condition} LIMIT 1").fetchall())

    def cell(self, name: str) -> str:
        return f"c_{name}" if name in self.given else "NULL::TEXT"

    def insert(self, after_row: int) -> None:
        self._plain_fields()
        self._times()
        getattr(self, f"_{self.kind.name}")()
        parsed = "".join(f", {sql} AS p_{name}" for name, sql in self.parsed.items())
        stored = ", ".join(f'{sql} AS "{name}"' for name, sql in self.stored.items())
        reasons = " ".join(f"WHEN {condition} THEN {reason}" for condition, reason in self.faults)
        constants = {"kind", "label", "variable", "unit", "by_time", "billed", "is_procedure"}
        anything = ", ".join(f"c_{name}" for name in sorted(self.given - constants))
        export = "CASE WHEN _row <= earlier_rows THEN earlier_export ELSE export END"
        self.db.execute(f"""
            INSERT INTO new_{self.kind.name} BY NAME
            SELECT file, {export} AS export, {export} AS confirmed, base AS seen, _row AS place, reading,
                _origin AS origin, {stored}, CASE {reasons} END AS reason
            FROM (SELECT * {parsed} FROM cells WHERE _row > {after_row} AND coalesce({anything}) IS NOT NULL)
                JOIN staged_files ON file = _file {self.join}
            WHERE {" AND ".join(self.wanted)}
        """)

    def _fault(self, condition: str, reason: str) -> None:
        self.faults.append((condition, literal(reason)))

    def _parse(self, name: str, sql: str, complaint: str) -> None:
        self.parsed[name] = sql
        self.stored[name] = f"p_{name}"
        self._fault(f"c_{name} IS NOT NULL AND p_{name} IS NULL", f"{name} {complaint}")

    def _needs(self, *names: str) -> None:
        """One of the cells must be filled. To delete a record, its id is enough."""
        missing = f"coalesce({', '.join(map(self.cell, names))}) IS NULL"
        by_id = f"{self.stored['deleted']} AND {self.cell('id')} IS NOT NULL"
        self._fault(f"{missing} AND NOT ({by_id})", f"no {' or '.join(names)}")

    def _kept(self, *names: str) -> str:
        """SQL for what is stored in these fields, separated by commas."""
        return ", ".join(self.stored.get(name, "NULL") for name in names)

    def _plain_fields(self) -> None:
        for name in sorted(self.given & {"id", "patient_id", "stay_id", "part_of"}):
            self.parsed[name] = values.record_id(f"c_{name}")
            self.stored[name] = f"p_{name}"
            self._fault(values.mangled_id(f"c_{name}"), f"a spreadsheet has rounded the {name}")
            self._fault(
                f"strlen(c_{name}) > {MAX_ID_CHARACTERS}", f"{name} is over {MAX_ID_CHARACTERS} characters"
            )
        for name in sorted(self.given & {"deleted", "died", "transferred"}):
            self._parse(name, values.flag(f"c_{name}"), "is neither yes nor no")
        if "deleted" in self.given:
            self.stored["deleted"] = "coalesce(p_deleted, false)"
        for name in sorted(self.given & {"type", "text", "description", "dose", "route"}):
            self.stored[name] = f"c_{name}"
        for name in sorted(self.given & {"description", "drug", "code", "variable", "dose", "route"}):
            self._fault(
                f"strlen(c_{name}) > {MAX_TERM_CHARACTERS}",
                f"{name} is over {MAX_TERM_CHARACTERS} characters",
            )

    def _times(self) -> None:
        names = sorted(self.given & {"time", "end", "known_at", "updated_at", "birth_date"})
        if not names:
            return
        order = self.source.date_order or times.date_order(
            self.db, "cells", [f"c_{name}" for name in names], self.path
        )
        first, last, offset_cells = {}, {}, []
        for name in names:
            cell, parsed = f"c_{name}", f"p_{name}"
            self.parsed[name] = times.moment(cell, order, self.source.time_zone)
            first[name] = f"epoch({parsed})::BIGINT"
            last[name] = f"epoch({times.last_second(cell, parsed)})::BIGINT"
            if self.offsets and name in ("time", "end", "known_at"):
                count = f"p_{name}_offset"
                self.parsed = {
                    f"{name}_offset": values.number(cell, self.source.decimal or ".")
                } | self.parsed
                self.parsed[name] = f"CASE WHEN {count} IS NULL THEN {self.parsed[name]} END"
                seconds = f"try_cast({count} * {times.SECONDS[self.offsets]} AS INTEGER)::BIGINT"
                first[name], last[name] = (f"coalesce({seconds}, {sql})" for sql in (first[name], last[name]))
                offset_cells.append(name)
            self._fault(
                f"{first[name]} IS NULL AND regexp_matches({cell}, ':\\d\\d ?[A-Z]{{3,4}}$')",
                f"{name} has a zone that can mean several; set the `time_zone` that it belongs to",
            )
            hint = "; for numbers set `offsets`" if name == "time" and not self.offsets else ""
            self._fault(
                f"{cell} IS NOT NULL AND {first[name]} IS NULL", f"{name} is not a date or time{hint}"
            )
        if offset_cells:
            self.stored["relative"] = (
                f"coalesce({', '.join(f'p_{name}_offset' for name in offset_cells)}) IS NOT NULL"
            )
            dated = f"coalesce({', '.join(f'p_{name}' for name in offset_cells)}) IS NOT NULL"
            self._fault(f"{self.stored['relative']} AND {dated}", "offsets and dates are mixed in one row")
        self.stored |= {name: last[name] for name in ("end", "updated_at", "known_at") if name in names}
        if "end" in names:
            self.stored["end"] = f"CASE WHEN {last['end']} < {_END_OF_TIME} THEN {last['end']} END"
        if "time" in names:
            self.stored["time"] = first["time"]
            if self.kind.name != "stays":
                width = 60 * self.source.bin_minutes if self.kind.name == "observations" else 0
                known = [last["time"], f"{first['time']} + {width}", last.get("known_at", "NULL")]
                self.stored["known_at"] = f"greatest({', '.join(known)})"

    def _patients(self) -> None:
        self._needs("patient_id")
        if "sex" in self.given:
            self.stored["sex"] = values.sex("c_sex")
            self._fault("try_cast(c_sex AS DOUBLE) IS NOT NULL", "sex is a number; write F or M")
        if "birth_date" in self.given:
            self.stored["birth_date"] = "p_birth_date::DATE"
            self._fault(times.two_digit_year("c_birth_date"), "birth_date needs a year of four digits")

    def _stays(self) -> None:
        self._needs("stay_id")
        self._fault(f"{self.cell('patient_id')} IS NULL AND NOT {self.stored['deleted']}", "no patient_id")
        word = f"regexp_replace(lower({self.cell('kind')}), '[^a-z]', '', 'g')"
        kinds = " ".join(
            f"WHEN {word} IN {tuple(words.split())} THEN '{kind}'" for kind, words in _STAY_KINDS.items()
        )
        usual = f"CASE WHEN {self.cell('part_of')} IS NULL THEN 'hospital' ELSE 'icu' END"
        self.stored["kind"] = f"CASE WHEN {self.cell('kind')} IS NULL THEN {usual} {kinds} END"
        self._fault(f"{self.stored['kind']} IS NULL", f"kind is none of {', '.join(_STAY_KINDS)}")
        # Offsets count from the start of the hospital stay.
        origin = f"CASE WHEN {self.stored['relative']} AND {self.cell('part_of')} IS NULL THEN 0 END"
        if {"time", "end"} <= self.given:
            self._fault(f"{self.stored['end']} < {self.stored['time']}", "the stay ends before it starts")
        self.stored["time"] = f"coalesce({self._kept('time')}, {origin})"
        if bare := [times.is_bare(f"c_{name}") for name in sorted(self.given & {"time", "end"})]:
            self.stored["whole_days"] = (
                f"CASE WHEN NOT {self.stored['relative']} AND ({' OR '.join(bare)}) THEN true END"
            )
        if "age" in self.given:
            mark = self.source.decimal or values.decimal_mark(self.db, "cells", "c_age")
            self._parse("age", values.number("c_age", mark), "is not a number")
            self._fault("NOT isfinite(p_age)", "age is not a number")
            # De-identified exports write 300 for the very old.
            self.stored["age"] = "CASE WHEN p_age > 150 THEN 90 ELSE p_age END"
            self._fault("p_age < 0", "age is negative")

    def _outcomes(self) -> None:
        self._needs("stay_id")

    def _notes(self) -> None:
        text = self.cell("text")
        has_text = rf"regexp_matches({text}, '\S')"
        if "line" in self.given and self.finds("try_cast(c_line AS INT) > 1"):
            self._join_lines()
            has_text += " OR _continued"
        self._needs("patient_id", "stay_id")
        self._fault(
            f"length({text}) > {MAX_NOTE_CHARACTERS}", f"text is over {MAX_NOTE_CHARACTERS:,} characters"
        )
        self.wanted.append(f"({has_text} OR {self.stored['deleted']})")
        patient, stay, time, relative = map(self._kept, ("patient_id", "stay_id", "time", "relative"))
        content_id = note_id(patient, stay, time, relative, text)
        self.stored["id"] = f"coalesce({self._kept('id')}, {content_id})"

    def _join_lines(self) -> None:
        """The last of a note's rows gets its whole text. The others have an empty reason: they are accepted,
        and not stored.
        """
        place = ", ".join(map(self.cell, ("patient_id", "stay_id", "time", "type")))
        note = (
            f"json_array(coalesce({self.cell('id')}, json_array({place})::TEXT), {self.cell('updated_at')})"
        )
        shared = ", ".join(
            f"first_value(c_{name} IGNORE NULLS) OVER own AS c_{name}"
            for name in sorted(self.given - {"text", "line", "id"})
        )
        self.rewrite(rf"""
            , pieces AS (SELECT *, {note} AS _note, try_cast(c_line AS INT) AS _line FROM before),
            spaced AS (
                -- A long piece was cut between two words, and a short one is a line of its own.
                SELECT *, CASE WHEN lag(_line) OVER by_line IS NULL THEN ''
                    WHEN regexp_matches(right(lag(c_text) OVER by_line, 1) || left(c_text, 1), '\s') THEN ''
                    WHEN length(lag(c_text) OVER by_line) > 200 OR regexp_matches(c_text, '^\p{{Ll}}')
                        THEN ' '
                    ELSE chr(10) END AS gap
                FROM (SELECT _note, _line, c_text, min(_row) AS first_row, max(_row) AS last_row FROM pieces
                      WHERE _line IS NOT NULL GROUP BY ALL)
                WINDOW by_line AS (PARTITION BY _note ORDER BY _line)),
            notes AS (
                SELECT _note, string_agg(concat(gap, c_text), '' ORDER BY _line) AS whole,
                    max(last_row) AS last_row,
                    max(count(*)) OVER () > 1 AND (min(_line) > 1 OR count(DISTINCT _line) < count(*)
                        OR max(_line) - min(_line) + 1 <> count(*)) AS _broken
                FROM spaced GROUP BY _note)
            SELECT pieces.* REPLACE (CASE WHEN _row = last_row THEN whole ELSE c_text END AS c_text,
                    {shared}),
                _broken, _row < last_row AS _continued
            FROM pieces LEFT JOIN notes ON notes._note = pieces._note AND _line IS NOT NULL
            WINDOW own AS (PARTITION BY pieces._note, CASE WHEN _line IS NULL THEN _row END ORDER BY _line
                ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING)
        """)
        self._fault("_broken", "a line of this note is missing from the file, or is given twice")
        self._fault("_continued", "")

    def _codes(self) -> None:
        self._needs("patient_id", "stay_id")
        self._titles()
        if {"billed", "time"} <= self.given:  # assigned at discharge, whatever day it names
            self.stored["known_at"] = f"CASE WHEN c_billed IS NULL THEN {self.stored['known_at']} END"

    def _titles(self) -> None:
        self._needs("code")
        usual = self.source.systems.get("procedures" if "is_procedure" in self.given else "codes")
        if not usual and "system" not in self.given:
            usual = (
                "SNOMED"
                if code_systems.is_snomed(self.db, "cells", "c_code", self.cell("description"))
                else None
            )
        self._parse("code", self._curie(usual), "has no system; name it under `systems`")

    def _curie(self, usual: str | None) -> str:
        default = literal(usual) if usual else "NULL"
        system = f"{self.cell('system')}, {code_systems.prefix_of('c_code')}, {default}"
        self.parsed["system"] = code_systems.system_name(
            f"coalesce({system})", f"{self.cell('is_procedure')} IS NOT NULL"
        )
        return code_systems.curie("p_system", "c_code")

    def _medications(self) -> None:
        self._needs("patient_id", "stay_id")
        self._needs("drug")
        self.stored["drug"] = "lower(c_drug)"
        if "code" in self.given:
            self.stored["code"] = f"coalesce({self._curie(self.source.systems.get('medications'))}, c_code)"
        self.stored["nth"] = "1"
        if self.given & {"end", "code"}:
            order = self._kept(
                "id", "patient_id", "stay_id", "time", "drug", "dose", "route", "updated_at", "deleted"
            )
            differing = ", ".join(self.stored[name] for name in sorted(self.given & {"end", "code"}))
            self.stored["nth"] = (
                f"CASE WHEN {self.cell('id')} IS NULL "
                f"THEN dense_rank() OVER (PARTITION BY row({order}) ORDER BY {differing}) ELSE 1 END"
            )


def note_id(patient: str, stay: str, time: str, relative: str, text: str) -> str:
    """SQL for the id of a note that has none. With no date, the same words in two stays are two notes."""
    during = f"CASE WHEN {patient} IS NOT NULL AND ({time} IS NULL OR {relative}) THEN {stay} END"
    content = (
        f"concat_ws(chr(31), coalesce({patient}, {stay}), {during}, {time}, replace({text}, chr(13), ''))"
    )
    return f"left(sha256({content}), 24)"
