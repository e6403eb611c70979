"""Fixtures for tests of the Python package."""

import pytest

from small_job import write_job


@pytest.fixture(autouse=True)
def job_folder(program, tmp_path, monkeypatch):
    """Works in a folder with the small job, and a temporary folder of its own that must end up empty."""
    write_job(tmp_path)
    (tmp_path / "tmp").mkdir()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("CONVOY_PROGRAM", str(program))
    monkeypatch.setenv("TMPDIR", str(tmp_path / "tmp"))
    monkeypatch.setattr("tempfile.tempdir", None)
    yield
    assert list((tmp_path / "tmp").iterdir()) == []
