"""The four kinds of page in Chromium, from synthetic records whose text looks like code."""

import csv
import io
from datetime import datetime, timedelta
from html.parser import HTMLParser
from typing import NamedTuple

import pytest
from browser import rendered, visit
from projects import KNOWLEDGE, RECORDS, rows, table

from wardgraph.cli.output import print_frame
from wardgraph.ingest.records.ranges import reference_ranges

HTML = "</div></svg><img src=x onerror=\"document.title='ran'\"><script>document.title='ran'</script>"
CYPHER = "'}) MATCH (n) DETACH DELETE n //"
FORMULA = "=SUM(1+1)"
ODD = f"{FORMULA} {HTML} {CYPHER}"
NOTE = f"{FORMULA} \U0001f600 Has acute kidney failure {HTML} {CYPHER}\nDenies asthma. Mother had pneumonia."
START = datetime(2024, 1, 1)
LABELS = "<img src=x onerror=alert(1)>.csv"  # a model's page quotes no patient, but names its labels' file
SETTINGS = f"""
[findings]
ranges = "data/site/ranges.csv"
[outcomes.death]
label = "data/site/{LABELS}"
hours = 24
[cohorts.kidney]
include = ["kidney failure"]
labels = "data/site/kidney.csv"
[classifiers.unit]
labels = "data/site/unit.csv"
folds = 2
"""


def at(hours):
    return START + timedelta(hours=hours)


def files():
    stays = [(f"s{n}", f"p{n}", START, at(72), 60, n % 2) for n in range(30)]
    wordings = [
        "Asthma",
        "Acute kidney failure (AKF)",
        "Pneumonia",
        "Acute kidney failure (AKF). AKF is worse",
    ]
    notes = [(f"p{n}", f"s{n}", at(1), "", "progress", f"{wordings[n % 4]}. Bed {n}.") for n in range(30)]
    values = [(f"s{n}", at(1), "", "sbp", 120 - n % 2 * 40) for n in range(30)]
    notes += [
        (ODD, "odd", at(2), "", ODD, NOTE),
        (ODD, "odd", at(30), "", "progress", "Written later: diabetes mellitus."),
        (ODD, "odd", at(3), at(25), "progress", "Filed later: diabetes mellitus."),
    ]
    values += [("odd", at(hour), "", "sbp", value) for hour, value in [(1, 120), (5, 71), (9, 90), (30, 333)]]
    values += [
        ("odd", at(10), at(25), "sbp", 222),
        ("odd", at(1), "", ODD, 1),
        ("odd", at(30), "", "lactate", 9),
    ]
    values += [("odd", at(1), "", "potassium", 3.3), ("odd", at(1), "", "pulse", 110)]
    values += [("odd", at(1), "", "creatinine", 1.15)]
    return {
        "patients.csv": table("patient_id,sex", [(ODD, "F")]),
        "stays.csv": table(
            "stay_id,patient_id,start,end,age,died", [*stays, ("odd", ODD, START, "", 70, "")]
        ),
        "notes.csv": table("patient_id,stay_id,time,known_at,type,text", notes),
        "observations.csv": table("stay_id,time,known_at,variable,value", values),
        "medications.csv": table("stay_id,time,drug", [("odd", at(1), ODD), ("odd", at(26), "lateamycin")]),
        f"site/{LABELS}": table("stay_id,label", [(f"s{n}", n % 2) for n in range(30)]),
        "site/ranges.csv": "variable,low,high\npulse,50,130\n",
        "site/kidney.csv": table("patient_id,label", [(f"p{n}", n % 2) for n in range(10)]),
        "site/unit.csv": table("patient_id,label", [(f"p{n}", ODD if n % 2 else "lungs") for n in range(20)]),
    }


class Element(NamedTuple):
    tag: str
    attributes: dict
    within: tuple  # the labels of the plots around it
    pieces: list

    @property
    def text(self):
        return "".join(self.pieces)


class Page(HTMLParser):
    """The elements that Chromium made of a file."""

    def __init__(self, path):
        super().__init__()
        self.elements, self._open = [], []
        self.html = rendered(path)
        self.feed(self.html)
        self.text = self.find("body")[0].text

    def handle_starttag(self, tag, attributes):
        within = tuple(one.attributes["aria-label"] for one in self._open if one.tag == "svg")
        self.elements.append(Element(tag, dict(attributes), within, []))
        if tag != "meta":
            self._open.append(self.elements[-1])

    def handle_endtag(self, tag):
        self._open.pop()

    def handle_data(self, text):
        for element in self._open:
            element.pieces.append(text)

    def find(self, tag, plot=None, kind=None):
        return [
            one
            for one in self.elements
            if one.tag == tag and plot in (None, *one.within) and kind in (None, one.attributes.get("class"))
        ]

    def rows(self):
        found = []
        for one in self.elements:
            if one.tag == "tr":
                found.append([])
            elif one.tag == "td":
                found[-1].append(one.text)
        return found


@pytest.fixture(scope="module")
def project(new_project, brief_training):
    project = new_project(files(), KNOWLEDGE + RECORDS + SETTINGS)
    project.run()
    return project


