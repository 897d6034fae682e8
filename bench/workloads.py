"""Real programs to record. High rates make large recordings in a short time."""

import os
import shlex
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
