"""Kills, full disks, closed pipes, files that shrink, rivals for an output and no HOME: nothing is lost in silence."""

import fcntl
import os
import random
import re
import signal
import time
from subprocess import DEVNULL, PIPE

import pytest

import perfdata
from harness import PERF, TIMEOUT, need_sampling
from perfdata import MAIN, NAMES
from test_durability import EVERY_FAULT, need_mounts
from test_limits import address_of
from test_record import another_round, finish, start_recorder, start_rounds, wait_until
from test_tracepoints import WRITES, build_writer, numbers

SAMPLES = 100000


def long_recording(box):
    """Far more than a pipe holds, as a file or as text."""
    recording = perfdata.started(box)
    for moment in range(1, SAMPLES + 1):
        recording.sample(moment, MAIN)
        if moment % 1000 == 0:
            recording.round()
    return recording.save(box)


def touches(box, name):
    return box.counts("sym", "-i", name)["touch"]


# The recorder is killed


@pytest.mark.parametrize("options", ["", "-z", "-g", "--switch-output=40K", "-z --switch-output=20K"])
@pytest.mark.parametrize("event", ["faults", "tracepoint"])
def test_a_kill_at_any_moment_leaves_only_sound_files(box, event, options):
    need_sampling()
    program = build_writer(box) if event == "tracepoint" else box.build("page-toucher.c")
    events = ["-e", WRITES] if event == "tracepoint" else EVERY_FAULT
    chance = random.Random(event + options)
    for turn in range(3):
        folder = box / str(turn)
        folder.mkdir()
        (folder / "perf.data").write_text("earlier")
        recorder = box.start(PERF, "record", *events, *options.split(), program, 300, cwd=folder, stdin=PIPE,
                             stdout=PIPE, stderr=DEVNULL, bufsize=0)
        # The first kill falls in the start, and the others among the writes.
        if turn:
            assert recorder.stdout.readline()
            for _ in range(chance.randrange(10, 40)):
                another_round(recorder)
                time.sleep(chance.random() / 100)
        time.sleep(chance.random() / 50)
        os.killpg(recorder.pid, signal.SIGKILL)
        recorder.wait()
        files = sorted((path for path in folder.iterdir() if path.stat().st_size),
                       key=lambda path: (not path.suffix[1:].isdigit(), path.name))
        [earlier] = [path for path in files if path.read_bytes() == b"earlier"]
        files.remove(earlier)
        assert earlier.name in ("perf.data", "perf.data.old")
        for path in files:
            result = box.perf("report", "--stdio", "-s", "comm", "-g", "none", "-i", path)
            assert not re.search("unfinished|cut short", result.stderr) or not path.suffix[1:].isdigit()
        if event == "tracepoint":
            written = [number for path in files for number in numbers(box, "-i", path)]
            # A busy machine may lose some, and a ring tells of that only with its next record.
            assert written == sorted(set(written)) and written[:1] in ([], [0])


# The disk is full

WRITERS = ["inject -i perf.data -o {}", "inject -z -i perf.data -o {}", "archive --all -o {}.tar",
           "archive --all -o {}.tar.zst", "diff -o {}.html perf.data perf.data", "diff -o {}.svg perf.data perf.data",
           *(f"export -o {{}}.{ending}" for ending in ("data", "html", "svg", "folded", "pb.gz", "json.gz")),
           "record -e cpu-clock --switch-output -o {} true", "record -e cpu-clock --overwrite -o {} true"]
PRINTERS = ["annotate --stdio", "diff perf.data perf.data", "export --format svg -o -", "export --format pprof -o -",
            "export --format data -o -", "inject -i perf.data", "list sw", "probe -x chain -F",
            "probe -x chain -L main", "probe -x chain -D main", "buildid-cache -l", "top --stdio -i stream",
            "record -e cpu-clock -o - true", "stat --log-fd 1 true"]


def on_full_disk(box, script, status=1):
    """Runs a script with a full file system at `disk`, whose files then show in `left`."""
    need_mounts(box)
    return box.shell(f"""mkdir disk; unshare -m sh -c 'mount -t tmpfs -o size=16k none disk
        {script.replace("FILL", "cat /dev/zero >disk/filler 2>/dev/null")}
        status=$?; rm disk/filler; cp -r disk left; exit $status'""", status=status)


