"""The compiled core: an extension module, or the npm package under Pyodide.

bindings/shared/README.md lists its methods.
"""

import sys
from collections.abc import Callable
from typing import Any

if sys.platform == "emscripten":
    from . import _pyodide as _backend
else:
    from . import _native as _backend

VERSION = _backend.VERSION
Density = _backend.Density


def call(method: str, /, *, progress: Callable[[int, int, int, int], None] | None = None, **arguments: object) -> Any:
    """Run a method on arguments that are handles or plain values."""
    return _backend.call(method, arguments, progress)
