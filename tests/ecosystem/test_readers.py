"""CmdStanPy, ArviZ and CmdStan's stansummary read what `stanlift sample` writes.

STANLIFT names the command, and CMDSTAN the folder that holds bin/stansummary.
"""

import csv
import os
import subprocess
from pathlib import Path

import arviz
import cmdstanpy
import numpy as np
import pytest

MODEL = """
parameters { real a, b; matrix[2, 3] m; }
model { a ~ normal(3, 1); b ~ normal(a, 0.05); to_vector(m) ~ normal([1, 2, 3, 4, 5, 6], 0.01); }
generated quantities { int heads = binomial_rng(10, 0.5); }
"""
M = [[1, 3, 5], [2, 4, 6]]
# The options of a run, and how many draws each of its chains keeps from warmup and after it.
# ArviZ miscounts a warmup that the thinning does not divide, in CmdStan's files too.
RUNS = [("", 0, 1000), ("--warmup 201 --draws 500 --thin 3 --save-warmup", 67, 167)]


def sample(folder: Path, model: str, options: str) -> Path:
    (folder / "m.stan").write_text(model)
    command = [os.environ["STANLIFT"], "sample", folder / "m.stan", "--output", folder / "fit", *options.split()]
    subprocess.run(command, check=True, capture_output=True)
    return folder / "fit"


def files(fit: Path) -> list[str]:
    return sorted(map(str, fit.glob("*.csv")))


def written(fit: Path, column: str, draws: int) -> np.ndarray:
    """The last draws of each chain, read without any of the tools under test."""
    chains = ((line for line in Path(file).read_text().splitlines() if line[0] != "#") for file in files(fit))
    return np.array([[float(row[column]) for row in csv.DictReader(lines)][-draws:] for lines in chains])


@pytest.mark.parametrize(("options", "warmup", "draws"), RUNS)
def test_cmdstanpy(tmp_path, options, warmup, draws):
    folder = sample(tmp_path, MODEL, options)
    fit = cmdstanpy.from_csv(folder)
    assert fit.draws(inc_warmup=warmup > 0).shape == (warmup + draws, 4, 16)
    np.testing.assert_array_equal(fit.stan_variable("a"), written(folder, "a", draws).ravel())
    np.testing.assert_allclose(fit.stan_variable("m").mean(0), M, atol=0.01)
    np.testing.assert_array_equal(fit.step_size, written(folder, "stepsize__", draws)[:, 0])
    assert fit.inv_metric.shape == (4, 8)


@pytest.mark.parametrize(("options", "warmup", "draws"), RUNS)
def test_arviz(tmp_path, options, warmup, draws):
    folder = sample(tmp_path, MODEL, options)
    fit = arviz.from_cmdstan(files(folder), save_warmup=warmup > 0)
    np.testing.assert_allclose(fit.posterior["a"], written(folder, "a", draws), rtol=1e-14)
    np.testing.assert_allclose(fit.posterior["m"].mean(("chain", "draw")), M, atol=0.01)
    assert fit.sample_stats["diverging"].shape == (4, draws)
    assert all(float(seconds) > 0 for seconds in fit.posterior.attrs["total_time_seconds"])
    assert not warmup or fit.warmup_posterior["a"].shape == (4, warmup)


@pytest.mark.parametrize(("options", "warmup", "draws"), RUNS)
def test_stansummary(tmp_path, options, warmup, draws):
    folder, table = sample(tmp_path, MODEL, options), tmp_path / "summary.txt"
    command = [Path(os.environ["CMDSTAN"], "bin/stansummary"), "--sig_figs=9", f"--csv_filename={table}"]
    subprocess.run([*command, *files(folder)], check=True, capture_output=True)
    means = {row["name"]: row["Mean"] for row in csv.DictReader(table.read_text().splitlines())}
    assert float(means["a"]) == pytest.approx(written(folder, "a", draws).mean(), rel=1e-7)
    assert float(means["m[1,2]"]) == pytest.approx(3, abs=0.01)


def test_a_program_without_parameters(tmp_path):
    folder = sample(tmp_path, "generated quantities { real x = normal_rng(0, 1); }", "--draws 10")
    np.testing.assert_array_equal(cmdstanpy.from_csv(folder).stan_variable("x"), written(folder, "x", 10).ravel())
    assert arviz.from_cmdstan(files(folder)).posterior["x"].shape == (4, 10)