@pytest.mark.parametrize("command", WRITERS)
def test_a_full_disk_is_named_and_the_last_output_kept(box, command):
    need_sampling()
    perfdata.workload(box).save(box)
    if "archive" in command:
        box.env["ASAN_OPTIONS"] += ":detect_leaks=0"  # libarchive 3.6 loses its block when its last write fails
    name = re.search(r"out\S*", command.format("out"))[0]
    result = on_full_disk(box, f"echo last >disk/{name}; FILL; $PERF {command.format('disk/out')}")
    assert "No space left on device" in result.stderr
    assert {path.name: path.read_text() for path in (box / "left").iterdir()} == {name: "last\n"}


@pytest.mark.parametrize("command", ["stat -o disk/out true", "stat -j -o disk/out true", "list -o disk/out sw",
                                     "stat -j -I 10 -o disk/out sleep 100", "--buildid-dir disk buildid-cache -a chain",
                                     "--buildid-dir disk archive --unpack perf.data.tar.bz2"])
def test_a_full_disk_is_named(box, command):
    box.record(box.build("chain.c"), 10)
    box.perf("archive")
    assert "No space left on device" in on_full_disk(box, f"FILL; $PERF {command}").stderr
    assert not any(path.is_file() and path.stat().st_size for path in (box / "left").rglob("*"))


def test_a_disk_that_fills_between_files_keeps_them_all(box):
    need_mounts(box)
    box.build("page-toucher.c")
    result = box.shell("""mkdir disk; unshare -m sh -c 'mount -t tmpfs -o size=400k none disk
        $PERF record -e page-faults:u -c 1 --switch-output=50K -o disk/out ./page-toucher 50000
        status=$?; cp -r disk left; exit $status'""", status=1)
    assert "No space left on device" in result.stderr and result.stdout == "\n"
    assert sum(touches(box, path) for path in (box / "left").iterdir()) > 5000


# The reader has gone


@pytest.fixture
def profiled(box):
    box.record(box.build("chain.c"), 20)
    box.shell("$PERF inject -i perf.data >stream")
    return box


def test_every_command_ends_quietly_when_its_reader_has_gone(profiled):
    reading, writing = os.pipe()
    os.close(reading)
    for command in PRINTERS + ["top --stdio -e cpu-clock -p " + str(os.getpid()), "stat --log-fd 1 -I 10 sleep 100",
                               "record -e cpu-clock -o - sleep 100"]:
        for ignored in "", "trap '' PIPE;":
            result = profiled.shell(f"{ignored} exec $PERF {command}", stdout=writing, status=None)
            assert result.returncode == -signal.SIGPIPE and "error" not in result.stderr, (command, ignored)
    os.close(writing)


def test_every_command_fails_when_its_output_is_full(profiled):
    for command in PRINTERS:
        assert "No space left" in profiled.shell(f"$PERF {command} >/dev/full", status=1).stderr, command


# A file shrinks while it is being read


def start_blocked(box, *arguments):
    """Returns once perf has printed something. It cannot get far until that is read."""
    process = box.start(PERF, *arguments, stdout=PIPE, stderr=PIPE)
    assert process.stdout.peek(1)
    return process


@pytest.mark.parametrize("command", ["script", "inject -i perf.data"])
@pytest.mark.parametrize("size", [0, 3000001])
def test_a_recording_that_shrinks_is_said_to_be_cut(box, command, size):
    long_recording(box)
    reader = start_blocked(box, *command.split(), *NAMES)
    os.truncate(box / "perf.data", size)
    _, messages = reader.communicate(timeout=TIMEOUT)
    assert reader.returncode == 0 and b"cut short" in messages


