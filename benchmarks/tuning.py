"""Tunes Spark's own ALS on a whole grid and in 15 trials, and sets both beside its defaults and random search."""

import argparse
import os
import statistics
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import pyspark

from arguments import positive
from program import convoy
from tuning_replay import replay

HERE = Path(__file__).resolve().parent
STAGES = "grid", "search", "race", "replay"
SIZE = 400_000, 20_000, 48, 4  # Ratings, users and items, rank, iterations.
TRIALS = 15


class Job:
    def __init__(self, folder: Path) -> None:
        self._folder = folder.resolve()
        self._jar = self._folder / "als.jar"
        tools, jars = Path(os.environ["JAVA_HOME"], "bin"), Path(pyspark.__file__).parent / "jars/*"
        subprocess.run([tools / "javac", "-proc:none", "-cp", jars, "-d", folder, HERE / "SparkAls.java"], check=True)
        subprocess.run([tools / "jar", "cfe", self._jar, "SparkAls", "-C", folder, "SparkAls.class"], check=True)

    def tune(self, *flags: object) -> dict[str, Any]:
        variables = (
            "SPARK_LOCAL_IP=127.0.0.1",
            "OPENBLAS_NUM_THREADS=1",
            "JAVA_TOOL_OPTIONS=-XX:TieredStopAtLevel={jit}",
        )
        submit = "spark-submit", "--conf", "spark.ui.enabled=false", "--conf", "spark.driver.host=127.0.0.1"
        return convoy(
            "tune", "--preset", "spark", *flags, "--", "env", *variables, *submit, self._jar, *SIZE, "{blocks}"
        )

    def grid(self) -> dict[str, Any]:
        """With a printed figure as the goal no trial is ended early, so a replay knows every setting's time."""
        return self.tune("--space", HERE / "spark_space.toml", "--minimize", "uptime_s", "--out", self._folder / "grid")

    def search(self, seed: int) -> dict[str, Any]:
        out = self._folder / f"search-{seed}"
        return self.tune("--space", HERE / "spark_space.toml", "--trials", TRIALS, "--seed", seed, "--out", out)

    def seconds(self, setting: dict[str, str]) -> float:
        with tempfile.TemporaryDirectory() as out:
            values = (f"--param={name}={value}" for name, value in setting.items())
            return float(self.tune(*values, "--trials", 1, "--out", out)["best_figure"])


def race(job: Job, searches: int, rounds: int) -> None:
    """A sweep's best owes something to luck. So the winners run again, in turns."""
    grid = job.grid()
    winners = {"Spark's defaults": grid["default"], "The grid's best": grid["best"]}
    winners |= {f"{TRIALS} trials, seed {seed}": job.search(seed)["best"] for seed in range(searches)}
    distinct = {str(setting): setting for setting in winners.values()}
    times: dict[str, list[float]] = {key: [] for key in distinct}
    for _ in range(rounds):
        for key, setting in distinct.items():
            times[key].append(job.seconds(setting))
    print("| From | Setting | Seconds | Range | Gain |\n|---|---|---:|---:|---:|")
    for name, setting in winners.items():
        own = times[str(setting)]
        changes = ", ".join(f"{key} {value}" for key, value in setting.items() if value != grid["default"][key])
        median, usual = statistics.median(own), statistics.median(times[str(grid["default"])])
        print(f"| {name} | {changes} | {median:.1f} | {min(own):.1f} to {max(own):.1f} | {usual / median:.2f} |")


def main() -> None:
    parser = argparse.ArgumentParser(prog="benchmarks/tuning", description=__doc__)
    parser.add_argument("stages", nargs="*", choices=STAGES, help="default: all")
    parser.add_argument("--out", type=Path, default=Path("runs/tuning"), help="it resumes there (default: %(default)s)")
    parser.add_argument("--searches", type=positive, default=2, help="that really run (default: %(default)s)")
    parser.add_argument("--rounds", type=positive, default=5, help="of the race (default: %(default)s)")
    args = parser.parse_args()
    stages, job = args.stages or STAGES, Job(args.out)

    if "grid" in stages:
        job.grid()
    for seed in range(args.searches if "search" in stages else 0):
        job.search(seed)
    if "race" in stages:
        race(job, args.searches, args.rounds)
    if "replay" in stages:
        replay(job.grid(), TRIALS)


if __name__ == "__main__":
    main()
