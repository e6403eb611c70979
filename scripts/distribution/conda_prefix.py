"""What a conda environment knows of its files: their packages, their licences, and what they link to."""

import json
import re
import subprocess
import sys
from dataclasses import dataclass
from functools import cache
from pathlib import Path


@dataclass(frozen=True, order=True)
class Package:
    name: str
    version: str
    licence: str
    files: tuple[Path, ...]
    unpacked: Path
    """Its folder in conda's cache, which alone has the texts of its licences."""

    def licence_files(self) -> dict[str, Path]:
        if not self.unpacked.is_dir():
            print(f"dist: conda's cache has lost {self.name}, so its licence is only named", file=sys.stderr)
        folder = self.unpacked / "info/licenses"
        texts = {str(file.relative_to(folder)): file for file in folder.rglob("*") if file.is_file()}
        return texts | {file.name: file for file in self.files if "/share/licenses/" in str(file) and file.is_file()}


@dataclass(frozen=True)
class Linkage:
    libraries: tuple[str, ...]
    glibc: tuple[int, int]
    """The oldest that has all its symbols."""


class Prefix:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.packages: dict[str, Package] = {}
        for file in sorted(path.glob("conda-meta/*.json")):
            record = json.loads(file.read_bytes())
            self.packages[record["name"]] = Package(
                name=record["name"],
                version=record["version"],
                licence=record.get("license", "unstated"),
                files=tuple(path / name for name in record["files"]),
                unpacked=Path(record.get("extracted_package_dir", "/nonexistent")),
            )

    def tool(self, name: str) -> Path:
        return next(self.path.glob(f"bin/*-linux-gnu-{name}"))

    def linkage(self, file: Path) -> Linkage:
        return read_linkage(self.tool("objdump"), file)

    def owners(self, files: set[Path]) -> set[Package]:
        return {package for package in self.packages.values() if not files.isdisjoint(package.files)}


@cache
def read_linkage(objdump: Path, file: Path) -> Linkage:
    headers = subprocess.run([objdump, "-p", file], capture_output=True, text=True, check=True).stdout
    versions = [(int(major), int(minor)) for major, minor in re.findall(r" GLIBC_(\d+)\.(\d+)", headers)]
    return Linkage(tuple(re.findall(r"NEEDED +(\S+)", headers)), max(versions, default=(0, 0)))
