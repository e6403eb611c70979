"""Has real Caffe write tests/formats/expected. From the root of the checkout:

tests/formats/real_caffe/python tests/formats/real_caffe/record.py
"""

import json
import os
import shutil
import tempfile
import zlib
from pathlib import Path

import caffe
import h5py
import numpy as np
from layer_cases import CASES

HERE = Path(__file__).resolve().parent
EXPECTED = HERE.parent / "expected"
CORPUS = HERE.parents[3] / "shared/caffe/corpus"
STEPS = 10

LENET = "ethereon+caffe-tensorflow/examples/mnist/lenet"
MTCNN = "kpzhang93+MTCNN_face_detection_alignment/code/codes/MTCNNv1/model/det"
MTCNN_SIZES = [(1, 12, 12), (1, 17, 24), (1, 31, 19), (2, 24, 24), (3, 48, 48)]
PREDICTIONS = [
    (f"{LENET}.prototxt", f"{LENET}_iter_10000.caffemodel", (3, 1, 28, 28)),
    *[(f"{MTCNN}{i}.prototxt", f"{MTCNN}{i}.caffemodel", (2, 3, *size)) for i, *size in MTCNN_SIZES],
]

# What each run adds to `max_iter` and the net. Rates are high, so that ten steps move the weights far.
SOLVERS = {
    "sgd": "base_lr: 0.1 lr_policy: 'fixed'",
    "sgd_step": "base_lr: 0.1 momentum: 0.9 weight_decay: 0.05 lr_policy: 'step' gamma: 0.5 stepsize: 3",
    "sgd_multistep_l1": "base_lr: 0.1 momentum: 0.5 weight_decay: 0.02 regularization_type: 'L1' "
    "lr_policy: 'multistep' gamma: 0.4 stepvalue: [2, 2, 7]",
    "sgd_clipped_accumulated": "base_lr: 0.5 momentum: 0.9 weight_decay: 0.01 lr_policy: 'fixed' "
    "iter_size: 3 clip_gradients: 1.5",
    "nesterov_inv": "type: 'Nesterov' base_lr: 0.1 momentum: 0.9 weight_decay: 0.05 "
    "lr_policy: 'inv' gamma: 0.3 power: 0.75",
    "nesterov_old_form": "solver_type: NESTEROV base_lr: 0.1 momentum: 0.8 lr_policy: 'fixed' iter_size: 2",
    "adagrad_exp": "type: 'AdaGrad' base_lr: 0.05 delta: 0.01 weight_decay: 0.05 lr_policy: 'exp' gamma: 0.8",
    "rmsprop_poly": "type: 'RMSProp' base_lr: 0.02 rms_decay: 0.9 delta: 0.001 weight_decay: 0.05 "
    "lr_policy: 'poly' power: 2",
    "adadelta_sigmoid": "type: 'AdaDelta' base_lr: 1 momentum: 0.9 delta: 0.001 weight_decay: 0.05 "
    "lr_policy: 'sigmoid' gamma: -0.7 stepsize: 5",
    "adam": "type: 'Adam' base_lr: 0.02 momentum: 0.9 weight_decay: 0.05 lr_policy: 'fixed'",
    "adam_clipped_l1": "type: 'Adam' base_lr: 0.03 momentum: 0.7 momentum2: 0.9 delta: 0.01 weight_decay: 0.01 "
    "regularization_type: 'L1' clip_gradients: 0.5 iter_size: 2 lr_policy: 'step' gamma: 0.5 stepsize: 4",
}


def tensor(array):
    return {"shape": list(array.shape), "values": [float(f"{value:.7g}") for value in array.flat]}


def draw(random, shape, low=-1.5, high=1.5):
    """Two decimals keep the files small, and give ties and zeros a chance."""
    return np.round(random.uniform(low, high, shape), 2)


def variables(net):
    """Each blob under the name that Convoy gives it, with its layer's name and type. A shared one comes once."""
    seen = set()
    for name, blobs in net.params.items():
        kind = net.layer_dict[name].type
        if kind == "BatchNorm":
            suffixes = ["running_mean", "running_var", "running_count"]
        elif kind == "Bias" or (len(net.bottom_names[name]) > 1 and kind == "Scale"):
            suffixes = ["bias"]
        elif kind in ("LSTM", "RNN"):
            output = ["output_weight", "output_bias"] if kind == "RNN" else []
            static = ["static_weight"] * (len(blobs) - len(output) - 3)
            suffixes = ["weight", "bias", *static, "recurrent_weight", *output]
        else:
            suffixes = ["weight", "bias"]
        for i, blob in enumerate(blobs):
            if blob.data.ctypes.data not in seen:
                seen.add(blob.data.ctypes.data)
                yield f"{name}.{suffixes[i]}", name, kind, blob


