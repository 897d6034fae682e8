"""The cases. Each yields rows that compare us with the best of our peers."""

import math
import os
import re
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Callable, Iterator, Optional

import answers
import workloads
from bench import Bench, Command, Skip, need


@dataclass
class Row:
    what: str
    ours: float
    theirs: float
    unit: str
    target: Optional[float]
    megabytes: Optional[tuple[float, float]] = None


Case = Callable[[Bench], Iterator[Row]]
CASES: dict[str, Case] = {}
FLAT = ["report", "--stdio", "--no-children", "-g", "none", "--no-inline"]


def case(function: Case) -> Case:
    CASES[function.__name__.replace("_", "-")] = function
    return function


def race(bench: Bench, what: str, arguments: Command, target: float, into_pipe: bool = False,
         piped_from: Optional[Path] = None) -> Row:
    """Against the faster upstream. Their time is infinite if none finished."""
    ours, peak = bench.measure(bench.perf, arguments, into_pipe, piped_from)
    theirs, their_peak = min(bench.measure(tool, arguments, into_pipe, piped_from) for tool in bench.upstreams)
    return Row(what, ours, theirs, "s", target, (peak, their_peak))


def race_samply(bench: Bench, what: str, arguments: Command, recording: Path, target: float) -> Row:
    theirs = bench.seconds(need(os.environ.get("SAMPLY", "samply")),
                           ["import", recording, "--save-only", "-o", bench.work / "samply.json"])
    return Row(f"{what}, against `samply import`", bench.seconds(bench.perf, arguments), theirs, "s", target)


def samples_in(bench: Bench, recording: Path) -> int:
    stats = bench.output(bench.perf, ["report", "--stats", "-i", recording])
    return int(re.findall(r"SAMPLE events: +(\d+)", stats)[0])


def check(bench: Bench, arguments: Command, same: Callable[[str, str], None]) -> None:
    same(bench.output(bench.perf, arguments), bench.output(bench.upstreams[0], arguments))


def check_flat(bench: Bench, recording: Path) -> None:
    check(bench, [*FLAT, "-n", "-t", "\t", "-s", "dso,sym", "-i", recording], answers.same_flat_report)


def check_stacks(bench: Bench, recording: Path) -> None:
    check(bench, ["script", "--no-inline", "-F", "tid,ip,dso", "-i", recording], answers.same_stacks)


def label(bench: Bench, what: str, recording: Path) -> str:
    return f"{what}, {samples_in(bench, recording):,} samples"


@case
def flat(bench: Bench) -> Iterator[Row]:
    for name, recording in (("CPython", workloads.flat_python(bench)), ("a build", workloads.flat_build(bench))):
        check_flat(bench, recording)
        yield race(bench, label(bench, f"flat report of {name}", recording), ["report", "--stdio", "-i", recording], 8)


@case
def chains(bench: Bench) -> Iterator[Row]:
    recording = workloads.node_chains(bench)
    check_flat(bench, recording)
    check_stacks(bench, recording)
    script: Command = ["script", "--no-inline", "-i", recording]
    yield race(bench, label(bench, "flat report of node's chains", recording), [*FLAT, "-i", recording], 8)
    yield race(bench, "script of the same", script, 10)
    yield race(bench, "script of the same, into a pipe", script, 10, into_pipe=True)
    yield race(bench, "call-graph report of the same", ["report", "--stdio", "--no-inline", "-i", recording], 40)


@case
def start(bench: Bench) -> Iterator[Row]:
    yield race(bench, "record --no-bpf-event true", ["record", "--no-bpf-event", "-o", "true.data", "true"], 6)


@case
def stack_copies(bench: Bench) -> Iterator[Row]:
    python, compiler = workloads.python_stack_copies(bench), workloads.compiler_stack_copies(bench)
    report: Command = ["report", "--stdio", "--no-inline", "-i", python]
    script: Command = ["script", "--no-inline", "-i", compiler]
    check_stacks(bench, python)
    check_stacks(bench, compiler)
    yield race(bench, label(bench, "call-graph report of CPython's stack copies", python), report, 10)
    yield race(bench, label(bench, "script of g++'s stack copies", compiler), script, 6)
    yield race_samply(bench, "that report", report, python, 2)
    yield race_samply(bench, "that script", script, compiler, 2)


@case
def lines(bench: Bench) -> Iterator[Row]:
    flat, stacks = workloads.debuggable_flat(bench), workloads.debuggable_stack_copies(bench)
    annotate: Command = ["annotate", "--stdio", "-i", flat, "-s", "_PyEval_EvalFrameDefault"]
    check(bench, [*annotate, "-n"], answers.same_annotation)
    yield race(bench, label(bench, "report -s srcline of CPython", flat),
               ["report", "--stdio", "-s", "srcline", "-i", flat], 5)
    yield race(bench, label(bench, "call-graph report with inlined frames", stacks),
               ["report", "--stdio", "-i", stacks], 25)
    yield race(bench, "annotate CPython's interpreter loop", annotate, 8)


