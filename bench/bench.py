"""Running, timing and recording, for the benchmark's cases."""

import math
import os
import shutil
import signal
import subprocess
import threading
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Optional, Sequence, Union

Command = Sequence[Union[str, Path]]

PROGRAMS = Path(__file__).resolve().parent / "programs"
# A command runs this often, or until it has had this many seconds; the best run counts.
RUNS = 7
PATIENCE = 2.5
# A peer that fails, or takes longer than this, is out of the race.
GIVE_UP = 30.0


class Skip(Exception):
    """The case cannot run on this machine."""


def need(program: str) -> str:
    path = shutil.which(program)
    if not path:
        raise Skip(f"{program} is not installed")
    return path


@dataclass
class Bench:
    perf: str
    upstreams: list[str]
    work: Path

    def env(self, tool: str) -> dict[str, str]:
        """Each tool has a cache of its own, so that none is helped or hindered by another's."""
        home = self.work / ("home-ours" if tool == self.perf else "home-upstream")
        home.mkdir(exist_ok=True)
        # Told where tracefs is, upstream does not mount it.
        tracefs = {"TRACEFS_PATH": "/sys/kernel/tracing"} if tool in self.upstreams else {}
        return {**os.environ, **tracefs, "HOME": str(home), "DEBUGINFOD_URLS": "", "PAGER": "cat"}

    def output(self, tool: str, arguments: Command) -> str:
        result = subprocess.run([tool, *arguments], env=self.env(tool), cwd=self.work, stdin=subprocess.DEVNULL,
                                capture_output=True, text=True, errors="replace")
        if result.returncode:
            raise RuntimeError(f"{tool} {' '.join(map(str, arguments))} failed:\n{result.stderr}")
        return result.stdout

    def run(self, tool: str, command: Command) -> None:
        # Python's own timeout polls, which would round short runs up.
        process = subprocess.Popen(command, env=self.env(tool), cwd=self.work, stdin=subprocess.DEVNULL,
                                   stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, start_new_session=True)
        watchdog = threading.Timer(GIVE_UP, os.killpg, (process.pid, signal.SIGKILL))
        watchdog.start()
        status = process.wait()
        watchdog.cancel()
        if status:
            raise subprocess.CalledProcessError(status, [str(word) for word in command])

    def measure(self, tool: str, arguments: Command, into_pipe: bool = False,
                piped_from: Optional[Path] = None) -> tuple[float, float]:
        """The best time, and the peak in megabytes. That comes from GNU time: our child would inherit our own."""
        peak = self.work / "peak"
        plumbing: Command = (["sh", "-c", '"$@" | cat', "sh"] if into_pipe else
                             ["sh", "-c", 'cat "$0" | "$@"', piped_from] if piped_from else [])
        times: list[float] = []
        while len(times) < RUNS and sum(times) < PATIENCE:
            watcher: Command = [] if times else [need("time"), "-f", "%M", "-o", peak]
            start = time.perf_counter()
            try:
                self.run(tool, [*plumbing, *watcher, tool, *arguments])
            except subprocess.CalledProcessError:
                if tool == self.perf:
                    raise
                return math.inf, math.inf
            times.append(time.perf_counter() - start)
        return min(times), int(peak.read_text().split()[-1]) / 1024

    def seconds(self, tool: str, arguments: Command, into_pipe: bool = False) -> float:
        return self.measure(tool, arguments, into_pipe)[0]

    def recording(self, name: str, options: Command, workload: Command, tool: str = "") -> Path:
        """Made once, by the first upstream unless a tool is named, and kept for later runs."""
        path = self.work / f"{name}.data"
        if not path.exists():
            partial = self.work / "partial.data"
            recorder = tool or self.upstreams[0]
            self.output(recorder, ["record", "-e", "cpu-clock", "--no-bpf-event", "-o", partial, *options, *workload])
            partial.rename(path)
            # One `record` fills a cache with the kernel's symbols, and so does it for a user.
            self.output(self.perf, ["record", "-e", "cpu-clock", "-o", "/dev/null", "find", "/proc/self/"])
        return path
