"""Exports nets from PyTorch to ONNX, and checks what Convoy makes of the files, through its command line.

The logits, and the loss, gradients and running statistics of one step, are held to PyTorch in float64 as in
benchmarks/agreement. Convoy then trains a step and exports the result; ONNX's checker must pass that, and ONNX Runtime
and a second import must give Convoy's logits. Every batch differs from the one that the file was exported with.
"""

import argparse
import copy
import logging
import os
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import torch
from safetensors.torch import load_file
from torch import Tensor, nn

from agreement import FLOOR, MAX_INPUTS, RATE, SEED, Error, Results, judge, one_step, worst_error
from onnx_nets import ARCHITECTURES, BATCH_NORMS, EXPORTERS, Exporter, models
from program import convoy

BATCH = 3


def unsettle(model: nn.Module, shifts: tuple[float, float]) -> None:
    """Leaves no tensor with equal elements, where a mistake could hide. Trained weights stay as they are."""
    for name, tensor in model.state_dict().items():
        if tensor.is_floating_point() and (tensor == tensor.flatten()[0]).all():
            is_shift = isinstance(model.get_submodule(name.rpartition(".")[0]), BATCH_NORMS) and "bias" in name
            nn.init.uniform_(tensor, *(shifts if is_shift else (-0.2, 0.2) if tensor.max() == 0 else (0.5, 1.5)))


def without_randomness(model: nn.Module) -> nn.Module:
    model = copy.deepcopy(model)
    for module in model.modules():
        if isinstance(module, nn.Dropout | models.convnext.StochasticDepth):
            module.p = 0.0
        elif hasattr(module, "drop_prob"):
            module.drop_prob = 0.0
    return model


def step_in_pytorch(model: nn.Module, data: Tensor, labels: Tensor) -> Results:
    """In the precision of `data`."""
    model = copy.deepcopy(model).to(data.dtype)
    logits = model.eval()(data).detach()
    loss = nn.functional.cross_entropy(model.train()(data), labels)
    loss.backward()
    return {
        "logits": {"logits": logits},
        "loss": {"loss": loss.detach()},
        "gradients": {name: parameter.grad for name, parameter in model.named_parameters()},
        "statistics": {name: buffer for name, buffer in model.named_buffers() if buffer.is_floating_point()},
    }


class Imported:
    """A net in an ONNX file, and the commands that are run on it, all in one folder."""

    def __init__(self, file: Path, threads: int) -> None:
        self.file = file
        self.folder = file.parent
        self.flags = ("--threads", threads, "--batch", BATCH)
        self.runs = 0

    def save(self, name: str, tensor: Tensor) -> Path:
        path = self.folder / f"{name}.npy"
        np.save(path, tensor.numpy())
        return path

    def predict(self, data: Tensor, model: Path | None = None) -> Tensor:
        samples, output = self.save("data", data), self.folder / "scores.npy"
        convoy("predict", "--model", model or self.file, "--data", samples, "--output", output, *self.flags)
        return torch.from_numpy(np.load(output))

    def train(self, data: Tensor, labels: Tensor, classes: int, rate: float) -> tuple[float, Path]:
        """The loss, and the run directory."""
        self.runs += 1
        run = self.folder / f"run{self.runs}"
        result = convoy(
            *("train", "--net", self.file, "--data", f"{self.save('data', data)},{self.save('labels', labels)}"),
            *("--classes", classes, "--shuffle", "none", "--augment", "none", "--out", run),
            *self.flags,
            *one_step(rate),
        )
        return result["loss"], run

    def names(self, model: nn.Module) -> dict[str, str]:
        """Convoy's name for each of the model's tensors, known by its numbers, as exporters rename and fold."""
        convoy("export", "--model", self.file, "--output", self.folder / "first.safetensors")
        found = {
            tensor.numpy().tobytes(): name for name, tensor in load_file(self.folder / "first.safetensors").items()
        }
        numbers = {name: tensor.numpy().tobytes() for name, tensor in model.state_dict().items()}
        return {name: found[key] for name, key in numbers.items() if key in found}


def step_in_convoy(net: Imported, model: nn.Module, names: dict[str, str], data: Tensor, labels: Tensor) -> Results:
    logits = net.predict(data)
    if not names:
        return {"logits": {"logits": logits}}
    loss, run = net.train(data, labels, logits.shape[1], RATE)
    before, stored = model.state_dict(), load_file(run / "model.safetensors")
    after = {name: stored[names[name]].reshape(before[name].shape).double() for name in names}
    parameters = dict(model.named_parameters())
    return {
        "logits": {"logits": logits},
        "loss": {"loss": torch.tensor(loss, dtype=torch.float64)},
        "gradients": {name: (before[name].double() - after[name]) / RATE for name in parameters},
        "statistics": {name: after[name] for name in after.keys() - parameters},
    }


