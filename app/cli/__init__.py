"""The command line.

It parses arguments and prints; the work is in `Project`. Imports wait until they are needed.
"""

import argparse
import json
import logging
import os
import sys
import traceback
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import wardgraph
from wardgraph.cli.output import frame_rows, print_frame, print_rows
from wardgraph.support.errors import InputError, WardgraphError
from wardgraph.support.garbage import collect_seldom
from wardgraph.support.platforms import check_platform

if TYPE_CHECKING:
    from wardgraph.project import Project

Arguments = argparse.Namespace
_DEFAULTS = {"project": Path(), "format": "table", "quiet": False, "wait": 5.0, "debug": False}
_SHOWN_RUNS = 10


def _parser() -> argparse.ArgumentParser:
    # These may stand before or after the command.
    common = argparse.ArgumentParser(add_help=False, argument_default=argparse.SUPPRESS)
    common.add_argument(
        "-C", dest="project", type=Path, metavar="DIR", help="the project's folder (default: this one)"
    )
    common.add_argument("--format", choices=["table", "csv", "json"], help="how tables are printed")
    common.add_argument("-q", "--quiet", action="store_true", help="log only warnings and errors")
    common.add_argument(
        "--wait", type=float, metavar="SECONDS", help="how long to wait for a busy project (default 5)"
    )
    common.add_argument("--debug", action="store_true", help="show tracebacks, which may hold patient data")
    parser = argparse.ArgumentParser(prog="wardgraph", description=wardgraph.__doc__, parents=[common])
    parser.add_argument("--version", action="store_true", help="print the version")
    commands = parser.add_subparsers(metavar="COMMAND")

    def add(
        name: str,
        summary: str,
        action: Callable[..., Any],
        *positional: str,
        under: Any = commands,
        opens: bool = True,
    ) -> Any:
        command = under.add_parser(name, help=summary, description=summary, parents=[common])
        command.set_defaults(action=action, opens=opens)
        for argument in positional:
            command.add_argument(
                argument.rstrip("?"),
                metavar=argument.rstrip("?").upper(),
                nargs="?" if "?" in argument else None,
            )
        return command

    add("demo", "write a sample project with synthetic patients and run it", _demo, "dir?", opens=False)
    add("init", "write a commented project file", _init, "dir?", opens=False)
    add("fetch", "download an open source, such as primekg, mondo or hpo", _fetch, "name", opens=False)
    add("run", "ingest, then renew the cohorts, scores and reports that are out of date", _run)
    command = add(
        "ingest", "bring the graph up to date with the sources", lambda p, a: p.ingest(dry_run=a.dry_run)
    )
    command.add_argument(
        "--dry-run", action="store_true", help="check the files and report what would change"
    )
    command = add(
        "train",
        "train a model anew and print its held-out metrics",
        lambda p, a: p.train(a.name, ablate=a.ablate),
        "name",
    )
    command.add_argument(
        "--ablate", action="store_true", help="also measure what each part of the model adds"
    )
    command = add(
        "predict", "print scores", lambda p, a: p.predict(a.name, open_only=a.open, as_of=a.as_of), "name"
    )
    command.add_argument("--open", action="store_true", help="only stays that have not ended")
    command.add_argument("--as-of", metavar="TIME", help="use only what was known then")
    add("cohort", "print a cohort's members with their evidence", lambda p, a: p.cohort(a.name), "name")
    add("report", "write the page of a cohort or a model", lambda p, a: p.report(a.name), "name")
    add(
        "annotate",
        "print the mentions in a table of notes, storing nothing",
        lambda p, a: p.annotate(a.notes),
        "notes",
    )
    command = add("link", "print each term's best concept", _link)
    command.add_argument(
        "terms", nargs="+", metavar="TERM", help="- reads a term from each line of standard input"
    )
    command = add(
        "query", "run Cypher or a library query, read-only; with neither, list the library", _query, "query?"
    )
    command.add_argument(
        "--param", action="append", default=[], metavar="KEY=VALUE", help="text; KEY:=JSON for other types"
    )
    command.add_argument(
        "--timeout", type=float, default=60, metavar="SECONDS", help="default 60; 0 for none"
    )
    command.add_argument(
        "--html", type=Path, metavar="FILE", help="draw the result's nodes and paths on a page"
    )
    command.add_argument("--show", action="store_true", help="print the Cypher, to paste into Neo4j Browser")
    add(
        "explain",
        "write a page with the evidence behind one score",
        lambda p, a: p.explain(a.name, a.id),
        "name",
        "id",
    )
    add("status", "show the graph, each source's newest record and the last runs", _status)
    command = add(
        "forget", "remove patients and all that came from them, for good", lambda p, a: p.forget(*a.patients)
    )
    command.add_argument("patients", nargs="+", metavar="PATIENT")
    add("withdraw", "remove one source's records", lambda p, a: p.withdraw(a.records), "records")
    judgements = commands.add_parser(
        "judgements", help="review the edges that an LLM wrote", parents=[common]
    )
    verbs = judgements.add_subparsers(metavar="VERB", required=True)
    add("list", "print the answers", lambda p, a: p.judgements(a.category), "category?", under=verbs)
    command = add(
        "overrule",
        "give your own answer about one term",
        lambda p, a: p.overrule(a.category, a.term, a.answer == "yes"),
        "category",
        "term",
        under=verbs,
    )
    command.add_argument("answer", choices=["yes", "no"])
    add(
        "withdraw",
        "delete one model's answers",
        lambda p, a: p.withdraw_judgements(a.model),
        "model",
        under=verbs,
    )
    database = commands.add_parser("db", help="operate the project's Neo4j server", parents=[common])
    verbs = database.add_subparsers(metavar="VERB", required=True)
    command = add("start", "start the server and print its address", _start, under=verbs)
    command.add_argument("--password", action="store_true", help="print the password too")
    add("browser", "open Neo4j Browser on the project", _browser, under=verbs)
    add("stop", "stop the server", lambda p, a: p.stop(), under=verbs)
    add("backup", "write the project's data to one file", lambda p, a: p.backup(a.file), "file?", under=verbs)
    add(
        "restore",
        "replace the project's data with a backup",
        lambda p, a: p.restore(a.file),
        "file",
        under=verbs,
    )
    return parser


