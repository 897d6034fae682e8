"""Fixtures for every test, and the closing line."""

import shutil
import signal
import tempfile
from pathlib import Path

import pytest

import harness
import perfdata


@pytest.fixture
def box():
    """An empty folder and HOME of the test's own, with the means to build, record and report in it."""
    folder = Path(tempfile.mkdtemp(prefix="test-perf-"))
    sandbox = harness.Box(folder)
    yield sandbox
    sandbox.stop_processes()
    shutil.rmtree(folder, ignore_errors=True)


@pytest.fixture
def recorded(box):
    """A box with perfdata's workload as its perf.data."""
    perfdata.workload(box).save(box)
    return box


@pytest.fixture(params=harness.UPSTREAMS or [None])
def upstream(request):
    """The path of each upstream perf that `make test` was given."""
    if not request.param:
        pytest.skip("no upstream perf: set UPSTREAM")
    return request.param


def pytest_configure():
    # nohup and a shell's & ignore these, and every perf that the tests interrupt would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    for number in signal.SIGHUP, signal.SIGQUIT, signal.SIGTERM:
        signal.signal(number, signal.SIG_DFL)


def pytest_unconfigure(config):
    reporter = config.pluginmanager.get_plugin("terminalreporter")
    count = {outcome: len(reporter.stats.get(outcome, [])) for outcome in ("passed", "failed", "error", "skipped")}
    print(f"{count['passed']} passed, {count['failed'] + count['error']} failed, {count['skipped']} skipped")
