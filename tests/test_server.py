"""Recording a server: a series of files, the flight recorder, and commands from a FIFO."""

import os
import re
import select
import signal
import time
from subprocess import PIPE

import pytest

from harness import PERF, TIMEOUT, need_sampling
from test_embedded import ELSEWHERE, leave_machine
from test_jit import CODE, NOTING_PID, no_map_left_behind  # noqa: F401
from test_off_cpu import start_asleep, waited, waiter, waits  # noqa: F401
from test_record import another_round, finish, start_recorder, start_rounds, wait_until
from test_tracepoints import WRITES, build_writer, freeze, numbers, with_tracefs

EVERY_FAULT = ["-e", "page-faults:u", "-c", 1]


class Controlled:
    """A recorder that takes commands. It is ready when this returns."""

    def __init__(self, box, *arguments, **options):
        need_sampling()
        for name in "ctl", "ack":
            os.mkfifo(box / name)
        self.commands, self.answers = (open(box / name, "r+b", buffering=0) for name in ("ctl", "ack"))
        self.process = box.start(PERF, "record", "--control", "fifo:ctl,ack", *arguments, stderr=PIPE, text=True,
                                 **options)
        self.tell("ping")

    def tell(self, command):
        self.commands.write(command.encode() + b"\n")
        assert select.select([self.answers], [], [], TIMEOUT / 4)[0], f"no answer to {command}"
        assert self.answers.read(5) == b"ack\n\0"

    def stop(self):
        self.tell("stop")
        self.commands.close()
        self.answers.close()
        return finish(self.process)


def series(box):
    return sorted(path.name for path in box.folder.glob("perf.data.2*"))


def record_rounds(box, target, rounds, *arguments):
    """Gives each round a file, and returns those. A last, empty one follows them."""
    recorder = Controlled(box, *arguments, "-p", target.pid)
    for _ in range(rounds):
        another_round(target)
        recorder.tell("snapshot")
    recorder.stop()
    return series(box)[:-1]


# --switch-output


@pytest.mark.parametrize("mode", ["--switch-output", "--overwrite"])
@pytest.mark.parametrize("flags, options", [([], []), ([], ["-z"]), (["-Wl,--build-id=none"], [])],
                         ids=["plain", "compressed", "no build-id"])
def test_each_file_stands_alone(box, mode, flags, options):
    target = start_rounds(box, build_writer(box, *flags), 20)
    files = record_rounds(box, target, 3, "-e", WRITES, "-g", mode, *options)
    leave_machine(box, "numbered-writes")
    assert len(files) == 3
    for turn, name in enumerate(files, 1):
        assert numbers(box, "-i", name, *ELSEWHERE) == list(range(20 * turn, 20 * turn + 20))
        text = box.perf("script", "-i", name, *ELSEWHERE, "-F", "comm,ip,sym")
        assert len(re.findall(r"numbered-writes\s+\w+ \w*pwrite\w*\s+\w+ emit\s+\w+ main\n", text.stdout)) == 20
        assert text.stderr == ""


def test_a_later_file_finds_a_program_with_no_build_id_in_the_cache(box):
    target = start_rounds(box, box.build("page-toucher.c", "-Wl,--build-id=none"), 100)
    files = record_rounds(box, target, 2, *EVERY_FAULT, "--switch-output")
    (box / "page-toucher").unlink()
    assert box.counts("srcfile", "-i", files[1])["page-toucher.c"] >= 100


@pytest.mark.parametrize("mode", ["--switch-output", "--overwrite"])
def test_upstream_reads_each_file(box, upstream, mode):
    target = start_rounds(box, build_writer(box), 20)
    for name in record_rounds(box, target, 2, "-e", WRITES, "-g", mode):
        text = box.run(*with_tracefs(box, upstream), "script", "-i", name).stdout
        assert text.count("numbered-writes ") == text.count(" emit+") == 20


def test_no_sample_is_lost_or_doubled_at_a_size(box):
    summary = box.record("-e", WRITES, "--switch-output=200K", build_writer(box), 20000).stderr
    files = series(box)
    assert [number for name in files for number in numbers(box, "-i", name)] == list(range(20000))
    assert f"in {len(files)} files (20000 samples)" in summary and not (box / "perf.data").exists()
    assert len(files) > 4 and all(200 <= (box / name).stat().st_size / 1024 < 300 for name in files[:-1])


