"""What a benchmark found, as JSON and as a Markdown table."""

import platform
import re
import statistics
import subprocess
from importlib import metadata
from pathlib import Path
from typing import Any

from contenders import KEPT_HEAP, TORCH_HUGE_PAGES, TORCH_MODES, Contender, Convoy, PyTorch
from program import ROOT

type Record = dict[str, Any]


def describe_setup(threads: int) -> Record:
    model = re.search(r"^model name\s*: (.*)$", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    commit = subprocess.run(
        ["git", "describe", "--always", "--dirty"], cwd=ROOT, capture_output=True, text=True, check=False
    )
    return {
        "cpu": model[1] if model else platform.machine(),
        "threads": threads,
        "convoy": commit.stdout.strip() or "unknown",
        "pytorch": metadata.version("torch"),
        "pytorch_huge_pages": TORCH_HUGE_PAGES == "1",
        "python": platform.python_version(),
    }


def describe(contender: Contender) -> Record:
    return {"samples_per_s": contender.speed, "rounds": contender.speeds, "peak_rss_mb": contender.peak_rss_mb}


def describe_net(ours: Convoy, peers: list[PyTorch], one_thread: Convoy | None, in_fp32: Convoy | None) -> Record:
    best = max(peers, key=lambda peer: peer.speed)
    return {
        "net": ours.job.net,
        "batch": ours.job.batch,
        "parameters": ours.parameters,
        "convoy": describe(ours) | {"first_step_s": ours.first_steps},
        "convoy_one_thread": describe(one_thread) if one_thread else None,
        "convoy_fp32": describe(in_fp32) if in_fp32 else None,
        "pytorch": {peer.name: describe(peer) for peer in peers},
        "best_mode": best.name,
        "ratio": ours.speed / best.speed,
    }


def speed_text(contender: Record) -> str:
    speed = contender["samples_per_s"]
    return f"{speed:.0f}" if speed >= 100 else f"{speed:#.3g}"


def row(net: Record) -> dict[str, str]:
    cells = {"Net": net["net"], "Batch": str(net["batch"]), "Convoy": speed_text(net["convoy"])}
    for name, other in (("one thread", net["convoy_one_thread"]), ("fp32", net["convoy_fp32"])):
        if other:
            cells[f"Convoy, {name}"] = speed_text(other)
            pairs = zip(net["convoy"]["rounds"], other["rounds"], strict=True)
            cells[f"Against {name}"] = f"{statistics.median(ours / theirs for ours, theirs in pairs):.2f}"
    cells["First step, s"] = f"{statistics.median(net['convoy']['first_step_s']):.2f}"
    for mode in (*TORCH_MODES, KEPT_HEAP):
        text = speed_text(net["pytorch"][mode])
        cells[mode] = f"**{text}**" if mode == net["best_mode"] else text
    return cells | {
        "Ratio": f"{net['ratio']:.2f}",
        "Convoy, MiB": f"{net['convoy']['peak_rss_mb']:.0f}",
        "PyTorch, MiB": f"{min(mode['peak_rss_mb'] for mode in net['pytorch'].values()):.0f}",
    }


def markdown(setup: Record, nets: list[Record]) -> str:
    rows = [row(net) for net in nets]
    lines = [list(rows[0]), ["---"] + ["---:"] * (len(rows[0]) - 1), *(list(cells.values()) for cells in rows)]
    return "\n".join(
        [
            f"{setup['cpu']}, {setup['threads']} threads, {setup['precision']};",
            f"Convoy {setup['convoy']}, PyTorch {setup['pytorch']}.",
            "Median samples/s. The ratio is to PyTorch's fastest mode; its peak memory is that of its leanest.",
            "",
            *(f"| {' | '.join(line)} |" for line in lines),
        ]
    )
