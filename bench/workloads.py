"""Real programs to record. High rates make large recordings in a short time."""

import os
import shlex
import subprocess
from pathlib import Path

from bench import PROGRAMS, Bench, Command, Skip, need

PROJECT = PROGRAMS.parent.parent


def python(seconds: float, interpreter: str = "/usr/bin/python3") -> Command:
    return [need(interpreter), "-B", PROGRAMS / "work.py", str(seconds)]


def debuggable_python(seconds: float) -> Command:
    """$DEBUG_PYTHON names a CPython that has DWARF, such as one built from source or Debian's with python3-dbg."""
    if not os.environ.get("DEBUG_PYTHON"):
        raise Skip("DEBUG_PYTHON does not name a CPython with debug information")
    return python(seconds, os.environ["DEBUG_PYTHON"])


def node(seconds: float) -> Command:
    return [need("node"), "--no-deprecation", PROGRAMS / "work.js", str(seconds)]


def compiler(times: int = 1) -> Command:
    once = shlex.join([need("g++"), "-O2", "-c", "-o", "/dev/null", str(PROGRAMS / "templates.cc")])
    return ["sh", "-c", " && ".join([once] * times)]


def parallel_build(bench: Bench, times: int = 1) -> Command:
    folder = bench.work / "build"
    once = shlex.join(["make", "-s", "-B", f"-j{os.cpu_count()}", "-C", str(PROJECT), f"BUILD={folder}",
                       f"PERF={folder}/perf"])
    return ["sh", "-c", " && ".join([once] * times)]


def flat_build(bench: Bench) -> Path:
    return bench.recording("flat-build", ["-F", "12000"], parallel_build(bench))


def flat_python(bench: Bench, seconds: float = 7.5) -> Path:
    return bench.recording(f"flat-python-{seconds}", ["-F", "20000"], python(seconds))


def node_chains(bench: Bench) -> Path:
    return bench.recording("node-chains", ["-F", "12000", "--call-graph", "fp"], node(10.5))


def python_stack_copies(bench: Bench) -> Path:
    return bench.recording("python-stacks", ["--call-graph", "dwarf", "-m", "8M"], python(3))


def compiler_stack_copies(bench: Bench) -> Path:
    return bench.recording("compiler-stacks", ["--call-graph", "dwarf", "-m", "8M"], compiler(2))


def debuggable_flat(bench: Bench) -> Path:
    return bench.recording("debuggable-flat", ["-F", "20000"], debuggable_python(7.5))


def debuggable_stack_copies(bench: Bench) -> Path:
    return bench.recording("debuggable-stacks", ["--call-graph", "dwarf", "-m", "8M"], debuggable_python(3))


def million_chains(bench: Bench) -> Path:
    return bench.recording("million-chains", ["-F", "50000", "--call-graph", "fp", "-m", "8M"], node(21))


def tiny(bench: Bench) -> Path:
    return bench.recording("tiny", ["--call-graph", "fp"], ["ls", "-l", "/usr/bin"])


def millions(bench: Bench, count: int) -> Path:
    cpus = os.cpu_count() or 1
    one = shlex.join(map(str, python(count * 1e6 / 50000 / cpus)))
    return bench.recording(f"millions-{count}", ["-F", "50000", "-m", "16M"], ["sh", "-c", f"{one} & " * cpus + "wait"])


def short_processes(bench: Bench) -> Path:
    """Each file takes the driver, the compiler and the assembler."""
    source = bench.work / "short.c"
    source.write_text("int square(int x) { return x * x; }\n")
    build = f"seq 3334 | xargs -P{os.cpu_count()} -I@ {need('gcc')} -O1 -c {shlex.quote(str(source))} -o /dev/null"
    return bench.recording("short-processes", ["--call-graph", "fp"], ["sh", "-c", build])


def crowd(bench: Bench) -> Path:
    program = bench.work / "crowd"
    if not program.exists():
        bench.run("", [need("gcc"), "-O1", "-g", "-fno-omit-frame-pointer", "-pthread", PROGRAMS / "crowd.c", "-o",
                       program])
    return bench.recording("crowd", ["-F", "20000", "--call-graph", "fp", "-m", "8M"], [program])


def large_program(bench: Bench) -> Path:
    """Many copies of one heavy unit, which share no function: 150 MB of DWARF."""
    units, program, unit = 60, bench.work / "large", bench.work / "unit.o"
    if not program.exists():
        flags = ["-O2", "-g", "-fno-omit-frame-pointer"]
        bench.run("", [need("g++"), *flags, "-c", PROGRAMS / "templates.cc", "-o", unit])
        listing = subprocess.check_output([need("nm"), "--defined-only", "-j", unit], text=True)
        names = sorted({name for name in listing.split() if name.startswith("_Z")})
        for number in range(units):
            (bench.work / "renames").write_text("".join(f"{name} {name}.{number}\n" for name in names))
            bench.run("", [need("objcopy"), "--redefine-syms=renames", unit, f"unit-{number}.o"])
        declarations = "".join(f'size_t f{n}(std::istream &) asm("_Z9summariseRSi.{n}");\n' for n in range(units))
        calls = "".join(f'{{ std::ifstream in("/usr/include/elf.h"); f{n}(in); }}\n' for n in range(units))
        (bench.work / "large.cc").write_text(
            f"#include <fstream>\n{declarations}int main() {{ for (int i = 0; i < 4; i++) {{ {calls} }} }}\n")
        bench.run("", [need("g++"), *flags, "large.cc", *(f"unit-{n}.o" for n in range(units)), "-o", program])
    return bench.recording("large", ["-F", "10000", "--call-graph", "fp"], [program])


def system_calls(bench: Bench) -> Path:
    """By our own recorder, because upstream's would mount tracefs."""
    path = bench.work / "system-calls.data"
    if os.geteuid():
        raise Skip("tracepoints need root")
    if not path.exists():
        bench.output(bench.perf, ["record", "-e", "raw_syscalls:*,sched:sched_switch,kmem:kmalloc", "-o", path,
                                  "grep", "-rc", "^", "/usr/include", "/usr/lib/python3", "/usr/lib/gcc"])
    return path
