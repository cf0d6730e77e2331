"""The versions of pickled state.

Users store pickles, so each must open in every later release. A pickle names `stanlift.Model`, `stanlift.Fit` or
`stanlift.Mode`, and holds a dict with a `version`. To change a state, raise `VERSION` and upgrade older ones here.
"""

from typing import Any

from ._errors import DataError

VERSION = 1


def stamped(**state: object) -> dict[str, Any]:
    return {"version": VERSION, **state}


def current(state: dict[str, Any]) -> dict[str, Any]:
    """The state as this version writes it, without its stamp."""
    if state["version"] > VERSION:
        raise DataError("this pickle was written by a later version of stanlift")
    return {name: value for name, value in state.items() if name != "version"}
