"""Start-up and the query library, timed on the synthetic patients of `scale.py`."""

from harness import measured, median_seconds, through_cli

from wardgraph.library import library

GIVEN = {
    "patient": "synthetic-0042",
    "condition": "renal insufficiency",
    "concept": "sepsis",
    "other": "cirrhosis",
}


def measure(project):
    project.query("CALL db.awaitIndexes(3600)", timeout=0)
    print(f"--help: {median_seconds(measured, '-m', 'wardgraph', '--help'):.2f} s")
    print(f"query, CLI: {median_seconds(through_cli, project, 'query', 'RETURN 1'):.2f} s")
    words = ["query", "patients_with", "--param", f"condition={GIVEN['condition']}"]
    print(f"patients_with, CLI: {median_seconds(through_cli, project, *words):.2f} s")
    for name, query in library().items():
        parameters = {key: GIVEN[key] for key in query.required}
        print(
            f"{name}, Python: {1000 * median_seconds(project.query, name, parameters):.0f} ms, "
            f"{len(project.query(name, parameters))} rows"
        )
