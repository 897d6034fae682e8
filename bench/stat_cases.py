"""The case of `perf stat`."""

from typing import Iterator

from bench import Bench
from cases import CASES, Row


def counting(bench: Bench) -> Iterator[Row]:
    ours, *theirs = (bench.seconds(tool, ["stat", "true"]) for tool in (bench.perf, *bench.upstreams))
    yield Row("stat true", ours, min(theirs), "s", 2)


CASES["stat"] = counting
