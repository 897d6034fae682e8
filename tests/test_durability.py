"""No recording is lost: not to a kill, a full disk or a mistyped command. Samples that are lost are counted."""

import os
import re
import signal
from pathlib import Path
from subprocess import PIPE

import pytest

from harness import PERF, need, need_root, need_sampling, share
from test_record import another_round, finish, limited, other_kernel, start_recorder, start_rounds, wait_until

EVERY_FAULT = ["-e", "page-faults:u", "-c", 1]
FAULTS = 20000


def need_mounts(box):
    need_root()
    need("unshare", "mount")
    if box.run("unshare", "-m", "mount", "-t", "tmpfs", "none", box.home, status=None).returncode:
        pytest.skip("cannot mount in a private namespace")


def kill_once_written(box, *options):
    """Records exactly FAULTS samples in touch(), and kills the recorder once they are in the file."""
    target = start_rounds(box, box.build("page-toucher.c"), FAULTS)
    recorder = start_recorder(box, *EVERY_FAULT, *options, "-p", target.pid)
    another_round(target)
    wait_until(lambda: box.perf("script", "-F", "tid", status=None).stdout.count("\n") >= FAULTS)
    recorder.kill()
    recorder.wait()


@pytest.mark.parametrize("options", [[], ["-z"], ["--call-graph", "fp"]], ids=" ".join)
def test_kill_9_keeps_every_sample_that_has_had_time_to_be_written(box, options):
    kill_once_written(box, *options)
    assert box.counts("sym")["touch"] == FAULTS


def test_kill_9_in_mid_run_loses_less_than_a_second(box):
    recorder = start_recorder(box, "-F", 100, box.build("rounds.c"), 1200, stdin=PIPE, stdout=PIPE)
    recorder.stdout.readline()
    os.killpg(recorder.pid, signal.SIGKILL)
    recorder.wait()
    assert box.counts("sym")["hot"] >= 20


def test_a_killed_recording_says_so_and_outlives_its_program(box):
    kill_once_written(box)
    wait_until(lambda: list(box.home.glob(".debug/**/page-toucher/*/elf")))
    (box / "page-toucher").unlink()
    assert box.counts("sym")["touch"] == FAULTS
    assert "perf.data" in box.perf("report", "--stdio").stderr


def test_upstream_reads_a_killed_recording(box, upstream):
    kill_once_written(box)
    assert box.counts("sym", perf=upstream)["touch"] == FAULTS


@pytest.mark.parametrize("options, room", [("", 256), ("-z", 64)])
def test_a_full_disk_keeps_what_fitted_and_lets_the_command_finish(box, options, room):
    need_mounts(box)
    box.build("page-toucher.c")
    result = box.shell(f"""mkdir disk; unshare -m sh -c '
        mount -t tmpfs -o size={room}k none disk
        $PERF record -e page-faults -c 1 {options} -o disk/perf.data ./page-toucher 100000
        status=$?; cp disk/perf.data .; exit $status'""", status=1)
    assert "No space left on device" in result.stderr and "readable" in result.stderr
    assert result.stdout == "\n"
    assert box.counts("sym")["touch"] > 0.8 * room * 1024 / 32 / (2 if options else 1)
    assert "perf.data" in box.perf("report", "--stdio").stderr


def test_a_disk_that_is_full_already_keeps_the_last_recording(box):
    need_mounts(box)
    result = box.shell("""mkdir disk; unshare -m sh -c '
        mount -t tmpfs -o size=64k none disk; cd disk
        echo last > perf.data; cat /dev/zero > filler 2> /dev/null
        $PERF record echo ran; echo $?; cat perf.data; ls -A'""")
    assert "No space left on device" in result.stderr
    assert result.stdout.split() == ["1", "last", "filler", "perf.data"]


def test_a_full_cache_costs_only_a_warning(box):
    need_mounts(box)
    box.build("rounds.c")
    result = box.run("unshare", "-m", "sh", "-c", f"mount -t tmpfs -o size=4k none home; {PERF} record ./rounds")
    assert result.stderr.count("cannot keep a copy") == 1
    assert share(box.counts("sym"), "hot") > 0.8


