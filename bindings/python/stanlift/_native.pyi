from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

VERSION: str

def call(method: str, arguments: dict[str, Any], progress: Callable[[int, int, int, int], None] | None) -> Any: ...

class Density:
    def __init__(self, model: object, jacobian: bool, constants: bool, is_watched: bool) -> None: ...
    def value(self, point: ArrayLike) -> float: ...
    def gradient(self, point: ArrayLike) -> tuple[float, NDArray[np.float64]]: ...
