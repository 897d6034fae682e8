"""perf record --off-cpu: each wait has its length and its stack. A busy machine only makes waits longer."""

import base64
import gzip
import json
import re
import signal
import time
from collections import Counter
from pathlib import Path

import pytest

from harness import PERF, need, need_root, need_sampling, paranoid
from terminal import terminal_fixture  # noqa: F401
from test_record import another_round, finish, start_recorder, start_rounds, wait_until
from test_tracepoints import freeze

MS = 10 ** 6


@pytest.fixture
def waiter(box):
    need_sampling()
    if paranoid() > 1:
        need_root()
    return box.build("waiter.c", "-D_GNU_SOURCE")


def names(sample):
    return [frame.symbol for frame in sample.frames]


def waits(box, *arguments):
    return [sample for sample in box.samples(*arguments) if sample.event.startswith("offcpu-time")]


def waited(samples, *functions):
    """Milliseconds, in the stacks that have all of these."""
    return sum(sample.period for sample in samples if set(functions) <= set(names(sample))) / MS


def wall_ms(summary):
    return float(re.search(r"([\d.]+) s wall", summary)[1]) * 1000


def start_asleep(box, *command, **options):
    """Starts waiter.c, whose first step is to listen, and waits until it does."""
    process = start_rounds(box, *command, **options)
    wait_until(lambda: ") S " in Path(f"/proc/{process.pid}/stat").read_text())
    return process


def test_a_sleep_is_blocked_time_with_its_stack(box, waiter):
    summary = box.record("--off-cpu", waiter, "nap:200", "work:50").stderr
    found = waits(box)
    assert 100 < waited(found, "[blocked]", "nap", "main", "_start") <= waited(found) <= wall_ms(summary) + 1
    assert all(names(sample)[0] in ("[blocked]", "[preempted]") for sample in found)
    total, blocked = (float(text) * 1000 for text in re.search(r"([\d.]+) s off the CPU \(([\d.]+)", summary).groups())
    assert (total, blocked) == pytest.approx((waited(found), waited(found, "[blocked]")), abs=1)


def test_losing_the_cpu_is_preempted_time(box, waiter):
    box.record("--off-cpu", waiter, "compete:200")
    found = waits(box)
    assert waited(found, "[preempted]", "work") > max(100, 2 * waited(found, "[blocked]", "work"))


def test_threads_and_children_have_their_own_waits(box, waiter):
    box.record("--off-cpu", waiter, "thread:100", "child:100")
    found = waits(box)
    main = next(wait.pid for wait in found if wait.pid != wait.tid)
    assert waited([wait for wait in found if wait.pid == main != wait.tid], "nap") > 50
    assert waited([wait for wait in found if wait.pid != main], "nap", "await_child") > 50
    for function in "together", "await_child":
        assert waited([wait for wait in found if wait.tid == main], function) > 50


def test_a_long_wait_is_written_in_parts_and_has_all_of_a_deep_stack(box, waiter):
    target = start_asleep(box, waiter, "listen", "deep:100000")
    recorder = start_recorder(box, "--off-cpu", "-p", target.pid)
    target.stdin.write(b"\n")
    wait_until(lambda: "_start" in "".join(stack for stack in box.perf("script", status=None).stdout.split("\n\n")
                                           if stack.count(" deep+") == 101))
    recorder.kill()
    recorder.wait()


@pytest.mark.parametrize("option", ["-p", "-t"])
def test_a_wait_that_is_open_at_both_ends_counts_for_the_whole_time(box, waiter, option):
    target = start_asleep(box, waiter, "listen")
    summary = box.record("--off-cpu", option, target.pid, "sleep", "0.2").stderr
    found = waits(box)
    assert 190 < waited(found, "[blocked]", "listen_for_byte", "main") == waited(found) <= wall_ms(summary) + 1


def test_waits_that_are_open_at_the_start_or_at_the_end_count(box, waiter):
    target = start_asleep(box, waiter, "listen", "thread:1", "listen")
    recorder = start_recorder(box, "--off-cpu", "-p", target.pid)
    time.sleep(0.1)
    another_round(target)
    wait_until(lambda: ") S " in Path(f"/proc/{target.pid}/stat").read_text())
    time.sleep(0.1)
    recorder.send_signal(signal.SIGINT)
    finish(recorder, -signal.SIGINT)
    first, *_, last = [wait for wait in waits(box) if wait.period > 50 * MS and "listen_for_byte" in names(wait)]
    assert first.time < last.time


