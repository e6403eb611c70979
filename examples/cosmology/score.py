"""Sets the net's predictions beside a regression on the power spectrum, and beside guessing the mean."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from sklearn.linear_model import RidgeCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler

from simulate import SPECTRA
from theory import CENTRE, SPREAD, Array

NAMES = "Ωm", "σ8", "ns"


def read(folder: Path) -> tuple[Array, Array]:
    """The logarithms of the spectra, flat, and the labels."""
    with np.load(folder / SPECTRA) as stored:
        return np.log(stored["spectra"]).reshape(len(stored["labels"]), -1), stored["labels"]


def score(train: Path, test: Path, predicted: Array, plot: Path) -> str:
    """Returns a table of the root-mean-square errors."""
    (known, known_labels), (unknown, labels) = read(train), read(test)
    ridge = RidgeCV(np.geomspace(1e-3, 1e3, 13), alpha_per_target=True)
    regression = make_pipeline(StandardScaler(), PolynomialFeatures(2), ridge).fit(known, known_labels)
    guesses = {
        "The net": predicted[:, : len(NAMES)],
        "The power spectrum": regression.predict(unknown),
        "The mean": np.broadcast_to(known_labels.mean(axis=0), labels.shape),
    }
    truth = np.array(CENTRE) * (1 + SPREAD * labels)
    values = {name: np.array(CENTRE) * (1 + SPREAD * guess) for name, guess in guesses.items()}
    errors = {name: np.sqrt(np.mean((value - truth) ** 2, axis=0)) for name, value in values.items()}

    figure = Figure(figsize=(10, 3.6), layout="constrained")
    for i, axes in enumerate(figure.subplots(1, len(NAMES))):
        for name in list(values)[:2]:
            axes.scatter(truth[:, i], values[name][:, i], s=6, alpha=0.6, label=f"{name}: ±{errors[name][i]:.2g}")
        axes.axline((CENTRE[i], CENTRE[i]), slope=1, color="black", linewidth=0.6)
        axes.set(xlabel=f"true {NAMES[i]}", ylabel=f"predicted {NAMES[i]}")
        axes.legend(frameon=False, fontsize="small", loc="lower left", bbox_to_anchor=(0, 1))
    figure.savefig(plot, dpi=110)

    rows = (f"| {name} | {' | '.join(f'{error:.4f}' for error in three)} |" for name, three in errors.items())
    return "\n".join([f"| From | {' | '.join(NAMES)} |", "|---|---:|---:|---:|", *rows])
