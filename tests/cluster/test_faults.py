"""The short version of scripts/inject-faults."""

import os
import subprocess

from runner import ROOT

KINDS = 8


def test_one_fault_of_each_kind_does_no_harm(namespaces, program):
    command = [ROOT / "scripts/inject-faults", "--faults", str(KINDS), "--jobs", "2"]
    environment = os.environ | {"CONVOY_PROGRAM": str(program)}
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr + done.stdout
    *kinds, total = (line.split(" | ") for line in done.stdout.splitlines()[2:])
    assert [row[1] for row in kinds] == ["1"] * KINDS
    assert total[-1] == f"{KINDS} |"
