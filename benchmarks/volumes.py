"""Times the full CosmoFlow nets on files in their published layouts, against their speed on synthetic data."""

import statistics
import subprocess
import tempfile
from pathlib import Path

from program import ROOT, convoy

JOBS = {"cosmoflow": ("mlperf", 1, ["--log1p"]), "cosmoflow-sc18": ("nersc", 4, [])}
ROUNDS, STEPS = 5, 16  # The loader runs three batches ahead, so it rests in the last steps.


def main() -> None:
    print("| Net | Layout | Synthetic, ms | From files, ms | Ratio, by round |\n|---|---|---:|---:|---|")
    for net, (layout, per_file, flags) in JOBS.items():
        with tempfile.TemporaryDirectory() as scratch:
            data = Path(scratch, "data")
            words = data, "--count", 4, "--side", 128, "--layout", layout, "--per-file", per_file
            subprocess.run([ROOT / "examples/cosmology/simulate", *map(str, words)], check=True)
            rounds = []
            for turn in range(ROUNDS):
                synthetic, out = Path(scratch, f"bench-{turn}"), Path(scratch, f"train-{turn}")
                convoy("bench", "--net", net, "--batch", 1, "--steps", STEPS, "--out", synthetic)
                convoy("train", "--net", net, "--data", data, *flags, "--set", f"max_iter={STEPS + 1}", "--out", out)
                # Both as the median of their records.
                both = convoy("report", synthetic, out)["runs"]
                rounds.append([run["step_ms"] for run in both])
        medians = " | ".join(f"{statistics.median(column):.0f}" for column in zip(*rounds, strict=True))
        print(f"| {net} | {layout} | {medians} | {', '.join(f'{b / a:.2f}' for a, b in rounds)} |", flush=True)


if __name__ == "__main__":
    main()
