"""These tests run in an environment that has Spark: see ../test_spark.py."""

import pytest
from application import Application


@pytest.fixture(scope="session")
def application(tmp_path_factory):
    started = Application(tmp_path_factory.mktemp("spark"))
    yield started
    started.stop()


@pytest.fixture
def spark(application):
    """Two executors, each a process with one core."""
    return application.session()
