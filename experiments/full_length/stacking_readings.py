"""The error of the thesis's three methods after pre-training, under each way of reading its few words on them."""

import copy
from dataclasses import dataclass
from itertools import pairwise
from statistics import fmean, stdev

import torch
from torch import nn

from layerwise import SCG
from layerwise.data.mnist import Mnist
from layerwise.stages.stopping import WINDOW, has_flattened

WIDTHS, VARIATION, MOST_ITERATIONS = (784, 1000, 500, 250, 30), 0.1, 100
ALL = ("stacked", "freeze", "no_freeze")


@dataclass(frozen=True)
class Reading:
    linear_outputs: bool = False  # of the inner shallow autoencoders, which gain their tanh only when stacked
    counts_rejected: bool = False
    summed: bool = False  # the error over the rows, which makes SCG's first λ negligible
    start_deviation: float = 0.0  # of normal weights, times √fan-in; 0 is ours, uniform within ±1/√fan-in
    last_iterations: int = MOST_ITERATIONS  # at the most, for the innermost pair
    methods: tuple[str, ...] = ("stacked",)


READINGS = {
    "Ours": Reading(methods=ALL),
    "Linear outputs": Reading(linear_outputs=True),
    "Rejected steps count": Reading(counts_rejected=True),
    "Summed error": Reading(summed=True),
    "The last pair stops after five": Reading(last_iterations=WINDOW),
    "Weights of deviation 0.7/√fan-in": Reading(start_deviation=0.7, methods=ALL),
    "Weights of deviation 0.8/√fan-in": Reading(start_deviation=0.8, methods=ALL),
    "Weights of deviation 1/√fan-in, as in Netlab": Reading(start_deviation=1, methods=ALL),
}


def new_pairs(reading):
    torch.manual_seed(0)
    pairs = [(nn.Linear(outer, inner), nn.Linear(inner, outer)) for outer, inner in pairwise(WIDTHS)]
    for layer in sum(pairs, ()):
        nn.init.zeros_(layer.bias)
        if reading.start_deviation:
            nn.init.normal_(layer.weight, std=reading.start_deviation * layer.in_features**-0.5)
    return pairs


def unrolled(pairs):
    layers = [encoder for encoder, _ in pairs] + [decoder for _, decoder in reversed(pairs)]
    return nn.Sequential(*(part for layer in layers for part in (layer, nn.Tanh())))[:-1]


def sse(network, inputs, targets):
    return (network(inputs) - targets).square().sum() / len(inputs)


def train(network, trained, inputs, targets, reading, most=MOST_ITERATIONS):
    """Until the thesis's rule stops it. Returns the number of iterations."""
    parameters, errors = list(nn.ModuleList(trained).parameters()), []
    optimizer = SCG(parameters, fixed_objective=True)

    def loss():
        return sse(network, inputs, targets) * (len(inputs) if reading.summed else 1)

    def closure():
        optimizer.zero_grad()
        (value := loss()).backward(inputs=parameters)
        return value

    for _ in range(most):
        errors.append(optimizer.step(closure, loss).item())
        recent = errors[-WINDOW:]
        repeats = reading.counts_rejected and len(recent) == WINDOW and stdev(recent) <= VARIATION * fmean(recent)
        if repeats or has_flattened(errors, VARIATION):
            break
    return len(errors)


def grow(method, pairs, rows, reading):
    """Trains the inner pairs, and yields the iterations that each took."""
    for depth, pair in enumerate(pairs[1:], 1):
        network = unrolled(pairs[: depth + 1])
        codes = network[: 2 * depth](rows).detach()
        if method == "stacked":
            shallow = unrolled([pair]).append(nn.Identity() if reading.linear_outputs else nn.Tanh())
            most = reading.last_iterations if pair is pairs[-1] else MOST_ITERATIONS
            yield train(shallow, pair, codes, codes, reading, most)
        elif method == "freeze":
            yield train(network[2 * depth :], pair, codes, rows, reading)
        else:
            yield train(network, [network], rows, rows, reading)


def main():
    chunk = Mnist(chunk=0).load()
    rows, test = torch.from_numpy(chunk.train.values), torch.from_numpy(chunk.test.values)
    for name, reading in READINGS.items():
        start = new_pairs(reading)
        first = train(unrolled(start[:1]), start[0], rows, rows, reading)
        for method in reading.methods:
            pairs = copy.deepcopy(start)
            iterations = [first, *grow(method, pairs, rows, reading)]
            with torch.no_grad():
                print(f"{name}: {method} {sse(unrolled(pairs), test, test):.1f} after {iterations}", flush=True)


if __name__ == "__main__":
    main()
