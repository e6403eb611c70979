"""The hooks through which pip builds Convoy (PEP 517). They run in the user's Python, and call scripts/dist."""

import io
import os
import re
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
SOURCES = "CMakeLists.txt CMakePresets.json LICENSE README.md environment.yml pyproject.toml convoy convoy_on_spark.py"
FOLDERS = "benchmarks cmake fuzz python scripts src tests"


def version() -> str:
    """The program's, which is stated once."""
    return str(re.findall(r"project\(convoy VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text())[0])


def build_wheel(wheel_directory: str, config_settings: object = None, metadata_directory: str | None = None) -> str:
    if sys.platform != "linux":
        raise SystemExit("Convoy runs only on Linux")
    done = subprocess.run([ROOT / "scripts/dist", "--wheel", wheel_directory], stdout=subprocess.PIPE, check=False)
    if done.returncode != 0:
        tools = ("micromamba", "mamba", "conda", os.environ.get("MAMBA_EXE", ""), os.environ.get("CONDA_EXE", ""))
        hint = "" if any(map(shutil.which, tools)) else " Building needs micromamba, mamba or conda; a wheel does not."
        raise SystemExit(f"Convoy could not be built; the cause is above.{hint}")
    return Path(os.fsdecode(done.stdout).strip()).name


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    name = f"convoy-{version()}"
    summary = f"Metadata-Version: 2.1\nName: convoy\nVersion: {version()}\n".encode()
    with tarfile.open(Path(sdist_directory, f"{name}.tar.gz"), "w:gz") as archive:
        for source in SOURCES.split() + FOLDERS.split():
            archive.add(ROOT / source, f"{name}/{source}", filter=lambda i: None if "__pycache__" in i.name else i)
        entry = tarfile.TarInfo(f"{name}/PKG-INFO")
        entry.size = len(summary)
        archive.addfile(entry, io.BytesIO(summary))
    return f"{name}.tar.gz"
