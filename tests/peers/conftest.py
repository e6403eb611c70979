"""Fixtures for tests against PyTorch, ONNX Runtime and TensorBoard. They run only when this folder is named."""

import os
import subprocess
from collections.abc import Callable

import pytest

from runner import DEADLINE, ROOT


@pytest.fixture(scope="session")
def peer() -> Callable[..., str]:
    """Runs the peers' Python, which can import benchmarks/: `peer(script, argument)` returns its standard output."""
    command = [ROOT / "scripts/environment", ROOT / "benchmarks/environment.yml"]
    prefix = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout.strip()

    def run(*arguments: object) -> str:
        words = [f"{prefix}/bin/python", *map(str, arguments)]
        variables = os.environ | {"PYTHONPATH": str(ROOT / "benchmarks")}
        done = subprocess.run(words, env=variables, capture_output=True, text=True, timeout=DEADLINE, check=False)
        assert done.returncode == 0, done.stderr + done.stdout
        return done.stdout

    return run
