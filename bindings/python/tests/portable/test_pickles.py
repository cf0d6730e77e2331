import pickle
from pathlib import Path

import pytest
from numpy.testing import assert_equal

import stanlift


def copy(value):
    return pickle.loads(pickle.dumps(value))


def test_copies_are_exact(model, fit, shapely):
    assert copy(model).sample(seed=1) == fit
    assert copy(fit).loo().elpd == fit.loo().elpd
    assert copy(model.optimize()) == model.optimize()
    assert_equal((dict(copy(shapely)), copy(shapely).warmup), (dict(shapely), shapely.warmup))
    assert_equal(copy(fit).adaptation, fit.adaptation)


def test_arrays_may_arrive_in_any_buffer(model, fit):
    buffers = []
    stored = pickle.dumps(model, protocol=5, buffer_callback=buffers.append)
    misaligned = [memoryview(b"-" + buffer.raw())[1:] for buffer in buffers]
    assert misaligned
    assert pickle.loads(stored, buffers=misaligned).sample(seed=1) == fit


def test_opening_a_fit_runs_nothing(capsys):
    stored = pickle.dumps(stanlift.Model('transformed data { print("ran"); }').sample())
    assert capsys.readouterr().out == "ran\n"
    assert pickle.loads(stored).shape == (4, 1000)
    assert capsys.readouterr().out == ""


def test_the_first_version_still_opens():
    """The file must never be rewritten: it stands for those that users have stored."""
    fit, mode = pickle.loads((Path(__file__).parent / "version-1.pickle").read_bytes())
    assert (fit.shape, fit.details["seed"], fit.warmup["mu"].shape) == ((2, 3), 7, (2, 20))
    assert_equal(fit["twice"], (2 * fit["mu"], [[5] * 3] * 2))
    assert fit.model.optimize()["mu"] == pytest.approx(mode["mu"]) == 2


def test_a_later_version_is_refused(model):
    with pytest.raises(stanlift.DataError, match="later version"):
        stanlift.Model.__new__(stanlift.Model).__setstate__({**model.__getstate__(), "version": 1000})