def labels_for(logits: Tensor) -> Tensor:
    return torch.randint(logits.shape[1], logits[:, 0].shape)


def step_agrees(subject: str, net: Imported, model: nn.Module, exporter: Exporter, sample: tuple[int, ...]) -> bool:
    names = net.names(model)
    if lost := [name for name, _ in model.named_parameters() if name not in names]:
        if exporter.training or not any(isinstance(module, BATCH_NORMS) for module in model.modules()):
            sys.exit(f"{subject}: Convoy lacks {', '.join(lost)}")
        names = {}  # BatchNorm was folded, so only the logits can be compared.
    ours: dict[str, list[Error]] = defaultdict(list)
    theirs: dict[str, list[Error]] = defaultdict(list)
    for _ in range(MAX_INPUTS):
        data = torch.randn(BATCH, *sample)
        labels = labels_for(model.eval()(data))
        exact, in_pytorch = step_in_pytorch(model, data.double(), labels), step_in_pytorch(model, data, labels)
        in_convoy = step_in_convoy(net, model, names, data, labels)
        for part in filter(exact.get, in_convoy):
            ours[part].append(worst_error(in_convoy[part], exact[part]))
            theirs[part].append(worst_error(in_pytorch[part], exact[part]))
        if all(min(errors).size <= FLOOR for errors in ours.values()):
            break
    verdicts = [judge(f"{subject} {part:11}", ours[part], theirs[part]) for part in ours]
    return all(verdicts)


def export_agrees(subject: str, net: Imported, sample: tuple[int, ...]) -> bool:
    data = torch.randn(BATCH + 2, *sample)
    first = net.predict(data)
    _, run = net.train(data, labels_for(first), first.shape[1], rate=1e-3)
    exported = net.folder / "exported.onnx"
    convoy("export", "--model", run, "--output", exported)
    onnx.checker.check_model(exported, full_check=True)
    expected = net.predict(data, run)
    session = onnxruntime.InferenceSession(exported, providers=["CPUExecutionProvider"])
    results = (torch.from_numpy(session.run(None, {"input": data.numpy()})[0]), net.predict(data, exported))
    runtime, again = (worst_error({"logits": logits}, {"logits": expected}).size for logits in results)
    passed = max(runtime, again) <= FLOOR and not torch.equal(first, expected)
    verdict = "agrees" if passed else "DISAGREES"
    print(f"{subject} {'export':11} {verdict}: ONNX Runtime differs by {runtime:.1e}, a second import by {again:.1e}")
    return passed


def agrees(name: str, exporter_name: str, small: bool, threads: int) -> bool:
    architecture, exporter = ARCHITECTURES[name], EXPORTERS[exporter_name]
    sample = architecture.small_sample if small else architecture.sample
    torch.manual_seed(SEED)
    model = architecture.small() if small else architecture.full()
    unsettle(model, architecture.shifts)
    model = without_randomness(model)
    subject = f"{name:18} {exporter_name:19}"
    with tempfile.TemporaryDirectory() as scratch:
        net = Imported(Path(scratch) / "net.onnx", threads)
        exporter.export(model, sample, net.file)
        verdicts = [step_agrees(subject, net, model, exporter, sample), export_agrees(subject, net, sample)]
    return all(verdicts)


def main() -> int:
    parser = argparse.ArgumentParser(prog="benchmarks/agreement-onnx", description=__doc__)
    parser.add_argument("nets", nargs="*", choices=ARCHITECTURES, metavar="NET", help=f"of {' '.join(ARCHITECTURES)}")
    parser.add_argument("--exporters", default=",".join(EXPORTERS), metavar="LIST", help="default: %(default)s")
    parser.add_argument("--small", action="store_true", help="miniatures, which need no download")
    parser.add_argument("--threads", type=int, default=os.process_cpu_count(), help="default: %(default)s")
    args = parser.parse_args()
    torch.set_num_threads(args.threads)
    logging.disable(logging.WARNING)
    cases = [(name, exporter) for name in args.nets or ARCHITECTURES for exporter in args.exporters.split(",")]
    verdicts = [agrees(name, exporter, args.small, args.threads) for name, exporter in cases]
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
