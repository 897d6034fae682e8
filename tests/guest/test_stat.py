"""What perf stat counts at each perf_event_paranoid level, and that its advice works."""

import re

import pytest


def follow_advice(guest, message):
    guest.run("sysctl", "-w", re.search(r"'sudo sysctl (.*?)'", message)[1])


@pytest.mark.parametrize("paranoid, options, kept", [
    (3, "-e faults", "counting"), (2, "-e faults:k", "counting in the kernel"), (3, "-a", "counting on whole CPUs"),
    (1, "-a", "counting on whole CPUs")])
def test_refusals_give_the_cure(guest, user, paranoid, options, kept):
    guest.sysctl(perf_event_paranoid=paranoid)
    message = user.perf("stat", *options.split(), "true", status=1).stderr
    assert f"is {paranoid}, which keeps {kept} to root" in message
    follow_advice(guest, message)
    assert re.search(r"[1-9]\d* +\S*faults", user.perf("stat", *options.split(), "true").stderr)


def test_paranoid_2_gives_no_false_zero(guest, user):
    guest.sysctl(perf_event_paranoid=2)
    text = user.perf("stat", "sleep", "0.5").stderr
    assert re.search(r"[1-9]\d* +context-switches ", text) and re.search(r"<not permitted> +cpu-migrations", text)
    follow_advice(guest, text)
    text = user.perf("stat", "sleep", "0.5").stderr
    assert "permitted" not in text and ":u" not in text
