"""Compares perf's speed with upstream's. Run it through `make bench`, on a quiet machine."""

import argparse
import sys
from pathlib import Path

from answers import Disagreement
from bench import Bench, Skip
from cases import CASES, Row
import list_cases  # noqa: F401 (it adds to CASES)
import live_cases  # noqa: F401 (it adds to CASES)
import probe_cases  # noqa: F401
import scale_cases  # noqa: F401
import stat_cases  # noqa: F401

LAYOUT = "{:<68} {:>10} {:>10} {:>7} {:>11}  {}"


def print_row(row: Row) -> None:
    ratio = row.theirs / row.ours
    target = f"{row.target:g}x" + (" MISSED" if round(ratio, 1) < row.target else "") if row.target else ""
    memory = "{:.0f} / {:.0f} MB".format(*row.megabytes) if row.megabytes else ""
    ours, theirs = (f"{value:.{3 if row.unit == 's' else 1}f} {row.unit}" for value in (row.ours, row.theirs))
    print(LAYOUT.format(row.what, ours, theirs, f"{ratio:.1f}x", target, memory), flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--perf", required=True, type=Path)
    parser.add_argument("--work", required=True, type=Path, help="a folder for recordings, which are reused")
    parser.add_argument("--upstream", action="append", default=[], help="an upstream perf; the first one records")
    parser.add_argument("cases", nargs="*", help=", ".join(CASES))
    arguments = parser.parse_args()
    if not arguments.upstream:
        parser.error("there is no upstream perf to compare with: make bench UPSTREAM=/path/to/perf")
    if not set(arguments.cases) <= set(CASES):
        parser.error(f"the cases are {', '.join(CASES)}")
    arguments.work.mkdir(parents=True, exist_ok=True)
    bench = Bench(str(arguments.perf.resolve()), arguments.upstream, arguments.work.resolve())
    status = 0
    print(LAYOUT.format("case", "ours", "best peer", "ratio", "target", "peak memory"))
    for name in arguments.cases or CASES:
        try:
            for row in CASES[name](bench):
                print_row(row)
        except Skip as reason:
            print(f"{name}: skipped, because {reason}")
        except Disagreement as problem:
            print(f"{name}: THE ANSWERS DIFFER: {problem}")
            status = 1
    return status


if __name__ == "__main__":
    sys.exit(main())
