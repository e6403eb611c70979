"""Reads traces as docs/recording.md describes them. The tests do so with these functions too."""

import json
import statistics
from pathlib import Path
from typing import Any


def traces_of(run: Path) -> list[dict[str, Any]]:
    return [json.loads(file.read_text()) for file in sorted(run.glob("traces/*.json"))]


def rows(table: dict[str, Any]) -> list[dict[str, Any]]:
    return [dict(zip(table["columns"], row, strict=True)) for row in table["rows"]]


def steps_of(run: Path) -> list[dict[str, Any]]:
    """Each step of the first rank, in a run so short that none were merged."""
    return rows(traces_of(run)[0]["rank"]["windows"])


def median_step_ms(steps: list[dict[str, Any]]) -> float:
    return 1000 * float(statistics.median(step["slowest_step"] for step in steps))
