"""What `_native` offers, over the npm package. The wheel for Pyodide carries that package, bundled with `bridge.js`."""

import sys
from collections.abc import Callable
from importlib.resources import files
from typing import Any

import numpy as np
from js import Object
from numpy.typing import ArrayLike, NDArray
from pyodide.code import run_js
from pyodide.ffi import JsProxy, to_js

from ._errors import from_record
from ._values import as_point

_web = files(__package__) / "_web"
_bridge = run_js(f"(() => {{ {(_web / 'bridge.js').read_text('utf-8')}; return bridge; }})()")
_bridge.start(to_js((_web / "stanlift.wasm").read_bytes()))

VERSION: str = _bridge.version()


def call(method: str, arguments: dict[str, Any], progress: Callable[[int, int, int, int], None] | None) -> Any:
    # Ctrl-C is noticed only while Python runs, so there is a listener even without a bar.
    return _result(_bridge.run(method, _exported(arguments), _print, progress or (lambda *_: None)))


class Density:
    def __init__(self, model: object, jacobian: bool, constants: bool, is_watched: bool) -> None:
        self._density = _result(_bridge.density(model, jacobian, constants))

    def value(self, point: ArrayLike) -> float:
        return self.gradient(point)[0]

    def gradient(self, point: ArrayLike) -> tuple[float, NDArray[np.float64]]:
        numbers = _result(_bridge.evaluate(self._density, to_js(as_point(point)), _print))
        return float(numbers[0]), numbers[1:]


def _print(line: str) -> None:
    sys.stdout.write(line + "\n")


def _result(outcome: Any) -> Any:
    if outcome.failed:
        raise from_record(_imported(outcome.value))
    return _imported(outcome.value)


def _exported(value: Any) -> Any:
    match value:
        case np.ndarray():
            kind = "complex" if np.iscomplexobj(value) else "real"
            return _bridge.NdArray.new(kind, to_js(value.shape), to_js(value.reshape(-1).view(np.float64)))
        case dict():
            return Object.fromEntries(to_js([[name, _exported(field)] for name, field in value.items()]))
        case tuple():
            return _bridge.Tuple.new(_exported(list(value)))
        case list():
            return to_js(list(map(_exported, value)))
        case _:
            return to_js(value)


def _imported(value: Any) -> Any:
    match _bridge.classify(value) if isinstance(value, JsProxy) or not value else "plain":
        case "null":
            return None
        case "bytes":
            return value.to_bytes()
        case "numbers":
            return np.asarray(value.to_memoryview())
        case "array":
            numbers = _imported(value.values)
            if value.kind == "complex":
                numbers = numbers.view(np.complex128)
            return (numbers.astype(np.int64) if value.kind == "int" else numbers).reshape(tuple(value.shape))
        case "list":
            return list(map(_imported, value))
        case "tuple":
            return tuple(map(_imported, value.fields))
        case "record":
            return {name: _imported(field) for name, field in Object.entries(value)}
        case _:
            return value