def _demo(arguments: Arguments) -> None:
    from wardgraph.demo.tour import run_demo

    run_demo(arguments.project / (arguments.dir or "wardgraph-demo"))


def _init(arguments: Arguments) -> Path:
    from wardgraph.folder import init_project

    return init_project(arguments.project / (arguments.dir or ""))


def _fetch(arguments: Arguments) -> Path:
    from wardgraph.ingest.fetch import fetch

    return fetch(arguments.name, arguments.project)


def _run(project: Project, arguments: Arguments) -> Any:
    changes = project.run()
    if changes.empty and arguments.format == "table":
        logging.getLogger("wardgraph").info("Nothing has changed")
        return None
    return changes


def _link(project: Project, arguments: Arguments) -> Any:
    def typed() -> list[str]:
        return sys.stdin.buffer.read().decode("utf-8-sig").splitlines()

    return project.link(
        term for given in arguments.terms for term in (typed() if given == "-" else [given]) if term.strip()
    )


def _query(project: Project, arguments: Arguments) -> Path | None:
    from wardgraph.library import library

    parameters = dict(map(_parameter, arguments.param))
    if not arguments.query:
        listed = [(query.name, query.usage, query.summary) for query in library().values()]
        print_rows(["name", "parameters", "returns"], listed, arguments.format)
    elif arguments.html:
        return project.draw(arguments.query, parameters, arguments.html, timeout=arguments.timeout)
    elif arguments.show:
        print(project.cypher(arguments.query, parameters))
    else:
        with project.stream(arguments.query, parameters, timeout=arguments.timeout) as (columns, rows):
            print_rows(columns, rows, arguments.format)
    return None


def _parameter(pair: str) -> tuple[str, Any]:
    """Ids such as 007 stay text."""
    key, equals, value = pair.partition("=")
    try:
        return key.removesuffix(":"), json.loads(value) if key.endswith(":") or not equals else value
    except ValueError:
        raise InputError(f"--param {key} has no value. Write KEY=TEXT or KEY:=JSON.") from None


def _browser(project: Project, arguments: Arguments) -> None:
    import webbrowser

    page = project.browser()
    print_rows(["page", "user", "password"], [(page, *project.start()[1:])], arguments.format)
    if sys.stdout.isatty():
        webbrowser.open(page)


def _status(project: Project, arguments: Arguments) -> None:
    tables = project.status()
    if arguments.format == "json":
        print(
            json.dumps(
                {
                    name: [dict(zip(table, row, strict=True)) for row in frame_rows(table)]
                    for name, table in tables.items()
                },
                indent=1,
            )
        )
        return
    for name, table in tables.items():
        print_frame(table.head(_SHOWN_RUNS) if name == "runs" else table, arguments.format)
        print()


def _start(project: Project, arguments: Arguments) -> None:
    address = project.start()
    shown = 3 if arguments.password else 2
    print_rows(list(address._fields[:shown]), [address[:shown]], arguments.format)


def _execute(arguments: Arguments) -> None:
    check_platform()
    if arguments.opens:
        with wardgraph.open(arguments.project, wait=arguments.wait) as project:
            result = arguments.action(project, arguments)
    else:
        result = arguments.action(arguments)
    if isinstance(result, Path):
        print(result)
    elif result is not None:
        print_frame(result, arguments.format)
    sys.stdout.flush()


def _describe(error: Exception) -> str:
    """Other libraries' messages can quote the data, so only their kind and place are shown."""
    if isinstance(error, WardgraphError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename or 'A file'}: {error.strerror}. Mend that and run the command again."
    if "No space left on device" in str(error):
        return "The disk is full. Free some space and run the command again."
    place = traceback.extract_tb(error.__traceback__)[-1]
    return (
        f"Unexpected {type(error).__name__} at {Path(place.filename).name}:{place.lineno}. "
        "--debug shows the details."
    )


def main(words: Sequence[str] | None = None) -> int:
    parser = _parser()
    arguments = Arguments(**_DEFAULTS | vars(parser.parse_args(words)))
    if arguments.version:
        from importlib.metadata import version

        print(version("wardgraph"))
        return 0
    if "action" not in arguments:
        parser.print_help()
        return 2
    log = logging.getLogger("wardgraph")
    log.handlers, log.propagate = [logging.StreamHandler()], False
    log.setLevel(logging.WARNING if arguments.quiet else logging.INFO)
    logging.getLogger("neo4j").addHandler(logging.NullHandler())  # its retries end in one error of ours
    sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]
    collect_seldom()
    try:
        _execute(arguments)
    except BrokenPipeError:
        # The reader, such as `head`, has all it wants.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except KeyboardInterrupt:
        return 130
    except Exception as error:
        if arguments.debug:
            raise
        print(f"wardgraph: {' '.join(_describe(error).split())}", file=sys.stderr)
        return error.exit_code if isinstance(error, WardgraphError) else 1
    return 0
