"""Resolving a probe in the vmlinux that $VMLINUX names. `scripts/fetch-guest-kernel --debug` gets one."""

import os
from typing import Iterator

from answers import Disagreement
from bench import Bench, Skip
from cases import Row, case, check, race

PROBES = {"a global function": "vfs_read count", "a static function": "do_dentry_open f->f_flags"}


def same_arguments(ours: str, theirs: str) -> None:
    """The place is left out, since there are several ways to write it. Without tracefs, upstream writes x as u."""
    mine, other = ([line.replace(":x", ":u").split()[2:] for line in text.splitlines()] for text in (ours, theirs))
    if mine != other:
        raise Disagreement(f"we define {ours!r}, and upstream {theirs!r}")


@case
def probe(bench: Bench) -> Iterator[Row]:
    if not os.environ.get("VMLINUX"):
        raise Skip("VMLINUX does not name a vmlinux with debug information")
    for what, spec in PROBES.items():
        arguments = ["probe", "-k", os.path.abspath(os.environ["VMLINUX"]), "-D", spec]
        check(bench, arguments, same_arguments)
        yield race(bench, f"probe -D, {what} of vmlinux with an argument", arguments, 3)