@pytest.fixture(scope="module")
def pages(project):
    paths = {name: project.folder / "reports" / f"{name}.html" for name in ("death", "kidney", "unit")}
    return {name: Page(path) for name, path in (paths | {"odd": project.explain("death", "odd")}).items()}


def test_the_browser_notices_a_request_and_a_blocked_one(tmp_path):
    (page := tmp_path / "page.html").write_text(
        '<meta http-equiv="Content-Security-Policy" content="script-src \'none\'">'
        '<img src="http://picture.invalid/a.png"><script>1</script>'
    )
    _, requests, console = visit(page)
    assert requests == ["http://picture.invalid/a.png"] and console


@pytest.mark.parametrize(
    ("name", "plots"),
    [
        ("death", {"ROC curve", "Precision-recall curve", "Calibration"}),
        ("kidney", {"Members by subtype", "F1 by method", "Map of terms"}),
        ("unit", {"F1 by label", "Patients by predicted label"}),
        ("odd", {"Strongest evidence", "systolic_bp", "Evidence subgraph"}),
    ],
)
def test_a_page_has_its_plots_and_warning_and_keeps_text_as_text(pages, name, plots):
    page = pages[name]
    marks = [one for tag in ("polyline", "circle", "rect") for one in page.find(tag)]
    assert plots <= {plot for one in marks for plot in one.within}
    assert "For research, not for clinical decisions." in page.text
    assert page.find("title")[0].text == page.find("h1")[0].text
    assert not page.find("script") and not page.find("img")
    assert not [
        key for one in page.elements for key in one.attributes if key.startswith(("on", "src", "href"))
    ]
    assert all(words in page.text for words in ([LABELS] if name == "death" else [HTML, CYPHER, FORMULA]))


def test_the_model_report_draws_each_model_and_counts_at_the_threshold(pages):
    page = pages["death"]
    assert (
        len(page.find("polyline", "ROC curve")) == len(page.find("polyline", "Precision-recall curve")) == 5
    )
    events = next(row[3] for row in page.rows() if row[:1] == ["Test"])
    assert page.rows()[1][0] == f"100.0% ({events} of {events})"


def test_the_cohort_report_gives_a_wording_once_and_describes_the_members(project, pages):
    assert len(rows(project, "MATCH (e:Entity)-->(:Concept {name: 'acute kidney failure'}) RETURN e")) == 2
    found = pages["kidney"].rows()
    assert [row[2:6] for row in found if row[1:2] == ["acute kidney failure"]] == [
        ["akf", "ontology", "1.0", "16"]
    ]
    assert ["members", "16", "60 (60 to 60)", "100.0% (1 of 1)", "100.0% (15 of 15)"] in found


def test_the_explanation_shades_entities_and_labels_their_status(pages):
    page = pages["odd"]
    (mark,) = page.find("mark")
    assert mark.text == "acute kidney failure" and "MONDO:0002492" in mark.attributes["title"]
    assert mark.attributes["style"].startswith("background: #c9372c") and not mark.attributes[
        "style"
    ].endswith("00")
    assert [one.text for one in page.find("s")] == ["asthma", "pneumonia"]
    assert [one.text for one in page.find("sup", kind="status")] == ["denied", "family"]
    (note,) = page.find("div", kind="note")
    labels = {one.text for one in page.find("sup")}
    assert "".join(piece for piece in note.pieces if piece not in labels) == NOTE
    drawn = " ".join(one.text for one in page.find("title", "Evidence subgraph"))
    assert "acute kidney failure -IS_A-> kidney failure" in drawn and "hypotension" in drawn
    assert "asthma" not in drawn and "pneumonia" not in drawn


def test_the_explanation_marks_the_values_that_are_findings(project, pages):
    page = pages["odd"]
    marked = {one.within[0]: one.text for one in page.find("circle", kind="abnormal")}
    assert marked == {"systolic_bp": "71 at hour 5.0", "creatinine": "1.15 at hour 1.0"}
    findings = (
        "MATCH (s:Stay {id: 'odd'})-[f:HAS_FINDING]->() WHERE f.known_at <= s.start + 86400 RETURN f.variable"
    )
    assert {name for (name,) in rows(project, findings)} == marked.keys()
    assert len(page.find("rect", kind="range")) == 4 and "Always within 50 to 130" in page.text
    assert [
        bool(reference_ranges(None, [("systolic_bp", "mmHg")], age, "male")) for age in (4, 70, None)
    ] == [False, True, True]


def test_the_explanation_shows_nothing_known_later(pages):
    page = pages["odd"]
    assert len(page.find("circle", "systolic_bp")) == 3
    assert not [word for word in ("diabetes", "later:", "lactate", "lateamycin") if word in page.html]


def test_a_formula_stays_text_in_a_spreadsheet(project, capsys):
    print_frame(project.cohort("kidney"), "csv")
    (row,) = (
        row for row in csv.DictReader(io.StringIO(capsys.readouterr().out)) if FORMULA in row["patient_id"]
    )
    assert row["patient_id"] == f"'{ODD}" and row["evidence"].startswith(f"'{FORMULA}")
