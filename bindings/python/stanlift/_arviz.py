"""Converts a fit to ArviZ's groups."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

import arviz
import numpy as np

from ._core import call
from ._errors import ArgumentError, StanError, warn
from ._fit import Fit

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


def convert(fit: Fit, log_likelihood: bool | str | None, options: dict[str, Any]) -> Any:
    data = {} if fit.model is None else fit.model._given_arrays()
    likelihood = _likelihood(fit, log_likelihood, data)
    variables = [variable for variable in fit if variable not in likelihood]
    groups = {
        "posterior": _leaves({variable: fit[variable] for variable in variables}),
        "sample_stats": _statistics(fit.stats),
        "log_likelihood": likelihood,
        "observed_data": {variate: data[variate] for variate in likelihood if variate in data},
    }
    if fit.warmup:
        groups["warmup_posterior"] = _leaves({variable: fit.warmup[variable] for variable in variables})
        groups["warmup_sample_stats"] = _statistics({column: fit.warmup[column] for column in fit.stats})
        options = {"save_warmup": True, **options}
    groups = {group: arrays for group, arrays in groups.items() if arrays}
    if arviz.__version__.startswith("0."):
        return arviz.from_dict(**groups, **options)
    return arviz.from_dict(groups, **options)


def _likelihood(fit: Fit, wanted: bool | str | None, data: dict[str, Any]) -> dict[str, Any]:
    name = wanted if isinstance(wanted, str) else _LOG_LIK
    if wanted is False:
        return {}
    if name in list(fit):
        return {name: np.array(fit[name])}
    if isinstance(wanted, str):
        raise ArgumentError(f"the fit has no variable called {name}")
    if wanted:
        return _named(fit.log_likelihood(), data)
    if fit.model is None:
        return {}
    try:
        terms = call("count_observations", model=fit.model._handle, fit=fit._handle) * math.prod(fit.shape)
        if terms <= _MOST_TERMS:
            return _named(fit.log_likelihood(), data)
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


def _statistics(columns: Mapping[str, Any]) -> dict[str, Any]:
    named = {_STATISTICS.get(name, name.removesuffix("__")): np.array(values) for name, values in columns.items()}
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
        yield name, np.array(draws)
