"""Nets and data as CaffeOnSpark's users have them."""

import gzip
import json
from pathlib import Path

import numpy as np

from runner import ROOT, Convoy

PIXELS = np.random.default_rng(0).integers(256, size=(7, 4, 5, 3), dtype=np.uint8)  # Channels last, in BGR order.
PLANES = PIXELS.transpose(0, 3, 1, 2).tolist()
LABELS = [9, 10, 2, 0, 10, 1, 2]  # As text, they sort in another order.
IDS = [f"row {i}" for i in range(7)]


def fashion(split: str) -> tuple[np.ndarray, np.ndarray]:
    """The images and the labels of the example's "train" or "t10k"."""

    def read(name: str, header_bytes: int) -> np.ndarray:
        content = gzip.decompress((ROOT / f"examples/fashion-mnist/data/{split}-{name}-ubyte.gz").read_bytes())
        return np.frombuffer(content, np.uint8, offset=header_bytes)

    return read("images-idx3", 16).reshape(-1, 28, 28), read("labels-idx1", 8)


def memory_layer(kind: str, source: object, shape=(3, 4, 5), fields: str = "", outer: str = "") -> str:
    return f"""layer {{ name: "data" type: "MemoryData" top: "data" top: "label"
        source_class: "com.yahoo.ml.caffe.{kind}"
        memory_data_param {{ source: "{source}" batch_size: 32 channels: {shape[0]} height: {shape[1]} width: {shape[2]}
                             share_in_parallel: false {fields} }} {outer} }}
    """


def predicting(convoy: Convoy, layer: str, names: str, output: str = "blobs.jsonl") -> list[str]:
    """The command that writes a data layer's own tops. A net needs some output."""
    total = f'layer {{ name: "sum" type: "Reduction" bottom: "{names.partition(",")[0]}" top: "sum" }}'
    (convoy.folder / "net.prototxt").write_text(layer + total)
    return ["predict", "--net", "net.prototxt", "--features", names, "--output", output]


def blobs(convoy: Convoy, net: str, *arguments: object, names: str = "data,label") -> dict[str, list]:
    """What the data layer gives, by column."""
    convoy(*predicting(convoy, net, names), *arguments)
    rows = [json.loads(line) for line in (convoy.folder / "blobs.jsonl").read_text().splitlines()]
    return {name: [row[name] for row in rows] for name in rows[0]}


def refusal(convoy: Convoy, net: str, names: str = "data,label") -> str:
    return convoy.fails(*predicting(convoy, net, names))


def write_fashion_job(folder: Path, train: str, test: str, iterations: int) -> None:
    """solver.prototxt and net.prototxt: the example's net on SequenceFiles."""
    example = (ROOT / "examples/fashion-mnist/net.prototxt").read_text()
    layers = [
        memory_layer(
            "SeqImageDataSource",
            source,
            (1, 28, 28),
            outer=f"include {{ phase: {phase} }} transform_param {{ mean_value: 73 scale: 0.011 }}",
        )
        for phase, source in (("TRAIN", train), ("TEST", test))
    ]
    (folder / "net.prototxt").write_text(
        "".join(layers)
        + example[example.index('layer {\n  name: "conv1"') :].replace('top: "accuracy"', 'top: "accuracy" top: "each"')
    )
    (folder / "solver.prototxt").write_text(f"""net: "net.prototxt" max_iter: {iterations}
        base_lr: 0.03 lr_policy: "poly" power: 1 momentum: 0.9 test_iter: 32 test_interval: 1000
        test_initialization: false solver_mode: GPU
        # snapshot_prefix: "old"
        snapshot: {iterations // 2} snapshot_prefix: 'snapshots/fashion'
    """)
