"""Trains convolutional networks, and predicts with them. `convoy.spark` does both on Spark."""

from convoy._engine import run_command
from convoy.errors import Error, InputError, RunError, Stopped
from convoy.model import Model, Scores, load
from convoy.training import Run, train

__all__ = ["Error", "InputError", "Model", "Run", "RunError", "Scores", "Stopped", "load", "run_command", "train"]
