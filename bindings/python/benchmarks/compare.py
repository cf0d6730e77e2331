"""Times the package beside the command, and its gradient call beside stanli's and BridgeStan's.

    pip install stanli bridgestan
    python bindings/python/benchmarks/compare.py target/release/stanlift examples/*.stan

Each program has its data in a JSON file beside it. A figure is the best of several runs, taken in turn with its rivals'.
"""

import json
import subprocess
import sys
import tempfile
import timeit
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import stanli

import stanlift


def best(rivals: dict[str, Callable[[], object]], calls: int, rounds: int) -> dict[str, float]:
    """The seconds that a call of each takes."""
    times = [[timeit.timeit(rival, number=calls) / calls for rival in rivals.values()] for _ in range(rounds)]
    return dict(zip(rivals, np.min(times, axis=0), strict=True))


def compare(command: str, program: Path, scratch: Path) -> None:
    data = program.with_suffix(".json")

    def run(method: str, *options: str | Path) -> bytes:
        return subprocess.check_output([command, method, program, "--data", data, *options], stderr=subprocess.DEVNULL)

    model = stanlift.Model(file=program, data=data)
    point = np.full(model.dim, 0.1)
    (scratch / "at.json").write_text(json.dumps([point.tolist()]))
    alone = json.loads(run("bench", "--at", scratch / "at.json"))["gradient_ns"]
    gradients = {
        "stanlift": model.log_density_gradient,
        "stanli": stanli.Model(stan_file=program, data=data.read_text()).log_prob_grad,
        "BridgeStan over stanli": stanli.bridgestan_model(program, data=data.read_text()).log_density_gradient,
    }
    calls = best({name: partial(gradient, point) for name, gradient in gradients.items()}, calls=200, rounds=50)
    fits = {
        "Python": lambda: stanlift.Model(file=program, data=data).sample(progress=False).summary(),
        "command": lambda: run("sample", "--output", scratch / "fit", "--force"),
    }
    print(program.stem)
    print(f"  gradient, ns: alone {alone:.0f}", *(f"{name} {1e9 * time:.0f}" for name, time in calls.items()), sep="; ")
    print("  source to summary, ms:", "; ".join(f"{name} {1e3 * it:.1f}" for name, it in best(fits, 1, 5).items()))


if __name__ == "__main__":
    warnings.simplefilter("ignore", stanlift.StanWarning)
    with tempfile.TemporaryDirectory() as folder:
        for path in sys.argv[2:]:
            compare(sys.argv[1], Path(path), Path(folder))
