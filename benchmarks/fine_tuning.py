"""Fine-tunes timm's ResNet-18 on a folder of Fashion-MNIST's photographs, in Convoy and in PyTorch in turn.

It then exports Convoy's result, checks it in ONNX Runtime, and times the predictions of both.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from PIL import Image

import idx
from contenders import KEPT_HEAP_SETTINGS, torch_environment
from onnx_nets import EXPORTERS
from program import convoy
from published import timm
from torch_fine_tuning import MODEL

CLASSES = ("t-shirt", "trouser", "pullover", "dress", "coat", "sandal", "shirt", "sneaker", "bag", "ankle boot")
PIXELS = timm.data.IMAGENET_DEFAULT_MEAN, timm.data.IMAGENET_DEFAULT_STD
PREDICTED = 256  # Samples, at a side of 224.
RUNTIME_BATCHES = (1, 8, 32)
ROUNDS = 3


def write_images(source: Path, split: str, count: int, folder: Path) -> None:
    images, labels = idx.read_split(source, split)
    for index, (image, label) in enumerate(zip(images[:count], labels[:count], strict=True)):
        (folder / CLASSES[label]).mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(folder / CLASSES[label] / f"{index}.png")


def timed(*arguments: object) -> tuple[dict[str, Any], float]:
    """A command's result, and its seconds from start to exit."""
    start = time.perf_counter()
    return convoy(*arguments), time.perf_counter() - start


def compare_training(work: Path, args: argparse.Namespace) -> None:
    runs: dict[str, list[tuple[float, float]]] = {}
    for seed in range(args.seeds):
        job = [f"--size={args.size}", f"--epochs={args.epochs}", f"--seed={seed}", f"--threads={args.threads}"]
        data = ["--data", work / "train", "--val", work / "val"]
        result, seconds = timed("train", "--net", work / "net.onnx", *data, *job, "--out", work / f"run{seed}")
        runs.setdefault("Convoy", []).append((result["test"]["accuracy"], seconds))

        # The modes compute the same, so they share the seeds between them.
        mode = ["--compile"] * (seed % 2)
        command = [sys.executable, str(Path(__file__).with_name("torch_fine_tuning.py")), str(work), *job, *mode]
        environment = torch_environment(args.threads) | KEPT_HEAP_SETTINGS
        result = json.loads(subprocess.run(command, stdout=subprocess.PIPE, env=environment, check=True).stdout)
        runs.setdefault("PyTorch", []).append((result["accuracy"], result["seconds"]))

    print("| | Accuracy by seed, % | Mean | Seconds by seed |\n|---|---|---:|---|")
    for name, results in runs.items():
        accuracies = [100 * accuracy for accuracy, _ in results]
        each = ", ".join(f"{accuracy:.2f}" for accuracy in accuracies)
        print(f"| {name} | {each} | {statistics.mean(accuracies):.2f} | {', '.join(f'{s:.1f}' for _, s in results)} |")


def predict_in_runtime(model: Path, samples: np.ndarray, batch: int, threads: int) -> tuple[np.ndarray, float]:
    """The outputs, and the seconds without opening the model."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(model, options)
    name = session.get_inputs()[0].name
    start = time.perf_counter()
    outputs = [session.run(None, {name: samples[at : at + batch]})[0] for at in range(0, len(samples), batch)]
    return np.concatenate(outputs), time.perf_counter() - start


def compare_predictions(work: Path, model: Path, side: int, threads: int) -> str:
    """Convoy predicts with `model`, and ONNX Runtime with Convoy's export of that. Returns a row of the table."""
    exported, data, output = work / "exported.onnx", work / "samples.npy", work / "scores.npy"
    convoy("export", "--model", model, "--output", exported)
    count = PREDICTED * max(224 // side, 1) ** 2
    samples = np.random.default_rng(0).standard_normal((count, 3, side, side), np.float32)
    mean, deviation = (255 * np.float32(values).reshape(3, 1, 1) for values in PIXELS)
    np.save(data, samples * deviation + mean if model.is_dir() else samples)  # A run normalizes its samples itself.
    ours: list[float] = []
    theirs: dict[int, list[float]] = {batch: [] for batch in RUNTIME_BATCHES}
    for _ in range(ROUNDS):
        ours.append(timed("predict", "--model", model, "--data", data, "--output", output, "--threads", threads)[1])
        for batch, times in theirs.items():
            expected, seconds = predict_in_runtime(exported, samples, batch, threads)
            times.append(seconds)
    error = np.abs(np.load(output) - expected).max() / np.abs(expected).max()
    if not error < 1e-4:
        sys.exit(f"Convoy's and ONNX Runtime's outputs differ by {error:.1e} of the largest")
    speed, best = count / statistics.median(ours), count / min(map(statistics.median, theirs.values()))
    return f"| {side} | {error:.1e} | {speed:.0f} | {best:.0f} | {speed / best:.2f} |"


def main() -> None:
    parser = argparse.ArgumentParser(prog="benchmarks/fine-tuning", description=__doc__)
    parser.add_argument("source", type=Path, help="where Fashion-MNIST's four gzipped IDX files are")
    defaults = {"train": 1600, "val": 3200, "size": 96, "epochs": 3, "seeds": 3, "threads": os.process_cpu_count()}
    for name, default in defaults.items():
        parser.add_argument(f"--{name}", type=int, default=default, help="default: %(default)s")
    args = parser.parse_args()

    with tempfile.TemporaryDirectory() as scratch:
        work = Path(scratch)
        write_images(args.source, "train", args.train, work / "train")
        write_images(args.source, "t10k", args.val, work / "val")
        EXPORTERS["torchscript"].export(timm.create_model(MODEL, pretrained=True), (3, 224, 224), work / "net.onnx")
        compare_training(work, args)
        print("\n| Side | Difference | Convoy, samples/s | ONNX Runtime | Ratio |\n|---:|---:|---:|---:|---:|")
        for model, side in ((work / "run0", args.size), (work / "net.onnx", 224)):
            print(compare_predictions(work, model, side, args.threads))


if __name__ == "__main__":
    main()
