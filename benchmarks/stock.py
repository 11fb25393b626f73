"""What the baselines share. They use the stock libraries and nothing of wardgraph's but its tables."""

import logging
import os
from concurrent.futures import ThreadPoolExecutor

import neo4j

logging.getLogger("neo4j").setLevel(logging.ERROR)  # each retry after a deadlock would be printed


def connect():
    """The server is named by the variables that `harness.stock` sets."""
    return neo4j.GraphDatabase.driver(
        os.environ["NEO4J_URI"],
        auth=("neo4j", os.environ["NEO4J_PASSWORD"]),
        initial_retry_delay=0.02,
        notifications_min_severity="OFF",
        telemetry_disabled=True,
    )


def in_batches(driver, query, items, size, threads=2):
    """Runs the query for each `row` of the items, and returns all its records."""

    def run(start):
        text = f"UNWIND $rows AS row {query}"
        return driver.execute_query(text, rows=items[start : start + size], database_="neo4j").records

    with ThreadPoolExecutor(threads) as pool:
        return [record for records in pool.map(run, range(0, len(items), size)) for record in records]