def test_a_thread_that_runs_all_the_time_is_not_blocked(box, waiter):
    target = start_rounds(box, waiter, "listen", "work:100000")
    target.stdin.write(b"\n")
    wait_until(lambda: ") R " in Path(f"/proc/{target.pid}/stat").read_text())
    summary = box.record("--off-cpu", "-p", target.pid, "sleep", "0.3").stderr
    assert waited(waits(box), "[blocked]") < wall_ms(summary) / 2


def need_unshare(box, *options):
    need_root()
    need("unshare")
    if box.run("unshare", *options, "true", status=None).returncode:
        pytest.skip(f"unshare {' '.join(options)} does not work here")
    return "unshare", *options


def test_the_whole_machine(box, waiter):
    """In a namespace, where the machine has no other tasks."""
    box.run(*need_unshare(box, "-pf", "--mount-proc"), "sh", "-c",
            './waiter listen nap:100000 </dev/null | { read -r _; "$0" record --off-cpu -a ./waiter thread:200; '
            "touch done; } & until [ -e done ]; do sleep 0.05; done", PERF)
    found = [wait for wait in waits(box) if wait.comm == "waiter"]
    earlier = min(wait.pid for wait in found)
    assert waited([wait for wait in found if wait.pid == earlier], "nap", "main") > 100
    assert waited([wait for wait in found if wait.pid != earlier], "nap") > 100


@pytest.mark.parametrize("shift", [-1, 1000])
def test_a_time_namespace_hides_no_waits(box, waiter, shift):
    box.run(*need_unshare(box, "-T", f"--monotonic={shift}"), PERF, "record", "--off-cpu", waiter, "nap:100")
    assert waited(waits(box), "nap") > 50


def test_the_total_is_right_when_stacks_are_dropped(box, waiter):
    """The switches of these rallies fit in their ring while the recorder is stopped, and their stacks do not."""
    target = start_asleep(box, waiter, "listen", "rally:3000", "listen")
    recorder = start_recorder(box, "--off-cpu", "--switch-events", "-m", 16, "-p", target.pid)
    freeze(recorder)
    another_round(target)
    recorder.send_signal(signal.SIGCONT)
    target.stdin.close()
    summary = finish(recorder)
    assert "counted without a stack" in summary
    text = box.perf("script", "--ns", "--show-switch-events", "-F", "tid,time").stdout
    left, expected = {}, []
    for tid, seconds, direction in re.findall(r"(\d+) +(\d+\.\d{9}): PERF_RECORD_SWITCH (\w+)", text):
        if direction == "OUT":
            left[tid] = int(seconds.replace(".", ""))
        elif tid in left and int(tid) != target.pid:
            expected.append(int(seconds.replace(".", "")) - left.pop(tid))
    found = [wait for wait in waits(box) if wait.tid != target.pid]
    assert len(expected) > 2000 and sum(wait.period for wait in found) == sum(expected)
    assert len([wait for wait in found if names(wait)[1:] == ["[truncated]"]]) > 1000


def test_a_flood_of_switches_loses_no_time(box, waiter):
    """One of two threads on a CPU is always waiting."""
    summary = box.record("--off-cpu", "-m", 16, waiter, "rally:10000").stderr
    found = waits(box)
    assert len(found) > 15000
    assert found[-100].time - found[100].time < waited(found) / 1000 * 1.1
    assert waited(found) <= 2 * wall_ms(summary) + 2


def test_an_ordinary_user_gets_the_waits_of_each_thread(box):
    waiter = box.build("waiter.c", "-D_GNU_SOURCE")
    perf = box.as_nobody()
    summary = box.run(*perf, "record", "--off-cpu", waiter, "thread:200").stderr
    by_thread = Counter()
    for wait in waits(box):
        by_thread[wait.tid] += wait.period / MS
    assert len(by_thread) == 2 and min(by_thread.values()) > 100
    if paranoid() == 2:
        report = box.run(*perf, "report", "--stdio")
        assert "kernel.perf_event_paranoid" in summary and "have no stacks" in report.stderr
        assert all(f"{tid}:waiter" in report.stdout for tid in by_thread)


@pytest.mark.parametrize("options", [["-z"], ["--no-unwind"], ["--call-graph", "fp"], ["-d"], ["-D", "1"],
                                     ["-k", "realtime"], ["-e", "page-faults"]], ids=" ".join)
