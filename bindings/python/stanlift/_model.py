"""A program bound to its data."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from ._algorithms import Algorithms
from ._core import call
from ._errors import warn
from ._handlers import Handlers
from ._points import Points
from ._results import Text
from ._source import gather
from ._values import Data, PathLike, plain, plain_data


@dataclass(frozen=True)
class Variable:
    """A parameter, transformed parameter or generated quantity."""

    block: str
    kind: Literal["int", "real", "complex", "tuple"]
    shape: tuple[int, ...]


class Model(Algorithms, Handlers, Points):
    """A Stan program bound to its data. Threads may share it.

    Give the program as `code` or as a `file`. `#include` looks in `includes`, which maps paths to text, then in
    `include_paths`, then beside the file, and reads nothing outside those folders. `data` is a mapping, a data frame,
    or JSON as a path or as text.
    `seed` decides the random numbers of `transformed data`, and is each algorithm's seed unless it is given one.
    """

    def __init__(
        self,
        code: str | None = None,
        data: Data | None = None,
        *,
        file: PathLike | None = None,
        includes: Mapping[str, str] | None = None,
        include_paths: Sequence[PathLike] | PathLike = (),
        seed: int = 0,
        backend: str | None = None,
        passes: Sequence[str] | None = None,
        skip_passes: Sequence[str] = (),
    ) -> None:
        options = plain({"seed": seed, "backend": backend, "passes": passes, "skip_passes": skip_passes})
        self._restore({**gather(code, file, includes, include_paths), "data": plain_data(data), **options})
        warn(self._about["warnings"], depth=1)

    @property
    def code(self) -> str:
        """The text of the program."""
        return Text(self._recipe["code"])

    @property
    def dim(self) -> int:
        """The number of unconstrained parameters."""
        return int(self._about["dim"])

    @property
    def columns(self) -> list[str]:
        """The names of a draw's numbers, as Stan CSV spells and orders them."""
        return list(self._about["columns"])

    @property
    def variables(self) -> dict[str, Variable]:
        """The parameters, transformed parameters and generated quantities, in order."""
        return {it["name"]: Variable(it["block"], it["kind"], tuple(it["shape"])) for it in self._about["variables"]}

    def explain(self) -> str:
        """Say what the compiler made of each line, and where the gradient's time goes."""
        return Text(call("explain", model=self._handle))

    def emit(self, function: str = "gradient", *, format: str = "ir", after: str | None = None) -> str | bytes:
        """The IR or the code of one of the model's functions. `after` names a pass, or is `lower` or `all`."""
        code = call("emit", model=self._handle, **plain({"function": function, "format": format, "after": after}))
        return code if isinstance(code, bytes) else Text(code)

    def __repr__(self) -> str:
        return f"<stanlift.Model {self._recipe['name']}, dim {self.dim}>"
