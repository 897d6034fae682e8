"""perf stat: its counts, its three layouts, and how it ends."""

import json
import os
import re
import signal
import subprocess

import pytest

from harness import PERF, TIMEOUT, need_root, need_sampling, paranoid

FAULTS = ["-e", "faults:u"]
SECOND = 10**9
CLOCK = f"1:1={SECOND},{SECOND},{SECOND}"


@pytest.fixture(autouse=True)
def may_count():
    need_sampling()


def fields(text):
    return [line.split(",") for line in text.splitlines()]


def rows(box, *arguments, **options):
    return fields(box.perf("stat", "-x,", *arguments, **options).stderr)


def made_up(box, *readings):
    shim = box.build("made-up-counters.c", "-shared", "-fPIC")
    return {"LD_PRELOAD": str(shim), "COUNTERS": " ".join(readings),
            "ASAN_OPTIONS": box.env["ASAN_OPTIONS"] + ":verify_asan_link_order=0"}


def waiting_toucher(box):
    process = box.start(box.build("page-toucher.c"), 5000, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    process.stdout.readline()
    return process


def test_children_are_counted_unless_left_out(box):
    command = ["sh", "-c", f"{box.build('page-toucher.c')} 5000; true"]
    assert 5000 <= int(rows(box, *FAULTS, *command)[0][0]) < 6000
    assert int(rows(box, "-i", *FAULTS, *command)[0][0]) < 1000


@pytest.mark.parametrize("option", ["-p", "-t"])
def test_a_running_process_is_counted_until_it_ends(box, option):
    process = waiting_toucher(box)
    perf = box.start(PERF, "stat", "-x,", "--per-thread", *FAULTS, option, process.pid, "sh", "-c",
                     "echo; exec sleep 1000", stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
    perf.stdout.readline()
    process.communicate(b"x", TIMEOUT)
    (thread, count, *_), = fields(perf.communicate(timeout=TIMEOUT)[1])
    assert (thread, perf.returncode) == (f"page-toucher-{process.pid}", 0) and 5000 <= int(count) < 5100


@pytest.mark.parametrize("options", [
    "", "-x,", "-j", "-aA", "-a --per-core", "-a --per-socket -x,", "-C0 -j",
    "-aA -I10 --interval-count 1", "-a --per-core -I10 --interval-count 1"])
def test_layout_is_upstreams(box, upstream, options):
    need_root()
    if "version 6.1." not in box.run(upstream, "version").stdout:
        pytest.skip("the layout is that of 6.1")

    def shape(perf):
        command = [] if "-I" in options else ["true"]
        lines = box.run(perf, "stat", "-e", "cpu-clock", *options.split(), *command).stderr.splitlines()
        columns = {line.find("msec") for line in lines if "#" in line}
        return [re.sub(r" *\d+", "0", line).rstrip() for line in lines], columns

    assert shape(PERF) == shape(upstream)


def test_scaling_and_derived_figures(box):
    env = made_up(box, CLOCK, "0:0=1000000000,900,300", "0:1=6000000000,900,900", "0:4=2000,9,9", "0:5=50,9,9",
                  "3:0=400,9,9", "3:10000=100,9,9", "3:2=0,9,0")
    shown = {row[2].removesuffix(":u"): (row[0], *row[4:]) for row in rows(box, "-d", "true", env=env)}
    assert shown["cycles"] == ("3000000000", "33.33", "3.000", "GHz")
    assert shown["instructions"] == ("6000000000", "100.00", "2.00", "insn per cycle")
    assert shown["branches"][2:] == ("2.000", "K/sec")
    assert shown["branch-misses"][2:] == ("2.50", "of all branches")
    assert shown["L1-dcache-load-misses"][2:] == ("25.00", "of all L1-dcache accesses")
    assert (shown["LLC-loads"][0], shown["LLC-load-misses"][0]) == ("<not counted>", "<not supported>")
    assert "stalled-cycles-frontend" not in shown
    assert rows(box, "--no-scale", "-e", "cycles", "true", env=env)[0][0] == "1000000000"
    text = box.perf("stat", "-d", "true", env=env).stderr
    assert re.search(r"3\.000 GHz +\(33\.33%\)", text) and "never got a counter" in text


@pytest.mark.parametrize("enabled, expected", [(1000, ["600", "100"]), (2000, ["1200", "200"])])
def test_the_kinds_of_core_add_up(box, enabled, expected):
    for path, text in {"devices/system/cpu/online": "0-1", "cpu_core/type": 4, "cpu_core/cpus": 0, "cpu_atom/type": 8,
                       "cpu_atom/cpus": 1}.items():
        file = box / "sys" / ("bus/event_source/devices" if path.startswith("cpu_") else "") / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(f"{text}\n")
    env = made_up(box, f"0:400000000=600,{enabled},750", f"0:800000000=100,{enabled},250")
    shown = rows(box, "-e", "cycles", "true", env={**env, "SYSFS_PATH": str(box / "sys")})
    assert [(row[2], row[0]) for row in shown] == list(zip(["cpu_core/cycles/", "cpu_atom/cycles/"], expected))


def test_a_group_goes_on_without_an_unsupported_leader(box):
    cycles, faults = rows(box, "-e", "{cycles,faults}:u", "true", env=made_up(box))
    assert cycles[0] == "<not supported>" and int(faults[0]) > 0


def test_mean_and_spread(box):
    toucher = box.build("page-toucher.c")
    (row,) = rows(box, "-r2", *FAULTS, "--pre", "echo >>runs", "--post", "echo >>after", "sh", "-c",
                  f"{toucher} $(($(wc -l <runs) * 20000 - 10000))")
    assert 20000 <= int(row[0]) < 21000 and 47 < float(row[3].rstrip("%")) <= 50.5
    assert (box / "after").read_text() == "\n\n"
    text = box.perf("stat", "-n", "-r3", "--table", "true").stderr
    assert "(3 runs)" in text and len(re.findall(r"\) #+\n", text)) == 3


def test_each_run_inherits_the_same_signals_and_limits(box):
    show = "grep -he ^SigBlk -e 'open files' /proc/self/status /proc/self/limits"
    assert box.shell(f"ulimit -Sn 99; $PERF stat -r2 {show}").stdout == 2 * box.shell(f"ulimit -Sn 99; {show}").stdout


def test_intervals_add_up(box):
    shown = rows(box, "-I1", *FAULTS, box.build("page-toucher.c"), 20000)
    assert 20000 <= sum(int(row[1]) for row in shown if row[1] != "<not counted>") < 21000
    assert len(rows(box, "-I1", "--interval-count", 3, *FAULTS, "sleep", 1000)) == 3


def test_times_delay_and_timeout(box):
    elapsed, user = rows(box, "--timeout", 20, "-e", "duration_time,user_time", "sleep", 1000)
    assert int(elapsed[0]) >= 20e6 and user[1:3] == ["ns", "user_time"]
    assert rows(box, "-D", 10**6, *FAULTS, "true")[0][0] == "<not counted>"


def test_names_stay_in_their_fields(box):
    name = box.build("page-toucher.c", output='a",\\\t\x1b')
    process = box.start(name, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    process.stdout.readline()
    words = ["--per-thread", "-p", process.pid, *FAULTS, "true"]
    box.perf("stat", "-j", "-o", "out", *words)
    assert json.loads((box / "out").read_text())["thread"] == f'a",\\\\x09\\x1b-{process.pid}'
    assert [len(row) for row in rows(box, *words)] == [8]


def test_where_the_counts_go(box):
    box.shell("s='stat -x, -e faults:u'; $PERF $s -o a true; $PERF $s -o a --append true; $PERF $s --log-fd 3 true 3>b")
    assert [(box / name).read_text().count("faults") for name in "ab"] == [2, 1]


@pytest.mark.parametrize("script, status", [("exit 7", 7), ("kill -USR1 $$", -signal.SIGUSR1),
                                            ("kill $PPID; exec sleep 1000", -signal.SIGTERM)])
def test_perf_ends_as_the_command_did(box, script, status):
    assert int(rows(box, *FAULTS, "sh", "-c", script, status=status)[0][0]) > 0


def test_ctrl_c_prints_the_counts(box):
    perf = box.start(PERF, "stat", "-r5", "sh", "-c", "echo; exec sleep 1000", stdout=subprocess.PIPE,
                     stderr=subprocess.PIPE, text=True)
    perf.stdout.readline()
    os.killpg(perf.pid, signal.SIGINT)
    assert "(1 runs)" in perf.communicate(timeout=TIMEOUT)[1] and perf.returncode == -signal.SIGINT


def test_a_run_that_ctrl_c_cuts_short_is_left_out_of_the_mean(box):
    perf = box.start(PERF, "stat", "-r5", "sh", "-c", "mkdir first 2>/dev/null || { echo; exec sleep 1000; }",
                     stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
    perf.stdout.readline()
    os.killpg(perf.pid, signal.SIGINT)
    assert "(1 runs)" in perf.communicate(timeout=TIMEOUT)[1]


@pytest.mark.parametrize("arguments, status, expected", [
    ("./absent", 127, "cannot run"), ("-e cycels true", 129, "cycles"), ("-A true", 129, "need -a or -C"),
    ("-j -x, true", 129, "-j cannot"), ("--topdown true", 129, "--topdown"), ("record true", 129, "no 'record'"),
    ("--pre false true", 1, "--pre failed"), ("--log-fd 77 true", 1, "descriptor 77"),
    ("-o no/file true", 1, "no/file"), ("-a -A -e user_time true", 1, "only as a total"),
])
def test_refusals(box, arguments, status, expected):
    message = box.perf("stat", *arguments.split(), status=status).stderr
    assert expected in message and "Performance counter" not in message


def test_an_ordinary_user_gets_no_false_zero(box):
    perf = box.as_nobody()
    if paranoid() != 2:
        pytest.skip("needs kernel.perf_event_paranoid=2")
    words = [*perf, "stat", "-x,", "-e", "cs,migrations,faults,task-clock", "sh", "-c"]
    switches, migrations, faults, clock = fields(box.run(*words, "for i in 1 2 3 4 5 6; do sleep 0.01; done").stderr)
    assert int(switches[0]) >= 5
    assert (migrations[0], faults[2], clock[2]) == ("<not permitted>", "faults:u", "task-clock")
    assert fields(box.run(*words, "true & exec true").stderr)[0][0] == "<not permitted>"
    assert "sysctl kernel.perf_event_paranoid=1" in box.run(*perf, "stat", "true").stderr
    assert "counting on whole CPUs" in box.run(*perf, "stat", "-a", "true", status=1).stderr


def test_verbose_shows_what_was_read(box):
    env = made_up(box, "1:2=300,4000,1000")
    assert box.perf("stat", "-v", "-x,", "-o", "counts", *FAULTS, "true", env=env).stderr == "faults:u: 300 4000 1000\n"
    assert "\n1200," in (box / "counts").read_text()


def test_summary_adds_up_the_intervals(box):
    *intervals, summary = rows(box, "-I", 10, "--summary", *FAULTS, "sh", "-c", "sleep 0.03; sleep 0.03")
    assert summary[0].strip() == "summary"
    assert int(summary[1]) == sum(int(row[1]) for row in intervals if row[1].isdigit()) > 0
    assert "seconds time elapsed" in box.perf("stat", "-I", 10, "--summary", *FAULTS, "true").stderr


def test_sync_comes_before_each_run(box):
    (box / "sync.c").write_text('#include <stdio.h>\nvoid sync(void) { puts("sync"); fflush(stdout); }\n')
    env = {**made_up(box), "LD_PRELOAD": str(box.build("sync.c", "-shared", "-fPIC"))}
    assert box.perf("stat", "-S", "-r", 2, "-n", "echo", "run", env=env).stdout.split() == ["sync", "run"] * 2
