"""A note of 5 MB, joined from MTSamples, among 300 synthetic patients. python benchmarks/long_note.py"""

import pandas as pd
from harness import TABLES, obo_entry, scratch_project, through_cli, with_knowledge
from mentions_data import mtsamples

from wardgraph.demo.patients import write_patients

DEFINITIONS = """
[cohorts.heart]
include = ["cardiovascular disorder"]
[outcomes.death]
label = "mortality"
hours = 24
"""

if __name__ == "__main__":
    with scratch_project(TABLES + DEFINITIONS, with_knowledge(obo_entry("mondo"))) as project:
        write_patients(project.folder / "data", 300, seed=1)
        notes = pd.read_csv(path := project.folder / "data" / "notes.csv", dtype=str)
        notes.loc[0, "text"] = "\n\n".join(mtsamples())[:5_000_000]
        notes.to_csv(path, index=False)
        print(f"The note has {len(notes.text[0]):,} characters")
        for command in (
            "ingest",
            "cohort heart",
            "query patients_with --param condition=hypertension",
            "train death",
            f"explain death {notes.stay_id[0]}",
        ):
            print(f"{command}: {through_cli(project, *command.split())}", flush=True)
