import pickle

import numpy as np
import pytest

import stanlift


def test_a_program_error_shows_its_line():
    with pytest.raises(stanlift.ProgramError, match=r"mu ~ normal\(0, sgima\)") as caught:
        stanlift.Model("parameters { real mu; }\nmodel {\n  mu ~ normal(0, sgima);\n}")
    copy = pickle.loads(pickle.dumps(caught.value))
    assert (copy.file, copy.line, copy.column, str(copy)) == ("model.stan", 3, 18, str(caught.value))


def test_a_rejection_leaves_the_model_usable():
    model = stanlift.Model('parameters { real x; }\nmodel { if (x < 0) reject("x is ", x); target += x; }')
    for method in [model.log_density, model.log_density_gradient]:
        with pytest.raises(stanlift.RejectionError, match="x is -1") as caught:
            method([-1])
        assert caught.value.line == 2
    assert model.log_density_gradient([2])[0] == 2


def test_a_failed_run_keeps_its_draws():
    code = """parameters { real x; } model { x ~ std_normal(); }
    generated quantities { if (x > 2.5) fatal_error("too far"); }"""
    with pytest.raises(stanlift.RunError, match="too far") as caught:
        stanlift.Model(code).sample(chains=1, draws=10_000)
    assert caught.value.line == 2
    assert 0 < caught.value.fit["x"].max() <= 2.5


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"chains": 0}, "the number of chains must be from 1"),
        ({"chains": "4"}, "`chains` must be a whole number"),
        ({"draws": 1.5}, "`draws` must be a whole number"),
        ({"draws": 0}, "at least 1"),
        ({"seed": -1}, "`seed` must be a whole number"),
        ({"seed": 2**64}, "`seed` must be a whole number"),
        ({"metric": "dense"}, "one of auto, diagonal, low-rank"),
        ({"target_accept": 1}, "below 1"),
        ({"variables": ["c"]}, "`c`"),
        ({"init": [{"a": 1}] * 3}, "3 starts"),
        ({"init": True}, "`init` must be"),
        ({"adaptation": 3}, "`adaptation` must be"),
    ],
)
def test_bad_options(model, options, message):
    with pytest.raises(stanlift.ArgumentError, match=message):
        model.sample(**options)


@pytest.mark.parametrize("source", [{}, {"code": "", "file": "a.stan"}, {"code": "a.stan"}, {"code": 3}])
def test_exactly_one_source(source):
    with pytest.raises(stanlift.ArgumentError, match="`file`"):
        stanlift.Model(**source)


def test_divergences_warn_at_the_callers_line():
    model = stanlift.Model('parameters { real x; } model { x ~ std_normal(); if (x > 1) reject("no"); }')
    with pytest.warns(stanlift.StanWarning, match="diverged") as caught:
        fit = model.sample()
    assert caught[0].filename == __file__
    assert "diverge" in fit.diagnose()


def test_rejected_ints_are_nan():
    model = stanlift.Model('generated quantities { int k = 1; if (bernoulli_rng(0.5)) reject("<b>"); }')
    with pytest.warns(stanlift.StanWarning, match="NaN"):
        fit = model.sample()
    assert set(np.nan_to_num(fit["k"], nan=-1).flat) == {-1, 1}
    assert "&lt;b&gt;" in fit._repr_html_()
    assert "<b>\n" not in fit._repr_html_()