def test_other_options_change_no_wait(box, waiter, options):
    target = start_asleep(box, waiter, "listen", "nap:100")
    recorder = start_recorder(box, "--off-cpu", *options, "-p", target.pid)
    if "-D" in options:
        wait_until(lambda: "offcpu-time" in box.perf("script", status=None).stdout)
    target.stdin.close()
    finish(recorder)
    assert waited(waits(box), "[blocked]", *["nap"] * ("fp" not in options)) > 50


def test_it_cannot_go_with_a_cgroup_or_some_cpus(box, waiter):
    need_root()
    assert "cannot go with -C or -G" in box.record("--off-cpu", "-G", "/", "true", status=1).stderr


def test_a_plain_recording_of_a_sleeper_suggests_it(box, waiter):
    assert "--off-cpu" in box.record(waiter, "nap:400").stderr
    assert "--off-cpu" not in box.record("--off-cpu", waiter, "nap:400").stderr


# Reading


@pytest.fixture
def totals(box, waiter):
    """Records a sleep and some work. Gives the nanoseconds of each event."""
    box.record("--off-cpu", waiter, "nap:300", "work:100")
    counts = Counter()
    for sample in box.samples():
        counts[sample.event] += sample.period
    return {"wall-time": sum(counts.values()), "cpu-clock": counts["cpu-clock"], "offcpu-time": counts["offcpu-time"]}


def events_in(report):
    heads = re.findall(r"of event '(.*)'\n# Event count \(approx.\): (\d+)", report)
    return [(name, int(count)) for name, count in heads]


def test_report_shows_wall_time_and_then_its_parts(box, totals):
    report = box.perf("report", "--stdio", "-g", "none", "-s", "sym").stdout
    assert events_in(report) == list(totals.items())
    percent = float(re.search(r"([\d.]+)% +[\d.]+% +\[\.\] nap\b", report)[1])
    assert percent == pytest.approx(100 * waited(box.samples(), "nap") * MS / totals["wall-time"], abs=0.01)


def test_upstream_reads_the_waits(box, totals, upstream):
    assert events_in(box.run(upstream, "report", "--stdio", "-g", "none").stdout) == list(totals.items())[1:]


def test_the_browser_offers_wall_time_first(box, totals, terminal):
    screen = terminal("report", size=(100, 40)).shows("of event 'wall-time'", r"\[blocked\]", r"\] nap")
    screen.press("Tab").shows("of event 'cpu-clock'", r"\] work", but_not=r"\[blocked\]")
    screen.press("Tab").shows(r"of event 'offcpu-time', time \d", r"\[blocked\]")


def test_folded_stacks_and_the_flame_graph(box, totals):
    for event, total in totals.items():
        lines = box.perf("export", "--format", "folded", "-e", event, "-o", "-").stdout.splitlines()
        assert sum(int(line.split()[-1]) for line in lines) == total
    assert any(re.search(r";main;nap;.*;\[blocked\] ", line) for line in lines)
    for name in "out.svg", "out.html":
        assert f"{name} has wall-time" in box.perf("export", "-o", name).stderr
    assert "[blocked]" in (box / "out.svg").read_text()
    packed = max(re.findall(r"H4sI[\w+/=]+", (box / "out.html").read_text()), key=len)
    assert json.loads(gzip.decompress(base64.b64decode(packed)))["samples"] == len(box.samples())


def test_pprof_is_not_told_that_waiting_is_cpu_time(box, totals):
    box.perf("export", "-o", "out.pb.gz")
    data = gzip.decompress((box / "out.pb.gz").read_bytes())
    assert b"\x09wall-time" in data and b"\x0bnanoseconds" in data and b"\x32\x03cpu" not in data


def test_firefox_gets_samples_in_proportion_to_time(box, totals):
    box.perf("export", "-o", "out.json.gz")
    profile = json.loads(gzip.decompress((box / "out.json.gz").read_bytes()))
    [thread] = profile["threads"]
    times = [sample[1] for sample in thread["samples"]["data"]]
    assert len(times) * profile["meta"]["interval"] == pytest.approx(totals["wall-time"] / MS, rel=0.01)
    assert times == sorted(times)


def test_an_exported_recording_keeps_the_waits(box, totals):
    box.perf("export", "-o", "out.data")
    assert events_in(box.perf("report", "--stdio", "-g", "none", "-i", "out.data").stdout) == list(totals.items())


def test_a_longer_wait_is_no_noise(box):
    for seconds in 0.05, 0.6:
        box.record("--off-cpu", "sleep", seconds)
    assert "x slower" in next(line for line in box.perf("diff").stdout.splitlines() if "[blocked]" in line)
    assert "[blocked]" in box.counts("srcline")