@case
def vmlinux(bench: Bench) -> Iterator[Row]:
    """$KERNEL_RECORDING was made under the kernel $VMLINUX, which need not be the one that runs here."""
    recording, kernel = os.environ.get("KERNEL_RECORDING"), os.environ.get("VMLINUX")
    if not recording or not kernel:
        raise Skip("KERNEL_RECORDING and VMLINUX are not set")
    given = ["-f", "-i", os.path.abspath(recording), "-k", os.path.abspath(kernel)]
    hottest = bench.output(bench.perf, [*FLAT, "-q", "-s", "sym", "-d", "[kernel.kallsyms]", *given]).split()[2]
    annotate = ["annotate", "--stdio", *given, "-s", hottest]
    check(bench, [*annotate, "-n"], answers.same_annotation)
    yield race(bench, f"annotate {hottest} in vmlinux", annotate, 10)


@case
def formats(bench: Bench) -> Iterator[Row]:
    recording = workloads.node_chains(bench)
    for ending in ("html", "svg", "folded", "pb.gz", "json.gz"):
        arguments: Command = ["export", "-i", recording, "-o", f"export.{ending}"]
        yield race_samply(bench, f"export of node's chains as .{ending}", arguments, recording, 2)


@dataclass
class Cost:
    bytes_per_sample: float
    microseconds_per_sample: float
    workload_seconds: float


def own_cpu_seconds(process: "subprocess.Popen[bytes]") -> float:
    """Of all the recorder's threads, without its children, read once it has exited and before it is reaped."""
    clock = (~process.pid << 3) | 2  # the kernel's number for a process's CPU clock
    os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
    seconds = time.clock_gettime(clock)
    if process.wait():
        raise Skip("the recorder failed")
    return seconds


def recording_cost(bench: Bench, tool: str, options: Command) -> Cost:
    path, elapsed = bench.work / "cost.data", bench.work / "elapsed"
    costs = []
    for _ in range(3):
        path.unlink(missing_ok=True)
        command: Command = [tool, "record", "-q", "-e", "cpu-clock", "--no-bpf-event", "-o", path, *options,
                            need("time"), "-f", "%e", "-o", elapsed, *workloads.compiler()]
        seconds = own_cpu_seconds(subprocess.Popen(command, env=bench.env(tool), stdin=subprocess.DEVNULL))
        samples = samples_in(bench, path)
        costs.append((path.stat().st_size / samples, seconds * 1e6 / samples, float(elapsed.read_text())))
    return Cost(*(min(figures) for figures in zip(*costs)))


@case
def unwinding(bench: Bench) -> Iterator[Row]:
    """Our -g against upstream's --call-graph dwarf, on g++."""
    dwarf = ["--call-graph", "dwarf"]
    ours, ours_packed = (recording_cost(bench, bench.perf, options) for options in (["-g"], ["-g", "-z"]))
    theirs = [recording_cost(bench, tool, dwarf) for tool in bench.upstreams]
    packed = min(recording_cost(bench, tool, [*dwarf, "-z"]).bytes_per_sample for tool in bench.upstreams)
    yield Row("record -g: size of a sample", ours.bytes_per_sample, min(c.bytes_per_sample for c in theirs), "B", 20)
    yield Row("record -g -z: size of a sample", ours_packed.bytes_per_sample, packed, "B", 5)
    yield Row("record -g: the recorder's CPU time a sample", ours.microseconds_per_sample,
              min(cost.microseconds_per_sample for cost in theirs), "us", 3)
    yield Row("record -g: the workload's wall time", ours.workload_seconds,
              min(cost.workload_seconds for cost in theirs), "s", 1)


@case
def inject(bench: Bench) -> Iterator[Row]:
    recording = workloads.python_stack_copies(bench)
    size = f"{recording.stat().st_size / 1e6:.0f} MB"
    inject: Command = ["inject", "-b", "-o", "/dev/null", "-i"]
    yield race(bench, f"inject -b on {size} of stack copies", [*inject, recording], 2)
    chains = workloads.node_chains(bench)
    yield race(bench, label(bench, "inject -b on node's chains", chains), [*inject, chains], 2)
    piped = bench.seconds(bench.perf, ["inject", "-b", "-i", recording], into_pipe=True)
    yield Row(f"inject -b on {size} into a pipe, against `cat`", piped,
              bench.seconds(need("cat"), [recording], into_pipe=True), "s", None)


@case
def archive(bench: Bench) -> Iterator[Row]:
    recording = workloads.node_chains(bench)
    ours = bench.seconds(bench.perf, ["archive", "-o", "node.tar.zst", recording])
    theirs = min(bench.seconds(tool, ["archive", recording]) for tool in bench.upstreams)
    if math.isinf(theirs):
        raise Skip("no upstream has a working `perf archive`")
    yield Row("archive -o .tar.zst of node and its libraries", ours, theirs, "s", 10)


@case
def export(bench: Bench) -> Iterator[Row]:
    """Here "theirs" is our own archive of the same recording."""
    recording = workloads.debuggable_flat(bench)
    exported, packed = bench.work / "export.data", bench.work / "python.tar.zst"
    yield Row("export of CPython, against our archive",
              bench.seconds(bench.perf, ["export", "-i", recording, "-o", exported]),
              bench.seconds(bench.perf, ["archive", "--all", "-o", packed, recording]), "s", None)
    yield Row("the size of the same", exported.stat().st_size / 1e6, packed.stat().st_size / 1e6, "MB", 10)