def record_layer(name, lines):
    Path("net.prototxt").write_text("\n".join(lines))
    net = caffe.Net("net.prototxt", caffe.TRAIN)
    random = np.random.RandomState(zlib.crc32(name.encode()))
    case = {"name": name, "net": lines, "inputs": {}, "variables": {}, "gradients": {}, "statistics": {}}
    for variable, _, kind, blob in variables(net):
        blob.data[...] = draw(random, blob.data.shape, 0.5 if kind == "BatchNorm" else -1.5)
        case["variables"][variable] = tensor(blob.data)
    for blob in net.inputs:
        net.blobs[blob].data[...] = random.randint(0, 3 if blob == "label" else 2, net.blobs[blob].data.shape)
        case["inputs"][blob] = tensor(net.blobs[blob].data)

    net.forward()
    results = ("y", "z", "w", "loss", "accuracy")
    case["outputs"] = {blob: tensor(net.blobs[blob].data) for blob in results if blob in net.blobs}
    net.backward()
    for variable, layer, kind, blob in variables(net):
        if kind == "BatchNorm":
            case["statistics"][variable] = tensor(blob.data)
        elif not any(f"name: '{layer}' " in line and "lr_mult: 0" in line for line in lines):
            # Some layers put a gradient of their own in the place of their bottom's, so a Parameter's top is asked.
            case["gradients"][variable] = tensor(net.blobs[layer].diff if kind == "Parameter" else blob.diff)
    return case


def record_start():
    """Writes the data and the first weights of the solvers' runs."""
    random = np.random.RandomState(0)
    samples = 12
    data = {
        "data": draw(random, (samples, 2, 6, 6)),
        "label": random.randint(0, 3, samples),
        "target": draw(random, (samples, 2)),
    }
    with h5py.File("data.h5", "w") as file:
        for name, array in data.items():
            file[name] = array.astype(np.float32)
    Path("data.txt").write_text("data.h5\n")

    net = caffe.Net(str(HERE / "smooth_net.prototxt"), caffe.TRAIN)
    for _, _, kind, blob in variables(net):
        if kind != "BatchNorm":
            blob.data[...] = draw(random, blob.data.shape, -0.8, 0.8)
    net.save(str(EXPECTED / "smooth_net.caffemodel"))
    return {
        "data": {name: tensor(array) for name, array in data.items()},
        "variables": {variable: tensor(blob.data) for variable, _, _, blob in variables(net)},
    }


def record_solver(name, settings):
    Path("solver.prototxt").write_text(
        f"net: '{HERE / 'smooth_net.prototxt'}' max_iter: {STEPS} test_iter: 1 test_interval: {STEPS} {settings}"
    )
    solver = caffe.get_solver("solver.prototxt")
    solver.net.copy_from(str(EXPECTED / "smooth_net.caffemodel"))
    solver.step(STEPS)
    solver.test_nets[0].share_with(solver.net)
    return {
        "name": name,
        "solver": f"max_iter: {STEPS} test_iter: 1 test_interval: {STEPS} {settings}",
        "test": {output: float(f"{float(value):.7g}") for output, value in solver.test_nets[0].forward().items()},
        "variables": {variable: tensor(blob.data) for variable, _, _, blob in variables(solver.net)},
    }


def record_snapshot(name, snapshot_format):
    """Caffe's files from the middle of a solver's run."""
    Path("solver.prototxt").write_text(
        f"net: '{HERE / 'smooth_net.prototxt'}' max_iter: {STEPS} {SOLVERS[name]} "
        f"snapshot_prefix: '{name}' snapshot_format: {snapshot_format}"
    )
    solver = caffe.get_solver("solver.prototxt")
    solver.net.copy_from(str(EXPECTED / "smooth_net.caffemodel"))
    solver.step(STEPS // 2)
    solver.snapshot()
    for file in Path().glob(f"{name}_iter_*"):
        shutil.copy(str(file), str(EXPECTED))


def record_prediction(net_file, weights, shape):
    """The outputs of a published net, for samples that a test can draw again."""
    net = caffe.Net(str(CORPUS / net_file), caffe.TEST, weights=str(CORPUS / weights))
    net.blobs["data"].reshape(*shape)
    net.blobs["data"].data[...] = np.random.RandomState(0).uniform(-1, 1, shape)
    outputs = {name: tensor(array) for name, array in net.forward().items()}
    return {"net": net_file, "weights": weights, "shape": shape, "outputs": outputs}


def write_lines(name, records):
    (EXPECTED / name).write_text("".join(json.dumps(record, separators=(",", ":")) + "\n" for record in records))


def main():
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        write_lines("layers.jsonl", [record_layer(name, lines) for name, lines in CASES.items()])
        write_lines("smooth_net.json", [record_start()])
        write_lines("solvers.jsonl", [record_solver(name, settings) for name, settings in SOLVERS.items()])
        record_snapshot("sgd_multistep_l1", "BINARYPROTO")
        record_snapshot("adam", "HDF5")
        if CORPUS.exists():
            write_lines("predictions.jsonl", [record_prediction(*prediction) for prediction in PREDICTIONS])


if __name__ == "__main__":
    main()
