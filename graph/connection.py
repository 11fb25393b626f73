"""Reads and batched writes of named statements."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, contextmanager
from itertools import chain
from typing import Any

import neo4j
from neo4j import exceptions

from wardgraph.cypher import statement
from wardgraph.graph.server.local import Address
from wardgraph.support.errors import BusyError, HaltedError, InputError, UnreachableError, WardgraphError

_WRITERS = 2
_ATTEMPTS = 5
_ROWS_HELD_BACK = 1000
_OVERTAKEN = ("Neo.TransientError.Transaction.Outdated", "Neo.ClientError.Statement.EntityNotFound")
_HALTED = (
    "Neo.DatabaseError.Transaction.TransactionStartFailed",
    "Neo.TransientError.General.DatabaseUnavailable",
)


class Graph:
    def __init__(self, address: Address, database: str = "neo4j") -> None:
        self._uri = address.uri
        self._database = database
        with self._explained():
            self._driver = neo4j.GraphDatabase.driver(
                address.uri,
                auth=(address.user, address.password),
                telemetry_disabled=True,
                notifications_min_severity="OFF",
                connection_timeout=10,
                max_transaction_retry_time=15,
                initial_retry_delay=0.02,  # a deadlock between two writers is over at once
            )
            try:
                self._driver.verify_connectivity()
            except BaseException:
                self.close()
                raise

    def close(self) -> None:
        self._driver.close()

    def read(self, name: str, /, **parameters: Any) -> list[neo4j.Record]:
        """A record is a tuple that can also be indexed by column name."""
        with self._session() as session:
            return session.execute_read(lambda tx: list(tx.run(statement(name), parameters)))

    def each(self, name: str, /, **parameters: Any) -> Iterator[neo4j.Record]:
        """As `read`, for results too large to hold as Python objects."""
        with self._session(default_access_mode=neo4j.READ_ACCESS) as session:
            yield from session.run(statement(name), parameters)

    def write(self, name: str, /, **parameters: Any) -> list[neo4j.Record]:
        """One transaction, retried after a deadlock."""
        with self._session() as session:
            return session.execute_write(lambda tx: list(tx.run(statement(name), parameters)))

    def write_in_parts(self, name: str) -> None:
        """For a statement with `IN TRANSACTIONS`, which commits as it goes."""
        self.define(statement(name))

    def define(self, text: str) -> None:
        """Runs a statement on its own, such as the definition of an index that another database printed."""
        with self._session() as session:
            session.run(text).consume()

    def write_batches(
        self,
        name: str,
        rows: Iterable[Sequence[Any]],
        /,
        *,
        advance: Callable[[int], None] = lambda _: None,
        **parameters: Any,
    ) -> None:
        """Sends each batch as `$rows` in its own transaction, while the next is being prepared.

        Two are in flight at once, so batches must not depend on each other.
        """

        def send(batch: Sequence[Any]) -> int:
            self.write(name, rows=batch, **parameters)
            return len(batch)

        sending: deque[Future[int]] = deque()
        with ThreadPoolExecutor(_WRITERS) as pool:
            for batch in rows:
                sending.append(pool.submit(send, batch))
                if len(sending) > _WRITERS:
                    advance(sending.popleft().result())
            for future in sending:
                advance(future.result())

    @contextmanager
    def query(
        self, text: str, parameters: dict[str, Any], timeout: float | None = None
    ) -> Iterator[tuple[list[str], Iterator[neo4j.Record]]]:
        """A user's own Cypher, in a transaction that refuses writes: its column names, and a stream.

        The first rows are held back, so that a query that an ingest has overtaken can begin again.
        """
        with self._session(default_access_mode=neo4j.READ_ACCESS) as session, _refusals_explained():
            for attempt in range(1, _ATTEMPTS + 1):
                with closing(session.begin_transaction(timeout=timeout)) as transaction:
                    try:
                        result = transaction.run(text, parameters)
                        first = result.fetch(_ROWS_HELD_BACK)
                    except exceptions.Neo4jError as error:
                        if error.code in _OVERTAKEN and attempt < _ATTEMPTS:
                            continue
                        raise
                    yield list(result.keys()), chain(first, result)
                    return

    @contextmanager
    def _session(self, **options: Any) -> Iterator[neo4j.Session]:
        with self._explained(), self._driver.session(database=self._database, **options) as session:
            yield session

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except exceptions.AuthError:
            raise UnreachableError(
                f"Neo4j at {self._uri} refused the password. Check user and password under [database]."
            ) from None
        except exceptions.ConfigurationError as error:
            raise InputError(f"The uri under [database] cannot be used: {error}.") from None
        except (exceptions.ServiceUnavailable, exceptions.SessionExpired) as error:
            raise UnreachableError(
                f"Neo4j at {self._uri} cannot be reached. Run the command again; "
                "if [database] names a server, check that it is up and that the uri is right."
            ) from error
        except exceptions.Neo4jError as error:
            if error.code in _HALTED:
                raise HaltedError(
                    f"Neo4j at {self._uri} has shut its database, as it does on a full disk. Free some space "
                    "and run `wardgraph ingest`; if [database] names a server, restart that first."
                ) from error
            # Only a statement's own faults are quoted: other messages can hold stored values.
            detail = (
                _first_line(error) if error.code == "Neo.ClientError.Statement.SyntaxError" else error.code
            )
            raise WardgraphError(
                f"Neo4j failed ({detail}). Check its free disk and memory, then run again."
            ) from error


@contextmanager
def _refusals_explained() -> Iterator[None]:
    try:
        yield
    except exceptions.Neo4jError as error:
        if error.code in _OVERTAKEN:
            raise BusyError("An ingest changed what the query was reading. Run the query again.") from None
        if not isinstance(error, exceptions.ClientError):
            raise
        if error.code == "Neo.ClientError.Statement.AccessMode":
            raise InputError(
                "Queries are read-only. Change the sources and run `wardgraph ingest`."
            ) from None
        if "TransactionTimedOut" in str(error.code):
            raise InputError(
                "The query ran past its time limit. Narrow it, or raise --timeout (0 for none)."
            ) from None
        raise InputError(f"Neo4j refused the query: {_first_line(error)}") from None


def _first_line(error: exceptions.Neo4jError) -> str:
    return str(error.message).partition("\n")[0]
