"""Times the package beside the command, and its gradient call beside stanli's and BridgeStan's.

    pip install stanli bridgestan
    python bindings/python/benchmarks/compare.py target/release/stanlift examples/*.stan

Each program has its data in a JSON file beside it. A figure is the best of several runs, taken in turn with its rivals'.
"""

import json
import resource
import subprocess
import sys
import tempfile
import timeit
import warnings
from pathlib import Path

import numpy as np
import stanli

import stanlift


def best(rivals: dict[str, timeit.Timer], calls: int, rounds: int) -> dict[str, float]:
    """The seconds that a call of each takes."""
    times = [[rival.timeit(calls) / calls for rival in rivals.values()] for _ in range(rounds)]
    return dict(zip(rivals, np.min(times, axis=0), strict=True))


def processor_time() -> float:
    """That of all threads and of finished commands, which other work on the machine hardly changes."""
    usages = map(resource.getrusage, [resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN])
    return sum(usage.ru_utime + usage.ru_stime for usage in usages)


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
    timers = {name: timeit.Timer("f(x)", globals={"f": call, "x": point}) for name, call in gradients.items()}
    calls = best(timers, calls=200, rounds=50)
    print(program.stem)
    print(f"  gradient, ns: alone {alone:.0f}", *(f"{name} {1e9 * time:.0f}" for name, time in calls.items()), sep="; ")
    fits = {
        "Python": lambda: stanlift.Model(file=program, data=data).sample(progress=False).summary(),
        "command": lambda: run("sample", "--full-summary", "--output", scratch / "fit", "--force"),
    }
    for clock in [timeit.default_timer, processor_time]:
        times = best({name: timeit.Timer(fit, timer=clock) for name, fit in fits.items()}, calls=1, rounds=9)
        print(f"  fit, ms of {clock.__name__}:", "; ".join(f"{name} {1e3 * time:.1f}" for name, time in times.items()))


if __name__ == "__main__":
    warnings.simplefilter("ignore", stanlift.StanWarning)
    with tempfile.TemporaryDirectory() as folder:
        for path in sys.argv[2:]:
            compare(sys.argv[1], Path(path), Path(folder))
