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


def plain(value: Any) -> Any:
    """Convert a value. What holds no numbers becomes text, which is an error only if it is used."""
    if isinstance(value, np.generic | np.ndarray):
        return _plain_array(value)
    if value is None:
        return None
    for builtin in (bool, int, float, str):
        if isinstance(value, builtin):
            return builtin(value)  # A pickle must not depend on a subclass.
    if isinstance(value, Mapping):
        return {str(name): plain(field) for name, field in value.items()}
    if isinstance(value, tuple):
        return tuple(map(plain, value))
    if isinstance(value, list):
        return _plain_list(value)
    if isinstance(value, complex | Sequence) or hasattr(value, "__array__"):
        return _plain_array(np.asarray(value))
    return float(value) if isinstance(value, numbers.Number) else f"<{type(value).__name__}>"  # type: ignore[arg-type]


def _plain_array(array: Any) -> Any:
    kind = array.dtype.kind
    if kind in "mMS":
        return f"<{array.dtype}>"
    if kind not in _NUMERIC or np.ma.is_masked(array):
        # Element by element, so that an error can name the one that is missing or no number.
        return plain(array.tolist())
    if kind == "c":
        return np.array(array, dtype=np.complex128, order="C")
    if array.ndim == 0:
        return float(array) if kind == "f" else array.item()
    return np.array(array, dtype=np.float64, order="C")


def _plain_list(items: list[Any]) -> Any:
    if _begins_with_number(items):
        with suppress(ValueError):  # A ragged list gets its error from the core.
            array = np.asarray(items)
            if array.dtype.kind in _NUMERIC:
                return _plain_array(array)
    return list(map(plain, items))


def _begins_with_number(value: object) -> bool:
    return any(map(_begins_with_number, value[:1])) if isinstance(value, list) else isinstance(value, numbers.Number)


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


def read_text(path: PathLike) -> str:
    """Read UTF-8, unless a byte-order mark says otherwise. Stan allows stray bytes in comments and strings."""
    raw = Path(path).read_bytes()
    is_wide = raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return raw.decode("utf-16" if is_wide else "utf-8-sig", errors="replace")
