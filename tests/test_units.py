"""Runs each suite of tests/unit, which `make test` builds."""

import os

import pytest

SUITES = ["containers", "text", "symbols", "events", "traces"]


@pytest.fixture
def unit_tests():
    if not os.environ.get("UNIT_TESTS"):
        pytest.skip("no unit tests: set UNIT_TESTS")
    return os.path.abspath(os.environ["UNIT_TESTS"])


@pytest.mark.parametrize("suite", SUITES)
def test_suite(box, unit_tests, suite):
    result = box.run(unit_tests, suite, status=None)
    assert result.returncode == 0, result.stdout + result.stderr


def test_no_suite_is_left_out(box, unit_tests):
    assert box.run(unit_tests, "--list").stdout.split() == SUITES
