import shutil
import subprocess
import sys
from pathlib import Path

import projects
import pytest

import wardgraph
from wardgraph.support.errors import InputError

NOTES = {
    "present": "Admitted with acute kidney failure. Also a cough.",
    "twice": "Renal failure. Uremia is worse.",
    "past": "History of renal failure and diabetes mellitus.",
    "denied": "No kidney failure.",
    "family": "Her mother had renal failure.",
    "imagined": "Return if signs of kidney failure appear.",
    "possible": "Possible kidney failure.",
    "essential": "Essential hypertension.",
    "crisis": "Treated for a hypertensive crisis.",
    "portal": "Portal hypertension and hepatoportal sclerosis.",
    "ocular": "Ocular hypertension of the left eye.",
    "synovial": "Synovial sarcoma of the knee.",
    "fibroma": "A fibroma was removed.",
    "vague": "Treated for a malignancy.",
    "emergence": "Emergence delirium after surgery.",
    "delirium": "Delirium for three days.",
    "sleepless": "Psychophysiological insomnia.",
    "dialysed": "Haemodialysis three times a week.",
    "undialysed": "Has never had hemodialysis.",
    "markup": "Has <script>alert(1)</script> \U0001f600 pneumonia & more.",
}
FILES = {
    "notes.csv": projects.table(
        "note_id,patient_id,time,text",
        [
            (f"n-{key}", key, "2024-03-31 23:30" if key == "present" else "2024-06-01", text)
            for key, text in NOTES.items()
        ],
    ),
    "stays.csv": "stay_id,patient_id,start,end\ns1,coded,2023-01-01,2023-01-09\ns2,measured,2023-01-01,\n",
    "codes.csv": "patient_id,stay_id,system,code\ncoded,s1,ICD-10,N17\n",
    "observations.csv": "stay_id,time,variable,value,unit\ns2,2023-01-02 10:00,sbp,60,mmHg\n",
}
KIDNEY = 'include = ["kidney failure"]\n'
WITH_KIDNEY_FAILURE = {"present", "twice", "past", "coded"}


@pytest.fixture(scope="module")
def ward(new_ward):
    return new_ward(FILES, 'time_zone = "America/New_York"\n')


def test_present_and_past_mentions_and_codes_qualify_with_their_evidence(ward):
    members = ward.cohort(KIDNEY)
    assert list(members.columns[:3]) == ["patient_id", "score", "evidence"]
    assert set(members.patient_id) == WITH_KIDNEY_FAILURE
    assert members.patient_id[0] == "twice"
    found = members.set_index("patient_id")
    assert tuple(found.loc["present", ["evidence", "evidence_source"]]) == (
        "Admitted with acute kidney failure.",
        "note n-present",
    )
    assert found.evidence_source["coded"] == "code, stay s1"
    stored = "MATCH (p:Patient)-[:IN_COHORT]->(:Cohort {name: 'found'}) RETURN p.id"
    assert {patient for (patient,) in projects.rows(ward.project, stored)} == WITH_KIDNEY_FAILURE


def test_possible_mentions_and_abnormal_values_qualify_only_on_request(ward):
    assert ward.members(KIDNEY + "possible = true") == WITH_KIDNEY_FAILURE | {"possible"}
    assert ward.members('include = ["hypotension"]') == set()
    assert ward.members('include = ["hypotension"]\nabnormal_values = true') == {"measured"}


def test_hypertension_leaves_out_its_namesakes_unless_they_are_asked_for(ward):
    assert ward.members('include = ["hypertension"]') == {"essential", "crisis"}
    assert ward.members('include = ["hypertension", "portal hypertension"]') == {
        "essential",
        "crisis",
        "portal",
    }
    assert "portal" in ward.members('include = ["MONDO:9000000"]')


def test_a_twin_adds_its_own_subtypes_and_none_that_the_first_ontology_files_elsewhere(ward):
    assert ward.members('include = ["cancer"]') == {"synovial", "vague"}


def test_cohorts_combine(ward):
    assert ward.members(KIDNEY + 'require = ["diabetes mellitus"]') == {"past"}
    assert ward.members(KIDNEY + 'without = ["cough", "uremia"]') == {"past", "coded"}


