import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import stanlift

GAMMA = "parameters { real<lower=0> x; } model { x ~ gamma(3, 2); }"


@pytest.mark.parametrize("backend", [None, "interp"])
@pytest.mark.parametrize("jacobian", [False, True])
@pytest.mark.parametrize("constants", [False, True])
def test_density_and_gradient(backend, jacobian, constants):
    model, terms = stanlift.Model(GAMMA, backend=backend), {"jacobian": jacobian, "constants": constants}
    value, gradient = model.log_density_gradient(np.array([0.5]), **terms)
    assert value == pytest.approx((2 + jacobian) * 0.5 - 2 * np.exp(0.5) + constants * np.log(4))
    assert_allclose(gradient, [2 + jacobian - 2 * np.exp(0.5)])
    assert model.log_density([0.5], **terms) == pytest.approx(value)


def test_points_of_any_type_and_gradients_of_their_own(model):
    point = np.array([1.0, 2.0, 0.0])
    value, gradient = model.log_density_gradient(point)
    for other in [[1, 2, 0], point.astype("f4"), point.astype(">f8"), point.repeat(2)[::2]]:
        assert model.log_density_gradient(other)[0] == value
    assert not np.array_equal(model.log_density_gradient(-point)[1], gradient)


@pytest.mark.parametrize("point", [[1, 2], np.zeros(4), np.zeros((3, 1)), ["a", "b", "c"], None, [1j, 0, 0]])
def test_bad_points(model, point):
    for method in [model.log_density, model.log_density_gradient, model.constrain]:
        with pytest.raises(stanlift.ArgumentError, match="point"):
            method(point)


def test_constrain_and_unconstrain():
    model = stanlift.Model("parameters { simplex[3] p; matrix<lower=0>[2, 3] m; } generated quantities { int k = 7; }")
    assert model.dim == 8
    assert model.columns[2:5] == ["p.3", "m.1.1", "m.2.1"]
    assert model.variables["m"] == stanlift.Variable("parameters", "real", (2, 3))
    point = np.linspace(-1, 1, 8)
    draw = model.constrain(point)
    assert_allclose(draw["m"], np.exp(point[2:]).reshape(3, 2).T)
    assert draw["k"] == 7
    assert_allclose(model.unconstrain(draw), point)
    assert_allclose(model.unconstrain(np.r_[draw["p"], draw["m"].T.flat]), point)
    with pytest.raises(stanlift.DataError, match="no value for the parameter `m`"):
        model.unconstrain({"p": draw["p"]})
    with pytest.raises(stanlift.RejectionError):
        model.unconstrain({**draw, "m": -draw["m"]})


def test_optimize():
    model = stanlift.Model(GAMMA)
    mode = model.optimize()
    assert (mode["x"], mode.log_density) == pytest.approx((1, -2))
    assert mode.iterations > 0
    assert model.optimize(jacobian=True, init=mode).point == pytest.approx([np.log(1.5)], abs=1e-5)


@pytest.mark.parametrize(
    ("method", "statistics"), [("laplace", ["log_p__", "log_q__"]), ("pathfinder", ["lp_approx__", "lp__", "path__"])]
)
def test_approximations(method, statistics):
    model = stanlift.Model("parameters { vector[2] x; } model { x ~ normal([1, 5], [1, 2]); }")
    fit = getattr(model, method)(draws=2000, seed=3)
    assert (fit.method, list(fit), list(fit.stats)) == (method, ["x"], statistics)
    assert_allclose(fit["x"].mean(axis=(0, 1)), [1, 5], atol=0.2)
    assert_allclose(fit["x"].std(axis=(0, 1)), [1, 2], rtol=0.1)
    assert fit.details["pareto_k"] < 0.7


def test_a_poor_approximation_warns():
    with pytest.warns(stanlift.StanWarning, match="Pareto k"):
        stanlift.Model("parameters { vector[20] x; } model { x ~ cauchy(0, 1); }").laplace()


def test_generate(fit):
    code = "parameters { real a; real b; real<lower=0> sigma; } generated quantities { real at_two = a + 2 * b; }"
    assert_allclose(stanlift.Model(code).generate(fit)["at_two"], fit["a"] + 2 * fit["b"])


def test_seeds(model, fit):
    assert model.sample(seed=np.int64(1), threads=1) == fit
    assert model.sample(seed=2) != fit
    assert model.sample(seed=2**64 - 1, draws=1).details["seed"] == 2**64 - 1
    code = "transformed data { real x = normal_rng(0, 1); } generated quantities { real y = x; }"
    assert len({stanlift.Model(code, seed=seed).constrain([])["y"] for seed in [1, 1, 2]}) == 2


def test_starts(model, fit, tmp_path):
    still = {"step_size": 1e-12, "inverse_metric": [1, 1, 1]}

    def starts(init):
        return model.sample(init=init, chains=2, warmup=0, draws=1, adaptation=[still], max_tree_depth=1)["a"][:, 0]

    (tmp_path / "init.json").write_text('{"a": 3}')
    assert_allclose(starts([{"a": 1}, {"a": 2}]), [1, 2])
    assert_allclose(starts(tmp_path / "init.json"), [3, 3])
    assert_allclose(starts([4, 0, 0]), [4, 4])
    assert_allclose(starts([[5, 0, 0], [6, 0, 0]]), [5, 6])
    assert_allclose(starts(np.array([[5, 0, 0], [6, 0, 0]])), [5, 6])
    assert_allclose(starts(fit), fit["a"][:2, -1])
    assert_allclose(starts("pathfinder"), [1, 1], atol=0.4)


def test_reused_adaptation(model, fit):
    assert_array_equal(model.sample(adaptation=fit, init=fit, warmup=0)["stepsize__"], fit["stepsize__"])


def test_explain_and_emit(model):
    assert "y ~ normal" in model.explain()
    assert "fn " in model.emit()
    assert model.emit("constrain", after="lower").startswith("// after lower")


def test_print_reaches_standard_output(capsys):
    model = stanlift.Model('transformed data { print("bound"); } parameters { real x; } model { print("x=", x); }')
    model.log_density_gradient([2.0])
    assert capsys.readouterr().out == "bound\nx=2\n"
