"""Exports each layer that real Caffe's results were recorded for, and holds ONNX Runtime to those."""

import json
import re
import sys
from pathlib import Path

import numpy as np
from safetensors.numpy import save_file

from onnx_checks import expect_agreement, exported, in_convoy, in_runtime
from program import ROOT

# The recorded nets have parameters in place of inputs, and weigh their output y for a loss.
PARAMETER = re.compile(r"layer \{ name: '(\w)' type: 'Parameter' top: '\1' parameter_param")
# These differ between the phases, and were recorded in training.
TRAINING_ONLY = re.compile(r"'Dropout'|'BatchNorm'(?!.*use_global_stats: true)")
# Convoy takes these for the end of a net, with nothing before it. onnx_operators.py has them.
NO_NETS = {"sigmoid", "softmax", "softmax_last_axis"}


def arrays(recorded: dict) -> dict[str, np.ndarray]:
    return {name: np.array(item["values"], np.float32).reshape(item["shape"]) for name, item in recorded.items()}


def check(case: dict, folder: Path) -> None:
    weights, inputs = arrays(case["variables"]), arrays(case["inputs"])
    layers = [layer for layer in case["net"] if "'probe_y'" not in layer]
    for name in PARAMETER.findall("\n".join(layers)):
        inputs[name] = weights.pop(f"{name}.weight")
    weights.pop("probe_y.weight")
    (folder / "net.prototxt").write_text(
        PARAMETER.sub(r"layer { name: '\1' type: 'Input' top: '\1' input_param", "\n".join(layers))
    )
    save_file(weights, folder / "weights.safetensors")
    flags = ("--weights", folder / "weights.safetensors") if weights else ()
    file = exported(folder, "--net", folder / "net.prototxt", *flags)
    expected = arrays(case["outputs"])["y"]
    expect_agreement(in_runtime(file, inputs), expected, case["name"])
    if len(inputs) == 1 and expected.shape[:1] == (x := next(iter(inputs.values()))).shape[:1]:
        expect_agreement(in_convoy(file, x), expected, f"{case['name']}, imported again")


def main(folder: Path) -> None:
    cases = map(json.loads, (ROOT / "tests/formats/expected/layers.jsonl").read_text().splitlines())
    chosen = [
        case
        for case in cases
        if case["outputs"].keys() == {"y"} and "probe_y.weight" in case["variables"]
        if not any(TRAINING_ONLY.search(layer) or "Loss'" in layer for layer in case["net"])
        if sum("loss_weight" in layer for layer in case["net"]) == 1
        if case["name"] not in NO_NETS
    ]
    assert len(chosen) > 60
    for case in chosen:
        check(case, folder)
    print(f"{len(chosen)} layers agree")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
