"""`perf top`: as text and in the browser, of live programs and of streams."""

import os
import re
import signal
import subprocess

import pytest

import perfdata
from harness import NOBODY, PERF, need, need_root, need_sampling, paranoid
from perfdata import CHAIN, COPY, NAMES, PARSE, RENDER, SECOND, USUAL
from terminal import children_of, eventually, is_running, terminal_fixture  # noqa: F401

CLOCK = ("-e", "cpu-clock")

# The main thread spins in first() and, after SIGUSR1, in its second loop. With an argument, a thread spins in second().
BUSY = """\
#include "spin.h"
#include <pthread.h>
#include <signal.h>
#include <stdio.h>

static volatile sig_atomic_t moved;

static void move(int number)
{
    moved = number;
}

KEEP static void first(void)
{
    while (!moved); /* early */
    while (moved); /* late */
}

KEEP static void *second(void *unused)
{
    for (;;);
    return unused;
}

KEEP int main(int argc, char **argv)
{
    pthread_t thread;

    signal(SIGUSR1, move);
    if (argc > 1)
        pthread_create(&thread, NULL, second, argv);
    puts("ready");
    fflush(stdout);
    first();
    return 0;
}
"""


@pytest.fixture
def busy(box):
    def start(*arguments, prefix=(), name="busy"):
        need_sampling()
        (box / "busy.c").write_text(BUSY)
        process = box.start(*prefix, box.build("busy.c", "-O0", output=name), *arguments, stdout=subprocess.PIPE)
        with process.stdout:
            assert process.stdout.readline() == b"ready\n"
        return process

    return start


def shares(screen):
    """The first percentage of each line, by its last word."""
    return {name: float(percent) for percent, name in re.findall(r"^[ +]+([\d.]+)% .* (\S+) *$", screen, re.M)}


class Watch:
    """A running `top --stdio`."""

    def __init__(self, box, *arguments, perf=(PERF,), **options):
        self.output, self.errors = box / "top.out", box / "top.err"
        with open(self.output, "w") as output, open(self.errors, "w") as errors:
            self.process = box.start(*perf, "top", "--stdio", "-d", "1", *arguments, stdout=output, stderr=errors,
                                     **options)

    def screens(self):
        return self.output.read_text(errors="replace").split("PerfTop:")[1:]

    def until(self, holds):
        """The first screen for which this holds."""
        def look():
            assert self.process.poll() is None, self.errors.read_text()
            return next(filter(holds, self.screens()), None)

        return eventually(look, lambda: "\n".join(self.screens()[-2:]))

    def showing(self, *names):
        return self.until(lambda screen: set(names) <= set(shares(screen)))


class Stream:
    """A recording that arrives piece by piece, through `cat fifo`."""

    def __init__(self, box):
        self.recording, self.sent, self.time = perfdata.started(box), 0, SECOND
        os.mkfifo(box / "fifo")
        self.file = open(box / "fifo", "r+b", buffering=0)

    def send(self, ip, count=100, spread=1, **fields):
        for number in range(count):
            self.time += 1
            self.recording.sample(self.time, ip + number % spread, **fields)
        self.recording.round()
        self.recording.round()
        data = self.recording.pipe()
        self.file.write(data[self.sent:])
        self.sent = len(data)


@pytest.fixture
def stream(box):
    made = Stream(box)
    yield made
    made.file.close()


def last_screen(box, *arguments, fields=USUAL):
    data = perfdata.workload(box, fields).pipe()
    result = box.perf("top", "--stdio", "-i", "-", *NAMES, *arguments, input=data, binary=True)
    assert b"The stream has ended" in result.stderr
    return result.stdout.decode().split("PerfTop:")[-1]


@pytest.mark.parametrize("arguments, expected", [
    ("", {"parse": 40, "render": 25, "copy": 20, "schedule": 11, "main": 4}),
    ("-E 2", {"parse": 40, "render": 25}),
    ("--percent-limit 15", {"parse": 40, "render": 25, "copy": 20}),
    ("-s comm", {"app": 51, "worker": 25, "tool": 24})])
def test_shares_of_a_stream(box, arguments, expected):
    found = shares(last_screen(box, *arguments.split()))
    assert list(found.items()) == list(expected.items())


@pytest.mark.parametrize("arguments, names", [
    ("-K", "parse render copy main"), ("-U", "schedule"), ("--comms tool", "copy main"), ("--dsos libcopy.so", "copy"),
    ("--symbols render", "render")])
def test_filters(box, arguments, names):
    assert list(shares(last_screen(box, *arguments.split()))) == names.split()