@pytest.mark.parametrize(
    ("period", "expected"),
    [
        ("until = 2024-03-31", {"present", "coded"}),
        ("since = 2024-04-01", {"twice", "past"}),
        ("since = 2024-03-31\nuntil = 2024-03-31", {"present"}),
        ("since = 2024-06-01\nuntil = 2024-06-01", {"twice", "past"}),
        ("until = 2023-01-09", {"coded"}),
    ],
)
def test_dates_are_whole_days_in_the_records_time_zone(ward, period, expected):
    assert ward.members(KIDNEY + period) == expected
    days = dict(line.split(" = ") for line in period.splitlines())
    assert set(ward.project.query("patients_with", days, condition="kidney failure").patient_id) == expected


def test_ignored_terms_and_their_subtypes_never_qualify(ward):
    mental = 'include = ["mental disorder"]\n'
    assert ward.members(mental) == {"emergence", "delirium", "sleepless"}
    assert ward.members(mental + 'ignore = ["emergence delirium", "insomnia"]') == {"delirium"}


def test_ignoring_a_synonym_of_the_description_ignores_only_that_word(ward):
    assert ward.members('include = ["cancer"]\nignore = ["malignancy"]') == {"synovial"}


def test_words_that_no_concept_has_are_found_as_written_with_their_status(ward):
    members = ward.cohort('include = ["hemodialysis"]')
    assert members[["patient_id", "reason"]].values.tolist() == [["dialysed", "words"]]


def test_examples_say_what_a_phrase_means(ward):
    keys = 'include = ["renal care"]\nexamples = { "renal care" = ["uremia", "hemodialysis"] }'
    assert ward.members(keys) == {"twice", "dialysed"}


@pytest.mark.parametrize(
    ("phrase", "message"),
    [
        ("kidny failur", "matches no concept. Did you mean kidney failure"),
        ("CAD", "several things: .*coronary artery disorder"),
        ("cough > 3 weeks", "holds a comparison"),
        ("hypotension for more than a day", "holds a comparison"),
        ("MONDO:1", "No concept has the id"),
        ("zq) OR name:(*", "matches no concept"),
    ],
)
def test_a_description_that_means_nothing_or_several_things_is_refused(ward, phrase, message):
    with pytest.raises(InputError, match=message):
        ward.cohort(f'include = ["{phrase}"]')


@pytest.mark.parametrize("key", ["require", "without"])
def test_a_rule_that_names_no_concept_needs_examples_even_where_notes_have_its_words(ward, key):
    keys = f'{KIDNEY}{key} = ["hemodialysis"]\n'
    with pytest.raises(InputError, match="list the terms that it stands for"):
        ward.cohort(keys)
    members = ward.members(keys + 'examples = { hemodialysis = ["uremia"] }')
    assert members == ({"twice"} if key == "require" else WITH_KIDNEY_FAILURE - {"twice"})


def test_the_sites_corrections_decide_what_a_phrase_means(ward):
    ward.write("terms.csv", "term,concept", [("CAD", "delirium")])
    assert "delirium" in ward.members('include = ["CAD"]', more='[mentions]\ncorrections = "terms.csv"')


def test_an_empty_cohort_is_a_result(ward):
    members = ward.cohort('include = ["malaria"]')
    assert members.empty
    assert "evidence" in members.columns
    assert "malaria" in ward.report()


def test_training_lists_the_subtypes_reached(ward):
    ward.cohort(KIDNEY)
    subtypes = ward.project.train("found")
    assert dict(zip(subtypes.subtype, subtypes.patients, strict=True)) == {
        "acute kidney failure": 2,
        "kidney failure": 2,
        "uremia": 1,
    }


def test_the_report_highlights_the_term_and_keeps_text_as_text(ward):
    ward.cohort('include = ["pneumonia"]')
    assert (
        "&lt;script&gt;alert(1)&lt;/script&gt; \U0001f600 <mark>pneumonia</mark> &amp; more." in ward.report()
    )
    assert (ward.folder / "reports" / "found.html").stat().st_mode & 0o077 == 0