def test_no_sample_is_lost_or_doubled_at_a_signal(box):
    target = start_rounds(box, build_writer(box), 1, 10)
    recorder = start_recorder(box, "-e", WRITES, "--switch-output", "-p", target.pid)
    for count in range(1, 6):
        target.stdin.write(b"\n" * 500)
        recorder.send_signal(signal.SIGUSR2)
        wait_until(lambda: len(series(box)) == count)
    target.stdin.close()
    finish(recorder)
    assert [number for name in series(box) for number in numbers(box, "-i", name)] == list(range(1, 2501))


def test_a_trickle_that_never_fills_a_batch_reaches_a_size(box):
    target = start_rounds(box, build_writer(box), 20)
    start_recorder(box, "-e", WRITES, "--switch-output=200K", "-p", target.pid)
    target.stdin.write(b"\n" * 80)

    def trickle():
        target.stdin.write(b"\n")
        time.sleep(0.1)
        return series(box)

    wait_until(trickle)


def test_a_tiny_size_does_not_make_a_file_of_each_sample(box):
    box.record("-e", WRITES, "--switch-output=1K", build_writer(box), 2000)
    assert [number for name in series(box) for number in numbers(box, "-i", name)] == list(range(2000))
    assert 1 < len(series(box)) < 200


def test_an_age_switches_and_only_the_last_files_are_kept(box):
    (box / "perf.data.2001010100000000").write_text("of another run")
    recorder = start_recorder(box, "--switch-output=1s", "--switch-max-files", 2, "cat", stdin=PIPE)
    dumped = [recorder.stderr.readline().split()[4] for _ in range(2)]
    recorder.stdin.close()
    dumped += re.findall(r"Dump (\S+)", finish(recorder))
    assert series(box) == ["perf.data.2001010100000000", *dumped[-2:]] and len(dumped) > 2


def test_a_loss_is_counted_in_one_file(box):
    target = start_rounds(box, build_writer(box), 5000)
    recorder = Controlled(box, "-e", WRITES, "-m", 1, "--switch-output", "-p", target.pid)
    for _ in range(3):
        freeze(recorder.process)
        another_round(target)
        recorder.process.send_signal(signal.SIGCONT)
        recorder.tell("snapshot")
    lost = int(re.search(r"(\d+) samples lost", recorder.stop())[1])
    errors = "".join(box.perf("script", "-F", "tid", "-i", name).stderr for name in series(box))
    assert sum(map(int, re.findall(r"(\d+) samples were lost", errors))) == lost > 0


@pytest.mark.parametrize("mode", ["--switch-output", "--overwrite"])
@pytest.mark.parametrize("naming", ["load:0:generated", f"map:{CODE:x} 10 generated\n"], ids=["jitdump", "map"])
def test_generated_code_is_named_in_each_file(box, mode, naming):
    steps = "page:0", naming, "wait", "run:0", "wait", "delete", "run:0", "wait"
    target = start_rounds(box, *NOTING_PID, box.build("mock-jit.c"), *steps)
    files = record_rounds(box, target, 2, "-e", "cpu-clock:u", mode)
    leave_machine(box, "mock-jit")
    for name in files:
        assert box.counts("sym", "-i", name, *ELSEWHERE).most_common(1)[0][0] == "generated"


def test_a_child_that_started_in_an_earlier_file_is_known(box):
    recorder = Controlled(box, *EVERY_FAULT, "--switch-output", "sh", "-c", f"{box.build('page-toucher.c')} 100; true",
                          stdin=PIPE, stdout=PIPE)
    recorder.process.stdout.readline()
    recorder.tell("snapshot")
    recorder.process.stdin.write("\n")
    recorder.process.stdin.close()
    finish(recorder.process)
    leave_machine(box, "page-toucher")
    for name in series(box):
        assert box.counts("comm,sym", "-i", name, *ELSEWHERE)["page-toucher", "touch"] == 100


def test_a_wait_is_shared_between_files(box, waiter):  # noqa: F811
    target = start_asleep(box, waiter, "listen")
    recorder = Controlled(box, "--off-cpu", "--switch-output", "-p", target.pid)
    time.sleep(0.1)
    recorder.tell("snapshot")
    time.sleep(0.1)
    total = float(re.search(r"([\d.]+) s off the CPU", recorder.stop())[1]) * 1000
    leave_machine(box, "waiter")
    parts = [waited(waits(box, "-i", name, *ELSEWHERE), "listen_for_byte") for name in series(box)]
    assert len(parts) == 2 and min(parts) > 90 and sum(parts) == pytest.approx(total, abs=1)


# --overwrite


def test_the_flight_recorder_keeps_the_latest(box):
    target = start_rounds(box, build_writer(box), 20000)
    for turn, name in enumerate(record_rounds(box, target, 2, "-e", WRITES, "--overwrite", "-m", 1), 2):
        found = numbers(box, "-i", name)
        assert 20 < len(found) < 20000 and found == list(range(20000 * turn - len(found), 20000 * turn))
        assert box.counts("comm,dso", "-i", name) == {("numbered-writes", "libc.so.6"): len(found)}


