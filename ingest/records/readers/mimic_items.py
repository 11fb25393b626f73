"""MIMIC's item ids: every lab, and the charted ones among the 17 variables of the MIMIC-III benchmark
(Harutyunyan and colleagues, 2019).

The benchmark's urine and body-fluid items (51478, 51094, 51491, 50831) keep their own LOINC codes, since they
would pass for blood values. CareVue's set FiO2 (190) is added.
"""

import csv
from functools import cache
from importlib.resources import files

POUNDS, OUNCES = "3581", "3582"  # two parts of one newborn's weight
_ITEMS = {
    ("capillary_refill", None): "115 3348 8377 223951 224308",
    ("diastolic_bp", None): "8368 8440 8441 8502 8503 8504 8506 8507 8555 220051 220180 224643 225310",
    ("systolic_bp", None): "51 442 455 3313 3315 3317 3321 3323 6701 220050 220179 224167 225309 227243",
    ("mean_bp", None): "52 224 456 3312 3314 3316 3320 3322 6702 220052 220181 224322 225312",
    ("fio2", None): "189 190 727 3420 3422 223835",
    ("gcs_eye", None): "184 220739",
    ("gcs_motor", None): "454 223901",
    ("gcs_verbal", None): "723 223900",
    ("gcs_total", None): "198",
    ("glucose", None): "807 811 1529 3745 50809 50931 220621 225664 226537",
    ("heart_rate", None): "211 220045",
    ("height", "in"): "1394 226707",
    ("height", "cm"): "226730",
    ("oxygen_saturation", None): "646 834 8498 50817 220227 220277",
    ("respiratory_rate", None): "614 615 618 651 3603 220210 224422 224689 224690",
    # Fahrenheit is entered under the Celsius items and the reverse, so the value decides.
    ("temperature", None): "676 677 3655 223762 678 679 3654 223761",
    ("weight", "kg"): "763 3580 3693 224639 226512",
    ("weight", "lb"): "3581 226531",
    ("ph", None): "780 860 1126 1673 3839 4202 4753 50820 220274 223830",
}


@cache
def lab_codes() -> dict[str, str]:
    """LOINC codes by the variable that `measurement` gives, from MIT-LCP's mapping."""
    rows = csv.DictReader(
        files(__package__).joinpath("mimic_labs.csv").read_text(encoding="utf-8").splitlines()
    )
    return {f"item_{row['item']}": row["loinc"] for row in rows}


def wanted(item: str, renames: dict[str, str]) -> str:
    """Of charted items. `renames` adds the user's own by id, such as 220615 = "creatinine"."""
    ids = [*" ".join(_ITEMS.values()).split(), OUNCES, *filter(str.isdecimal, renames)]
    return f"{item} IN {tuple(ids)}"


def lab_result(number: str, text: str, comment: str = "NULL") -> str:
    """MIMIC-IV hides much of `value` as ___, and gives such results as `<0.01` or `NEG` in the comment."""
    remark = rf"""coalesce(nullif(regexp_extract({comment}, '^([<>]=? ?[\d.]*\d)\*?\.(\s|$)', 1), ''),
        regexp_replace({comment}, ' ?\*?\.$', ''))"""
    words = f"coalesce(nullif({text}, '___'), nullif({remark}, '___'))"
    return (
        f"CASE WHEN {number} IS NULL THEN {words} WHEN {text}[1] IN ('<', '>') THEN {text} ELSE {number} END"
    )


def measurement(item: str, number: str, text: str, unit: str, renames: dict[str, str]) -> dict[str, str]:
    """The contract's cells for a value. An item of the user's keeps its id, for `variables` to rename."""
    named = ", ".join(map(repr, filter(str.isdecimal, renames))) or "NULL"
    is_named = f"{item} IN ({named}) OR try_cast({item} AS INT) IS NULL"
    other = f"CASE WHEN {is_named} THEN {item} ELSE 'item_' || {item} END"

    def by_item(position: int, default: str) -> str:
        cases = [
            f"WHEN {item} IN ({', '.join(map(repr, ids.split()))}) "
            f"THEN {repr(names[position]) if names[position] else 'NULL'}"
            for names, ids in _ITEMS.items()
        ]
        return f"CASE {' '.join(cases)} ELSE {default} END"

    # Capillary refill is charted in words only. A Glasgow score's number is beside its words, even for
    # "None".
    refill = (
        f"CASE WHEN {text} ILIKE 'normal%' OR {text} = 'Brisk' THEN '0' WHEN {text} ILIKE 'abnormal%' "
        f"OR {text} = 'Delayed' THEN '1' END"
    )
    value = (
        f"CASE WHEN {item} IN {tuple(_ITEMS['capillary_refill', None].split())} THEN {refill} "
        f"ELSE {number} END"
    )
    return {"label": item, "variable": by_item(0, other), "value": value, "unit": by_item(1, unit)}
