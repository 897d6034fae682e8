"""`perf top` on a module, as text and in the browser."""

import re
import shutil
from pathlib import Path

import pytest

from answers import HOT_MOD, LOOPS
from harness import PERF, need
from machine import GuestBox

TERMINFO, LOCALE = Path("/lib/terminfo/s/screen"), Path("/usr/lib/locale/C.utf8/LC_CTYPE")


def wait_for(box, command, *patterns):
    for _ in range(100):
        text = box.shell(f"sleep 0.1; {command}").stdout
        if all(re.search(pattern, text, re.M) for pattern in patterns):
            return text
    pytest.fail(f"never showed {patterns}:\n{text}")


def test_module_that_is_loaded_meanwhile(guest):
    guest.shell("$PERF top --stdio -d 1 -F 1000 >screens 2>&1 & echo $! >pid")
    try:
        wait_for(guest, "cat screens", "PerfTop")
        guest.shell(f"insmod {HOT_MOD} && spin hot")
        wait_for(guest, "cat screens", *(rf"\[hot_mod\] +\[k\] hot_{loop}\b" for loop in LOOPS))
    finally:
        guest.shell("kill $(cat pid)")


def test_live_annotation_of_a_module(boot):
    need("tmux")
    if not (TERMINFO.exists() and LOCALE.exists()):
        pytest.skip("tmux in the guest needs the host's terminfo and C.UTF-8 locale")

    def add_tmux(image):
        image.add_program(shutil.which("tmux"), "/bin/tmux")
        for file in TERMINFO, LOCALE:
            image.add(file, file)

    box, screen = GuestBox(boot(add_tmux)), "tmux capture-pane -p"
    box.shell(f"mkdir /dev/pts && mount -t devpts devpts /dev/pts && cp {HOT_MOD} . && insmod hot-mod.ko")
    box.shell(f"LC_ALL=C.UTF-8 tmux new-session -d -x 120 -y 60 env TERM=screen {PERF} top -d 1 -F 1000")
    wait_for(box, screen, "f freeze")
    box.run("spin", "hot")
    box.run("tmux", "send-keys", "/", "hot_own", "Enter")
    wait_for(box, screen, r"\[hot_mod\] +\[k\] hot_own")
    box.run("tmux", "send-keys", "a")
    wait_for(box, screen, r"^hot_own +\[hot_mod\]", "the loop of hot_own", "call +ktime_get")
    box.run("tmux", "send-keys", "l", "t", "t")
    samples = r"^ *(\d+) .*the loop of hot_own"
    before = int(re.search(samples, wait_for(box, screen, samples), re.M)[1])
    box.shell("for turn in 1 2 3 4; do spin hot; done; sleep 1")
    assert int(re.search(samples, wait_for(box, screen, samples), re.M)[1]) > before
