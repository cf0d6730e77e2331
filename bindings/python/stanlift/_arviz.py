"""Converts a fit to ArviZ's groups."""

from collections.abc import Iterator, Mapping
from typing import Any

import arviz
import numpy as np

from ._errors import ArgumentError, StanError, warn
from ._fit import Fit

_LOG_LIK = "log_lik"
_STATISTICS = {
    "accept_stat__": "acceptance_rate",
    "stepsize__": "step_size",
    "treedepth__": "tree_depth",
    "n_leapfrog__": "n_steps",
    "divergent__": "diverging",
}


def convert(fit: Fit, log_likelihood: bool | str, options: dict[str, Any]) -> Any:
    name = log_likelihood if isinstance(log_likelihood, str) else _LOG_LIK
    data = {} if fit.model is None else fit.model._given_arrays()
    likelihood = _likelihood(fit, name, data, isinstance(log_likelihood, str)) if log_likelihood else {}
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


def _likelihood(fit: Fit, name: str, data: dict[str, Any], is_required: bool) -> dict[str, Any]:
    if name in list(fit):
        return {name: fit[name]}
    if is_required:
        raise ArgumentError(f"the fit has no variable called {name}")
    if fit.model is None:
        return {}
    try:
        variates = fit.log_likelihood()
    except StanError as error:
        warn([f"the log likelihood is left out, as `log_likelihood=False` would leave it: {error}"], depth=3)
        return {}
    if len(variates) > 1:
        # ArviZ cross-validates one variable, and `Fit.loo` takes every observation.
        return {_LOG_LIK: np.concatenate(list(variates.values()), axis=-1)}
    ((variate, terms),) = variates.items()
    # Only a variate that is all of a flat variable is sure to have its observations in that variable's order.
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
