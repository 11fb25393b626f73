"""Runs every benchmark, or those named. python benchmarks [speed | accuracy | scale | SCRIPT ...]"""

import subprocess
import sys
from pathlib import Path

GROUPS = {
    "speed": [
        "records.py physionet",
        "records.py growth",
        "notes.py",
        "outcomes.py speed",
        "context.py",
        "knowledge.py",
        "mentions.py speed",
        "encoding.py",
        "transe.py 20",
        "cohorts.py speed",
        "releases.py knowledge",
        "releases.py training",
    ],
    "accuracy": [
        "mentions.py bc5cdr",
        "mentions.py negation",
        "outcomes.py physionet",
        "outcomes.py eicu",
        "cohorts.py codiesp",
        "cohorts.py specialties",
        "cohorts_models.py reduction",
        "cohorts_models.py transe",
        "cohorts_models.py exam",
        "knowledge_vectors.py",
    ],
    "scale": [
        "scale.py",
        "releases.py more",
        "long_note.py",
        "records.py stream",
        "records.py kills",
        "knowledge_umls.py",
    ],
}

wanted = set(sys.argv[1:] or GROUPS)
chosen = [job for group, jobs in GROUPS.items() for job in jobs if wanted & {group, job.partition(".")[0]}]
if not chosen:
    raise SystemExit(__doc__)
failed = []
for job in chosen:
    print(f"\n## {job}", flush=True)
    script, *words = job.split()
    if subprocess.run([sys.executable, Path(__file__).with_name(script), *words]).returncode:
        failed.append(job)
raise SystemExit(f"Failed: {', '.join(failed)}" if failed else 0)
