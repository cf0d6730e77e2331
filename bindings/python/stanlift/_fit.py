"""The results of the algorithms."""

import os
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from . import _pickles
from ._core import call
from ._errors import ArgumentError, DataError, warn
from ._results import Loo, Summary
from ._values import PathLike, plain, read_text

if TYPE_CHECKING:
    from ._model import Model


class Fit(Mapping[str, Any]):
    """Draws by name: `fit["theta"]` is an array of shape (chains, draws, *declared shape).

    A Stan tuple gives a tuple of such arrays. An element (`"theta[1]"`) or a statistic (`"lp__"`) is a name too.
    """

    model: "Model | None"
    """The model that was fitted. A fit from Stan CSV has one only if it was given."""

    def __init__(self, handle: object, model: "Model | None") -> None:
        self._handle, self.model = handle, model
        self._about: dict[str, Any] = call("describe_fit", fit=handle)
        self._arrays: dict[str, Any] = {}

    @property
    def method(self) -> str:
        """The algorithm that made it, or `csv`."""
        return str(self._about["method"])

    @property
    def shape(self) -> tuple[int, int]:
        """The number of chains, and of draws in each."""
        return len(self._about["chains"]), self._about["draws"]

    @property
    def details(self) -> dict[str, Any]:
        """The run's `seed`, and results other than draws, such as an approximation's `pareto_k`."""
        return dict(self._about["details"])

    @property
    def stats(self) -> dict[str, NDArray[Any]]:
        """The algorithm's own columns, such as `lp__` and `divergent__`, each of shape (chains, draws)."""
        return {name: self[name] for name in self._about["statistics"]}

    @cached_property
    def warmup(self) -> dict[str, Any]:
        """The variables and statistics during warmup. It is empty unless they were saved."""
        names = [*self, *self._about["statistics"]] if self._about["warmup"] else []
        return {name: self._gather(name, warmup=True) for name in names}

    @property
    def adaptation(self) -> list[dict[str, Any]]:
        """Each chain's `step_size`, `inverse_metric` and low-rank `directions`."""
        return list(call("adaptation", fit=self._handle))

    def __getitem__(self, name: str) -> Any:
        if name not in self._arrays:
            try:
                self._arrays[name] = _read_only(self._gather(name))
            except ArgumentError:
                raise KeyError(name) from None
        return self._arrays[name]

    def _gather(self, name: str, warmup: bool = False) -> Any:
        """New arrays, which the fit does not keep."""
        return call("draws", fit=self._handle, name=plain(name), warmup=warmup)

    def __iter__(self) -> Iterator[str]:
        return (variable["name"] for variable in self._about["variables"])

    def __len__(self) -> int:
        return len(self._about["variables"])

    def summary(self, variables: str | Sequence[str] | None = None) -> Summary:
        """Estimates, effective sample sizes, R-hats and warnings, for all or some variables or elements."""
        if variables is None:
            return self._summary
        return Summary(call("summary", fit=self._handle, variables=plain(variables)))

    @cached_property
    def _summary(self) -> Summary:
        return Summary(call("summary", fit=self._handle))

    def diagnose(self) -> str:
        """Check for divergences and poor mixing, and say what to do about them."""
        return self._summary.diagnosis()

    def log_likelihood(self) -> dict[str, NDArray[np.float64]]:
        """For each observed variate of the program, an array of shape (chains, draws, observations)."""
        if self.model is None:
            raise ArgumentError("the log likelihood needs the fit's model; give `read_csv` one")
        return dict(call("log_likelihood", model=self.model._handle, fit=self._handle))

    def loo(self, variable: str | None = None) -> Loo:
        """Cross-validate on `variable`, or else on `log_lik`, or else on the program's own `~` statements."""
        model = None if self.model is None else self.model._handle
        return Loo(**call("loo", fit=self._handle, variable=plain(variable), model=model))

    def to_arviz(self, *, log_likelihood: bool | str | None = None, **options: Any) -> Any:
        """Convert to ArviZ's container: a `DataTree` from ArviZ 1.0 on, and an `InferenceData` before.

        The log likelihood is found as `loo` finds it, unless it is huge. `log_likelihood` insists on it, leaves it out,
        or names the variable that holds it. `coords`, `dims` and other `options` go to `arviz.from_dict`.
        """
        from ._arviz import convert

        return convert(self, log_likelihood, options)

    def report(self, variables: str | Sequence[str] | None = None, *, title: str = "Fit") -> str:
        """One self-contained HTML page of traces, densities, ranks, intervals and divergences."""
        return str(call("report", fit=self._handle, variables=plain(variables), title=plain(title)))

    def to_csv(self, folder: PathLike) -> list[Path]:
        """Write a Stan CSV file for each chain into a folder that holds none, and give their paths."""
        folder = Path(folder)
        folder.mkdir(parents=True, exist_ok=True)
        if _csv_files(folder):
            raise FileExistsError(f"{folder} already holds CSV files; choose another folder")
        # Text takes more than twice the memory of the draws, so only one chain's is held at a time.
        for place in range(self.shape[0]):
            for name, text in call("to_csv", fit=self._handle, only=place).items():
                (folder / name).write_bytes(text.encode())
        return _csv_files(folder)

    def __eq__(self, other: object) -> bool:
        """Whether two fits are the same, bit for bit."""
        return isinstance(other, Fit) and self._to_bytes() == other._to_bytes()

    def __repr__(self) -> str:
        return f"{self._heading()}\n{self._summary!r}"

    def _repr_html_(self) -> str:
        return f"<p>{self._heading()}</p>{self._summary._repr_html_()}"

    def _heading(self) -> str:
        chains, draws = self.shape
        return f"Fit of {chains} chain{'s' * (chains != 1)} with {draws} draw{'s' * (draws != 1)}"

    def _to_bytes(self) -> bytes:
        return bytes(call("to_bytes", fit=self._handle))

    def __getstate__(self) -> dict[str, Any]:
        return _pickles.stamped(draws=self._to_bytes(), model=self.model)

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = _pickles.current(state)
        Fit.__init__(self, call("from_bytes", bytes=state["draws"]), state["model"])