def test_children_only_when_asked_for(box):
    assert shares(last_screen(box, "-E", "2", "--children", fields=USUAL | CHAIN)) == {"main": 100, "parse": 40}
    assert shares(last_screen(box, "-E", "2", fields=USUAL | CHAIN)) == {"parse": 40, "render": 25}


def test_lost_samples_are_counted(box):
    recording = perfdata.workload(box)
    recording.add_with_trailer(perfdata.LOST, recording.words(1, 42), 2 * SECOND)
    assert b"lost: 42 " in box.perf("top", "--stdio", "-i", "-", *NAMES, input=recording.pipe(), binary=True).stdout


@pytest.mark.parametrize("arguments, words", [
    ("-d 0", "-d takes"), ("-i - -p 1", "the stream decides"), ("-i nonesuch", "nonesuch"), ("-i -", "empty"),
    ("-e nonesuch", "nonesuch"), ("-p 99999999", "99999999"), ("-u nonesuch", "nonesuch"), ("-C 9999", "9999")])
def test_mistakes(box, arguments, words):
    need_sampling()
    result = box.perf("top", "--stdio", *arguments.split(), status=None)
    assert result.returncode > 0 and words in result.stderr and not result.stdout, result


def test_counts_fade(box, stream):
    stream.send(PARSE)
    top = Watch(box, "-i", "fifo", *NAMES)
    top.showing("parse")
    stream.send(RENDER)
    found = shares(top.showing("parse", "render"))
    assert 0 < found["parse"] < 47 and found["parse"] + found["render"] == pytest.approx(100, abs=0.02)


def test_fading_favours_no_function(box, stream):
    """Though one has all its events at one address, and the other two at each."""
    stream.send(PARSE, 250, period=1)
    stream.send(RENDER, 250, spread=125, period=1)
    top = Watch(box, "-i", "fifo", *NAMES)
    top.showing("parse", "render")
    eventually(lambda: len(top.screens()) > 3)
    found = shares(top.screens()[2])
    assert found["render"] == pytest.approx(50, abs=6) and sum(found.values()) == pytest.approx(100, abs=0.02)


def test_zero_forgets(box, stream):
    stream.send(PARSE)
    top = Watch(box, "-z", "-i", "fifo", *NAMES)
    top.showing("parse")
    stream.send(RENDER)
    assert shares(top.showing("render")) == {"render": 100}


def test_process_until_it_exits(box, busy):
    target, _ = busy("two"), busy(name="bystander")
    top = Watch(box, *CLOCK, "-p", target.pid)
    assert f"target_pid: {target.pid}" in top.showing("first", "second")
    target.kill()
    assert top.process.wait(60) == 0 and "The target has exited" in top.errors.read_text()
    assert "bystander" not in top.output.read_text()


def test_thread(box, busy):
    target = busy("two")
    thread, = set(map(int, os.listdir(f"/proc/{target.pid}/task"))) - {target.pid}
    screen = Watch(box, *CLOCK, "-t", thread).showing("second")
    assert f"target_tid: {thread}" in screen and "first" not in shares(screen)


def test_whole_machine_by_default(box, busy):
    need_root()
    busy(name="everywhere")
    Watch(box, "-E", "1000").until(lambda screen: "(all)" in screen and re.search(r"everywhere +\[\.\] first", screen))


def test_cpu(box, busy):
    need_root()
    need("taskset")
    cpu = max(os.sched_getaffinity(0))
    busy(prefix=("taskset", "-c", cpu), name="pinned")
    screen = Watch(box, *CLOCK, "-C", cpu, "-s", "cpu,comm", "-E", "1000").showing("pinned")
    assert {int(number) for number in re.findall(r"% +(\d+) ", screen.partition("---\n")[2])} == {cpu}


def test_user(box, busy):
    as_nobody = box.as_nobody()[:-1]
    busy(name="roots")
    busy(prefix=as_nobody, name="nobodys")
    assert "roots" not in shares(Watch(box, *CLOCK, "-u", NOBODY, "-s", "comm", "-E", "1000").showing("nobodys"))


def test_event_frequency_and_call_graph(box, busy):
    top = Watch(box, "-e", "task-clock:u", "-F", "200", "-g", "-p", busy().pid)
    assert "task-clock:u" in top.until(lambda screen: re.search(r"---first\n +main", screen))
    eventually(lambda: len(top.screens()) > 3)
    assert 0 < int(top.screens()[2].split()[0]) < 1000


def test_ordinary_user(box, busy):
    perf = box.as_nobody()
    if paranoid() > 0:
        result = box.run(*perf, "top", "--stdio", status=1)
        assert "perf_event_paranoid" in result.stderr and "-p" in result.stderr and not result.stdout, result
    Watch(box, "-p", busy(prefix=perf[:-1]).pid, perf=perf).showing("first")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL], ids=["INT", "TERM", "KILL"])
