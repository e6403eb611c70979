"""Runs the checkout's `./convoy`, or else $CONVOY_PROGRAM."""

import json
import os
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
PRECISIONS = ("fp32", "bf16")  # Of the native back end.
PROGRAM = os.environ.get("CONVOY_PROGRAM", str(ROOT / "convoy"))


def convoy(*arguments: object, under: Sequence[str] = (), may_diverge: bool = False) -> dict[str, Any]:
    """The JSON result of a command, run after the words `under`.

    Exits with the command's messages if it fails; but with `may_diverge`, a NaN gives its JSON error.
    """
    words = list(map(str, arguments))
    words.insert(words.index("--") if "--" in words else len(words), "--json")
    command = [*under, PROGRAM, *words]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode != 0 and not (may_diverge and '"diverged": true' in done.stdout):
        sys.exit(f"{done.stderr}{done.stdout}{' '.join(command)} ended with status {done.returncode}")
    result: dict[str, Any] = json.loads(done.stdout)
    return result
