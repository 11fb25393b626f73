"""PhysioNet 2012 into Neo4j with pandas and batched UNWIND: the baseline of benchmarks/records.py.

Arguments: `merge` (safe to run again) or `create` (not), then pairs of archive and outcomes file.
"""

import io
import sys
import tarfile
from importlib.resources import files

import numpy as np
import pandas as pd
from stock import connect, in_batches

mode, *paths = sys.argv[1:]
tables = files("wardgraph.ingest.records")
variables = pd.read_csv(tables / "variables.csv").fillna("")
names = {
    name.replace(" ", "").replace("_", ""): row.variable
    for row in variables.itertuples()
    for name in [row.variable, *row.other_names.split("|")]
}
limits = variables.set_index("variable")
ranges = pd.read_csv(tables / "ranges.csv").query("sex != sex").set_index("variable")

chunks = []
for archive in paths[::2]:
    with tarfile.open(archive) as tar:
        for member in filter(tarfile.TarInfo.isfile, tar):
            prefix = f"\n{member.name[-10:-4]},".encode()
            chunks.append(tar.extractfile(member).read().rstrip().replace(b"\n", prefix).partition(b"\n")[2])
rows = pd.read_csv(
    io.BytesIO(b"\n".join(chunks)),
    names=["stay", "clock", "parameter", "value"],
    dtype={"clock": "category", "parameter": "category"},
)
rows = rows[rows.value != -1]
rows["time"] = rows.clock.map(lambda clock: int(clock[:2]) * 3600 + int(clock[3:]) * 60).astype(int)
described = rows.parameter.isin(["RecordID", "Age", "Gender"])
stays = rows[described].pivot_table(index="stay", columns="parameter", values="value", observed=True)
stays["died"] = pd.concat(pd.read_csv(path, index_col="RecordID") for path in paths[1::2])[
    "In-hospital_death"
]
rows = rows[~described].assign(
    variable=lambda frame: frame.parameter.map(lambda name: names.get(name.lower(), name)).astype("category")
)


def looked_up(column):
    return column.reindex(rows.variable.cat.categories).to_numpy()[rows.variable.cat.codes]


rows = rows[~((rows.value < looked_up(limits.least)) | (rows.value > looked_up(limits.most)))]
rows = rows.sort_values(["stay", "variable", "time"])
low, high = looked_up(ranges.low), looked_up(ranges.high)
rows["z"] = (rows.value - (low + high) / 2) / ((high - low) / 4)
rows["finding"] = np.where(rows.z < 0, looked_up(ranges.low_name), looked_up(ranges.high_name))
findings = rows[(rows.z.abs() > 2) & rows.finding.notna()].drop_duplicates(["stay", "variable", "finding"])

starts = np.flatnonzero(rows.stay.diff().ne(0) | rows.variable.cat.codes.diff().ne(0))
times, values = rows.time.tolist(), rows.value.tolist()
series = [
    {"stay": str(stay), "variable": variable, "times": times[a:b], "values": values[a:b]}
    for stay, variable, a, b in zip(
        rows.stay.iloc[starts], rows.variable.iloc[starts], starts, [*starts[1:], len(rows)], strict=True
    )
]

verb = mode.upper()
with connect() as driver:

    def send(query, items, threads=2):
        in_batches(driver, query, items, 5000, threads)

    send(
        f"{verb} (p:Patient {{key: row.stay}}) {verb} (s:Stay {{key: row.stay}}) {verb} (p)-[:HAD_STAY]->(s) "
        "SET p.sex = row.Gender, s.age = row.Age, s.died = row.died",
        stays.reset_index().astype({"stay": str}).to_dict("records"),
    )
    send(
        f"MATCH (s:Stay {{key: row.stay}}) {verb} (s)-[:HAS_SERIES]->(v:Series {{variable: row.variable}}) "
        "SET v.times = row.times, v.known_at = row.times, v.values = row.values",
        series,
    )
    send("MERGE (:Entity {key: row})", list(set(findings.finding)))
    send(
        f"MATCH (s:Stay {{key: row.stay}}), (e:Entity {{key: row.finding}}) {verb} (s)-[f:HAS_FINDING "
        f"{{variable: row.variable}}]->(e) "
        "SET f.value = row.value, f.z = row.z, f.time = row.time, f.known_at = row.time",
        findings[["stay", "variable", "finding", "value", "z", "time"]]
        .astype({"stay": str})
        .to_dict("records"),
        threads=1,  # two would deadlock on the few entities that all stays share
    )
