"""The package and the command, which `STANLIFT` names, agree in their defaults and their files."""

import os
import subprocess
from pathlib import Path

import cmdstanpy
import pytest
from numpy.testing import assert_allclose, assert_equal

import stanlift

EXAMPLE = Path(__file__).parents[4] / "examples" / "logistic_regression"
PROGRAM, DATA = EXAMPLE.with_suffix(".stan"), EXAMPLE.with_suffix(".json")


def run(method):
    result = getattr(stanlift.Model(file=PROGRAM, data=DATA), method)()
    return result.fit if method == "optimize" else result


@pytest.mark.parametrize("method", ["sample", "optimize", "laplace", "pathfinder", "svi"])
def test_same_draws(method, tmp_path):
    command = [os.environ["STANLIFT"], method, PROGRAM, "--data", DATA, "--output", tmp_path]
    subprocess.run(command, check=True, capture_output=True)
    ours, theirs = run(method), stanlift.read_csv(tmp_path)
    assert list(ours) == list(theirs)
    for name in [*ours, *ours.stats]:
        assert_allclose(ours[name], theirs[name], rtol=1e-12)


@pytest.mark.parametrize("method", ["sample", "optimize", "laplace", "pathfinder", "svi"])
def test_cmdstanpy_reads_our_files(method, tmp_path):
    fit = run(method)
    fit.to_csv(tmp_path)
    name = next(iter(fit))
    assert_equal(cmdstanpy.from_output_files(tmp_path).stan_variable(name).ravel(), fit[name].ravel())
