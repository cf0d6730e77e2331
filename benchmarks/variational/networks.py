"""Trains a network of docs/neural.md in stanlift and in Pyro, in turns, from the same first weights.

    cargo build --release --example vae --example deep_markov
    python benchmarks/variational/networks.py target/release/examples/vae IMAGES --hidden 400 --latent 10
    python benchmarks/variational/networks.py target/release/examples/deep_markov CHORALES --flows 2

It needs numpy, pyro-ppl and safetensors, and passes on to the example the options that it does not know. After each
round it prints every program's median time for a step, and its test ELBO. Pyro's checks are off.
"""

import argparse
import gzip
import json
import math
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyro
import torch
from pyro.infer import SVI, Trace_ELBO, TraceMeanField_ELBO
from pyro_networks import Autoencoder, DeepMarkov
from safetensors.torch import load_file
from torch import Tensor

Weights = dict[str, Tensor]
Rounds = Iterator[tuple[float, float]]
"""The milliseconds of a step and the test ELBO, at the start and after each round."""


def batches(total: int, size: int) -> Iterator[Tensor]:
    """Shuffles each epoch, and fills its last batch up from its first, as stanlift does."""
    while True:
        yield from torch.randperm(total).repeat(2)[: math.ceil(total / size) * size].split(size)


class Images:
    """The settings of examples/vae.rs."""

    def __init__(self, path: Path, weights: Weights) -> None:
        grey = np.frombuffer(gzip.decompress(path.read_bytes()), np.uint8, offset=16).reshape(-1, 28 * 28)
        images = torch.tensor(grey > 127, dtype=torch.get_default_dtype())
        self.train, self.test = images.tensor_split([len(images) * 9 // 10])
        network = Autoencoder(weights)
        self.svi = SVI(network.model, network.guide, pyro.optim.Adam({"lr": 1e-3}), TraceMeanField_ELBO())
        self.batches = batches(len(self.train), 128)

    def step(self, _number: int) -> None:
        self.svi.step(self.train[next(self.batches)], len(self.train))

    def test_elbo(self) -> float:
        return -float(self.svi.evaluate_loss(self.test, len(self.test))) / len(self.test)


class Chorales:
    """The settings of examples/deep_markov.rs."""

    def __init__(self, path: Path, weights: Weights) -> None:
        sets = json.loads(path.read_text())
        self.train, self.test = self.rolls(sets["train"]), self.rolls(sets["test"])
        scale = len(sets["train"]) / 20
        adam = {"lr": 3e-4, "betas": (0.96, 0.999), "lrd": 0.99996, "clip_norm": 10 * scale, "weight_decay": 2 * scale}
        network = DeepMarkov(weights)
        self.svi = SVI(network.model, network.guide, pyro.optim.ClippedAdam(adam), Trace_ELBO())
        self.batches = batches(len(sets["train"]), 20)
        self.annealing_steps = 1000 * math.ceil(scale)

    @staticmethod
    def rolls(chorales: list[Any]) -> tuple[Tensor, Tensor]:
        x = torch.zeros(max(map(len, chorales)), len(chorales), 88)
        for n, chorale in enumerate(chorales):
            for t, notes in enumerate(chorale):
                x[t, n, [note - 21 for note in notes]] = 1
        return x, torch.tensor([len(chorale) for chorale in chorales])

    def step(self, number: int) -> None:
        (x, lengths), rows = self.train, next(self.batches)
        self.svi.step(x[:, rows], lengths[rows], len(lengths), min(1, 0.2 + 0.8 * number / self.annealing_steps))

    def test_elbo(self) -> float:
        x, lengths = self.test
        return -float(self.svi.evaluate_loss(x, lengths, len(lengths), 1.0)) / int(lengths.sum())


def in_stanlift(command: list[str], steps: int) -> Rounds:
    total = 0
    while True:
        output = subprocess.check_output([*command, f"--steps={total}", f"--every={steps}"], text=True)
        milliseconds, elbo = map(float, output.split()[-2:])
        yield milliseconds, elbo
        total += steps


def in_pyro(kind: type[Images | Chorales], data: Path, first: Weights, dtype: torch.dtype, steps: int) -> Rounds:
    torch.set_default_dtype(dtype)
    experiment = kind(data, {name: weight.to(dtype) for name, weight in first.items()})
    state, total, times = None, 0, [math.nan]
    while True:
        # The store of parameters and the default type are global, and another precision has had its turn.
        with pyro.get_param_store().scope(state) as state:
            torch.set_default_dtype(dtype)
            for number in range(total - steps, total) if total else []:
                start = time.perf_counter()
                experiment.step(number)
                times.append(1e3 * (time.perf_counter() - start))
            elbo = experiment.test_elbo()
        yield statistics.median(times), elbo
        total, times = total + steps, []


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("example", type=Path)
    parser.add_argument("data", type=Path)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--steps", type=int, default=20, help="in each round")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--precisions", nargs="+", choices=["float64", "float32"], default=["float64", "float32"])
    arguments, options = parser.parse_known_args()
    torch.set_num_threads(arguments.threads)
    pyro.enable_validation(False)
    pyro.set_rng_seed(0)

    with tempfile.TemporaryDirectory() as folder:
        store = Path(folder) / "store.safetensors"
        command = [str(arguments.example), str(arguments.data), f"--store={store}", f"--threads={arguments.threads}"]
        runs = {"stanlift": in_stanlift(command + options, arguments.steps)}
        subprocess.run([*command, *options, "--steps=0"], check=True, stdout=subprocess.DEVNULL)
        first = {name: weight.clone() for name, weight in load_file(store).items() if "/" not in name}
        kind = Chorales if "w_rnn" in first else Images
        for name in arguments.precisions:
            runs[f"pyro_{name}"] = in_pyro(kind, arguments.data, first, getattr(torch, name), arguments.steps)
        print("steps", *(f"{name}_{column}" for name in runs for column in ["ms", "elbo"]), sep="\t")
        for number in range(arguments.rounds + 1):
            results = (f"{milliseconds:.1f}\t{elbo:.3f}" for milliseconds, elbo in map(next, runs.values()))
            print(number * arguments.steps, *results, sep="\t", flush=True)


if __name__ == "__main__":
    main()
