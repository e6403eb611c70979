"""Small nets as they are published, with no loss and no fillers, and data that they can learn."""

from pathlib import Path

import numpy as np
from PIL import Image

TINTS = {"blue": (0, 0, 120), "green": (0, 120, 0), "red": (120, 0, 0)}


def layer(name: str, kind: str, bottom: str, parameters: str = "") -> str:
    return f'layer {{ name: "{name}" type: "{kind}" bottom: "{bottom}" top: "{name}" {parameters} }}\n'


def convolution(name: str, bottom: str, outputs: int, kernel: int = 3) -> str:
    sizes = f"num_output: {outputs} kernel_size: {kernel} pad: {kernel // 2}"
    return layer(name, "Convolution", bottom, f"convolution_param {{ {sizes} }}")


def write_net(folder: Path, sample: tuple[int, ...], head: str, outputs: int = 7, *, norm: bool = False) -> str:
    """The head is "dense", "pooled" as in SqueezeNet, or "map"."""
    dims = " ".join(f"dim: {extent}" for extent in (1, *sample))
    text = f'layer {{ name: "in" type: "Input" top: "image" input_param {{ shape {{ {dims} }} }} }}\n'
    text += convolution("conv", "image", 8)
    if norm:
        text += layer("norm", "BatchNorm", "conv", "batch_norm_param { use_global_stats: true }")
    text += layer("relu", "ReLU", "norm" if norm else "conv")
    if head == "dense":
        text += layer("score", "InnerProduct", "relu", f"inner_product_param {{ num_output: {outputs} }}")
    else:
        text += convolution("score", "relu", outputs, kernel=1)
    if head == "pooled":
        text += layer("pool", "Pooling", "score", "pooling_param { pool: AVE global_pooling: true }")
    (folder / "deploy.prototxt").write_text(text + layer("prob", "Softmax", "pool" if head == "pooled" else "score"))
    return "deploy.prototxt"


def write_photos(folder: Path, names: dict[str, tuple[int, int, int]] = TINTS, each: int = 8) -> None:
    """Tinted noise of many sizes."""
    rng = np.random.default_rng(len(folder.name))
    for name, tint in names.items():
        (folder / name).mkdir(parents=True)
        for row in range(each):
            pixels = rng.integers(0, 136, (*rng.integers(8, 30, 2), 3)) + tint
            Image.fromarray(pixels.astype("u1")).save(folder / name / f"{row}.png")


def write_arrays(folder: Path, samples: np.ndarray, labels: np.ndarray, name: str = "") -> str:
    np.save(folder / f"{name}x.npy", samples.astype("f4"))
    np.save(folder / f"{name}y.npy", labels)
    return f"{name}x.npy,{name}y.npy"


def bright_rows(folder: Path, labels: np.ndarray) -> str:
    """Noise of 1×6×6, in which the row of the label is bright."""
    samples = np.random.default_rng(0).normal(size=(len(labels), 1, 6, 6))
    samples[np.arange(len(labels)), 0, labels.astype(int) % 6] += 2
    return write_arrays(folder, samples, labels)


def write_masked_photos(folder: Path, levels: tuple[int, ...], count: int = 8) -> None:
    """Images of 4×4 tinted blocks, and masks that have the level of each block's tint. The level 255 has no tint."""
    rng = np.random.default_rng(0)
    for part in "images", "masks":
        (folder / part).mkdir(parents=True)
    for row in range(count):
        side = (8, 12)[row % 2]
        classes = np.kron(rng.integers(0, len(levels), (4, 4)), np.ones((side, side), int))
        tints = np.array([*TINTS.values(), (0, 0, 0)])
        pixels = rng.integers(0, 60, (*classes.shape, 3)) + tints[classes]
        Image.fromarray(pixels.astype("u1")).save(folder / "images" / f"{row}.png")
        Image.fromarray(np.array(levels, "u1")[classes]).save(folder / "masks" / f"{row}.png")
