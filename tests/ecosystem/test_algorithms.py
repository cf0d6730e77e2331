"""CmdStanPy reads what `optimize`, `laplace`, `pathfinder` and `generate` write. STANLIFT names the command."""

import os
import subprocess
from pathlib import Path

import cmdstanpy
import numpy as np
import pytest

MODEL = "parameters { matrix[2, 2] m; } model { to_vector(m) ~ normal([1, 2, 3, 4], 0.01); }"
M = [[1, 3], [2, 4]]


def run(folder: Path, command: str, model: str, *options: object) -> Path:
    (folder / "m.stan").write_text(model)
    arguments = [command, folder / "m.stan", "--output", folder / command, *options]
    subprocess.run([os.environ["STANLIFT"], *arguments], check=True, capture_output=True)
    return folder / command


def test_optimize(tmp_path):
    fit = cmdstanpy.from_csv(run(tmp_path, "optimize", MODEL), method="optimize")
    assert fit.converged
    np.testing.assert_allclose(fit.stan_variable("m"), M, atol=1e-6)


@pytest.mark.parametrize("method", ["laplace", "pathfinder"])
def test_approximations(tmp_path, method):
    draws = cmdstanpy.from_csv(run(tmp_path, method, MODEL, "--draws", "200"), method=method).stan_variable("m")
    assert len(draws) == 200
    np.testing.assert_allclose(draws.mean(0), M, atol=0.01)


@pytest.mark.parametrize("method", ["sample", "laplace"])
def test_generate(tmp_path, method):
    earlier, model = run(tmp_path, method, MODEL), MODEL + "generated quantities { real total = sum(m); }"
    totals = cmdstanpy.from_csv(run(tmp_path, "generate", model, "--fit", earlier)).stan_variable("total")
    np.testing.assert_allclose(totals, cmdstanpy.from_csv(earlier).stan_variable("m").sum((1, 2)))
