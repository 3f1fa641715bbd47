#!/usr/bin/env python3
"""Fits the model that picks a precompiled design, and prints it as C++
for lib/Runtime/Ladder/Networks.inc.

    bench/portfolio.py build/bin/portfolio weights/portfolio.jsonl.xz

The first argument is bench/Portfolio.cpp, compiled, and the second has its records.
Standard error gets the model's share of the best speed in cross-validation, and the
order in which the recorded options add to the best speed. It needs PyTorch.
"""

import argparse
import json
import lzma
import subprocess
import sys
import textwrap
from typing import Any

import torch
from torch import Tensor, nn

UNITS, STEPS, FOLDS = 64, 600, 5
# A loss is the logarithm to base 2 of a time over the best one. No greater one counts.
WORST = 4
# What a sample adds to a sparse product, and the traits that need none.
SAMPLE_US, SIZES = 11, 6


def losses_of(records: list[Any], options: list[str]) -> Tensor:
    """Against the best of all that were recorded. An option that refused has inf."""
    times = [[own["times"].get(name, torch.inf) for name in options] for own in records]
    best = [[min(own["times"].values())] for own in records]
    return (torch.tensor(times) / torch.tensor(best)).log2()


def share(losses: Tensor) -> str:
    return f"{2 ** -losses.mean().item():.1%}"


def print_cover(records: list[Any]) -> None:
    names = sorted({name for own in records for name in own["times"]})
    losses, least = losses_of(records, names), torch.full((len(records), 1), WORST)
    while least.any():
        best = int(losses.minimum(least).sum(0).argmin())
        least = losses[:, [best]].minimum(least)
        print(f"  {share(least)} with {names[best]}", file=sys.stderr)


class Network:
    def __init__(self, traits: Tensor, losses: Tensor, reach: float) -> None:
        """Losses beyond `reach` need not be told apart."""
        torch.manual_seed(0)
        self.least, self.most = traits.amin(0), traits.amax(0)
        self.mean, self.scale = traits.mean(0), traits.std(0).clamp(min=0.05)
        self.hidden = nn.Linear(traits.shape[1], UNITS)
        self.output = nn.Linear(UNITS, losses.shape[1])
        parameters = [*self.hidden.parameters(), *self.output.parameters()]
        optimizer = torch.optim.AdamW(parameters, 0.02, weight_decay=0.1)
        schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, STEPS)
        ran, losses = losses.isfinite(), (losses * 3 / reach).clamp(max=WORST)
        for _ in range(STEPS):
            # With noise it cannot learn the matrices by heart.
            predicted = self(traits + 0.05 * self.scale * torch.randn_like(traits))
            # Squares make it wary of an option that is sometimes far slower.
            error = nn.functional.mse_loss(predicted[ran], losses[ran].clamp(max=3))
            # What counts most is the loss of the option that it would choose.
            chances = (predicted * -6).masked_fill(~ran, -torch.inf).softmax(1)
            regret = (chances * losses).sum(1).mean()
            optimizer.zero_grad()
            torch.autograd.backward(error + regret)
            optimizer.step()
            schedule.step()

    def __call__(self, traits: Tensor) -> Tensor:
        inputs = (traits.clamp(self.least, self.most) - self.mean) / self.scale
        predicted: Tensor = self.output(self.hidden(inputs).relu())
        return predicted

    def losses_of_choice(self, traits: Tensor, losses: Tensor) -> Tensor:
        """The runtime passes over an option that refuses."""
        predicted = self(traits).masked_fill(losses.isinf(), torch.inf)
        return losses.gather(1, predicted.argmin(1, keepdim=True))

    def print(self, name: str) -> None:
        weights = self.hidden.weight / self.scale
        parts = {
            "Least": self.least,
            "Most": self.most,
            "Hidden": torch.vstack([self.hidden.bias - weights @ self.mean, weights.T]),
            "Output": torch.vstack([self.output.bias, self.output.weight.T]),
        }
        for part, numbers in parts.items():
            text = ", ".join(f"{number:.4f}" for number in numbers.flatten().tolist())
            print(f"constexpr float k{name}{part}[] = {{")
            print(textwrap.fill(text, 120, break_on_hyphens=False), "};", sep="\n")
        names = ", ".join(f"k{name}{part}" for part in parts)
        print(f"constexpr Network k{name}Network{{{names}}};")


def fit(
    name: str, records: list[Any], count: int | None, losses: Tensor, reach: float
) -> Tensor:
    """Prints the network that sees so many traits. Returns its losses on matrices
    that it was not fitted to."""
    traits = torch.tensor([own["traits"][:count] for own in records])
    folds = torch.tensor([own["matrix"] for own in records]) % FOLDS
    chosen = torch.empty(len(records), 1)
    for held in (folds == fold for fold in range(FOLDS)):
        network = Network(traits[~held], losses[~held], reach)
        chosen[held] = network.losses_of_choice(traits[held], losses[held])
    print(
        f"{name}: {share(chosen)} in {len(records)} records,",
        f"and {share(losses.amin(1))} with its best option",
        file=sys.stderr,
    )
    Network(traits, losses, reach).print(name)
    return chosen


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("program")
    parser.add_argument("records")
    arguments = parser.parse_args()
    listed = subprocess.check_output([arguments.program], text=True).splitlines()
    with lzma.open(arguments.records, "rt") as lines:
        records = [json.loads(line) for line in lines]
    if any(own.get("sparseditto_portfolio") != 1 for own in records):
        sys.exit(f"{arguments.records} holds something else than records of version 1")

    print("// Generated by bench/portfolio.py.")
    pairs = [line.split("\t") for line in listed]
    for op in ("spmv", "spmm", "spgemm"):
        own = [record for record in records if record["op"] == op]
        losses = losses_of(own, [name for other, name in pairs if other == op])
        if op == "spgemm":
            sampled = fit("SampledSpgemm", own, None, losses, 3)
            best = torch.tensor([[min(record["times"].values())] for record in own])
            with_sample = (2**sampled + SAMPLE_US / best).log2()
            fit("Spgemm", own, SIZES, torch.hstack([losses, with_sample]), 3)
        else:
            fit(op.title(), own, None, losses, 0.75)
        print_cover(own)


if __name__ == "__main__":
    main()
