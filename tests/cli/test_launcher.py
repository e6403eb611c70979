"""./convoy, in a checkout whose build is a script that counts its calls."""

import os
import shutil
import subprocess

import pytest

from runner import ROOT, Convoy, mpiexec

BUILD = """#!/usr/bin/env bash
cd "$(dirname "$0")/.."
echo built >>builds
echo "[20/40] Building"
[[ ! -e src/broken.cpp ]] || { echo "broken.cpp: error" && exit 1; }
mkdir -p build/release/bin
cp program build/release/bin/convoy
"""


@pytest.fixture
def checkout(tmp_path):
    root = tmp_path / "a checkout"
    files = {
        "scripts/environment": "#!/bin/sh\necho /prefix\n",
        "scripts/build": BUILD,
        "program": '#!/bin/sh\nprintf "%s|" "$PWD" "$@"\nexit 7\n',
    } | dict.fromkeys(["CMakeLists.txt", "CMakePresets.json", "cmake/folder.cmake", "src/main.cpp"], "")
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
        (root / name).chmod(0o755)
    shutil.copy(ROOT / "convoy", root)
    return root


def builds(checkout):
    return len((checkout / "builds").read_text().splitlines())


def test_it_runs_the_program_from_the_callers_folder_through_a_link(checkout, tmp_path):
    (tmp_path / "link").symlink_to(checkout / "convoy")
    done = Convoy(tmp_path / "link", tmp_path).run("two words", "")
    assert (done.returncode, done.stdout) == (7, f"{tmp_path}|two words||")
    assert "building" in done.stderr


def test_it_builds_only_after_a_change(checkout):
    source, other = checkout / "src/main.cpp", checkout / "src/other.cpp"
    changes = [
        source.touch,
        other.touch,
        lambda: os.utime(source, (1, 1)),
        other.unlink,
        (checkout / "CMakeLists.txt").touch,
    ]
    for count, change in enumerate([*changes, (checkout / "build/release/bin/convoy").unlink], start=1):
        change()
        for _ in range(2):
            subprocess.run([checkout / "convoy"], capture_output=True, check=False)
        assert builds(checkout) == count


def test_one_of_several_ranks_builds(checkout, tmp_path):
    (checkout / "program").write_text("#!/bin/sh\necho ran\n")
    assert Convoy(checkout / "convoy", tmp_path).run(under=mpiexec(3)).stdout.split() == ["ran"] * 3
    assert builds(checkout) == 1


def test_a_failed_build_never_runs_the_old_program(checkout, tmp_path):
    convoy = Convoy(checkout / "convoy", tmp_path)
    convoy.run()
    (checkout / "src/broken.cpp").touch()
    assert "broken.cpp: error" in convoy.run().stderr
    assert convoy(status=1)["error"]["kind"] == "run"
