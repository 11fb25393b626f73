"""SQL that turns cells into ids, flags, sexes and numbers. What cannot be read becomes NULL."""

from wardgraph.support.sql import Database, literal

_NOTHING = ("null", "na", "n/a", "nan", "nat", "none", "<na>", "#n/a", "\\n", "-")
_YES = "('1', '1.0', 'true', 't', 'yes', 'y', 'died', 'dead', 'deceased', 'expired', 'deleted', 'x')"
_NO = "('0', '0.0', 'false', 'f', 'no', 'n', 'alive', 'survived')"


def present(cell: str, *meaningful: str) -> str:
    """NULL for the words that exports write for an empty cell, but for those that are `meaningful` in it."""
    nothing = ", ".join(literal(word) for word in _NOTHING if word not in meaningful)
    return (
        f"(CASE WHEN strlen({cell}) > 4 OR ascii({cell}) BETWEEN 48 AND 57 "
        f"OR lower({cell}) NOT IN ({nothing}) THEN {cell} END)"
    )


def record_id(cell: str) -> str:
    """Text, less the `.0` that pandas adds to whole numbers in a column with gaps."""
    return (
        rf"(CASE WHEN suffix({cell}, '.0') THEN regexp_replace({cell}, '^(\d+)\.0$', '\1') ELSE {cell} END)"
    )


def mangled_id(cell: str) -> str:
    return rf"(contains({cell}, '+') AND regexp_full_match({cell}, '\d[.,]\d+[eE]\+\d+'))"


def flag(cell: str) -> str:
    word = f"rtrim(lower({cell}), '.')"
    return (
        f"(CASE WHEN {cell} IS NULL THEN NULL WHEN {word} IN {_YES} THEN true WHEN {word} IN {_NO} "
        "THEN false END)"
    )


def sex(cell: str) -> str:
    return f"""(CASE WHEN rtrim(lower({cell}), '.') IN ('f', 'female', 'woman', 'w') THEN 'female'
        WHEN rtrim(lower({cell}), '.') IN ('m', 'male', 'man') THEN 'male'
        WHEN lower({cell}) IN ('o', 'x', 'other', 'non-binary', 'nonbinary', 'intersex') THEN 'other' END)"""


def _only_with_decimal(mark: str) -> str:
    """Matches numbers in which `mark` can only be the decimal mark."""
    point, group = (r"\.", ",") if mark == "." else (",", r"\.")
    plain = rf"\d*{point}(\d{{1,2}}|\d{{4,}})|(0?|\d{{4,}}){point}\d+"
    grouped = rf"\d{{1,3}}(({group}\d{{3}})+{point}\d+|({group}\d{{3}}){{2,}})"
    return literal(rf"[-+]?({plain}|{grouped})([eE][-+]?\d+)?")


def decimal_mark(db: Database, rows: str, column: str) -> str | None:
    """The mark that the column's unambiguous numbers use; None if they do not tell or disagree."""

    def found(condition: str) -> bool:
        return bool(db.execute(f"SELECT 1 FROM {rows} WHERE {condition} LIMIT 1").fetchall())

    if not found(f"contains({column}, ',')"):
        return "."
    marks = [mark for mark in ".," if found(f"regexp_full_match({column}, {_only_with_decimal(mark)})")]
    return marks[0] if len(marks) == 1 else None


def number(cell: str, mark: str | None) -> str:
    """A comparator before it, as in `<0.01`, is passed over."""
    bare = (
        rf"regexp_replace(replace(ltrim({cell}, '<>=≤≥ '), chr(8722), '-'), "
        rf"'[ \x{{a0}}\x{{202f}}''](\d{{3}})', '\1', 'g')"
    )
    read = {".": f"replace({bare}, ',', '')", ",": f"replace(replace({bare}, '.', ''), ',', '.')"}
    either = rf"regexp_full_match({bare}, '[-+]?[1-9]\d{{0,2}}[.,]\d{{3}}')"
    quick = f"try_cast({cell} AS DOUBLE), " if mark != "," else ""
    return f"""coalesce({quick}try_cast(CASE
        WHEN {cell} IS NULL THEN NULL
        WHEN regexp_full_match({bare}, {_only_with_decimal(",")}) THEN {read[","]}
        WHEN regexp_full_match({bare}, {_only_with_decimal(".")}) THEN {read["."]}
        WHEN {either} THEN {read[mark] if mark else bare}
        ELSE {bare} END AS DOUBLE))"""
