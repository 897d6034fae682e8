"""A CPU that goes offline and comes back, or comes for the first time, while record, top or stat runs."""

import re

import pytest

from machine import GuestBox, Image, Machine
from test_live import wait_for

OFFLINE, ONLINE = (f"echo {state} >/sys/devices/system/cpu/cpu1/online" for state in (0, 1))
# Its page faults are counted exactly, whatever the guest's clock does.
WORK = "taskset 2 dd if=/dev/zero of=/dev/null bs=8M count=1 2>/dev/null"
PAGES = 2048
FAULTS = "-e page-faults -c 1"


@pytest.fixture(scope="module")
def two_cpus(kernel, tmp_path_factory):
    folder = tmp_path_factory.mktemp("hotplug")
    machine = Machine(Image(folder / "files", kernel), folder, cpus=2)
    machine.execute("echo never >/sys/kernel/mm/transparent_hugepage/enabled")
    yield machine
    machine.stop()


@pytest.fixture
def box(two_cpus):
    box = GuestBox(two_cpus)
    yield box
    box.shell(f"[ ! -e pid ] || kill -9 $(cat pid); {ONLINE}")


def start(box, command, ready):
    box.shell(f"($PERF {command} >screens 2>messages & echo $! >pid; wait; rm pid) &")
    wait_for(box, f"! {ready} || echo ready", "ready")


def stop(box):
    box.shell("kill $(cat pid)")
    wait_for(box, "[ -e pid ] || echo gone", "gone")
    return box.shell("cat messages").stdout


@pytest.mark.parametrize("options, before, during", [
    ("-a", "", f"{OFFLINE}; {ONLINE}"), ("-a --call-graph dwarf,64", "", f"{OFFLINE}; sleep 0.3; {ONLINE}"),
    ("-C 1", "", f"{OFFLINE}; {ONLINE}"), ("-a", OFFLINE, ONLINE)], ids=["at once", "later", "-C", "new"])
def test_record_samples_a_cpu_once_it_is_there(box, options, before, during):
    box.shell(before or "true")
    start(box, f"record {FAULTS} {options}", "[ -e perf.data ]")
    box.shell(during)
    wait_for(box, "cat messages", "CPU 1 came online; ")
    box.shell(WORK)
    assert "cannot" not in stop(box)
    assert PAGES <= box.counts("comm,cpu")["dd", "001"] < 1.5 * PAGES
    assert box.perf("script", "--show-task-events", "-F", "comm").stdout.count(" dd PERF_RECORD_EXIT") == 1


def test_the_events_of_a_command_outlast_a_cpus_absence(box):
    result = box.shell(f"$PERF record {FAULTS} sh -c '{OFFLINE}; sleep 0.3; {ONLINE}; {WORK}'")
    assert box.counts("comm")["dd"] >= PAGES and "CPU 1" not in result.stderr
    counts = box.shell(f"$PERF stat -x, -e page-faults sh -c '{OFFLINE}; {ONLINE}; {WORK}'").stderr
    assert int(counts.split(",")[0]) >= PAGES


@pytest.mark.parametrize("command", [f"record {FAULTS}", "stat -a"])
def test_a_new_cpu_that_cannot_be_added_is_named(box, command):
    assert "CPU 1 came online, but" in box.shell(f"{OFFLINE}; $PERF {command} sh -c '{ONLINE}'").stderr


def test_top_shows_a_cpu_that_has_come_back(box):
    start(box, f"top --stdio -d 1 -s comm {FAULTS}", "grep -q PerfTop screens")
    box.shell(f"{OFFLINE}; {ONLINE}")
    wait_for(box, f"{WORK}; cat screens", r"% +dd\b")


@pytest.mark.parametrize("options", ["", "-I 200"])
def test_stat_counts_before_and_after(box, options):
    wait = "until grep -q back messages; do sleep 0.1; done"
    box.shell(f"$PERF stat -a -A -x, -e page-faults -o counts {options} 2>messages "
              f"sh -c '{WORK}; {OFFLINE}; {ONLINE}; {wait}; sleep 0.1; {WORK}'")
    counts = re.findall(r"CPU1,(\d+),", box.shell("cat counts").stdout)
    assert sum(map(int, counts)) >= 2 * PAGES
