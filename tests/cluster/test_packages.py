"""The wheel, a git URL and the archive, each used where neither the checkout nor any environment can be seen."""

import json
import os
import shutil
import subprocess
import sys
import tarfile
import zipfile
from collections.abc import Iterator
from pathlib import Path

import pytest

from conftest import unavailable
from runner import DEADLINE, ROOT
from small_job import write_job

CACHE = Path(sys.prefix).parent
# Its arguments are the two folders to hide and a command. Mounts in this namespace do not reach any other.
HIDING = ["unshare", "--mount", "--propagation", "private", "sh", "-ec"]
HIDING += ['mount -t tmpfs none "$1"; mount -t tmpfs none "$2"; shift 2; exec env -i "$@"', "sh", ROOT, CACHE]
IN_PYTHON = """
import convoy, numpy
convoy.train("solver.prototxt", workers=2, out="from-python")
print(len(convoy.load("from-python").predict(numpy.zeros((3, 1, 6, 6), "float32"))))
"""


def run(*command: object, **options) -> str:
    done = subprocess.run(
        list(map(str, command)), capture_output=True, text=True, timeout=3 * DEADLINE, check=False, **options
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def expect_training(programs: Path, folder: Path) -> None:
    if reason := subprocess.run([*HIDING, "test", "!", "-e", sys.executable], capture_output=True, check=False).stderr:
        unavailable(f"folders cannot be hidden: {reason.decode()}")
    write_job(folder)
    result = json.loads(
        run(
            *HIDING,
            programs / "convoy",
            "train",
            "solver.prototxt",
            "--workers",
            2,
            "--out",
            "run",
            "--json",
            cwd=folder,
        )
    )
    assert (result["workers"], result["iterations"]) == (2, 12)
    assert result["test"]["accuracy"] > 0.5
    run(*HIDING, programs / "convoy", "predict", "--model", "run", "--output", "scores.parquet", cwd=folder)
    assert run(*HIDING, programs / "python", "-c", IN_PYTHON, cwd=folder) == "3\n"


@pytest.fixture(scope="module")
def plain_venv(tmp_path_factory: pytest.TempPathFactory) -> Path:
    path = os.pathsep.join(folder for folder in os.get_exec_path() if not Path(folder).is_relative_to(CACHE))
    python = shutil.which("python3", path=path)
    if python is None:
        unavailable("the host has no Python of its own")
    folder = tmp_path_factory.mktemp("plain venv")
    run(python, "-m", "venv", folder)
    return folder / "bin"


@pytest.fixture
def venv(plain_venv: Path) -> Iterator[Path]:
    """Without Convoy. NumPy and PyArrow stay once they are installed."""
    yield plain_venv
    run(plain_venv / "pip", "uninstall", "--yes", "convoy")
    assert not (plain_venv / "convoy").exists()


def test_the_wheel_trains(dist: Path, venv: Path, tmp_path: Path) -> None:
    run(venv / "pip", "install", "--no-compile", *dist.glob("convoy-*-py3-none-manylinux_2_28_*.whl"))
    expect_training(venv, tmp_path)


@pytest.fixture(scope="module")
def repository(tmp_path_factory: pytest.TempPathFactory) -> str:
    """The URL of one commit of the checkout as it is now."""
    folder = tmp_path_factory.mktemp("repository")
    run("git", "init", "--bare", folder)
    git = ["git", "--git-dir", folder, "--work-tree", ROOT, "-c", "user.name=test", "-c", "user.email=test@localhost"]
    run(*git, "add", "--all", cwd=ROOT)
    run(*git, "commit", "--no-verify", "--no-gpg-sign", "--message", "Test", cwd=ROOT)
    return f"git+{folder.as_uri()}"


def test_a_git_url_installs_and_trains(repository: str, venv: Path, tmp_path: Path) -> None:
    run(venv / "pip", "install", "--no-compile", repository)
    expect_training(venv, tmp_path)


def test_a_build_without_conda_says_what_it_needs(repository: str, plain_venv: Path, tmp_path: Path) -> None:
    for tool in ("bash", "cksum", "dirname", "flock", "git", "mkdir", "readlink", "rm"):
        (tmp_path / tool).symlink_to(shutil.which(tool))
    env = {"PATH": str(tmp_path), "CONVOY_CACHE": str(tmp_path / "cache")}
    done = subprocess.run(
        [plain_venv / "pip", "install", repository], env=env, capture_output=True, text=True, check=False
    )
    assert done.returncode != 0
    assert "Building needs micromamba, mamba or conda" in done.stderr


def test_the_archive_trains(dist: Path, tmp_path: Path) -> None:
    folder = tmp_path / "any where"
    folder.mkdir()
    run("tar", "-xzf", dist / "convoy.tar.gz", "-C", folder)
    expect_training(folder / "bin", tmp_path)
    run(
        *HIDING,
        folder / "bin/python",
        "-c",
        "import distutils.version, pandas, pyarrow.parquet, pyarrow.compute, ssl, sqlite3, ctypes",
    )
    # What only RDMA loads.
    loading = "import ctypes, sys; [ctypes.CDLL(file) for file in sys.argv[1:]]"
    modules = [*folder.glob("lib/ucx/*"), *folder.glob("lib/libmlx5-rdmav*"), *folder.glob("lib/librxe-rdmav*")]
    assert len(modules) >= 5
    run(*HIDING, folder / "bin/python", "-c", loading, *modules)

    for file in folder.rglob("*"):
        assert file.is_dir() or file.suffix == ".pyc" or bytes(CACHE) not in file.read_bytes(), file


def test_both_have_the_licences(dist: Path) -> None:
    with zipfile.ZipFile(next(dist.glob("*.whl"))) as wheel, tarfile.open(dist / "convoy.tar.gz") as archive:
        for names, more in ((wheel.namelist(), []), (archive.getnames(), ["python", "pandas"])):
            for package in ["mpich", "ucx", "onednn", "libarrow", "libstdcxx", "cli11", *more]:
                assert any(f"licenses/{package}/" in name for name in names), package
