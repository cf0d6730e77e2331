"""Exceptions and warnings."""

import warnings
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ._fit import Fit


class StanError(Exception):
    """The base of every error. Its text shows the line of Stan that it is about, if there is one."""

    file: str | None = None
    line: int | None = None
    column: int | None = None
    fit: "Fit | None" = None
    """The draws that were made before sampling stopped."""


class ArgumentError(StanError, ValueError):
    """An argument is unknown, ill-typed or out of range."""


class ProgramError(StanError):
    """The program has a syntax or type error."""


class DataError(StanError, ValueError):
    """Data, initial values or a fit cannot be read, or do not suit the program."""


class RunError(StanError, RuntimeError):
    """The program or an algorithm failed while it ran."""


class RejectionError(RunError):
    """The program turned down the values that it was given, as a sampler's proposals may be."""


class StanWarning(UserWarning):
    """A program or a result is doubtful."""


_BY_KIND = {"argument": ArgumentError, "program": ProgramError, "data": DataError, "rejection": RejectionError}


def from_record(record: dict[str, Any]) -> StanError:
    """Make an exception of the core's record of an error."""
    error = _BY_KIND.get(record.pop("kind"), RunError)(record.pop("message"))
    vars(error).update(record)
    return error


def warn(messages: Iterable[str], depth: int) -> None:
    """Issue warnings on behalf of the user's code, which is `depth` calls above the caller."""
    for message in messages:
        warnings.warn(message.removeprefix("warning: "), StanWarning, stacklevel=depth + 2)
