"""The case of `perf list`."""

import math
import os
from typing import Iterator

from bench import Bench, Skip, need
from cases import CASES, Row

# Upstream would mount tracefs for good. Both sides pay for the namespace.
MOUNT = 'test -d /sys/kernel/tracing/events || mount -t tracefs none /sys/kernel/tracing; exec "$@"'


def listing(bench: Bench) -> Iterator[Row]:
    if os.geteuid():
        raise Skip("needs root")
    for words in "list", "list --raw-dump":
        ours, *theirs = (bench.seconds(need("unshare"), ["-m", "sh", "-c", MOUNT, "sh", tool, *words.split()])
                         for tool in (bench.perf, *bench.upstreams))
        if math.isinf(ours) or math.isinf(min(theirs)):
            raise Skip(f"`{words}` failed in a mount namespace")
        yield Row(words, ours, min(theirs), "s", 2)


CASES["list"] = listing
