"""scripts/environment with real micromamba, on a channel in a folder."""

import hashlib
import io
import json
import os
import shutil
import subprocess
import tarfile
from pathlib import Path

import pytest

from runner import ROOT

pytestmark = pytest.mark.skipif(not shutil.which("micromamba"), reason="micromamba is not on the PATH")

# Their ties to the driver are those of conda-forge's cuda-version 13, and of a library for GPUs.
PACKAGES = {"headers": {"constrains": ["__cuda >=13"]}, "kernels": {"depends": ["__cuda >=12"]}}


def write_channel(channel):
    (channel / "noarch").mkdir(parents=True)
    records = {}
    for name, ties in PACKAGES.items():
        record = {"name": name, "version": "1", "build": "0", "build_number": 0, "depends": []} | ties
        archive = channel / f"noarch/{name}-1-0.tar.bz2"
        with tarfile.open(archive, "w:bz2") as tar:
            for path, text in {"info/index.json": json.dumps(record), "info/files": f"{name}\n", name: ""}.items():
                member = tarfile.TarInfo(path)
                member.size = len(text)
                tar.addfile(member, io.BytesIO(text.encode()))
        content = archive.read_bytes()
        records[archive.name] = record | {"size": len(content), "sha256": hashlib.sha256(content).hexdigest()}
    (channel / "noarch/repodata.json").write_text(json.dumps({"packages": records}))


@pytest.fixture
def create(tmp_path):
    write_channel(tmp_path / "channel")

    def create(package, *arguments, host_driver):
        file = tmp_path / "environment.yml"
        file.write_text(f"channels: [{(tmp_path / 'channel').as_uri()}, nodefaults]\ndependencies: [{package}]\n")
        variables = {"PATH": os.environ["PATH"], "HOME": tmp_path, "CONDA_OVERRIDE_CUDA": host_driver}
        command = [ROOT / "scripts/environment", file, *arguments]
        return subprocess.run(command, env=variables, capture_output=True, text=True, check=False)

    return create


def installed(done):
    assert done.returncode == 0, done.stderr
    return [name for name in PACKAGES if Path(done.stdout.strip(), name).exists()]


def test_headers_may_be_newer_than_the_hosts_driver(create):
    assert installed(create("headers", host_driver="12.4")) == ["headers"]


def test_a_host_without_a_driver_gets_a_library_for_gpus(create):
    assert installed(create("kernels", "12.9", host_driver="")) == ["kernels"]


def test_a_failure_shows_its_cause_and_leaves_no_environment(create):
    done = create("kernels", host_driver="12.4")
    assert (done.returncode, done.stdout) == (1, "")
    assert "__cuda >=12" in done.stderr
    assert installed(create("kernels", "12.9", host_driver="12.4")) == ["kernels"]
