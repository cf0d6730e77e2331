"""Times one step of SVI in stanlift, Pyro and NumPyro: the same model, independent normals, one particle and Adam.

    python benchmarks/variational/steps.py target/release/stanlift

It needs numpy, pyro-ppl and numpyro. Every program computes in double precision. They take turns, and each keeps its
best time. Pyro's checks are off, and both peers are handed their batches ready drawn.
"""

import argparse
import json
import resource
import subprocess
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import jax
import numpy as np
import numpyro
import numpyro.infer.autoguide
import pyro
import pyro.infer.autoguide
import torch

STEP_SIZE = 0.01
BATCH = 128
ROUNDS = 3

Timer = Callable[[], float]
"""Makes some steps, and returns the seconds that each took."""


@dataclass
class Case:
    """A model in Stan, and as a function of Pyro or NumPyro, its data, and a batch's rows."""

    name: str
    stan: str
    data: dict[str, Any]
    model: Callable[[Any, dict[str, Any], Any], None]
    options: list[str] = field(default_factory=list)

    def batches(self, count: int) -> Any:
        rows = self.data["N"]
        return np.random.default_rng(2).integers(rows, size=(count, min(rows, BATCH)))


def eight_schools() -> Case:
    """The coaching experiments of Rubin (1981), not centred."""

    def model(library: Any, data: dict[str, Any], _rows: Any) -> None:
        distributions = library.distributions
        mu = library.sample("mu", distributions.Normal(0.0, 5.0))
        tau = library.sample("tau", distributions.HalfCauchy(5.0))
        with library.plate("schools", 8):
            eta = library.sample("eta", distributions.Normal(0.0, 1.0))
            library.sample("y", distributions.Normal(mu + tau * eta, data["sigma"]), obs=data["y"])

    stan = """
        data { int N; vector[N] y; vector[N] sigma; }
        parameters { real mu; real<lower=0> tau; vector[N] eta; }
        model { mu ~ normal(0, 5); tau ~ cauchy(0, 5); eta ~ std_normal(); y ~ normal(mu + tau * eta, sigma); }"""
    data = {"N": 8, "y": [28, 8, -3, 7, -1, 1, 18, 12], "sigma": [15, 10, 16, 11, 9, 11, 10, 18]}
    return Case("Eight schools", stan, data, model)


def logistic(rows: int, columns: int) -> Case:
    """A regression on simulated data, in minibatches."""

    def model(library: Any, data: dict[str, Any], batch: Any) -> None:
        distributions = library.distributions
        beta = library.sample("beta", distributions.Normal(0.0, 1.0).expand([columns]).to_event(1))
        with library.plate("batch", BATCH), scale(library)(scale=rows / BATCH):
            library.sample("y", distributions.Bernoulli(logits=data["x"][batch] @ beta), obs=data["y"][batch])

    def scale(library: Any) -> Any:
        return pyro.poutine.scale if library is pyro else numpyro.handlers.scale

    stan = """
        data { int N; int K; matrix[N, K] x; array[N] int y; }
        parameters { vector[K] beta; }
        model { beta ~ std_normal(); y ~ bernoulli_logit(x * beta); }"""
    rng = np.random.default_rng(1)
    x = rng.normal(size=(rows, columns)).round(3)
    y = x @ rng.normal(size=columns) / np.sqrt(columns) > rng.logistic(size=rows)
    data = {"N": rows, "K": columns, "x": x.tolist(), "y": y.astype(int).tolist()}
    return Case(f"Logistic, {rows:,} × {columns}", stan, data, model, ["--batch", f"N={BATCH}"])


def seconds(work: Callable[[], object]) -> float:
    """By the clock or the processor, whichever is less: a busy machine inflates the first, and threads the second."""

    def clocks() -> tuple[float, float]:
        children = resource.getrusage(resource.RUSAGE_CHILDREN)
        return time.perf_counter(), time.process_time() + children.ru_utime + children.ru_stime

    before = clocks()
    work()
    return min(end - start for start, end in zip(before, clocks(), strict=True))


