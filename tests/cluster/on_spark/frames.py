"""A net and rows that train in milliseconds."""

from pathlib import Path

import numpy as np

from convoy.spark import Trainer

NET = """
layer { name: "in" type: "Input" top: "data" input_param { shape { dim: 1 dim: 1 dim: 6 dim: 6 } } }
layer { name: "conv" type: "Convolution" bottom: "data" top: "conv" convolution_param { num_output: 3 kernel_size: 3 } }
layer { name: "tanh" type: "TanH" bottom: "conv" top: "conv" }
layer { name: "score" type: "InnerProduct" bottom: "conv" top: "score" inner_product_param { num_output: 4 } }
layer { name: "prob" type: "Softmax" bottom: "score" top: "prob" }
"""


def samples(count: int = 200) -> tuple[np.ndarray, np.ndarray]:
    """Flat noisy images, sorted by label, with a row that is brighter at the height of the label."""
    labels = np.arange(count) * 4 // count
    images = np.random.default_rng(0).normal(size=(count, 6, 6)).astype("f4")
    images[np.arange(count), labels + 1] += 3
    return images.reshape(count, 36), labels


def small_frame(spark, more=()):
    rows = [(image.tolist(), int(label)) for image, label in zip(*samples(), strict=True)]
    return spark.createDataFrame([*rows, *more], "features array<float>, label int")


def small_trainer(folder: Path, **params) -> Trainer:
    (folder / "net.prototxt").write_text(NET)
    defaults = {"net": folder / "net.prototxt", "epochs": 10, "batch": 8, "solverFields": {"base_lr": 0.01}}
    return Trainer(**(defaults | params))