def test_a_file_size_limit_is_like_a_full_disk(box, upstream):
    need_sampling()
    program = box.build("page-toucher.c")
    result = box.run(*limited("--fsize=200000"), PERF, "record", "-N", *EVERY_FAULT, program, FAULTS, status=1)
    assert "File too large" in result.stderr
    assert box.counts("sym")["touch"] == box.counts("sym", perf=upstream)["touch"] > 5000


@pytest.mark.parametrize("arguments, status", [
    (["no-such-command"], 127), (["./perf.data"], 126), (["./home"], 126), (["-p", "99999999"], 1),
    (["-e", "no-such-event", "true"], None),
], ids=str)
def test_a_failed_start_leaves_earlier_recordings_alone(box, arguments, status):
    earlier = {"perf.data": "last", "perf.data.old": "before that"}
    for name, text in earlier.items():
        (box / name).write_text(text)
    result = box.record(*arguments, status=status)
    assert result.returncode and "Captured" not in result.stderr
    assert {path.name: path.read_text() for path in box.folder.iterdir() if path.is_file()} == earlier


def test_the_last_recording_becomes_the_old_one(box):
    for _ in range(2):
        box.record("true")
        last = (box / "perf.data").read_bytes()
        box.record("false", status=1)
        assert (box / "perf.data.old").read_bytes() == last != (box / "perf.data").read_bytes()


def test_a_recording_is_private_whatever_the_umask_and_the_file_before_it(box):
    (box / "perf.data").touch()
    (box / "perf.data").chmod(0o666)
    box.record("true", umask=0)
    assert (box / "perf.data").stat().st_mode & 0o777 == 0o600


def stop(process):
    process.send_signal(signal.SIGSTOP)
    threads = Path(f"/proc/{process.pid}/task")
    wait_until(lambda: all("(stopped)" in path.read_text() for path in threads.glob("*/status")))


def check_losses(box, summary, total):
    """Both commands must account for every one of `total` samples."""
    kept = int(re.search(r"\((\d+) samples\)", summary)[1])
    lost = int(re.search(r"(\d+) samples lost", summary)[1])
    assert lost > FAULTS / 2 and "larger -m" in summary
    # The kernel may take a page away at any time, which adds a fault.
    assert total <= kept + lost <= total + 10
    report = box.perf("report", "--stdio")
    assert f"# Total Lost Samples: {lost}\n" in report.stdout and str(lost) in report.stderr
    assert len(box.samples()) == kept


@pytest.mark.parametrize("rounds_after", [1, 0], ids=["in mid-run", "at the very end"])
def test_kept_plus_lost_is_the_true_count(box, rounds_after):
    if not rounds_after and int(os.uname().release.split(".")[0]) < 6:
        pytest.skip("before Linux 6.0 only a later record tells of a loss")
    target = start_rounds(box, box.build("page-toucher.c"), FAULTS)
    another_round(target)
    recorder = start_recorder(box, *EVERY_FAULT, "-m", 1, "-p", target.pid)
    another_round(target)
    stop(recorder)
    another_round(target)
    if rounds_after:
        recorder.send_signal(signal.SIGCONT)
        another_round(target)
    target.kill()
    target.wait()
    recorder.send_signal(signal.SIGCONT)
    check_losses(box, finish(recorder), (2 + rounds_after) * FAULTS)


def test_an_old_kernel_counts_losses_in_mid_run(box):
    need("taskset")
    target = start_rounds(box, "taskset", "-c", min(os.sched_getaffinity(0)), box.build("page-toucher.c"), FAULTS)
    recorder = start_recorder(box, *EVERY_FAULT, "-m", 1, "-p", target.pid, env=other_kernel(box, version=418))
    stop(recorder)
    another_round(target)
    recorder.send_signal(signal.SIGCONT)
    wait_until(lambda: box.perf("script", "-F", "tid", status=None).stdout)
    another_round(target)
    target.kill()
    assert int(re.search(r"(\d+) samples lost", finish(recorder))[1]) > 0.8 * FAULTS


@pytest.mark.parametrize("closing", ["2>&-", "<&- >&- 2>&-"])
def test_closed_standard_descriptors_do_not_let_messages_into_the_file(box, closing):
    need_sampling()
    box.shell(f"$PERF record -v {box.build('chain.c')} 50 {closing}")
    assert box.perf("report", "--stdio").stderr == ""
    assert box.counts("sym")["leaf"]