def test_no_recorder_is_left_behind(box, busy, number):
    """The target is at rest, so there is no write whose failure would tell the recorder."""
    target = busy()
    top = Watch(box, *CLOCK, "-p", target.pid)
    top.showing("first")
    target.send_signal(signal.SIGSTOP)
    seen = len(top.screens())
    eventually(lambda: len(top.screens()) > seen)
    helpers = children_of(top.process.pid)
    top.process.send_signal(number)
    top.process.wait(60)
    eventually(lambda: not any(map(is_running, helpers)))


def test_ends_with_its_reader(box, busy):
    result = box.shell(f"$PERF top --stdio -p {busy().pid} | head -2", status=None)
    assert "PerfTop" in result.stdout and not result.stderr


def test_browser_freezes_and_ends(stream, terminal):
    stream.send(PARSE)
    screen = terminal("top", "-d", "1", "-i", "-", *NAMES, feed=["cat", "fifo"]).selects("100.00%.*parse")
    screen.press("f").shows("^FROZEN")
    stream.send(RENDER)
    screen.shows("^FROZEN", r", [1-9]\d*/s", "100.00%.*parse", but_not="render")
    screen.press("f").shows("^Samples")
    stream.send(COPY, 1000)
    screen.selects("copy").shows("parse", "lost: 0")
    stream.file.close()
    screen.shows("^ENDED", "The stream has ended", "copy").press("f").shows("Nothing more will come")
    screen.press("q").ends()


def test_browser_repaints_after_its_writer_spoke(stream, terminal):
    """The recorder at the other end of the pipe shares the terminal, and prints a summary as it ends."""
    stream.send(PARSE)
    screen = terminal("top", "-i", "-", *NAMES, feed=["cat", "fifo"]).selects("parse")
    with open(os.open(screen.state("pane_tty"), os.O_WRONLY | os.O_NOCTTY), "w") as shared:
        shared.write("[ perf record: done ]\n" * 3)
    screen.shows("perf record")
    stream.file.close()
    screen.shows("^ENDED", "Overhead", "100.00%.*parse", but_not="perf record")


def test_browser_keeps_the_cursor_on_its_function(stream, terminal):
    stream.send(PARSE)
    screen = terminal("top", "-d", "1", "-i", "fifo", *NAMES).selects("parse").press("Home", "+").shows("with -g")
    stream.send(RENDER, 1000)
    screen.shows(r"render\n.*parse").selects("parse").press("z").shows("starts from zero")
    stream.send(COPY)
    screen.selects("100.00%.*copy").press("q").ends()


def test_live_annotation(busy, terminal):
    target = busy()
    screen = terminal("top", "-d", "1", "-z", "-e", "cpu-clock:u", "-p", target.pid).selects("first$")
    helpers = children_of(screen.pid)
    screen.press("a").shows("^first +busy", "early").press("l").shows(r"^ *100.00 .*early")
    target.send_signal(signal.SIGUSR1)
    screen.shows(r"^ *\d\d+\.\d\d .*late")
    target.kill()
    screen.shows("ENDED", "The target has exited", "late").press("q", "q").ends()
    assert not any(map(is_running, helpers))


@pytest.mark.parametrize("way", ["q", "C-c", "TERM"])
def test_browser_leaves_nothing_behind(box, terminal, way):
    need_sampling()
    screen = terminal("top", *CLOCK, "-p", box.start("sleep", "300").pid).shows("f freeze")
    helpers = children_of(screen.pid)
    if way == "TERM":
        os.kill(screen.pid, signal.SIGTERM)
    else:
        screen.press(way)
    screen.ends({"q": 0, "C-c": 130, "TERM": 143}[way])
    eventually(lambda: not any(map(is_running, helpers)))


@pytest.mark.parametrize("seed, arguments", enumerate(["-g -s comm,dso,symbol", "-g -z -e task-clock"]))
def test_random_keys(busy, terminal, seed, arguments):
    screen = terminal("top", "-d", "1", *CLOCK, *arguments.split(), "-p", busy("two").pid).shows("first")
    screen.press_at_random(seed, 8, "ffz").press("q").ends()


def test_columns_of_samples_and_periods(box):
    (box / "stream").write_bytes(perfdata.workload(box).pipe())
    shown = box.perf("top", "-i", "stream", *NAMES, "-ns", "sym", "--show-total-period").stdout
    assert re.search(r"40.00% +2 +4000 +\[\.\] parse", shown)


@pytest.mark.parametrize("command", ["top", "annotate"])
def test_prefix_strip_needs_a_prefix(box, command):
    assert "--prefix-strip needs --prefix" in box.perf(command, "--prefix-strip", 1, status=129).stderr
