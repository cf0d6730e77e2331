"""Times the gradient of each call in cases.py, in stanlift and in stanli's default and fast modes.

    python benchmarks/library/compare.py target/release/stanlift

It needs numpy and stanli. It prints a row for each call, in microseconds, and then the quartiles of each family. A dash
is a call that the peer does not compile. The last column is how far the two gradients differ, relative to their length.
"""

import argparse
import functools
import json
import math
import re
import subprocess
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
import stanli
from cases import Case, cases
from numpy.typing import NDArray

Timing = tuple[float, NDArray[np.float64]]
"""The microseconds of a gradient, and that gradient."""

PEER_SECONDS = 0.05


def in_stanlift(command: Path, backend: str, case: Case) -> Timing:
    with tempfile.TemporaryDirectory() as folder:
        program, data, point = (Path(folder) / name for name in ["model.stan", "data.json", "point.json"])
        program.write_text(case.program)
        data.write_text(json.dumps(case.data))
        point.write_text(json.dumps([case.point.tolist()]))

        def run(verb: str) -> Any:
            arguments: list[str | Path] = [verb, program, "--data", data, "--at", point, "--backend", backend]
            return json.loads(subprocess.check_output([command, *arguments]))

        return run("bench")["gradient_ns"] / 1e3, np.array(run("log-density")["grad"], float)


def in_stanli(case: Case, fast: bool) -> Timing:
    model = stanli.Model(stan_code=case.program, data=json.dumps(case.data), fast_math=fast)
    gradient = model.log_prob_grad(case.point)[1]
    return best_time(model, case.point) - cost_of_python(), gradient


@functools.cache
def cost_of_python() -> float:
    return best_time(stanli.Model(stan_code="parameters { real x; }"), np.zeros(1))


def best_time(model: Any, point: NDArray[np.float64]) -> float:
    times: list[float] = []
    end = time.perf_counter() + PEER_SECONDS
    while not times or time.perf_counter() < end:
        start = time.perf_counter()
        model.log_prob_grad(point)
        times.append(time.perf_counter() - start)
    return 1e6 * min(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("command", type=Path)
    parser.add_argument("--length", type=int, default=10_000, help="the square of a multiple of ten")
    parser.add_argument("--only", default="", help="a regular expression, for `family call`")
    parser.add_argument("--backend", default="native")
    arguments = parser.parse_args()

    speedups = defaultdict(list)
    print("family", "call", "stanlift", "stanli", "speed-up", "difference", sep="\t")
    for case in cases(arguments.length):
        if not re.search(arguments.only, f"{case.family} {case.call}"):
            continue
        ours, gradient = in_stanlift(arguments.command, arguments.backend, case)
        try:
            theirs, expected = min((in_stanli(case, fast) for fast in [False, True]), key=lambda timing: timing[0])
        except RuntimeError:
            print(case.family, case.call, f"{ours:.1f}", "-", "-", "-", sep="\t", flush=True)
            continue
        speedups[case.family].append(theirs / ours)
        difference = np.linalg.norm(gradient - expected) / max(1, math.hypot(*expected))
        figures = f"{ours:.1f}\t{theirs:.1f}\t{theirs / ours:.2f}\t{difference:.0e}"
        print(case.family, case.call, figures, sep="\t", flush=True)

    print("\nfamily", "calls", "slower", "least", "lower quartile", "median", "upper quartile", sep="\t")
    for family, ratios in speedups.items():
        quartiles = (f"{ratio:.2f}" for ratio in np.quantile(ratios, [0, 0.25, 0.5, 0.75]))
        print(family, len(ratios), sum(ratio < 1 for ratio in ratios), *quartiles, sep="\t")


if __name__ == "__main__":
    main()