def test_the_flight_recorder_names_what_was_first_seen_in_a_forgotten_part(box):
    summary = box.record(*EVERY_FAULT, "-g", "--overwrite", "-m", 1, box.build("page-toucher.c"), 500).stderr
    assert not series(box) and f"({len(box.samples())} samples)" in summary
    box.record(*EVERY_FAULT, "--call-graph", "fp", "--overwrite", "-m", 1, "./page-toucher", 10000)
    leave_machine(box, "page-toucher")
    assert 20 < box.counts("comm,sym", *ELSEWHERE)["page-toucher", "touch"] < 10000


def test_the_flight_recorder_writes_nothing_until_a_signal(box):
    (box / "perf.data").write_text("precious")
    target = start_rounds(box, box.build("page-toucher.c"), 100)
    recorder = Controlled(box, *EVERY_FAULT, "--overwrite", "-p", target.pid)
    another_round(target)
    assert (box / "perf.data").read_text() == "precious" and not series(box)
    recorder.process.send_signal(signal.SIGUSR2)
    wait_until(lambda: series(box))
    recorder.stop()
    assert box.counts("sym", "-i", series(box)[0])["touch"] == 100
    assert (box / "perf.data.old").read_text() == "precious"


# --control


def test_only_the_enabled_phases_are_sampled(box):
    recorder = Controlled(box, "-e", WRITES, "-D", -1, build_writer(box), 10, stdin=PIPE, stdout=PIPE, bufsize=1)
    recorder.process.stdout.readline()
    for command in "enable", "disable", "disable", "enable", "enable", "disable":
        recorder.tell(command)
        recorder.process.stdin.write("\n")
        recorder.process.stdout.readline()
    recorder.tell("stop")
    assert numbers(box) == [*range(10, 20), *range(40, 60)] and box.perf("script").stderr == ""
    finish(recorder.process)


def test_a_command_sampled_from_its_start_can_be_enabled_again(box):
    recorder = Controlled(box, "-e", WRITES, build_writer(box), 10, stdin=PIPE, stdout=PIPE, bufsize=1)
    recorder.process.stdout.readline()
    for command in "disable", "enable":
        recorder.tell(command)
        recorder.process.stdin.write("\n")
        recorder.process.stdout.readline()
    recorder.tell("stop")
    assert numbers(box) == [*range(10), *range(20, 30)]
    finish(recorder.process)


def test_waits_count_only_while_enabled(box, waiter):  # noqa: F811
    target = start_asleep(box, waiter, "listen")
    recorder = Controlled(box, "--off-cpu", "-D", -1, "-p", target.pid)
    most = 0
    for _ in range(2):
        time.sleep(0.1)
        began = time.monotonic()
        recorder.tell("enable")
        time.sleep(0.1)
        recorder.tell("disable")
        most += (time.monotonic() - began) * 1000
    recorder.stop()
    assert 195 < waited(waits(box), "listen_for_byte") <= most


def test_descriptors_take_commands_too_and_may_be_closed(box):
    need_sampling()
    result = box.shell("printf 'nonsense\\nsnapshot\\nping' >commands; "
                       "$PERF record -e cpu-clock --control fd:3,4 3<commands 4>answers "
                       "sh -c 'until [ $(wc -c <answers) = 15 ]; do sleep 0.01; done; exit 7'", status=7)
    assert "no command 'nonsense'" in result.stderr and "needs --overwrite or --switch-output" in result.stderr


@pytest.mark.parametrize("arguments, message", [
    (["-D", "-1"], "only --control"), (["--control", "fifo:absent"], "mkfifo"), (["--control", "fd:99"], "not open"),
    (["--control", "ctl"], "takes fifo:"), (["--switch-output=5x"], "takes signal"),
    (["--switch-output=0s"], "takes signal"),
    (["--switch-output", "-o", "-"], "-o cannot be"), (["--switch-max-files", "2"], "--switch-output"),
    (["--overwrite", "--switch-output=1M"], "set by -m"), (["--overwrite", "-e", "cpu-clock:S"], "leave out :S"),
    (["--all-user", "--all-kernel"], "cannot go with")],
    ids=lambda value: " ".join(value) if isinstance(value, list) else "")
def test_what_cannot_work_is_refused(box, arguments, message):
    result = box.record(*arguments, "touch", "ran", status=None)
    assert result.returncode and message in result.stderr
    assert not (box / "ran").exists() and not list(box.folder.glob("perf.data*"))
