"""Handlers, traces and prediction."""

import pickle

import numpy as np
import pytest

import stanlift


def test_handlers_chain_and_leave_the_model_as_it_was(model, code, data):
    kept = np.arange(40) < 10
    handled = model.condition(sigma=0.5).mask(y=kept).scale({"y": 2})
    edited = code.replace("real<lower=0> sigma;", "").replace("int N;", "int N; real sigma;")
    twice = {name: np.tile(data[name][kept], 2) for name in "xy"}
    expected = stanlift.Model(edited, {"N": 20, "sigma": 0.5, **twice}).log_density_gradient([1, 2])[1]
    assert (model.dim, handled.dim) == (3, 2)
    assert handled.log_density_gradient([1, 2])[1] == pytest.approx(expected)
    assert pickle.loads(pickle.dumps(handled)).log_density_gradient([1, 2])[1] == pytest.approx(expected)
    assert handled.unconstrain({"a": 1, "b": 2}).tolist() == [1, 2]
    assert (handled.sample(draws=5)["sigma"] == 0.5).all()


def test_a_trace_can_be_replayed(model, data):
    trace = model.trace([1, 2, 0])
    assert [(site.name, site.role) for site in trace.sites][2:] == [("sigma", "latent"), ("y", "observed")]
    assert trace.values["sigma"] == 1
    assert trace.values["y"] == pytest.approx(data["y"])
    total = sum(site.log_densities.sum() for site in trace.sites)
    assert model.replay(trace).log_density([], constants=True) == pytest.approx(total)
    assert model.do(a=0).substitute(b=1).block("y").seed(1).dim == 0


def test_prediction(model, fit, data):
    predicted = model.posterior_predictive(fit)
    assert list(predicted) == ["a", "b", "sigma", "y"]
    assert predicted["y"].mean(axis=(0, 1)) == pytest.approx(1 + 2 * data["x"], abs=0.4)
    counts = stanlift.Model(
        "data { matrix[2, 3] m; int k; } model { k ~ poisson(4); m[1] ~ normal(0, 1); }", {"m": np.ones((2, 3)), "k": 1}
    )
    prior = counts.prior_predictive(chains=2)
    assert prior.details["exact"]
    assert prior["k"].dtype.kind == "i"
    assert prior["k"].mean() == pytest.approx(4, abs=0.2)
    assert np.isnan(prior["m"]).all(axis=(0, 1)).tolist() == [[False] * 3, [True] * 3]


def test_a_handler_that_does_not_suit_fails_at_once(model):
    with pytest.raises(stanlift.ArgumentError, match="no site is called `tau`"):
        model.condition(tau=1)
    with pytest.raises(stanlift.RejectionError, match="at least 0"):
        model.do(sigma=-1)
    with pytest.raises(stanlift.RunError, match="improper"):
        stanlift.Model("parameters { real x; }").prior_predictive()
