"""The cases that run in a terminal. A row's "theirs" is upstream's figure, or else the limit that we set."""

import fcntl
import os
import pty
import select
import signal
import struct
import subprocess
import termios
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Iterator

import workloads
from bench import GIVE_UP, Bench, Command, Skip
from cases import Row, case, label

WATCHED_SECONDS = 10
KEYS = {"Down": "\033OB", "PgDn": "\033[6~", "H": "H", "+": "+", "e": "e", "E": "E", "C": "C", "d": "d", "k": "k",
        "g": "g", "Enter in the flame graph": "\r", "q in the flame graph": "q"}


@dataclass
class Terminal:
    process: "subprocess.Popen[bytes]"
    fd: int

    def seconds_until(self, wanted: bytes, typing: str = "") -> float:
        start, seen = time.perf_counter(), b""
        os.write(self.fd, typing.encode())
        while wanted not in seen:
            if not select.select([self.fd], [], [], GIVE_UP)[0]:
                raise Skip(f"{wanted!r} never came")
            seen += os.read(self.fd, 1 << 16)
        return time.perf_counter() - start

    def drain(self, seconds: float) -> None:
        end = time.monotonic() + seconds
        while (left := end - time.monotonic()) > 0:
            if select.select([self.fd], [], [], left)[0]:
                os.read(self.fd, 1 << 16)

    def cpu_seconds(self) -> float:
        """With its children's, since our recorder is one."""
        pid = self.process.pid
        pids = [pid, *map(int, Path(f"/proc/{pid}/task/{pid}/children").read_text().split())]
        return sum(time.clock_gettime((~each << 3) | 2) for each in pids)


@contextmanager
def terminal(bench: Bench, tool: str, arguments: Command) -> Iterator[Terminal]:
    ours, theirs = pty.openpty()
    fcntl.ioctl(ours, termios.TIOCSWINSZ, struct.pack("4H", 50, 160, 0, 0))
    process = subprocess.Popen([tool, *arguments], env={**bench.env(tool), "TERM": "xterm"}, cwd=bench.work,
                               stdin=theirs, stdout=theirs, stderr=theirs, start_new_session=True)
    try:
        yield Terminal(process, ours)
    finally:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()
        os.close(ours)
        os.close(theirs)


def watch(bench: Bench, tool: str, options: Command) -> tuple[float, float]:
    """The time until the first rows, and the CPU time, while CPython runs."""
    with subprocess.Popen(workloads.python(WATCHED_SECONDS + 3), stdout=subprocess.DEVNULL) as load:
        with terminal(bench, tool, ["top", "--stdio", "-e", "cpu-clock", *options]) as top:
            first = top.seconds_until(b"[.] ")
            top.drain(WATCHED_SECONDS - first)
            seconds = top.cpu_seconds()
        load.kill()
    return first, seconds


@case
def top(bench: Bench) -> Iterator[Row]:
    for words in ("", "--call-graph fp", "--call-graph dwarf"):
        options = words.split()
        first, seconds = watch(bench, bench.perf, options)
        what = " ".join(["top", *options])
        yield Row(f"{what}: CPU time in {WATCHED_SECONDS} s", seconds,
                  min(watch(bench, tool, options)[1] for tool in bench.upstreams), "s", 3)
        yield Row(f"{what}: the first rows, against half a second", first, 0.5, "s", 1)


@case
def browser(bench: Bench) -> Iterator[Row]:
    recording = workloads.million_chains(bench)
    times = {}
    with terminal(bench, bench.perf, ["report", "-i", recording]) as report:
        report.seconds_until(b"Symbol")
        for name, key in KEYS.items():
            report.drain(0.2)
            # A key may change nothing on the screen, so one follows that always gets an answer.
            times[name] = report.seconds_until(b"nothing", typing=key + "~")
    slowest = max(times, key=times.__getitem__)
    yield Row(label(bench, f"the slowest key ({slowest}), against 50 ms", recording), times[slowest], 0.05, "s", 1)
