"""The methods of `Model` that change or show its sites."""

from typing import Any, Self

from numpy.typing import ArrayLike

from ._bound import Bound
from ._core import call
from ._errors import ArgumentError
from ._results import Site, Trace, unwrapped
from ._values import Data, as_point, plain, plain_data


class Handlers(Bound):
    def condition(self, values: Data | None = None, /, **named: Any) -> Self:
        """The model in which these values are observed."""
        return self._handled("condition", values=_either(values, named))

    def do(self, values: Data | None = None, /, **named: Any) -> Self:
        """The model in which these variables are set, and have no distributions."""
        return self._handled("do", values=_either(values, named))

    def substitute(self, values: Data | None = None, /, **named: Any) -> Self:
        """The model in which these variables are set, and their distributions stay in the prior."""
        return self._handled("substitute", values=_either(values, named))

    def replay(self, trace: Trace | Data) -> Self:
        """The model in which the parameters that are not observed have the values of a trace."""
        return self._handled("replay", values=plain_data(trace.values if isinstance(trace, Trace) else trace))

    def block(self, *names: str) -> Self:
        """The model without these sites."""
        return self._handled("block", names=plain(names))

    def mask(self, flags: Data | None = None, /, **named: Any) -> Self:
        """The model that scores a site only where its flag is true. Give one flag, or one for each element."""
        return self._handled("mask", values=_either(flags, named))

    def scale(self, factors: Data | None = None, /, **named: Any) -> Self:
        """The model whose log densities are multiplied. Give a site one factor, or one for each element."""
        return self._handled("scale", values=_either(factors, named))

    def seed(self, seed: int) -> Self:
        """The model in which the parameters that have no value yet are one draw from their prior."""
        return self._handled("seed", seed=plain(seed))

    def _handled(self, handler: str, **argument: object) -> Self:
        step: dict[str, Any] = {"handler": handler, **argument}
        model = object.__new__(type(self))
        model._restore({**self._recipe, "handlers": [*self._recipe.get("handlers", ()), step]})
        model._handle = call("handle", model=self._handle, **step)
        return model

    def trace(self, point: ArrayLike = ()) -> Trace:
        """The value of each site at an unconstrained point, and the log density of each of its observations."""
        sites = call("trace", model=self._handle, point=as_point(point))
        return Trace([Site(**{**it, "value": None if it["value"] is None else unwrapped(it["value"])}) for it in sites])


def _either(values: Data | None, named: dict[str, Any]) -> object:
    if values is not None and named:
        raise ArgumentError("give the values together or as keywords, but not both")
    return plain_data(named if values is None else values)
