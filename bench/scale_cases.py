"""Every command, through every interface, on inputs of extreme shapes. The goal is twice upstream's speed."""

import math
import shutil
import time
from pathlib import Path
from typing import Iterator

import workloads
from bench import Bench, Command, Skip
from cases import FLAT, Row, case, race, samples_in
from live_cases import terminal

GOAL = 2
EXPORTS = ("html", "svg", "folded", "pb.gz", "json.gz", "data")


def variant(bench: Bench, recording: Path, ending: str, options: Command) -> Path:
    """The same records in another form, which every upstream reads."""
    path = recording.with_suffix(ending)
    if not path.exists():
        bench.run(bench.perf, ["sh", "-c", '"$@" >"$0"', path, bench.perf, "inject", "-i", recording, *options])
    return path


def first_screen(bench: Bench, tool: str, recording: Path) -> float:
    try:
        with terminal(bench, tool, ["report", "--tui", "-i", recording]) as report:
            return report.seconds_until(b"Event count" if tool != bench.perf else b"Symbol")
    except (Skip, OSError):
        return math.inf


def every_command(bench: Bench, name: str, recording: Path) -> Iterator[Row]:
    given: Command = ["-i", recording]
    stream, packed = variant(bench, recording, ".stream", []), recording.with_suffix(".zst")
    if not packed.exists():
        bench.output(bench.perf, ["inject", "-z", *given, "-o", packed])
    hottest = bench.output(bench.perf, [*FLAT, "-q", "-s", "dso,sym", *given])
    symbol = next((line.split("[.] ")[1].strip() for line in hottest.split("\n") if "[.] " in line
                   and "0x" not in line), "")
    yield race(bench, f"{name}, {samples_in(bench, recording):,} samples: report", ["report", "--stdio", *given], GOAL)
    yield race(bench, "  flat", [*FLAT, *given], GOAL)
    yield race(bench, "  flat, from a pipe", [*FLAT, "-i", "-"], GOAL, piped_from=stream)
    yield race(bench, "  flat, compressed", [*FLAT, "-i", packed], GOAL)
    theirs = min(first_screen(bench, tool, recording) for tool in bench.upstreams)
    if not math.isinf(theirs):
        yield Row("  the browser's first screen", min(first_screen(bench, bench.perf, recording) for _ in range(2)),
                  theirs, "s", GOAL)
    script = race(bench, "  script", ["script", *given], GOAL)
    yield script
    if symbol:
        yield race(bench, "  annotate", ["annotate", "--stdio", *given, "-s", symbol], GOAL)
    yield race(bench, "  diff", ["diff", recording, recording], GOAL)
    yield race(bench, "  inject -b", ["inject", "-b", *given, "-o", "/dev/null"], GOAL)
    yield race(bench, "  buildid-list -H", ["buildid-list", "-H", *given], GOAL)
    yield race(bench, "  evlist", ["evlist", *given], GOAL)
    for ending in EXPORTS:
        seconds, peak = bench.measure(bench.perf, ["export", *given, "-o", f"export.{ending}"])
        assert script.megabytes
        yield Row(f"  export .{ending}, against upstream's script", seconds, script.theirs, "s", GOAL,
                  (peak, script.megabytes[1]))


@case
def tiny(bench: Bench) -> Iterator[Row]:
    yield from every_command(bench, "ls", workloads.tiny(bench))


@case
def long(bench: Bench) -> Iterator[Row]:
    recording, tenth = workloads.millions(bench, 10), workloads.millions(bench, 1)
    yield from every_command(bench, "CPython", recording)
    share = samples_in(bench, recording) / samples_in(bench, tenth) / 10
    for command in (["report", "--stdio"], ["script"], ["inject", "-b"], ["export", "-o", "export.html"]):
        (seconds, peak), (less, less_peak) = (bench.measure(bench.perf, [*command, "-i", each])
                                              for each in (recording, tenth))
        yield Row(f"  {' '.join(command)}, against 11 times a tenth of it", seconds, less * 11 * share, "s", 1,
                  (peak, less_peak))


@case
def processes(bench: Bench) -> Iterator[Row]:
    yield from every_command(bench, "a build of 10,000 processes", workloads.short_processes(bench))


@case
def threads(bench: Bench) -> Iterator[Row]:
    yield from every_command(bench, "3,000 threads", workloads.crowd(bench))


@case
def large(bench: Bench) -> Iterator[Row]:
    recording = workloads.large_program(bench)
    yield from every_command(bench, "C++ with full DWARF", recording)
    yield race(bench, "  report -s srcline", [*FLAT, "-s", "srcline", "-i", recording], GOAL)


def cold_seconds(bench: Bench, tool: str, arguments: Command) -> float:
    times = []
    for _ in range(3):
        home = bench.work / "home-cold"
        shutil.rmtree(home, ignore_errors=True)
        home.mkdir()
        start = time.perf_counter()
        bench.run(tool, ["env", f"HOME={home}", tool, *arguments])
        times.append(time.perf_counter() - start)
    return min(times)


@case
def cold(bench: Bench) -> Iterator[Row]:
    """With an empty ~/.debug."""
    record = ["record", "--no-bpf-event", "-e", "cpu-clock", "-o", "cold.data"]
    commands: dict[str, Command] = {
        "record ls": [*record, "ls", "/usr/bin"],
        "record node -e 0": [*record, "node", "-e", "0"],
        "report of ls": ["report", "--stdio", "-i", workloads.tiny(bench)],
        "report of 10,000 processes": [*FLAT, "-i", workloads.short_processes(bench)],
    }
    for what, arguments in commands.items():
        yield Row(f"an empty cache: {what}", cold_seconds(bench, bench.perf, arguments),
                  min(cold_seconds(bench, tool, arguments) for tool in bench.upstreams), "s", GOAL)


@case
def tracepoints(bench: Bench) -> Iterator[Row]:
    recording = workloads.system_calls(bench)
    yield race(bench, f"script of {samples_in(bench, recording):,} tracepoints", ["script", "-i", recording], GOAL)
    yield race(bench, "report of the same", ["report", "--stdio", "-i", recording], GOAL)
