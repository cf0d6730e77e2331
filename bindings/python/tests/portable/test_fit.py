import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal, assert_equal

import stanlift


def test_the_posterior(fit, data):
    slope, intercept = np.polyfit(data["x"], data["y"], 1)
    assert (list(fit), fit.shape, fit["a"].shape) == (["a", "b", "sigma"], (4, 1000), (4, 1000))
    assert (fit["a"].mean(), fit["b"].mean()) == pytest.approx((intercept, slope), abs=0.02)


def test_declared_shapes(shapely):
    a, b, c = np.mgrid[1:3, 1:4, 1:5]
    assert shapely["m"].shape == (2, 5, 2, 3, 4)
    assert_array_equal(shapely["m"][1, 4], 100 * a + 10 * b + c)
    assert shapely["k"].dtype == np.int64
    assert_array_equal(shapely["z"][0, 0], [1 + 2j, 3 + 4j])
    assert shapely["nothing"].shape == (2, 5, 0)
    counts, (vectors, numbers) = shapely["t"]
    assert_array_equal(counts, shapely["k"])
    assert_array_equal(vectors[0, 0], np.stack([a, b], axis=-1)[:, :, 0])
    assert_array_equal(numbers[0, 0], (a + 1j * b)[:, :, 0])


def test_names(shapely):
    assert (shapely["m[2, 1, 3]"] == 213).all()
    assert shapely.stats["treedepth__"].dtype == np.int64
    assert shapely.warmup["k"].shape == (2, 300, 2, 3)
    assert "missing" not in shapely
    with pytest.raises(ValueError, match="read-only"):
        shapely["mu"][0] = 0


def test_chosen_variables_and_thinning(model, fit):
    part = model.sample(seed=1, variables=["sigma", "b"], thin=10)
    assert (list(part), part.warmup) == (["b", "sigma"], {})
    assert_array_equal(part["sigma"], fit["sigma"][:, ::10])


def test_summary(fit):
    summary = fit.summary()
    assert list(summary) == ["lp__", "a", "b", "sigma"]
    assert summary["b"]["median"] == pytest.approx(np.median(fit["b"]))
    assert summary.columns["r_hat"].max() < 1.01
    assert summary.warnings == []
    assert list(fit.summary("b")) == ["lp__", "b"]
    assert "No problems" in fit.diagnose()
    assert "ess_bulk" in repr(fit)
    assert "<td>sigma</td>" in fit._repr_html_()
    assert "<h1>&lt;i&gt;</h1>" in fit.report(title="<i>")


def test_loo_without_log_lik(code, data, fit):
    terms = "array[N] real log_lik; for (n in 1:N) log_lik[n] = normal_lpdf(y[n] | a + b * x[n], sigma);"
    explicit = stanlift.Model(f"{code} generated quantities {{ {terms} }}", data).generate(fit)
    assert_allclose(fit.log_likelihood()["y"], explicit["log_lik"])
    assert fit.loo().elpd == pytest.approx(explicit.loo().elpd)
    assert fit.loo().pareto_k.shape == (40,)
    with pytest.raises(stanlift.DataError, match="no variable called other"):
        fit.loo("other")


def test_csv_keeps_shapes_and_numbers(shapely, tmp_path):
    paths = shapely.to_csv(tmp_path)
    assert [path.name for path in paths] == ["chain-1.csv", "chain-2.csv"]
    read = stanlift.read_csv(tmp_path)
    assert_equal(dict(read), {name: draws for name, draws in shapely.items() if name != "nothing"})
    assert_equal(read.stats, shapely.stats)
    with pytest.raises(FileExistsError):
        shapely.to_csv(tmp_path)


def test_csv_of_approximations(model, tmp_path):
    for fit in [model.optimize().fit, model.laplace(), model.pathfinder()]:
        read = stanlift.read_csv(fit.to_csv(tmp_path / fit.method), model)
        assert_equal(dict(read), dict(fit))
        assert_equal({name: read[name] for name in fit.stats}, fit.stats)


def test_foreign_csv(tmp_path):
    (tmp_path / "a.csv").write_text("x.3,x.1,y.1\n1,2,3\n4,5,6\n")
    (tmp_path / "b.csv").write_text("x.3,x.1,y.1\n7,8,9\n")
    with pytest.warns(stanlift.StanWarning, match="the first 1 of each"):
        fit = stanlift.read_csv(tmp_path)
    assert_equal(dict(fit), {"x[3]": [[1], [7]], "x[1]": [[2], [8]], "y": [[[3]], [[9]]]})
    (tmp_path / "b.csv").write_text("x.3,x.1,y.1\n7,eight,9\n")
    with pytest.raises(stanlift.DataError, match=r"b\.csv, line 2"):
        stanlift.read_csv(tmp_path)
