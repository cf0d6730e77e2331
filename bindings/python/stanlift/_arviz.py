"""Converts a fit to ArviZ's groups."""

import json
import math
from collections.abc import Callable, Iterator, Mapping
from functools import cache
from typing import Any

import arviz
import numpy as np

from ._core import call
from ._errors import ArgumentError, StanError, warn
from ._fit import Fit
from ._values import plain

_LOG_LIK = "log_lik"
_MOST_TERMS = 10**8
"""More log likelihoods than this take gigabytes, so they are computed only on request."""
_STATISTICS = {
    "accept_stat__": "acceptance_rate",
    "stepsize__": "step_size",
    "treedepth__": "tree_depth",
    "n_leapfrog__": "n_steps",
    "divergent__": "diverging",
}


_Data = Callable[[], dict[str, Any]]


def convert(fit: Fit, log_likelihood: bool | str | None, options: dict[str, Any]) -> Any:
    data = cache(lambda: _given_arrays(fit))
    likelihood = _likelihood(fit, log_likelihood, data)
    variables = [variable for variable in fit if variable not in likelihood]
    observed = [variate for variate in likelihood if variate != _LOG_LIK and variate in data()]
    groups = {
        "posterior": _leaves({variable: fit._gather(variable) for variable in variables}),
        "sample_stats": _statistics(fit, warmup=False),
        "log_likelihood": likelihood,
        "observed_data": {variate: np.array(data()[variate]) for variate in observed},
    }
    if fit._about["warmup"]:
        groups["warmup_posterior"] = _leaves({variable: fit._gather(variable, warmup=True) for variable in variables})
        groups["warmup_sample_stats"] = _statistics(fit, warmup=True)
        options = {"save_warmup": True, **options}
    groups = {group: arrays for group, arrays in groups.items() if arrays}
    if arviz.__version__.startswith("0."):
        return arviz.from_dict(**groups, **options)
    return arviz.from_dict(groups, **options)


def _given_arrays(fit: Fit) -> dict[str, Any]:
    """The data of the fit's model that are arrays of numbers."""
    recipe = {} if fit.model is None else fit.model._recipe
    setters = [it for it in recipe.get("handlers", ()) if it["handler"] in ("condition", "do", "substitute")]
    given: dict[str, Any] = {}
    for data in [recipe.get("data") or {}, *(it["values"] for it in setters)]:
        try:
            given |= plain(json.loads(data)) if isinstance(data, str) else data
        except (
            ValueError,
            RecursionError,
        ):  # Stan's JSON has more words for infinity than Python's, and may nest more.
            return {}
    return {name: value for name, value in given.items() if isinstance(value, np.ndarray)}


def _likelihood(fit: Fit, wanted: bool | str | None, data: _Data) -> dict[str, Any]:
    name = wanted if isinstance(wanted, str) else _LOG_LIK
    if wanted is False:
        return {}
    if name in list(fit):
        return {name: fit._gather(name)}
    if isinstance(wanted, str):
        raise ArgumentError(f"the fit has no variable called {name}")
    if wanted:
        return _named(fit.log_likelihood(), data())
    if fit.model is None:
        return {}
    try:
        terms = call("count_observations", model=fit.model._handle, fit=fit._handle) * math.prod(fit.shape)
        if terms <= _MOST_TERMS:
            return _named(fit.log_likelihood(), data())
        reason = f"it would take {8e-9 * terms:.1f} GB; `log_likelihood=True` insists"
    except StanError as error:
        reason = str(error)
    warn([f"the log likelihood is left out (`log_likelihood=False` does so quietly): {reason}"], depth=3)
    return {}


def _named(variates: dict[str, Any], data: dict[str, Any]) -> dict[str, Any]:
    if len(variates) > 1:
        # ArviZ cross-validates one variable, and `Fit.loo` takes every observation.
        return {_LOG_LIK: np.concatenate(list(variates.values()), axis=-1)}
    ((variate, terms),) = variates.items()
    # ArviZ pairs a log likelihood with the data of the same name, element by element.
    return {variate if variate in data and data[variate].shape == terms.shape[2:] else _LOG_LIK: terms}


def _statistics(fit: Fit, warmup: bool) -> dict[str, Any]:
    columns = fit._about["statistics"]
    named = {_STATISTICS.get(name, name.removesuffix("__")): fit._gather(name, warmup) for name in columns}
    return {name: values.astype(bool) if name == "diverging" else values for name, values in named.items()}


def _leaves(variables: Mapping[str, Any]) -> dict[str, Any]:
    return dict(leaf for name, draws in variables.items() for leaf in _split(name, draws))


def _split(name: str, draws: Any) -> Iterator[tuple[str, Any]]:
    """ArviZ's statistics take neither tuples, complex numbers nor empty arrays."""
    if isinstance(draws, tuple):
        for slot, field in enumerate(draws, 1):
            yield from _split(f"{name}.{slot}", field)
    elif np.iscomplexobj(draws):
        yield from _split(f"{name}.real", draws.real)
        yield from _split(f"{name}.imag", draws.imag)
    elif draws.size:
        yield name, np.ascontiguousarray(draws)
