"""A series of files, and waits, on a whole machine."""

from answers import HOT_MOD, assert_loops_named


def test_a_module_is_named_in_the_second_file(guest):
    guest.run("insmod", HOT_MOD)
    guest.shell("$PERF record -e cpu-clock --switch-output sh -c "
                "'spin hot; kill -USR2 $PPID; until [ -e perf.data.[12]* ]; do sleep 0.1; done; spin hot'")
    guest.shell("rmmod hot_mod; rm -rf $HOME/.debug")
    first, second = guest.shell("ls perf.data.[12]*").stdout.split()
    assert_loops_named(guest, "-i", first)
    assert_loops_named(guest, "-i", second)


def test_the_waits_of_kernel_threads_are_left_out(guest):
    guest.record("--off-cpu", "-a", "-F", 100, "sleep", "0.2")
    waiting = {sample.comm for sample in guest.samples() if sample.event == "offcpu-time"}
    assert "sleep" in waiting and not [name for name in waiting if name.startswith(("kthreadd", "kworker", "rcu"))]
