"""What each perf_event_paranoid and kptr_restrict level allows, and that the advice for the rest works."""

import re

import pytest

from answers import HOT_MOD, KERNEL_SPACE, assert_loops_named, is_address
from harness import share

each_kptr_restrict = pytest.mark.parametrize("kptr_restrict", [0, 1, 2], ids="kptr_restrict={}".format)


def each_paranoid(*levels):
    return pytest.mark.parametrize("paranoid", levels, ids="paranoid={}".format)


@pytest.fixture(autouse=True)
def module(guest):
    guest.run("insmod", HOT_MOD)


@pytest.fixture
def follow_advice(guest, user, fileless):
    """Runs the sysctl command of a message. Also fills the user's cache, as reading kallsyms takes the guest long."""
    def follow(message, fill_cache=True):
        advice = re.search(r"'sudo sysctl (.*?)'", message)
        assert advice, message
        guest.run("sysctl", "-w", *advice[1].split())
        if fill_cache:
            guest.shell(f"rm -r {user.home} && cp -a {fileless.home} {user.home} && chown -R user {user.home}")
    return follow


def kernel_names(box):
    return [sample.frames[0].symbol for sample in box.samples() if sample.frames[0].address >= KERNEL_SPACE]


@each_kptr_restrict
def test_paranoid_3_refuses(guest, user, follow_advice, kptr_restrict):
    guest.sysctl(perf_event_paranoid=3, kptr_restrict=kptr_restrict)
    refusal = user.record("spin", "hot", status=None)
    assert refusal.returncode and "kernel.perf_event_paranoid is 3" in refusal.stderr
    assert user.run("ls").stdout == "home\n"
    follow_advice(refusal.stderr)
    user.record("spin", "hot")
    assert user.counts("symbol")["user_loop"] > 100


@each_kptr_restrict
def test_paranoid_2_gives_user_space(guest, user, follow_advice, kptr_restrict):
    guest.sysctl(perf_event_paranoid=2, kptr_restrict=kptr_restrict)
    summary = user.record("spin", "hot").stderr
    assert "kernel time was not sampled" in summary and "kernel.perf_event_paranoid is 2" in summary
    assert share(user.counts("symbol"), "user_loop") > 0.9
    follow_advice(summary)
    user.record("spin", "hot")
    assert len(kernel_names(user)) > 400


@each_paranoid(2, 3)
def test_kernel_events_are_refused(guest, user, follow_advice, paranoid):
    guest.sysctl(perf_event_paranoid=paranoid)
    command = "record", "-e", "cpu-clock:k", "spin", "hot"
    refusal = user.perf(*command, status=None)
    assert refusal.returncode and f"kernel.perf_event_paranoid is {paranoid}" in refusal.stderr
    follow_advice(refusal.stderr)
    user.perf(*command)
    assert_loops_named(user)


@each_paranoid(1, 2, 3)
def test_whole_cpus_are_refused(guest, user, follow_advice, paranoid):
    guest.sysctl(perf_event_paranoid=paranoid)
    refusal = user.record("-a", "spin", "hot", status=None)
    assert refusal.returncode and f"kernel.perf_event_paranoid is {paranoid}" in refusal.stderr
    follow_advice(refusal.stderr)
    user.record("-a", "spin", "hot")
    assert_loops_named(user)


@each_paranoid(-1, 0, 1)
def test_kernel_is_named(guest, user, paranoid):
    guest.sysctl(perf_event_paranoid=paranoid, kptr_restrict=0)
    assert "sysctl" not in user.record(*["-a"] * (paranoid < 1), "spin", "hot").stderr
    assert_loops_named(user)
    # With -a the recorder samples itself, in the guest's stripped libraries.
    assert all("is stripped" in line for line in user.perf("report", "--stdio").stderr.splitlines())


def assert_hidden_until_cured(box, follow_advice):
    box.record("spin", "hot")
    names = kernel_names(box)
    assert len(names) > 400 and all(map(is_address, names))
    assert box.counts("symbol")["user_loop"] > 100
    warning = box.perf("report", "--stdio").stderr
    assert "kernel.kptr_restrict" in warning
    follow_advice(warning)
    box.record("spin", "hot")
    assert_loops_named(box)


@each_paranoid(-1, 0, 1)
@pytest.mark.parametrize("kptr_restrict", [1, 2], ids="kptr_restrict={}".format)
def test_addresses_are_hidden_from_a_user(guest, user, follow_advice, paranoid, kptr_restrict):
    guest.sysctl(perf_event_paranoid=paranoid, kptr_restrict=kptr_restrict)
    assert_hidden_until_cured(user, follow_advice)


def test_kptr_restrict_1_spares_root(guest):
    guest.sysctl(perf_event_paranoid=3, kptr_restrict=1)
    guest.record("spin", "hot")
    assert_loops_named(guest)


def test_kptr_restrict_2_hides_addresses_from_root(guest, follow_advice):
    guest.sysctl(kptr_restrict=2)
    assert_hidden_until_cured(guest, follow_advice)


def test_root_is_not_told_to_be_root(guest):
    guest.sysctl(kptr_restrict=2)
    guest.record("spin", "hot")
    assert "as root" not in guest.perf("report", "--stdio").stderr


def test_recorder_says_that_addresses_are_hidden(guest, user):
    """The recording cannot be mended afterwards, so the report is too late to learn of it."""
    guest.sysctl(perf_event_paranoid=1, kptr_restrict=1)
    assert "kernel.kptr_restrict" in user.record("spin", "hot").stderr


def test_user_reads_a_recording_of_root(guest, user, follow_advice):
    guest.record("--no-symbols", "-o", user / "perf.data", "digest", "sha512-generic", "sha256-generic")
    guest.run("chown", "user", user / "perf.data")
    right = set(guest.counts("symbol", "-i", user / "perf.data"))
    assert all(is_address(name) or name in right for name in user.counts("symbol"))
    follow_advice(user.perf("report", "--stdio").stderr, fill_cache=False)
    assert set(user.counts("symbol")) == right
