"""Runs perf as a user would, on programs that the tests build, and parses what it prints."""

import functools
import os
import re
import shutil
import signal
import subprocess
from collections import Counter, namedtuple
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
PROGRAMS = ROOT / "tests" / "programs"
PERF = os.environ.get("PERF", str(ROOT / "perf"))
UPSTREAMS = os.environ.get("UPSTREAM", "").split()
TIMEOUT = 120
SANITIZER_STATUS = 97
NOBODY = 65534

Frame = namedtuple("Frame", "address symbol dso")
Sample = namedtuple("Sample", "comm pid tid time period event frames")

_HEAD = re.compile(r"\s*(.*?) +(-?\d+)/(-?\d+) +([\d.]+): +(\d+) +(\S.*?): (.*)")
_FRAME = re.compile(r"\s*([0-9a-f]+) (.*) \((.*?(?: \(deleted\))?)\)")


def need(*programs):
    for program in programs:
        if not shutil.which(program):
            pytest.skip(f"{program} is not installed")


def need_root():
    if os.geteuid():
        pytest.skip("needs root")


@functools.lru_cache(maxsize=None)
def paranoid():
    return int(Path("/proc/sys/kernel/perf_event_paranoid").read_text())


def need_sampling():
    if os.geteuid() and paranoid() > 2:
        pytest.skip("kernel.perf_event_paranoid forbids profiling")


def _frame(text):
    address, symbol, dso = _FRAME.fullmatch(text).groups()
    return Frame(int(address, 16), symbol, dso)


def parse_samples(text):
    """Reads the output of `script` with Box.FIELDS. Frames are innermost first."""
    samples = []
    for line in text.split("\n"):
        if line.startswith("\t"):
            samples[-1].frames.append(_frame(line))
        elif line:
            comm, pid, tid, time, period, event, rest = _HEAD.fullmatch(line).groups()
            frames = [_frame(rest)] if rest else []
            samples.append(Sample(comm, int(pid), int(tid), float(time), int(period), event, frames))
    return samples


def share(counts, *names):
    """The fraction of a Counter that these keys have."""
    return sum(counts[name] for name in names) / sum(counts.values())


class Box:
    FIELDS = "comm,pid,tid,time,period,event,ip,sym,dso"

    def __init__(self, folder):
        self.folder = folder
        self.home = folder / "home"
        self.home.mkdir()
        sanitizer = f"exitcode={SANITIZER_STATUS}"
        self.env = {name: value for name, value in os.environ.items() if not name.startswith(("PERF", "DEBUGINFOD"))}
        self.env.update(HOME=str(self.home), ASAN_OPTIONS=sanitizer, UBSAN_OPTIONS=sanitizer, LC_ALL="C.UTF-8")
        for tool, folder_name in (("RUSTUP_HOME", ".rustup"), ("CARGO_HOME", ".cargo")):
            self.env.setdefault(tool, str(Path.home() / folder_name))
        self.processes = []

    def __truediv__(self, name):
        return self.folder / name

    def _options(self, command, options, env):
        if command[0] in UPSTREAMS:
            # Told where tracefs is, upstream does not mount it.
            env = {"TRACEFS_PATH": "/sys/kernel/tracing", **(env or {})}
        if "input" not in options:
            options.setdefault("stdin", subprocess.DEVNULL)
        return {"cwd": self.folder, "env": {**self.env, **(env or {})}, **options}

    def run(self, *command, status=0, env=None, binary=False, **options):
        """Runs a command to its end. `status` is the exit status to insist on, or None for any."""
        text = {} if binary else {"encoding": "utf-8", "errors": "surrogateescape"}
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "timeout": TIMEOUT, **text, **options}
        result = subprocess.run([str(word) for word in command], **self._options(command, options, env))
        assert result.returncode != SANITIZER_STATUS, result.stderr
        assert status is None or result.returncode == status, (command, result.returncode, result.stderr)
        return result

    def shell(self, script, **options):
        """Runs a bash script, in which $PERF is the perf under test."""
        return self.run("bash", "-o", "pipefail", "-c", script, env={"PERF": PERF}, **options)

    def start(self, *command, env=None, **options):
        """Starts a command, which is killed with its children when the test ends."""
        process = subprocess.Popen([str(word) for word in command], start_new_session=True,
                                   **self._options(command, options, env))
        self.processes.append(process)
        return process

    def stop_processes(self):
        for process in self.processes:
            try:
                os.killpg(process.pid, signal.SIGKILL)
            except ProcessLookupError:
                pass
            process.wait()

    def build(self, source, *flags, output=None, compiler=None):
        """Compiles a file of tests/programs, or one in the box. Flags come last, so libraries may be among them."""
        path = self / source if (self / source).exists() else PROGRAMS / source
        compiler = compiler or ("g++" if path.suffix == ".cc" else "gcc")
        need(compiler)
        output = self / (output or path.stem)
        self.run(compiler, "-O2", "-g", "-pthread", "-I", PROGRAMS, path, "-o", output, *flags)
        return output

    def perf(self, *arguments, **options):
        return self.run(PERF, *arguments, **options)

    def record(self, *arguments, **options):
        """Records cpu-clock unless an event is named, so that results do not depend on the hardware."""
        need_sampling()
        event = [] if "-e" in arguments else ["-e", "cpu-clock"]
        return self.perf("record", *event, *arguments, **options)

    def as_nobody(self):
        """Gives the box to an ordinary user. Returns the words that run perf as that user."""
        need_root()
        need("setpriv")
        if paranoid() > 2:
            pytest.skip("kernel.perf_event_paranoid forbids ordinary users to profile")
        shutil.copy(PERF, self / "perf")
        self.run("chown", "-R", f"{NOBODY}:{NOBODY}", self.folder)
        return ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups", str(self / "perf")]

    def samples(self, *arguments, perf=PERF):
        return parse_samples(self.run(perf, "script", "-f", "--no-inline", "-F", self.FIELDS, *arguments).stdout)

    def stacks(self, *arguments, perf=PERF):
        """Each sample's function names, innermost first."""
        return [[frame.symbol for frame in sample.frames] for sample in self.samples(*arguments, perf=perf)]

    def counts(self, keys, *arguments, perf=PERF):
        """Samples by line of a flat report. A line's key is its text, or a tuple if `keys` names several."""
        report = self.run(perf, "report", "--stdio", "-f", "-q", "-n", "--no-children", "-g", "none", "--no-inline",
                          "-t", "\t", "-s", keys, *arguments).stdout
        counts = Counter()
        for line in filter(None, report.split("\n")):
            _, samples, *cells = (re.sub(r"^\[.\] ", "", cell.strip()) for cell in line.split("\t"))
            counts[tuple(cells) if "," in keys else cells[0]] += int(samples)
        return counts
