"""Mortality by untuned LightGBM on six summaries of each series in the graph: a baseline of outcomes.py.

Arguments: `train` or `predict`, and the model's file. It has no network, folds, calibration or report.
"""

import sys

import lightgbm
import pandas as pd
from stock import connect, in_batches

job, path = sys.argv[1:]
with connect() as driver:
    found = driver.execute_query("MATCH (s:Stay) RETURN s.key, s.records, s.age, s.died").records
    stays = pd.DataFrame(found, columns=["key", "records", "age", "died"]).set_index("key")
    summaries = in_batches(
        driver,
        """MATCH (:Stay {key: row})-[:HAS_SERIES]->(series)
        WITH row, series.variable AS name, series.values AS v
        CALL (v) { UNWIND v AS x RETURN min(x) AS least, max(x) AS most, avg(x) AS mean }
        RETURN row, name, v[0], v[-1], size(v), least, most, mean""",
        stays.index.tolist(),
        500,
    )
table = pd.DataFrame(summaries).groupby([0, 1]).first().unstack()
table = table.set_axis([f"{name}_{number}" for number, name in table.columns], axis=1).join(stays.age)
if job == "train":
    known = stays.died[stays.records == "a"].dropna().astype(float)
    data = lightgbm.Dataset(table.reindex(known.index), known)
    lightgbm.train({"objective": "binary", "verbosity": -1}, data).save_model(path)
model = lightgbm.Booster(model_file=path)
pd.Series(model.predict(table), table.index).to_csv(sys.stdout)
