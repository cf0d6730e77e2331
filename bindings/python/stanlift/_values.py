"""Makes users' objects plain: None, bool, int, float, str, list, tuple, dict, and C-ordered arrays of doubles.

A plain value shares nothing with the original, so later changes to an array do not reach a model or its pickle.
"""

import codecs
import numbers
import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._errors import ArgumentError

PathLike: TypeAlias = str | os.PathLike[str]
Data: TypeAlias = Mapping[str, Any] | PathLike

_NUMERIC = "biufc"
_MAX_NESTING = 100


def plain(value: Any, nesting: int = 0) -> Any:
    """Convert a value. What holds no numbers becomes text, which is an error only if it is used."""
    if nesting > _MAX_NESTING:
        raise ArgumentError(f"a value nests more than {_MAX_NESTING} deep; does it hold itself?")
    if isinstance(value, np.generic | np.ndarray):
        return _plain_array(value, nesting)
    if value is None:
        return None
    for builtin in (bool, int, float, str):
        if isinstance(value, builtin):
            return builtin(value)  # A pickle must not depend on a subclass.
    if isinstance(value, Mapping):
        return {str(name): plain(field, nesting + 1) for name, field in value.items()}
    if isinstance(value, tuple):
        return tuple(plain(field, nesting + 1) for field in value)
    if isinstance(value, list):
        return _plain_list(value, nesting)
    if isinstance(value, complex | Sequence) or hasattr(value, "__array__"):
        return _plain_array(np.asarray(value), nesting)
    return float(value) if isinstance(value, numbers.Number) else f"<{type(value).__name__}>"  # type: ignore[arg-type]


def _plain_array(array: Any, nesting: int) -> Any:
    kind = array.dtype.kind
    if kind in "mMS":
        return f"<{array.dtype}>"
    if kind not in _NUMERIC or np.ma.is_masked(array):
        # Element by element, so that an error can name the one that is missing or no number.
        return plain(array.tolist(), nesting + 1)
    if kind == "c":
        return np.array(array, dtype=np.complex128, order="C")
    if array.ndim == 0:
        return float(array) if kind == "f" else array.item()
    return np.array(array, dtype=np.float64, order="C")


def _plain_list(items: list[Any], nesting: int) -> Any:
    if _begins_with_number(items):
        with suppress(ValueError):  # A ragged list gets its error from the core.
            array = np.asarray(items)
            if array.dtype.kind in _NUMERIC:
                return _plain_array(array, nesting)
    return [plain(item, nesting + 1) for item in items]


def _begins_with_number(value: object) -> bool:
    for _ in range(_MAX_NESTING):
        if not (isinstance(value, list) and value):
            break
        value = value[0]
    return isinstance(value, numbers.Number)


def plain_data(data: Any) -> Any:
    """Convert named values: a mapping, the columns of a data frame, JSON text, or the path of a JSON file."""
    if isinstance(data, str) and data.lstrip().startswith("{"):
        return str(data)
    if isinstance(data, str | os.PathLike):
        return read_text(data)
    if hasattr(data, "columns"):
        return plain({name: data[name] for name in data.columns})
    return plain(data)


def as_point(point: ArrayLike) -> NDArray[np.float64]:
    """Convert a point on the unconstrained scale."""
    array = np.asarray(point)
    if array.ndim != 1 or array.dtype.kind not in "biuf":
        raise ArgumentError(f"a point must be a flat array of numbers, but is {array.dtype} of shape {array.shape}")
    return np.array(array, dtype=np.float64)


def read_text(path: PathLike, most_bytes: int = -1) -> str:
    """Read UTF-8, unless a byte-order mark says otherwise. Stan allows stray bytes in comments and strings."""
    with Path(path).open("rb") as file:
        raw = file.read(most_bytes)
    is_wide = raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return raw.decode("utf-16" if is_wide else "utf-8-sig", errors="replace")
