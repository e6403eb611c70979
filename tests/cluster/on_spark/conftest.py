"""These tests run in an environment that has Spark: see ../test_spark.py."""

import importlib.util

import pytest

collect_ignore_glob = [] if importlib.util.find_spec("pyspark") else ["*.py"]


@pytest.fixture(scope="session")
def application(tmp_path_factory):
    from application import Application

    started = Application(tmp_path_factory.mktemp("spark"))
    yield started
    started.stop()


@pytest.fixture
def spark(application):
    """Two executors, each a process with one core."""
    return application.session()
