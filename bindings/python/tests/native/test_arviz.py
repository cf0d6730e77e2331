import arviz as az
import matplotlib as mpl
import matplotlib.pyplot as plt
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import stanlift

mpl.use("agg")


def elpd(converted):
    loo = az.loo(converted)
    return loo.elpd_loo if az.__version__.startswith("0.") else loo.elpd


def test_summary_trace_and_loo(fit, data):
    converted = fit.to_arviz()
    table = az.summary(converted, round_to="none")
    assert table.loc["b", "ess_bulk"] == pytest.approx(fit.summary()["b"]["ess_bulk"], rel=0.01)
    assert elpd(converted) == pytest.approx(fit.loo().elpd, abs=0.01)
    assert_array_equal(converted.observed_data["y"], data["y"])
    assert converted.sample_stats["diverging"].dtype == bool
    az.plot_trace(converted)
    assert len(plt.gcf().axes) >= 3


@pytest.mark.parametrize(
    "blocks",
    [
        "model { y ~ normal(mu, 1); z ~ normal(mu, 2); }",
        "model { for (n in 1:3) y[4 - n] ~ normal(mu, 1); }",
        "model { y ~ normal(mu, 1); } generated quantities { vector[3] log_lik = -square(y - mu) / 9; }",
    ],
)
def test_loo_agrees_however_the_likelihood_is_written(blocks):
    code = f"data {{ vector[3] y, z; }} parameters {{ real mu; }} {blocks}"
    fit = stanlift.Model(code, '{"y": [0, 0.5, 1], "z": [1, 0, 1]}').sample()
    converted = fit.to_arviz()
    assert elpd(converted) == pytest.approx(fit.loo().elpd, abs=0.01)
    assert list(converted.posterior.data_vars) == ["mu"]


def test_every_kind_of_variable(shapely):
    with pytest.warns(stanlift.StanWarning, match="log likelihood is left out"):
        converted = shapely.to_arviz(coords={"side": ["l", "r"]}, dims={"z.real": ["side"]})
    names = ["mu", "m", "k", "z.real", "z.imag", "t.1", "t.2.1", "t.2.2.real", "t.2.2.imag"]
    assert list(converted.posterior.data_vars) == names
    assert (converted.posterior["z.real"].sel(side="r") == 3).all()
    assert converted.warmup_posterior["mu"].shape == (2, 300)


def test_an_approximation(model):
    assert az.summary(model.pathfinder().to_arviz(), kind="stats").shape[0] == 3


def test_a_huge_likelihood_is_computed_only_on_request(code):
    x = np.linspace(0, 1, 30_000)
    fit = stanlift.Model(code, {"N": x.size, "x": x, "y": np.sin(9 * x)}).laplace(draws=4000)
    with pytest.warns(stanlift.StanWarning, match="would take 1.0 GB"):
        assert not hasattr(fit.to_arviz(), "log_likelihood")