class Mode(Mapping[str, Any]):
    """A mode of the log density: `mode["theta"]` has the declared shape."""

    fit: Fit
    """The same as a fit with one draw, to write as Stan CSV or to generate quantities at."""

    def __init__(self, fit: Fit) -> None:
        self.fit = fit

    @property
    def log_density(self) -> float:
        """The log density at the mode."""
        return float(self.fit.details["log_density"])

    @property
    def iterations(self) -> int:
        """How many steps led to it."""
        return int(self.fit.details["iterations"])

    @property
    def point(self) -> NDArray[np.float64]:
        """The parameters on the unconstrained scale."""
        return np.array(self.fit.details["point"])

    def __getitem__(self, name: str) -> Any:
        return _first_draw(self.fit[name])

    def __iter__(self) -> Iterator[str]:
        return iter(self.fit)

    def __len__(self) -> int:
        return len(self.fit)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Mode) and self.fit == other.fit

    def __repr__(self) -> str:
        lines = (f"{name} = {value}" for name, value in self.items())
        return "\n".join([f"Mode with a log density of {self.log_density:.6g}", *lines])

    def __getstate__(self) -> dict[str, Any]:
        return _pickles.stamped(fit=self.fit)

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.fit = _pickles.current(state)["fit"]


def read_csv(paths: PathLike | Sequence[PathLike], model: "Model | None" = None) -> Fit:
    """Read the Stan CSV of any Stan interface, from files or folders. With its `model`, a fit needs no `log_lik`."""
    files: list[Path] = []
    for path in map(Path, [paths] if isinstance(paths, str | os.PathLike) else paths):
        files += _csv_files(path) if path.is_dir() else [path]
    if not files:
        raise DataError(f"there is no CSV file in {paths}")
    parsed = [call("parse_csv", name=str(file), text=read_text(file)) for file in files]
    fit = Fit(call("from_csv", files=parsed), model)
    warn(fit._about["warnings"], depth=1)
    return fit


def _csv_files(folder: Path) -> list[Path]:
    """The draws in a folder, with `chain-2` before `chain-10`. Laplace's draws have their mode beside them."""
    files = (file for file in folder.glob("[!.]*") if file.suffix.lower() == ".csv" and file.stem != "laplace-mode")
    return sorted(files, key=lambda file: (len(file.name), file.name))


def _read_only(draws: Any) -> Any:
    """A fit keeps its arrays, so a change to one would make it disagree with its summary."""
    if isinstance(draws, tuple):
        return tuple(map(_read_only, draws))
    draws.flags.writeable = False
    return draws


def _first_draw(draws: Any) -> Any:
    return tuple(map(_first_draw, draws)) if isinstance(draws, tuple) else draws[0, 0]
