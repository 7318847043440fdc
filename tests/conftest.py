import ctypes
import os
import signal
import tempfile
from functools import partial
from unittest.mock import patch

import pytest
from hypothesis import HealthCheck, settings

from tests.support.machine import Machine
from tests.support.mock import Mock
from tests.support.screen import running, scripted
from twodials.app.services.context import Context

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

# For twodials in a subprocess, as `filterwarnings` in pyproject.toml is for this process.
DEPRECATION_FILTERS = r"error::DeprecationWarning:/twodials\b/,error::PendingDeprecationWarning:/twodials\b/"

# Started in the background, we would ignore Ctrl+C, and so would each program that a test starts.
signal.signal(signal.SIGINT, signal.default_int_handler)

# An orphan becomes our child, not init's, so that `Machine.processes` sees whatever outlives twodials.
PR_SET_CHILD_SUBREAPER = 36
ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def pytest_collection_modifyitems(items):
    for item in items:
        if "wire" in item.fixturenames:
            item.add_marker(pytest.mark.real)


@pytest.fixture(autouse=True)
def machine(request, tmp_path, monkeypatch):
    """No test sees this computer's home, variables or harnesses."""
    machine = Machine(tmp_path)
    machine.env["PYTHONWARNINGS"] = DEPRECATION_FILTERS
    monkeypatch.chdir(machine.project)
    monkeypatch.setattr(tempfile, "tempdir", machine.env["TMPDIR"])
    with patch.dict(os.environ, machine.env, clear=True):
        machine.env = os.environ
        yield machine
    # The product turns an unexpected error into one line and goes on, which must not let a test pass.
    if machine.log.exists() and not request.node.get_closest_marker("logs_errors"):
        pytest.fail(machine.log.read_text())


@pytest.fixture(autouse=True)
def short_input_guard(monkeypatch):
    monkeypatch.setattr("twodials.app.tui.screens.input_guard.GUARD_SECONDS", 0.02)


@pytest.fixture
def mock():
    with Mock() as mock:
        yield mock


@pytest.fixture
def wire(request, machine, mock):
    """The real harnesses, pointed at the mock. The project is trusted unless the test is marked `untrusted`."""
    machine.install_harnesses(mock, trusted=not request.node.get_closest_marker("untrusted"))
    return mock


@pytest.fixture
def demo(machine):
    return partial(running, partial(scripted, machine))


@pytest.fixture
def app(machine):
    return partial(running, partial(Context.real, machine.project))