def test_labels_have_the_last_word_but_are_not_counted_as_successes(ward):
    ward.write(
        "labels.csv",
        "patient_id,label",
        [("past", 0), ("denied", "no"), ("dialysed", "yes"), ("present", 1), ("family", "")],
    )
    assert ward.members(KIDNEY + 'labels = "labels.csv"') == {"present", "twice", "coded", "dialysed"}
    metrics = ward.project.train("found").set_index(["model", "metric"]).value
    assert metrics["wardgraph"].to_dict() == {"precision": 0.5, "recall": 0.5, "f1": 0.5}
    assert metrics["with other patients' labels", "f1"] == 0.5
    assert metrics["keyword search", "precision"] == 0.5  # the denial
    ward.write("labels.csv", "patient_id,label", [("twice", 0)])
    assert set(ward.project.cohort("found").patient_id) == {"present", "past", "coded"}


@pytest.mark.parametrize(
    ("rows", "message"),
    [([("past", "maybe")], "neither yes nor no"), ([("past", 1), ("past", 0)], "another label")],
)
def test_bad_labels_are_refused_and_the_members_stay(ward, rows, message):
    ward.cohort(KIDNEY)
    ward.write("labels.csv", "patient_id,label", rows)
    with pytest.raises(InputError, match=message):
        ward.cohort(KIDNEY + 'labels = "labels.csv"')
    assert projects.rows(ward.project, "RETURN COUNT { ()-[:IN_COHORT]->() }") == [(4,)]


def test_a_second_run_changes_nothing_and_imports_nothing_heavy(ward):
    ward.define("[cohorts.found]\n" + KIDNEY).run()
    script = """import sys, wardgraph
print(len(wardgraph.open(sys.argv[1]).run()), {"torch", "sklearn", "medcat"} & set(sys.modules))"""
    assert subprocess.check_output([sys.executable, "-c", script, ward.folder], text=True) == "0 set()\n"


def test_members_are_printed_without_a_report_and_a_stale_report_is_dropped(ward):
    ward.cohort(KIDNEY)
    page = ward.project.report("found")
    assert not ward.project.cohort("found").empty and page.exists()
    ward.cohort('include = ["malaria"]')
    assert not page.exists()


def test_a_cohort_that_leaves_the_project_file_leaves_the_graph_and_the_reports(ward):
    ward.cohort(KIDNEY)
    ward.report()
    ward.define("").run()
    assert projects.rows(ward.project, "MATCH (cohort:Cohort) RETURN cohort") == []
    assert not (ward.folder / "reports" / "found.html").exists()


def test_an_unsaved_definition_is_evaluated_without_the_lock_and_stores_nothing(ward):
    saved = ward.cohort(KIDNEY)

    def state():
        files = {
            path: path.stat().st_mtime_ns
            for name in ("models", "reports")
            for path in (ward.folder / name).rglob("*")
        }
        return files, projects.rows(ward.project, "SHOW DATABASE neo4j YIELD lastCommittedTxn")

    before = state()
    with wardgraph.open(ward.folder) as other, other._space.locked():
        assert ward.project.cohort({"include": ["kidney failure"]}).equals(saved)
        assert ward.project.cohort("found").equals(saved)
        assert ward.project.cohort({"include": ["malaria"]}).empty
    assert state() == before
    with pytest.raises(InputError, match="Did you mean include"):
        ward.project.cohort({"includes": ["malaria"]})


def test_a_cohort_that_was_dropped_returns_with_its_members(ward):
    ward.cohort(KIDNEY)
    ward.define("").run()
    assert ward.members(KIDNEY) == WITH_KIDNEY_FAILURE


def test_editing_the_shipped_meanings_refreshes_a_cohort(ward, tmp_path):
    assert ward.members(KIDNEY) == WITH_KIDNEY_FAILURE
    package = shutil.copytree(Path(wardgraph.__file__).parent, tmp_path / "wardgraph")
    script = (
        "import sys, wardgraph, wardgraph.analyses as analyses;"
        "print(analyses.cohort(wardgraph.open(sys.argv[1])._space, 'found').is_current())"
    )

    def is_current_after(line):
        with (package / "language" / "lists" / "meanings.toml").open("a") as file:
            file.write(line)
        return subprocess.check_output([sys.executable, "-c", script, ward.folder], cwd=tmp_path, text=True)

    assert is_current_after("# A remark.\n") == "True\n"
    assert is_current_after("[[meanings]]\nname = 'kidney.failure'\nis_not = 'acute'\n") == "False\n"
