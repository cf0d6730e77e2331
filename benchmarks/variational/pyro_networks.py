"""examples/vae.stan and examples/deep_markov.stan as Pyro programs.

Each takes its weights from a stanlift store, whose tables are laid out as `torch.nn.functional.linear` wants them.
"""

import pyro
import pyro.distributions as dist
import torch
from pyro.distributions.transforms import AffineAutoregressive
from pyro.nn import AutoRegressiveNN
from torch import Tensor, nn
from torch.nn.functional import linear, pad, relu, softplus
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence


class Network(nn.Module):
    def __init__(self, weights: dict[str, Tensor]) -> None:
        super().__init__()
        self.weights = nn.ParameterDict({name: weight.clone() for name, weight in weights.items()})

    def layer(self, name: str, x: Tensor) -> Tensor:
        return linear(x, self.weights[f"w_{name}"], self.weights[f"b_{name}"])


class Autoencoder(Network):
    def model(self, x: Tensor, total: int) -> None:
        pyro.module("autoencoder", self)
        with pyro.plate("images", total, subsample=x):
            zeros = x.new_zeros(len(x), len(self.weights["b_loc"]))
            z = pyro.sample("z", dist.Normal(zeros, 1.0).to_event(1))
            hidden = softplus(self.layer("decode2", softplus(self.layer("decode1", z))))
            pyro.sample("x", dist.Bernoulli(logits=self.layer("pixels", hidden)).to_event(1), obs=x)

    def guide(self, x: Tensor, total: int) -> None:
        with pyro.plate("images", total, subsample=x):
            hidden = softplus(self.layer("encode2", softplus(self.layer("encode1", x))))
            pyro.sample("z", dist.Normal(self.layer("loc", hidden), self.layer("scale", hidden).exp()).to_event(1))


class DeepMarkov(Network):
    """It runs only as far as the batch's longest chorale, and its recurrent network skips all padding."""

    def __init__(self, weights: dict[str, Tensor]) -> None:
        apart = ("_rnn", "_notes", "_flow1", "_flow2")
        super().__init__({name: weight for name, weight in weights.items() if not name.endswith(apart)})
        size, notes = weights["w_notes"].shape
        # The network has two biases or none, so its one bias is the weight of an input that is always 1.
        self.rnn = nn.RNN(notes + 1, size, nonlinearity="relu", bias=False)
        of_input = torch.column_stack([weights["w_notes"], weights["b_rnn"]])
        self.rnn.load_state_dict({"weight_ih_l0": of_input, "weight_hh_l0": weights["w_rnn"]})
        self.flows = nn.ModuleList(self.flow(weights, k) for k in range(len(weights["w_flow1"])))

    @staticmethod
    def flow(weights: dict[str, Tensor], k: int) -> AutoRegressiveNN:
        hidden, size = weights["w_flow1"][k].shape
        order = torch.arange(size)
        network = AutoRegressiveNN(size, [hidden], permutation=order.flip(0) if k % 2 else order)
        for layer, name in zip(network.layers, ["flow1", "flow2"], strict=True):
            layer.weight.data.copy_(weights[f"w_{name}"][k])
            layer.bias.data.copy_(weights[f"b_{name}"][k])
        return network

    def transition(self, z: Tensor) -> dist.Normal:
        gate = torch.sigmoid(self.layer("gate2", relu(self.layer("gate1", z))))
        proposal = self.layer("propose2", relu(self.layer("propose1", z)))
        loc = (1 - gate) * self.layer("keep", z) + gate * proposal
        return dist.Normal(loc, softplus(self.layer("spread", relu(proposal))))

    def model(self, x: Tensor, lengths: Tensor, total: int, kl_weight: float) -> None:
        pyro.module("markov", self)
        z = self.weights["z_start"].expand(len(lengths), -1)
        with pyro.plate("chorales", total, subsample=lengths):
            for t in range(int(lengths.max())):
                with pyro.poutine.scale(scale=kl_weight):
                    z = pyro.sample(f"z{t}", self.transition(z).to_event(1).mask(t < lengths))
                logits = self.layer("emit3", relu(self.layer("emit2", relu(self.layer("emit1", z)))))
                pyro.sample(f"x{t}", dist.Bernoulli(logits=logits).to_event(1).mask(t < lengths), obs=x[t])

    def futures(self, x: Tensor, lengths: Tensor) -> Tensor:
        """The state of the recurrent network at each time, having read from the end back to there."""
        rows = torch.arange(len(lengths))
        backwards = (lengths - 1 - torch.arange(int(lengths.max()))[:, None]).clamp(min=0)
        start = self.weights["h_end"].expand(1, len(lengths), -1).contiguous()
        inputs = pad(x[backwards, rows], (0, 1), value=1)
        packed, _ = self.rnn(pack_padded_sequence(inputs, lengths, enforce_sorted=False), start)
        return pad_packed_sequence(packed)[0][backwards, rows]

    def guide(self, x: Tensor, lengths: Tensor, total: int, kl_weight: float) -> None:
        z = self.weights["z_guess"].expand(len(lengths), -1)
        with pyro.plate("chorales", total, subsample=lengths), pyro.poutine.scale(scale=kl_weight):
            for t, future in enumerate(self.futures(x, lengths)):
                hidden = 0.5 * (torch.tanh(self.layer("past", z)) + future)
                base = dist.Normal(self.layer("loc", hidden), softplus(self.layer("scale", hidden))).to_event(1)
                # A transform remembers only its latest input, so one shared between times would have to be inverted.
                flows = [AffineAutoregressive(network, stable=True) for network in self.flows]
                guide = dist.TransformedDistribution(base, flows) if flows else base
                z = pyro.sample(f"z{t}", guide.mask(t < lengths))
