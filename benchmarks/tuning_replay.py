"""Scores searches that replay a grid, by its recorded times and by those times without the host's drift."""

import itertools
import subprocess
import sys
from collections import defaultdict
from typing import Any

import numpy as np
from numpy.typing import NDArray

from program import ROOT

SEEDS = 200
# Variances of the logarithm of a time: by a parameter, by two together, by the drift, and from run to run.
EFFECT, PAIR, DRIFT, NOISE = 0.02, 0.002, 0.015, 0.003
DRIFT_TRIALS = 12  # In which the host forgets its speed.

Array = NDArray[np.float64]


def without_drift(settings: NDArray[np.str_], costs: Array) -> Array:
    """Kriging. A grid runs in random order, so what neighbouring trials share is the host's doing."""
    alike = [column[:, None] == column for column in settings.T if len(set(column)) > 1]
    effects = 1 + EFFECT * np.sum(alike, axis=0) + PAIR * sum(a & b for a, b in itertools.combinations(alike, 2))
    turns = np.arange(len(costs))
    drift = DRIFT * np.exp(-abs(turns[:, None] - turns) / DRIFT_TRIALS)
    weights = np.linalg.solve(effects + drift + NOISE * np.eye(len(costs)), costs - costs.mean())
    print(f"The host's speed varied by a factor of {np.exp(np.ptp(drift @ weights)):.2f}.\n")
    return np.asarray(effects @ weights)


def replay(grid: dict[str, Any], trials: int) -> None:
    subprocess.run([ROOT / "scripts/build", "release", "tune_replay"], stdout=sys.stderr, check=True)
    command = ROOT / "build/release/bin/tune_replay", grid["out"], str(trials), str(SEEDS)
    winners = defaultdict(list)
    for line in subprocess.check_output(command, text=True).splitlines():
        search, setting = line.split("\t")
        winners[search].append(setting)

    words = np.array([[f"{name}={value}" for name, value in run["setting"].items()] for run in grid["results"]])
    names = np.array([" ".join(row) for row in words])
    costs = np.log([run["figure"] for run in grid["results"]])
    scales = [{name: each[names == name].mean() for name in names} for each in (costs, without_drift(words, costs))]
    print("| Search | Behind the best, as recorded | Seeds within 5% | Without the drift | Seeds within 5% |")
    print("|---|---:|---:|---:|---:|")
    for search, settings in winners.items():
        lags = (np.exp([scale[setting] - min(scale.values()) for setting in settings]) - 1 for scale in scales)
        print(f"| {search} | {' | '.join(f'{lag.mean():.1%} | {np.mean(lag <= 0.05):.0%}' for lag in lags)} |")