@pytest.mark.parametrize("size", [0, 4096, 9000])
def test_a_program_that_shrinks_gives_no_crash_and_no_wrong_name(box, size):
    program = box.build("chain.c")
    addresses = {name: address_of(box, program, name) for name in ("leaf", "other")}
    recording = perfdata.Recording()
    recording.mmap("/chain", perfdata.APP, 0x10000)
    for moment in range(1, SAMPLES // 2):
        recording.sample(moment, perfdata.APP + addresses["leaf" if moment < SAMPLES // 2 - 10 else "other"])
    recording.save(box)
    reader = start_blocked(box, "script", "-F", "+srcline", "--symfs", ".")
    os.truncate(program, size)
    text, messages = reader.communicate(timeout=TIMEOUT)
    assert reader.returncode == 0
    last = [line for line in text.splitlines() if b"cpu-clock" in line][-1]
    assert b" other+" in last or (b"truncated while" in messages and b"leaf" not in last)


def test_an_archive_is_not_made_of_a_recording_that_shrinks(box):
    long_recording(box)
    (box / "shrink.c").write_text("""#include <string.h>
        #include <sys/syscall.h>
        #include <unistd.h>
        ssize_t read(int fd, void *bytes, size_t size)
        {
            if (size == 1 << 20 && lseek(fd, 0, SEEK_CUR) > 0 && truncate("perf.data", 0))
                _exit(99);
            return syscall(SYS_read, fd, bytes, size);
        }""")
    env = {"LD_PRELOAD": str(box.build("shrink.c", "-shared", "-fPIC")),
           "ASAN_OPTIONS": box.env["ASAN_OPTIONS"] + ":verify_asan_link_order=0"}
    assert "while it was being packed" in box.perf("archive", "--all", "-o", "out.tar", env=env, status=1).stderr
    assert not (box / "out.tar").exists()


# Two writers, one name


@pytest.mark.parametrize("options", [[], ["--switch-output"]], ids=str)
def test_a_recording_in_progress_keeps_its_name(box, options):
    perfdata.workload(box).save(box)
    (box / "perf.data").rename(box / "other.data")
    target = start_rounds(box, box.build("page-toucher.c"), 1000)
    first = start_recorder(box, *EVERY_FAULT, *options, "-p", target.pid)
    for command in "record -e cpu-clock touch ran", "inject -i other.data -o perf.data":
        assert "still writing perf.data" in box.perf(*command.split(), status=1).stderr
    another_round(target)
    target.stdin.close()
    name = re.search(r"MB (\S+) \(", finish(first))[1]
    assert touches(box, name) == 1000 and not (box / "ran").exists() and not (box / "perf.data.old").exists()


@pytest.mark.parametrize("turn", range(3))
def test_recorders_that_start_together_lose_nothing(box, turn):
    need_sampling()
    program = box.build("page-toucher.c")
    recorders = {pages: box.start(PERF, "record", *EVERY_FAULT, program, pages, stdin=PIPE, stdout=PIPE, stderr=PIPE)
                 for pages in (100, 200, 300)}
    ran = [pages for pages, recorder in recorders.items() if recorder.stdout.readline()]
    wait_until(lambda: len(list(box.folder.glob("perf*"))) == len(ran))
    for recorder in recorders.values():
        _, messages = recorder.communicate(timeout=TIMEOUT)
        assert recorder.returncode == 0 or b"still writing" in messages
        assert all((box / name).exists() for name in re.findall(r"MB (\S+) \(", messages.decode()))
    assert ran and sorted(touches(box, path) for path in box.folder.glob("perf*")) == ran


def test_a_name_that_is_taken_meanwhile_leaves_both_files(box):
    need_sampling()
    recorder = box.start(PERF, "record", "--overwrite", *EVERY_FAULT, "sh", "-c", "echo; read line; true", stdin=PIPE,
                         stdout=PIPE, stderr=PIPE, text=True)
    assert recorder.stdout.readline()
    with open(box / "perf.data", "w") as rival:
        fcntl.flock(rival, fcntl.LOCK_EX)
        recorder.stdin.close()
        kept = re.search(r"still writing.* (perf-\w+)", finish(recorder, 1))[1]
    assert box.samples("-i", kept) and not (box / "perf.data").read_bytes()


# HOME

EVERY_DAY = ["report --stdio", "script", "annotate --stdio", "diff perf.data perf.data", "export -o out.data",
             "export -o out.html", "archive", "inject -b -i perf.data -o out.data", "buildid-list", "stat true",
             "list sw", "probe -x rounds -F"]


@pytest.mark.parametrize("home", ["unset", "empty", "missing", "read-only"])
def test_without_a_home_only_the_cache_is_missed(box, home):
    need_sampling()
    box.build("rounds.c")
    if home == "read-only":
        need_mounts(box)
    perf = {"unset": ["env", "-u", "HOME"], "empty": ["env", "HOME="], "missing": ["env", "HOME=/dev/null/home"],
            "read-only": ["unshare", "-m", "sh", "-c", 'mount -t tmpfs -o ro none home && exec "$@"', "-"]}[home]
    messages = box.run(*perf, PERF, "record", "-e", "cpu-clock", "./rounds", 50).stderr
    assert messages.count("cannot keep a copy") == (home in ("missing", "read-only"))
    assert box.counts("sym")["hot"]
    for command in EVERY_DAY:
        box.run(*perf, PERF, *command.split())
    for command in "buildid-cache -a rounds", "archive --unpack":
        assert re.search("HOME|cannot copy", box.run(*perf, PERF, *command.split(), status=1).stderr)
    assert not (box / ".debug").exists()
