"""Variational inference."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose

import stanlift

MEAN = "data { int N; vector[N] y; } parameters { real mu; } model { y ~ normal(mu, 2); }"
DATA = {"N": 16, "y": np.arange(16) / 5}


def test_a_guide_recovers_a_normal_posterior():
    fit = stanlift.Model(MEAN, DATA).svi("full-rank", draws=4000)
    assert (fit.method, list(fit.stats), fit.details["converged"]) == ("svi", ["lp__", "log_p__", "log_g__"], True)
    assert_allclose([fit["mu"].mean(), fit["mu"].std()], [1.5, 0.5], atol=0.03)
    assert_allclose(fit.details["trace"][-10:], fit.details["elbo"], atol=0.05)


def test_a_programs_guide_learns_from_minibatches():
    code = MEAN + "guide parameters { real loc; real<lower=0> scale; } guide { mu ~ normal(loc, scale); }"
    fit = stanlift.Model(code, DATA).svi(batch={"N": 4}, anneal=100, draws=0)
    learned = pickle.loads(pickle.dumps(fit)).details["learned"]
    assert_allclose([learned["loc"], learned["scale"]], [1.5, 0.5], atol=0.05)


def test_learned_values_keep_their_shapes():
    code = """parameters { matrix[2, 3] m; tuple(real, complex) t; real x; }
        model { to_vector(m) ~ std_normal(); [t.1, abs(t.2), x] ~ std_normal(); }
        guide { x ~ std_normal(); }"""
    learned = pickle.loads(pickle.dumps(stanlift.Model(code).svi(steps=1, draws=0))).details["learned"]
    assert (learned["m"].shape, learned["t"][1].dtype) == ((2, 3), np.complex128)


def test_resuming_is_exact(tmp_path):
    model = stanlift.Model(MEAN, DATA)
    part, path = pickle.loads(pickle.dumps(model.svi(steps=300, draws=0))), tmp_path / "part.safetensors"
    path.write_bytes(part.details["store"])
    for resume in [part, part.details["store"], path, str(path)]:
        assert model.svi(steps=700, resume=resume) == model.svi(steps=700)
    with pytest.raises(stanlift.DataError, match="`normal`, not `iaf`"):
        model.svi("iaf", resume=part)


@pytest.mark.parametrize("options", [{"guide": "best"}, {"batch": 4}, {"batch": {"N": 17}}, {"step_size": -1}])
def test_bad_options(options):
    with pytest.raises(stanlift.ArgumentError):
        stanlift.Model(MEAN, DATA).svi(**options)
