"""The flags of the engine as keywords: `global_batch=256` is `--global-batch 256`. docs/commands.md describes them."""

import difflib
import os
from collections.abc import Collection, Mapping, Sequence
from typing import Any, Literal, TypedDict

import numpy as np

from convoy.errors import InputError

PathLike = str | os.PathLike[str]


class NetOptions(TypedDict, total=False):
    """How a net gets its weights and its samples."""

    weights: PathLike | Sequence[PathLike]
    size: int | str | tuple[int, int]  # Width, height.
    resize: Literal["crop", "stretch", "none"]
    color: Literal["rgb", "bgr", "grey"]
    mean: float | Sequence[float]
    std: float | Sequence[float]
    log1p: bool


class LoadOptions(NetOptions, total=False):
    """Those, and how it computes."""

    batch: int
    threads: int
    convolutions: Literal["fastest", "direct", "winograd", "onednn"]
    device: Literal["cpu", "gpu"]
    gpu: int | Sequence[int] | Literal["all"]
    backend: Literal["native", "torch"]
    precision: Literal["fp32", "bf16", "fp16", "tf32"]
    deterministic: bool


class TestOptions(LoadOptions, total=False):
    """Those, and what the labels mean and where the ranks run."""

    task: Literal["classes", "tags", "regression", "segmentation"]
    ignore_label: int
    top_k: int
    skip_bad: int
    seed: int
    global_batch: int
    workers: int
    hosts: str | Sequence[str]
    network: str
    transport: Literal["auto", "tcp", "rdma"]
    timeout: float
    max_restarts: int


class TrainOptions(TestOptions, total=False):
    """All that `train` takes beside the solver and the data."""

    net: PathLike
    model: PathLike
    out: PathLike
    epochs: float
    set: Mapping[str, Any]
    classes: int
    class_weights: str | Sequence[float] | Mapping[str | int, float]
    freeze: str | Sequence[str]
    augment: str | Sequence[str]
    shuffle: Literal["global", "shard", "none"]
    best: str
    compress: Literal["none", "fp16", "bf16"]
    checkpoint_seconds: float
    time_limit: float | str
    loader_threads: int
    bucket_mb: float
    profile: bool


def refuse_unknown(names: Collection[str], known: Collection[str]) -> None:
    for name in names:
        if name not in known:
            close = difflib.get_close_matches(name, known, n=1)
            raise TypeError(f"there is no option {name!r}" + (f"; did you mean {close[0]!r}?" if close else ""))


def _text(value: object) -> str:
    if isinstance(value, bool | np.bool_):
        return "true" if value else "false"
    if isinstance(value, os.PathLike):
        return str(os.fspath(value))
    if isinstance(value, Mapping):
        return ",".join(f"{key}={_text(item)}" for key, item in value.items())
    if isinstance(value, list | tuple | range | np.ndarray):
        return ",".join(map(_text, value))
    return str(value)


def flag_of(name: str) -> str:
    return "--" + name.replace("_", "-")


def to_flags(options: Mapping[str, object]) -> list[str]:
    """Leaves out what is None. A value follows its flag after "=", so that it is never taken for another flag."""
    words = []
    for name, value in options.items():
        flag = flag_of(name)
        if value is None:
            continue
        if name in ("log1p", "deterministic"):
            words += [flag] if value else []
        elif name == "set" and isinstance(value, Mapping):
            words += [f"{flag}={field}={_text(item)}" for field, item in value.items()]
        elif name == "size" and isinstance(value, list | tuple):
            words.append(f"{flag}={'x'.join(map(_text, value))}")
        elif text := _text(value):
            words.append(f"{flag}={text}")
        else:
            raise InputError(f"{name} is empty")
    return words
