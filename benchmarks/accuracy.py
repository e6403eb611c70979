"""Trains a VGG-style net on Fashion-MNIST in ways that differ only in their rounding, from the same seeds."""

import argparse
import statistics
import sys
import tempfile
from pathlib import Path

from arguments import fashion_mnist_flags
from program import PRECISIONS, ROOT, convoy

# By the script that asks for it: a flag, its values, and what all runs share.
COMPARISONS: dict[str, tuple[str, tuple[str, ...], tuple[str, ...]]] = {
    "winograd": ("--convolutions", ("winograd", "direct"), ()),
    "precision": ("--precision", PRECISIONS, ("--convolutions", "direct")),  # Winograd's algorithm is always fp32.
}
STAGES = (16, 32)  # The channels of each pair of 3x3 convolutions; a max pooling follows each pair.
SETTINGS = ("base_lr=0.03", "lr_policy=poly", "power=1", "momentum=0.9", "weight_decay=0.0005")


def layer(kind: str, name: str, bottom: str, settings: str = "") -> str:
    return f'layer {{ type: "{kind}" name: "{name}" top: "{name}" bottom: "{bottom}" {settings} }}\n'


def describe_net() -> str:
    text = """layer { type: "Data" name: "images" top: "data" top: "label"
        transform_param { mean_value: 73 scale: 0.011 } data_param { batch_size: 64 } }\n"""
    filler = 'weight_filler { type: "xavier" }'
    last = "data"
    for stage, channels in enumerate(STAGES):
        for name in (f"{stage}a", f"{stage}b"):
            settings = f"convolution_param {{ num_output: {channels} kernel_size: 3 pad: 1 {filler} }}"
            text += layer("Convolution", f"conv{name}", last, settings) + layer("ReLU", f"relu{name}", f"conv{name}")
            last = f"relu{name}"
        text += layer("Pooling", f"pool{stage}", last, "pooling_param { kernel_size: 2 stride: 2 }")
        last = f"pool{stage}"
    return (
        text
        + layer("InnerProduct", "hidden", last, f"inner_product_param {{ num_output: 128 {filler} }}")
        + layer("ReLU", "active", "hidden")
        + layer("InnerProduct", "scores", "active", f"inner_product_param {{ num_output: 10 {filler} }}")
        + layer("SoftmaxWithLoss", "loss", "scores", 'bottom: "label"')
        + layer("Accuracy", "accuracy", "scores", 'bottom: "label"')
    )


def main() -> None:
    script, *words = sys.argv[1:]
    flag, choices, shared = COMPARISONS[script]
    parser = argparse.ArgumentParser(prog=f"benchmarks/{script}", description=__doc__)
    parser.add_argument(
        "folder",
        nargs="?",
        type=Path,
        default=ROOT / "examples/fashion-mnist/data",
        help="where Fashion-MNIST's four gzipped IDX files are (default: the example's slice)",
    )
    parser.add_argument("--epochs", type=float, default=1, help="default: %(default)s")
    parser.add_argument("--seeds", type=int, default=3, help="default: %(default)s")
    args = parser.parse_args(words)

    print(f"| `{flag}` | Accuracy by seed, % | Mean |\n|---|---|---:|")
    with tempfile.TemporaryDirectory() as scratch:
        net = Path(scratch, "net.prototxt")
        net.write_text(describe_net())
        job = ["--net", net, "--epochs", args.epochs, *shared, *(f"--set={setting}" for setting in SETTINGS)]
        job += fashion_mnist_flags(args.folder)
        for choice in choices:
            accuracies = []
            for seed in range(args.seeds):
                out = Path(scratch, f"{choice}-{seed}")
                result = convoy("train", *job, flag, choice, "--seed", seed, "--out", out)
                accuracies.append(100 * result["test"]["accuracy"])
            print(f"| {choice} | {', '.join(f'{a:.2f}' for a in accuracies)} | {statistics.mean(accuracies):.2f} |")


if __name__ == "__main__":
    main()
