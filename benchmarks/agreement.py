"""Checks one training step of the built-in nets, through `convoy train`, against PyTorch in float64.

Rounding grows through a deep net, so Convoy may err three times as much as PyTorch does in fp32, or 1e-4 if that is
more. The loss, the gradients and the running statistics are each held to that. In bf16, the measure is PyTorch's
autocast.

On some inputs, rounding tips a ReLU or a maximum the other way, and a gradient then errs by percents: in PyTorch as in
Convoy, but on other inputs. That would fail a correct Convoy, or excuse a wrong one. A mistake shows on every input,
so each side is judged by its smallest error over a few.
"""

import argparse
import copy
import os
import sys
import tempfile
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

import dropout_masks
from program import PRECISIONS, convoy
from torch_nets import NETS, Net, convoy_names

SEED = 1
FACTOR = 3
FLOOR = 1e-4
MAX_INPUTS = 8
# Inputs this small seldom get Winograd's algorithm, as real ones do, unless it is asked for. It is always fp32,
# so bf16 gets the most to do without it.
CONVOLUTIONS = {"fp32": ("fastest", "winograd"), "bf16": ("direct",)}
# A step of plain SGD at this rate leaves -RATE times the gradient in place of each weight, to the last bit or so.
RATE = 2.0**30

type Results = dict[str, dict[str, Tensor]]  # "loss", "gradients" and "statistics", each by Convoy's names.


@dataclass(frozen=True)
class Case:
    """A small input, and what the built-in net does to it first: (x - mean) * scale."""

    shape: tuple[int, ...]
    mean: float = 114
    scale: float = 1 / 58


CASES = {
    "lenet": Case((8, 1, 28, 28), mean=0, scale=1 / 256),
    "alexnet": Case((2, 3, 99, 99)),
    "googlenet": Case((2, 3, 64, 64)),
    "vgg16": Case((2, 3, 32, 32)),
    "resnet18": Case((2, 3, 48, 48)),
    "resnet50": Case((2, 3, 48, 48)),
    "mobilenet-v2": Case((2, 3, 48, 48)),
    "cosmoflow": Case((1, 4, 32, 32, 32), mean=0, scale=1),
    "cosmoflow-sc18": Case((1, 1, 112, 112, 112), mean=0, scale=1),
}


@dataclass(frozen=True, order=True)
class Error:
    size: float
    tensor: str


class ConvoyDropout(nn.Module):
    def __init__(self, name: str, ratio: float) -> None:
        super().__init__()
        self.name = name
        self.ratio = ratio

    def forward(self, x: Tensor) -> Tensor:
        mask = dropout_masks.kept(SEED, self.name, self.ratio, *x.shape)
        return x * torch.from_numpy(mask) / (1 - self.ratio)


def make_model(net: Net, sample: tuple[int, ...]) -> nn.Module:
    """The net with Convoy's dropout masks, and no variable left at 0 or 1, where a mistake could hide."""
    model = net.build(sample)
    for name, module in list(model.named_modules()):
        if isinstance(module, nn.Dropout):
            model.set_submodule(name, ConvoyDropout(name, module.p))
        elif isinstance(module, nn.BatchNorm2d):
            for tensor in (module.weight, module.running_var):
                nn.init.uniform_(tensor, 0.5, 1.5)
            # With shifts around zero, an untrained ResNet-50 is so chaotic that fp32 errs by 20%, and anything passes.
            for tensor in (module.bias, module.running_mean):
                nn.init.uniform_(tensor, 0.5, 2.5)
    return model


def step_in_pytorch(net: Net, model: nn.Module, data: Tensor, labels: Tensor, *, autocast: bool = False) -> Results:
    """In the precision of `data`, or with bf16 where autocast uses it."""
    model = copy.deepcopy(model).to(data.dtype)
    with torch.autocast("cpu", torch.bfloat16, enabled=autocast):
        loss = net.loss(model(data), labels.to(data.dtype) if labels.is_floating_point() else labels)
    loss.backward()
    names = convoy_names(model)
    return {
        "loss": {"loss": loss.detach()},
        "gradients": {names[key]: parameter.grad for key, parameter in model.named_parameters()},
        "statistics": {names[key]: buffer for key, buffer in model.named_buffers() if key in names},
    }


def one_step(rate: float) -> list[str]:
    """The flags for one step of plain SGD."""
    settings = {"type": "SGD", "lr_policy": "fixed", "base_lr": rate, "momentum": 0, "weight_decay": 0, "max_iter": 1}
    return [word for field, value in settings.items() for word in ("--set", f"{field}={value}")]


