"""What is computed from a fit. Each displays as text, and as a table in a notebook where that helps."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from html import escape
from typing import Any

import numpy as np
from numpy.typing import NDArray


class Text(str):
    """A string that a prompt or a notebook shows as it is, without quotes."""

    __slots__ = ()

    def __repr__(self) -> str:
        return self.rstrip("\n")


class Summary(Mapping[str, dict[str, float]]):
    """Estimates and diagnostics for each element: `summary["theta[1]"]["r_hat"]`."""

    columns: dict[str, NDArray[np.float64]]
    """`mean`, `mcse`, `sd`, `q5`, `median`, `q95`, `ess_bulk`, `ess_tail` and `r_hat`, each with a number a row."""
    warnings: list[str]
    """Reasons to distrust the fit."""

    def __init__(self, record: dict[str, Any]) -> None:
        self._record = record
        self._rows = {name: row for row, name in enumerate(record["names"])}
        self.columns, self.warnings = record["columns"], record["warnings"]

    def __getitem__(self, name: str) -> dict[str, float]:
        row = self._rows[name]
        return {heading: float(column[row]) for heading, column in self.columns.items()}

    def __iter__(self) -> Iterator[str]:
        return iter(self._rows)

    def __len__(self) -> int:
        return len(self._rows)

    def diagnosis(self) -> str:
        """A table of the chains, the worst value of each diagnostic, and what to do about the warnings."""
        return Text(self._record["diagnosis"])

    def to_string(self) -> str:
        """The table with every row. Displaying a summary abridges large variables."""
        return Text(self._record["full_text"])

    def to_pandas(self) -> Any:
        """The table as a pandas DataFrame."""
        import pandas

        return pandas.DataFrame(self.columns, index=list(self))

    def __repr__(self) -> str:
        return repr(Text(self._record["text"]))

    def _repr_html_(self) -> str:
        notes = (f'<p style="white-space: pre-wrap"><b>Warning:</b> {escape(text)}</p>' for text in self.warnings)
        return "".join([self._record["html"], *notes])


@dataclass(frozen=True, eq=False, repr=False)
class Loo:
    """How well a model predicts each observation from the others, by Pareto-smoothed importance sampling."""

    elpd: float
    """The expected log predictive density, summed over the observations. Higher is better."""
    elpd_se: float
    p: float
    """The effective number of parameters."""
    p_se: float
    names: list[str]
    """What messages call each observation."""
    pointwise_elpd: NDArray[np.float64]
    pointwise_p: NDArray[np.float64]
    pareto_k: NDArray[np.float64]
    text: str

    def __repr__(self) -> str:
        return repr(Text(self.text))


@dataclass(frozen=True)
class Site:
    """What one run of a model met under a name. `value` is `None` unless it is that of a parameter or of data."""

    name: str
    role: str
    value: Any
    log_densities: NDArray[np.float64]


@dataclass(frozen=True)
class Trace:
    """The sites of a model at a point, in the order of the program."""

    sites: list[Site]

    @property
    def values(self) -> dict[str, Any]:
        """The values by name."""
        return {site.name: site.value for site in self.sites if site.value is not None}


def unwrapped(value: Any) -> Any:
    """A scalar in place of an array without dimensions."""
    return tuple(map(unwrapped, value)) if isinstance(value, tuple) else value[()]
