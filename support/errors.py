"""Errors that users can act on. A message is one line: the cause, then the remedy."""


class WardgraphError(Exception):
    exit_code = 1


class InputError(WardgraphError):
    """A file, setting or argument cannot be used."""

    exit_code = 2


class BusyError(WardgraphError):
    """Another command holds the project."""

    exit_code = 3


class UnreachableError(WardgraphError):
    """A server or a download cannot be reached."""

    exit_code = 4


class HaltedError(UnreachableError):
    """Neo4j answers, but has shut its database after a failed write and opens it only on a restart."""
