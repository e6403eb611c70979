"""Training on this host, or on others over ssh."""

from __future__ import annotations

import json
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from convoy._engine import Log, run_command, to_stderr
from convoy._tables import Data, as_uri
from convoy.options import PathLike, TrainOptions, refuse_unknown, to_flags

if TYPE_CHECKING:
    from typing import Unpack


@dataclass(frozen=True)
class Run:
    """A finished run. As a path, it is its run directory."""

    out: str
    iterations: int
    loss: float
    test: dict[str, float]
    """The scalar outputs of the last test."""
    metrics: dict[str, float]
    """The metrics of the last test."""
    report: dict[str, Any] = field(repr=False)
    """All that `convoy train --json` prints."""
    history: list[dict[str, Any]] = field(repr=False)
    """The lines of metrics.jsonl, if that could be read from here."""

    @classmethod
    def of(cls, report: dict[str, Any], metrics_log: str) -> Run:
        history = [json.loads(line) for line in metrics_log.split("\n") if line]
        named = (report[key] for key in ("out", "iterations", "loss", "test", "metrics"))
        return cls(*named, report=report, history=history)  # type: ignore[misc]

    def __fspath__(self) -> str:
        return self.out


def train(
    solver: PathLike | None = None,
    *,
    data: Data | None = None,
    val: Data | None = None,
    log: Log = to_stderr,
    **options: Unpack[TrainOptions],
) -> Run:
    """Trains a net, or resumes the run in `out`. The options are the flags of `convoy train`.

        run = convoy.train(net="lenet", data=(images, labels), epochs=2, set={"base_lr": 0.02})

    Data are a path or a URI, a pair of samples and labels, a dict of columns, or an Arrow table. `log` takes each line
    of progress. Raises InputError, RunError or Stopped.
    """
    refuse_unknown(options, TrainOptions.__annotations__)
    words = ["train", *to_flags(options)]
    with ExitStack() as files:
        given = {"data": data, "val": val}
        uris = {name: files.enter_context(as_uri(rows, name)) for name, rows in given.items() if rows is not None}
        report = run_command([*words, *to_flags({"solver": solver, **uris})], log=log)
    metrics_log = Path(report["out"], "metrics.jsonl")
    return Run.of(report, metrics_log.read_text("utf-8") if metrics_log.is_file() else "")