def step_in_convoy(name: str, model: nn.Module, data: Tensor, labels: Tensor, flags: list[object]) -> Results:
    names, state = convoy_names(model), model.state_dict()
    before = {names[key]: state[key] for key in names}
    # A few labels may lack the last class, and the head would then shrink.
    classes = [] if labels.is_floating_point() else ["--classes", len(list(model.parameters())[-1])]
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        np.save(folder / "data.npy", data.numpy())
        np.save(folder / "labels.npy", labels.numpy())
        save_file(before, folder / "weights.safetensors")
        result = convoy(
            *("train", "--net", name, "--weights", folder / "weights.safetensors", "--out", folder / "run"),
            *("--data", f"{folder / 'data.npy'},{folder / 'labels.npy'}", "--batch", len(data), "--shuffle", "none"),
            *("--seed", SEED, *flags, *classes, *one_step(RATE)),
        )
        stored = load_file(folder / "run" / "model.safetensors")
    after = {key: tensor for key, tensor in stored.items() if not key.startswith("convoy.")}  # Not the preprocessing.
    if unmatched := before.keys() ^ after.keys():
        sys.exit(f"{name}: only one side has {', '.join(sorted(unmatched))}")
    parameters = {names[key] for key, _ in model.named_parameters()}
    return {
        "loss": {"loss": torch.tensor(result["loss"], dtype=torch.float64)},
        "gradients": {key: (before[key].double() - after[key].double()) / RATE for key in parameters},
        "statistics": {key: after[key] for key in after.keys() - parameters},
    }


def worst_error(actual: dict[str, Tensor], exact: dict[str, Tensor]) -> Error:
    """The largest error of any element, as a share of the largest value in its layer."""
    # Not in its tensor: a shift whose effect a later batch normalization undoes has a gradient of exactly zero.
    layers = {key: key.rpartition(".")[0] for key in exact}
    largest: dict[str, float] = defaultdict(float)
    for key, tensor in exact.items():
        largest[layers[key]] = max(largest[layers[key]], tensor.abs().max().item())
    differences = {key: (actual[key] - exact[key]).abs().nan_to_num(torch.inf).max().item() for key in exact}
    return max(Error(differences[key] / largest[layers[key]], key) for key in exact)


def note_errors(errors: dict[str, list[Error]], actual: Results, exact: Results) -> None:
    for part in filter(exact.get, exact):
        errors[part].append(worst_error(actual[part], exact[part]))


def judge(subject: str, ours: list[Error], theirs: list[Error]) -> bool:
    passed = min(ours).size <= max(FACTOR * min(theirs).size, FLOOR)
    verdict = "agrees" if passed else f"DISAGREES in {min(ours).tensor}"
    sizes = [" ".join(f"{error.size:.1e}" for error in errors) for errors in (ours, theirs)]
    print(f"{subject} {verdict}: Convoy errs by {sizes[0]}, PyTorch by {sizes[1]}", flush=True)
    return passed


def ways_to_compute(backends: list[str], precision: str) -> dict[str, list[str]]:
    """The flags of each, by its name."""
    ways = {choice: ["--convolutions", choice] for choice in CONVOLUTIONS[precision] if "native" in backends}
    others = {"torch": ["--backend", "torch"], "gpu": ["--device", "gpu"]}
    return ways | {name: flags for name, flags in others.items() if name in backends}


def agrees(name: str, ways: dict[str, list[str]], threads: int, precision: str) -> bool:
    net, case = NETS[name], CASES[name]
    torch.manual_seed(SEED)
    model = make_model(net, case.shape[1:])
    ours: dict[str, dict[str, list[Error]]] = {way: defaultdict(list) for way in ways}
    theirs: dict[str, list[Error]] = defaultdict(list)
    undecided = list(ways)
    for _ in range(MAX_INPUTS):
        raw, labels = torch.randn(case.shape) / case.scale + case.mean, net.random_labels(case.shape[0])
        data = (raw - case.mean) * case.scale
        exact = step_in_pytorch(net, model, data.double(), labels)
        note_errors(theirs, step_in_pytorch(net, model, data, labels, autocast=precision == "bf16"), exact)
        for way in undecided:
            flags: list[object] = [*ways[way], "--threads", threads, "--precision", precision]
            note_errors(ours[way], step_in_convoy(name, model, raw, labels, flags), exact)
        # Below the floor, no further input could change a verdict.
        undecided = [way for way in undecided if any(min(errors).size > FLOOR for errors in ours[way].values())]
        if not undecided:
            break

    verdicts = [judge(f"{name:15} {way:9} {part:11}", ours[way][part], theirs[part]) for way in ways for part in theirs]
    return all(verdicts)


def main() -> int:
    parser = argparse.ArgumentParser(prog="benchmarks/agreement", description=__doc__)
    parser.add_argument("nets", nargs="*", choices=CASES, metavar="NET", help=f"default: {' '.join(CASES)}")
    parser.add_argument("--threads", type=int, default=os.process_cpu_count(), help="default: %(default)s")
    parser.add_argument("--precision", choices=PRECISIONS, default="fp32", help="default: %(default)s")
    parser.add_argument(
        "--backend", choices=("native", "torch", "gpu"), action="append", help="may repeat; default: native"
    )
    args = parser.parse_args()
    torch.set_num_threads(args.threads)
    ways = ways_to_compute(args.backend or ["native"], args.precision)
    verdicts = [agrees(name, ways, args.threads, args.precision) for name in args.nets or CASES]
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
