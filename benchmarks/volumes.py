"""Times the full CosmoFlow nets on files in their published layouts, against their speed on synthetic data."""

import gzip
import statistics
import subprocess
import tempfile
from pathlib import Path

from program import ROOT, convoy
from traces import median_step_ms, steps_of

ROUNDS, STEPS = 11, 9
STEADY = slice(1, -3)  # The loader runs three batches ahead, so it rests in the last steps.


def simulate(folder: Path, layout: str, per_file: int) -> Path:
    words = folder, "--count", 2, "--side", 128, "--layout", layout, "--per-file", per_file
    subprocess.run([ROOT / "examples/cosmology/simulate", *map(str, words)], check=True)
    return folder


def unpack(packed: Path, folder: Path) -> Path:
    folder.mkdir()
    for file in packed.glob("*.tfrecord"):
        (folder / file.name).write_bytes(gzip.decompress(file.read_bytes()))
    return folder


def step_ms(*words: object) -> float:
    with tempfile.TemporaryDirectory() as out:
        convoy(*words, "--out", out)
        return median_step_ms(steps_of(Path(out))[STEADY])


def race(net: str, layouts: dict[str, Path], *flags: str) -> None:
    synthetic = []
    real: dict[str, list[float]] = {layout: [] for layout in layouts}
    for _ in range(ROUNDS):
        synthetic.append(step_ms("bench", "--net", net, "--batch", 1, "--steps", STEPS))
        for layout, data in layouts.items():
            real[layout].append(step_ms("train", "--net", net, "--data", data, *flags, "--set", f"max_iter={STEPS}"))
    for layout, times in real.items():
        low, middle, high = statistics.quantiles(b / a for a, b in zip(synthetic, times, strict=True))
        medians = f"{statistics.median(synthetic):.0f} | {statistics.median(times):.0f}"
        print(f"| `{net}` | {layout} | {medians} | {middle:.2f} | {low:.2f} to {high:.2f} |", flush=True)


def main() -> None:
    print("| Net | Layout | Synthetic, ms | From files, ms | Ratio | Its quartiles |\n|---|---|---:|---:|---:|---|")
    with tempfile.TemporaryDirectory() as scratch:
        packed = simulate(Path(scratch, "packed"), "mlperf", per_file=1)
        race("cosmoflow", {"MLPerf's, gzipped": packed, "MLPerf's": unpack(packed, Path(scratch, "plain"))}, "--log1p")
        race("cosmoflow-sc18", {"NERSC's": simulate(Path(scratch, "nersc"), "nersc", per_file=2)})


if __name__ == "__main__":
    main()
