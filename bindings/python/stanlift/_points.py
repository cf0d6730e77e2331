"""The methods of `Model` that evaluate it at a point."""

import re
import threading
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._bound import Bound
from ._core import Density, call
from ._errors import ArgumentError, warn
from ._results import unwrapped
from ._values import Data, as_point, plain, plain_data


class _Interruptible:
    """A density that Ctrl-C stops. That takes longer than a small gradient, so it is only for loops that may not end."""

    def __init__(self, model: object, jacobian: bool, constants: bool) -> None:
        self._of_main, self._of_others = (Density(model, jacobian, constants, watched) for watched in (True, False))

    def _own(self) -> Density:
        return self._of_main if threading.current_thread() is threading.main_thread() else self._of_others

    def value(self, point: ArrayLike) -> float:
        return self._own().value(point)

    def gradient(self, point: ArrayLike) -> tuple[float, NDArray[np.float64]]:
        return self._own().gradient(point)


class Points(Bound):
    def log_density(self, point: ArrayLike, *, jacobian: bool = True, constants: bool = False) -> float:
        """The log density at an unconstrained point. `constants` keeps the terms that `~` drops."""
        density = self._usual_density if jacobian is True and constants is False else self._density(jacobian, constants)
        return density.value(point)

    def log_density_gradient(
        self, point: ArrayLike, *, jacobian: bool = True, constants: bool = False
    ) -> tuple[float, NDArray[np.float64]]:
        """The log density at an unconstrained point, and its gradient."""
        density = self._usual_density if jacobian is True and constants is False else self._density(jacobian, constants)
        return density.gradient(point)

    @cached_property
    def _usual_density(self) -> Density | _Interruptible:
        """Saves a look-up that takes longer than a small model's gradient."""
        return self._density(jacobian=True, constants=False)

    @cached_property
    def _densities(self) -> dict[tuple[bool, bool], Density | _Interruptible]:
        return {}

    def _density(self, jacobian: bool, constants: bool) -> Density | _Interruptible:
        if density := self._densities.get((jacobian, constants)):
            return density
        if not {jacobian, constants} <= {False, True}:
            raise ArgumentError("`jacobian` and `constants` must be true or false")
        terms = bool(jacobian), bool(constants)
        texts = [self._recipe["code"], *self._recipe["includes"].values()]
        may_not_end = any(re.search(r"\bwhile\b", text) for text in texts)
        density = _Interruptible(self._handle, *terms) if may_not_end else Density(self._handle, *terms, False)
        return self._densities.setdefault(terms, density)

    def constrain(self, point: ArrayLike, *, seed: int | None = None) -> dict[str, Any]:
        """The variables at an unconstrained point. `seed` decides the random numbers of the generated quantities."""
        draw = call("constrain", model=self._handle, point=as_point(point), seed=plain(seed))
        if draw["rejection"] is not None:
            warn([f"the generated quantities are NaN: {draw['rejection']}"], depth=1)
        return {name: unwrapped(value) for name, value in draw["values"].items()}

    def unconstrain(self, values: Data | ArrayLike) -> NDArray[np.float64]:
        """The unconstrained point of the parameters, given by name or as their `columns` in a flat array."""
        return np.asarray(call("unconstrain", model=self._handle, values=plain_data(values)))