def stanlift_timer(case: Case, command: str, folder: Path) -> Timer:
    """Times the whole command, less a run of no steps."""
    (folder / "model.stan").write_text(case.stan)
    (folder / "data.json").write_text(json.dumps(case.data))
    fixed = [command, "svi", f"{folder}/model.stan", "--data", f"{folder}/data.json", "--output", str(folder)]
    fixed += ["--force", "--step-size", str(STEP_SIZE), "--search", "0", "--draws", "0", *case.options]
    steps = 20_000 if case.options else 1_000_000

    def run(count: int) -> float:
        return seconds(lambda: subprocess.run([*fixed, "--steps", str(count)], check=True, capture_output=True))

    fixed_cost = min(run(0) for _ in range(ROUNDS))
    return lambda: (run(steps) - fixed_cost) / steps


def pyro_timer(case: Case) -> Timer:
    data = {name: torch.tensor(value, dtype=torch.float64) for name, value in case.data.items()}
    batches = list(torch.tensor(case.batches(100)))

    def model(rows: Any) -> None:
        case.model(pyro, data, rows)

    guide = pyro.infer.autoguide.AutoNormal(model)
    svi = pyro.infer.SVI(model, guide, pyro.optim.Adam({"lr": STEP_SIZE}), pyro.infer.Trace_ELBO())

    def run() -> None:
        for rows in batches:
            svi.step(rows)

    pyro.clear_param_store()
    run()
    return lambda: seconds(run) / len(batches)


def numpyro_timer(case: Case, is_scan: bool) -> Timer:
    """Calls the jitted step from Python, or compiles the whole loop with `scan`."""
    data = {name: jax.numpy.array(value, dtype=float) for name, value in case.data.items()}
    batches = jax.numpy.array(case.batches(5_000 if is_scan else 1_000))

    def model(rows: Any) -> None:
        case.model(numpyro, data, rows)

    guide = numpyro.infer.autoguide.AutoNormal(model)
    svi = numpyro.infer.SVI(model, guide, numpyro.optim.Adam(STEP_SIZE), numpyro.infer.Trace_ELBO())
    first = svi.init(jax.random.PRNGKey(0), batches[0])
    step, scan = jax.jit(svi.update), jax.jit(lambda state, rows: jax.lax.scan(svi.update, state, rows))
    separate = [] if is_scan else list(batches)

    def run() -> None:
        state = scan(first, batches) if is_scan else first
        for rows in separate:
            state, _ = step(state, rows)
        jax.block_until_ready(state)

    run()
    return lambda: seconds(run) / len(batches)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("stanlift", help="the command, built for release")
    parser.add_argument("--only", default="", help="time only the models whose names hold this")
    arguments = parser.parse_args()
    torch.set_default_dtype(torch.float64)
    pyro.enable_validation(False)
    numpyro.enable_x64()
    print(f"Pyro {pyro.__version__}, PyTorch {torch.__version__}, NumPyro {numpyro.__version__}, JAX {jax.__version__}")
    for case in [eight_schools(), logistic(100_000, 20), logistic(10_000, 200)]:
        if arguments.only not in case.name:
            continue
        with tempfile.TemporaryDirectory() as folder:
            timers = {
                "stanlift": stanlift_timer(case, arguments.stanlift, Path(folder)),
                "Pyro": pyro_timer(case),
                "NumPyro, jitted step": numpyro_timer(case, is_scan=False),
                "NumPyro, in scan": numpyro_timer(case, is_scan=True),
            }
            rounds = [{name: timer() for name, timer in timers.items()} for _ in range(ROUNDS)]
        best = {name: min(times[name] for times in rounds) for name in timers}
        print(case.name)
        for name, step in best.items():
            print(f"  {name:22}{step * 1e6:10.2f} µs{step / best['stanlift']:10.1f}×")


if __name__ == "__main__":
    main()
