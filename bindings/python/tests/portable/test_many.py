import pytest

import stanlift


def test_each_result_is_that_of_its_own_seed(code, data):
    fits = stanlift.fit_many(code, (data for _ in range(2)), seed=5, draws=50)
    assert fits == [stanlift.Model(code, data, seed=seed).sample(draws=50) for seed in [5, 6]]


def test_a_failure_loses_nothing_else(code, data, tmp_path):
    datasets = [data, {**data, "N": 3}, tmp_path / "missing.json", data]
    with pytest.warns(stanlift.StanWarning, match="2 of 4 fits failed"):
        results = stanlift.fit_many(code, datasets, method="optimize", then=lambda mode: float(mode["b"]))
    assert [type(result) for result in results] == [float, stanlift.DataError, FileNotFoundError, float]


def test_mistakes_common_to_all_are_raised(code, data):
    with pytest.raises(stanlift.ProgramError):
        stanlift.fit_many("model {", [data])
    with pytest.raises(TypeError, match="drawz"):
        stanlift.fit_many(code, [data], drawz=5)
    with pytest.raises(stanlift.ArgumentError, match="several data sets"):
        stanlift.fit_many(code, data)
