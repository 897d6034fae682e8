"""Recording tracepoints, and reading their fields: ours and upstream's, on another machine, and when damaged."""

import os
import platform
import pwd
import random
import re
import signal
import struct

import pytest

import perfdata
from harness import NOBODY, PERF, need, need_root
from perfdata import CPU, MAIN, NAMES, SCHEDULE, USUAL, Event
from test_durability import need_mounts
from test_embedded import ELSEWHERE, leave_machine, records_of
from test_record import another_round, finish, start_recorder, start_rounds, wait_until

WRITES = "syscalls:sys_enter_pwrite64"
RAW, TRACING_DATA = 1 << 10, 1


def need_tracepoints(box, *names):
    need_root()
    for name in names or [WRITES]:
        result = box.perf("record", "-e", name, "-o", "/dev/null", "true", status=None)
        if result.returncode:
            pytest.skip(result.stderr.splitlines()[0])


def build_writer(box, *flags):
    need_tracepoints(box)
    return box.build("numbered-writes.c", *flags)


def with_tracefs(box, upstream):
    """The words that run upstream, which would leave tracefs mounted, in a namespace of its own."""
    need_mounts(box)
    return ["unshare", "-m", "sh", "-c", 'mount -t tracefs none /sys/kernel/tracing 2>/dev/null; exec "$@"', "-",
            upstream]


def numbers_in(text):
    """Of the writes of numbered-writes.c. An upstream that cannot parse their format prints them in decimal."""
    return [int(number, 0) for number in re.findall(r"\bpos(?:: |=)(\w+)", text)]


def numbers(box, *arguments, perf=(PERF,), **options):
    return numbers_in(box.run(*perf, "script", "-F", "trace:trace", *arguments, **options).stdout)


def traces(box, *arguments, **options):
    return [line.strip() for line in box.perf("script", "-F", "trace", *arguments, **options).stdout.splitlines()]


def lost_in_report(box):
    return int(re.search(r"Total Lost Samples: (\d+)", box.perf("report", "--stdio", "-s", "comm").stdout)[1])


def freeze(process):
    """Returns once all its threads have stopped."""
    process.send_signal(signal.SIGSTOP)
    os.waitid(os.P_PID, process.pid, os.WSTOPPED)


# Recording


@pytest.mark.parametrize("options", [[], ["-z"], ["-g"], ["--call-graph", "fp"], ["-e", "cpu-clock"]], ids=" ".join)
def test_each_hit_is_a_sample(box, options):
    box.record("-e", WRITES, *options, build_writer(box), 50)
    assert numbers(box) == list(range(50))


def test_the_fields_are_printed_as_their_format_says(box):
    box.record("-e", WRITES, build_writer(box), 1)
    assert re.fullmatch(rf" *numbered-writes +\d+ \[\d+\] +[\d.]+: {WRITES}: fd: 0x00000003, "
                        r"buf: 0x\w+( \({0x78}\))?, count: 0x00000001, pos: 0x00000000\n", box.perf("script").stdout)


def test_a_period_takes_some_of_the_hits(box):
    need("taskset")
    cpu = box.run("sh", "-c", "taskset -cp $$").stdout.split()[-1].replace("-", ",").split(",")[0]
    box.record("-e", WRITES, "-c", 10, "taskset", "-c", cpu, build_writer(box), 100)
    assert numbers(box) == list(range(9, 100, 10))
    assert "Event count (approx.): 100\n" in box.perf("report", "--stdio").stdout


def test_a_filter_is_for_the_tracepoints_of_the_last_e(box):
    box.record("-e", "syscalls:sys_exit_pwrite64", "-e", "syscalls:sys_enter_pwrite6*",
               "--filter", "pos > 6 || pos == 2", build_writer(box), 10)
    assert numbers(box) == [2, 7, 8, 9]
    assert box.perf("script", "-F", "event").stdout.count("sys_exit_pwrite64") == 10


def test_a_filter_holds_in_children_and_in_a_running_process(box):
    target = start_rounds(box, build_writer(box), 10)
    recorder = start_recorder(box, "-e", WRITES, "--filter", "pos < 12", "-p", target.pid)
    another_round(target)
    target.stdin.close()
    finish(recorder)
    assert numbers(box) == [10, 11]
    box.record("-e", WRITES, "--filter", "pos == 1", "sh", "-c", "./numbered-writes 5; ./numbered-writes 5")
    assert numbers(box) == [1, 1]


@pytest.mark.parametrize("arguments, message", [
    (["-e", WRITES, "--filter", "nonesuch == 1"], "refuses the filter 'nonesuch == 1'"),
    (["-e", "cpu-clock", "--filter", "fd == 1"], "must follow an -e that names a tracepoint"),
    (["-e", "syscalls:nonesuch"], "no event 'syscalls:nonesuch'")])
def test_a_mistake_is_named_and_nothing_runs(box, arguments, message):
    need_tracepoints(box)
    result = box.record(*arguments, "touch", "ran", status=None)
    assert result.returncode and message in result.stderr
    assert not (box / "ran").exists() and not (box / "perf.data").exists()


def test_report_counts_by_the_text_of_the_fields(box):
    box.record("-e", "syscalls:sys_exit_pwrite64", build_writer(box), 40)
    assert re.search(r"Trace output.*\n.*\n#\n +100\.00%  0x1 *\n", box.perf("report", "--stdio").stdout)
    assert box.counts("comm,trace") == {("numbered-writes", "0x1"): 40}


@pytest.mark.parametrize("resumes", ["in mid-run", "at the end"])
def test_kept_and_lost_add_up(box, resumes):
    count = 100000
    target = start_rounds(box, build_writer(box), count)
    recorder = start_recorder(box, "-e", WRITES, "-m", 1, "-p", target.pid)
    freeze(recorder)
    another_round(target)
    if resumes == "in mid-run":
        recorder.send_signal(signal.SIGCONT)
    another_round(target)
    target.stdin.close()
    target.wait()
    recorder.send_signal(signal.SIGCONT)
    lost = int(re.search(r"(\d+) samples lost", finish(recorder))[1])
    assert lost == lost_in_report(box) > 0
    assert f"{lost} samples were lost" in box.perf("script", "-F", "tid").stderr
    if tuple(map(int, re.findall(r"\d+", platform.release())[:2])) < (6, 0):
        pytest.skip("before Linux 6.0 the last losses cannot be read")
    assert len(numbers(box)) + lost == 2 * count


@pytest.mark.skipif(platform.machine() != "x86_64", reason="only x86-64 has a vfork system call")
@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_stacks_go_through_vfork(box, level):
    need_tracepoints(box)
    box.record("-g", "-e", "syscalls:sys_enter_vfork,syscalls:sys_enter_execve", box.build("vforker.c", level), 5)
    stacks = [" ".join(frame.symbol for frame in sample.frames) for sample in box.samples()]
    assert len([stack for stack in stacks if re.fullmatch(r"\w*vfork run main .*_start", stack)]) == 5
    assert len([stack for stack in stacks if re.fullmatch(r"\w*execve \w*execl run main .*_start", stack)]) == 5


# Files and streams


@pytest.mark.parametrize("options", [[], ["-z"]], ids=" ".join)
def test_a_killed_recording_has_its_formats(box, options):
    target = start_rounds(box, build_writer(box), 100)
    recorder = start_recorder(box, "-e", WRITES, *options, "-p", target.pid)
    another_round(target)
    wait_until(lambda: len(numbers(box, status=None)) == 100)
    recorder.kill()
    recorder.wait()
    assert numbers(box) == list(range(100, 200))
    box.perf("inject", "-i", "perf.data", "-o", "whole.data")
    assert numbers(box, "-i", "whole.data") == list(range(100, 200))


def test_a_file_that_is_cut_short_has_its_formats(box):
    box.record("-e", WRITES, build_writer(box), 100)
    data = (box / "perf.data").read_bytes()
    ends = [at + size for at, kind, size in records_of(data) if kind == perfdata.SAMPLE]
    (box / "perf.data").write_bytes(data[:ends[59] + 4])
    assert numbers(box, status=None) == list(range(60))


def test_formats_outlast_streams_and_exports(box):
    build_writer(box)
    box.shell(f"$PERF record -e {WRITES} -o - ./numbered-writes 20 | tee stream | $PERF inject -o perf.data")
    box.perf("export", "-o", "out.data")
    for name in "stream", "perf.data", "out.data":
        assert numbers(box, "-i", name) == list(range(20))


@pytest.mark.parametrize("output", ["perf.data", "- >perf.data"])
def test_upstream_reads_ours(box, upstream, output):
    build_writer(box)
    box.shell(f"$PERF record -e {WRITES} -o {output} ./numbered-writes 20")
    with open(box / "perf.data") as stream:
        source = "-" if "-" in output else "perf.data"
        assert numbers(box, "-i", source, perf=with_tracefs(box, upstream), stdin=stream) == list(range(20))


@pytest.mark.parametrize("options", [[], ["-z"]], ids=" ".join)
def test_upstreams_files_and_streams_are_read(box, upstream, options):
    record = [*with_tracefs(box, upstream), "record", "-e", WRITES, "-e", "page-faults", "-g", *options]
    if box.run(*record, "-o", "perf.data", build_writer(box), 20, status=None).returncode and options:
        pytest.skip("this upstream cannot compress")
    assert numbers(box) == list(range(20))
    (box / "stream").write_bytes(box.run(*record, "-o", "-", "./numbered-writes", 20, binary=True).stdout)
    for feed in "cat stream", "dd if=stream bs=1":
        assert numbers_in(box.shell(f"{feed} | $PERF script -i -").stdout) == list(range(20))


def test_upstreams_stream_cut_in_a_record_gives_the_records_before(box, upstream):
    stream = box.run(*with_tracefs(box, upstream), "record", "-e", WRITES, "-o", "-", build_writer(box), 20,
                     binary=True).stdout
    tenth = re.search(re.escape(struct.pack("<QQ", 1, 10)), stream[stream.rindex(b"print fmt"):])
    result = box.perf("script", "-i", "-", input=stream[:stream.rindex(b"print fmt") + tenth.start()], binary=True,
                      status=None)
    found = numbers_in(result.stdout.decode())
    assert found and 10 not in found and result.stderr


def test_fields_are_printed_as_upstream_prints_them(box, upstream):
    events = "sched:sched_process_exec", "sched:sched_process_fork", "signal:signal_generate", "raw_syscalls:sys_enter"
    need_tracepoints(box, *events)
    box.record("-e", ",".join(events), "sh", "-c", "/bin/true; /bin/true")
    assert box.perf("script").stdout.split() == box.run(*with_tracefs(box, upstream), "script").stdout.split()


def test_kernel_functions_in_fields_are_named_elsewhere(box):
    need_tracepoints(box, "timer:hrtimer_start")
    box.record("-e", "timer:hrtimer_start", "sleep", "0.01")
    here = traces(box)
    leave_machine(box)
    assert traces(box, *ELSEWHERE) == here
    assert any("function=hrtimer_wakeup " in line for line in here)


# inject --names


def test_users_and_system_calls_are_named(box):
    need_tracepoints(box)
    need("setpriv")
    box.record("-e", "raw_syscalls:sys_enter,syscalls:sys_enter_setresuid", "setpriv", f"--reuid={NOBODY}", "true")
    assert "[syscall=" not in box.perf("script").stdout
    box.perf("inject", "--names", "-i", "perf.data", "-o", "named.data")
    box.perf("export", "-i", "named.data", "-o", "out.data")
    for name in "named.data", "out.data":
        text = box.perf("script", "-i", name).stdout
        assert f"[euid={pwd.getpwuid(NOBODY).pw_name}]" in text
        assert "[syscall=setresuid]\n" in text and text.endswith("[syscall=exit_group]\n")


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the program is for i386")
def test_a_32_bit_program_has_its_own_numbers(box):
    need_tracepoints(box)
    (box / "old.s").write_text(".globl _start\n_start: mov $20, %eax; int $0x80\n"
                               "mov $1, %eax; xor %ebx, %ebx; int $0x80\n")
    box.build("old.s", "-m32", "-nostdlib", "-static")
    if box.shell("./old", status=None).returncode:
        pytest.skip("this kernel runs no 32-bit programs")
    box.shell("$PERF record -e raw_syscalls:sys_enter -o - sh -c 'echo; exec ./old' | "
              "$PERF inject --names -o perf.data")
    calls = re.findall(r"NR (\d+) .*\[syscall=(\w+)\]", box.perf("script").stdout)
    assert ("1", "write") in calls and calls[-3:] == [("59", "execve"), ("20", "getpid"), ("1", "exit")]


def test_upstream_passes_over_the_names(box, upstream):
    need_tracepoints(box)
    box.shell("$PERF record -e raw_syscalls:sys_enter -o - true | $PERF inject --names -o perf.data")
    assert box.run(*with_tracefs(box, upstream), "script").stdout.count("NR ") == len(traces(box)) > 0


def test_names_cannot_be_added_on_another_machine(box):
    synthetic(box).save(box)
    assert "testhost" in box.perf("inject", "--names", "-i", "perf.data", "-o", "out", status=1).stderr


# Made-up formats

FIELDS = """name: sys_enter
ID: 7
format:
\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;
\tfield:int common_pid;\toffset:4;\tsize:4;\tsigned:1;

\tfield:int id;\toffset:8;\tsize:4;\tsigned:1;
\tfield:uid_t uid;\toffset:12;\tsize:4;\tsigned:0;
\tfield:void * function;\toffset:16;\tsize:8;\tsigned:0;
\tfield:__data_loc char[] text;\toffset:24;\tsize:4;\tsigned:0;
\tfield:int length;\toffset:28;\tsize:4;\tsigned:1;
\tfield:u8 bytes[4];\toffset:32;\tsize:4;\tsigned:0;

print fmt: """
PRINT = '"NR %d by %u in %ps: %s", REC->id, REC->uid, REC->function, __get_str(text)'
PRINTED = "NR 39 by 1000 in schedule: hi"


def tracing_data(text):
    def sized(part):
        return struct.pack("<Q", len(part)) + part

    return (b"\x17\x08\x44tracing0.6\0\0\x08" + struct.pack("<I", 4096) + b"header_page\0" + sized(b"") +
            b"header_event\0" + sized(b"") + struct.pack("<II", 0, 1) + b"raw_syscalls\0" + struct.pack("<I", 1) +
            sized(text.encode("latin-1")) + bytes(16))


def fields(text=b"hi", length=2):
    return struct.pack("<HxxiiIQHHi4s8s", 7, 100, 39, 1000, SCHEDULE, 36, len(text) + 1, length, b"\1\2\3\4", text)


def synthetic(box, text=FIELDS + PRINT + "\n", raws=(fields(),), first=()):
    """With no text, the recording has no feature for the format. `first` are its first records."""
    recording = perfdata.started(box, events=[Event("raw_syscalls:sys_enter", 2, 7)], fields=USUAL | CPU | RAW)
    recording.records[:0] = first
    if text:
        recording.features[TRACING_DATA] = tracing_data(text)
    for time, raw in enumerate(raws, 10):
        recording.sample(time, MAIN)
        recording.add(perfdata.SAMPLE, recording.records.pop()[8:] + struct.pack("<I", len(raw)) + raw, perfdata.USER)
    return recording


@pytest.mark.parametrize("printing, printed", [
    (PRINT, PRINTED),
    ('"%s", __print_dynamic_array(text, 1)', "{0x68,0x69,0x0}"),
    ('"%s", __print_hex(REC->bytes, REC->length)', "01 02")])
def test_a_format_is_followed(box, printing, printed):
    synthetic(box, FIELDS + printing + "\n").save(box)
    assert traces(box, *NAMES) == [printed]


def test_text_in_a_field_stays_text(box):
    synthetic(box, raws=[fields(b"\x1b[2J\nx")]).save(box)
    [line] = traces(box, *NAMES)
    assert line.isprintable() and "\x1b" not in box.perf("report", "--stdio", *NAMES).stdout


@pytest.mark.parametrize("printing", [
    '"%d", nonesuch(REC->id)', '"%d", REC->id / (REC->length - 2)', '"%d", REC->id % 0',
    '"%d", REC->bytes[REC->function]', '"%999999999d", REC->id', '"%s", print_bytes(REC->function, 8)',
    '"%d", (((', ""])
def test_a_format_that_cannot_be_followed_gives_the_plain_fields(box, printing):
    synthetic(box, FIELDS + printing + "\n").save(box)
    assert "id=39 uid=1000" in traces(box, *NAMES)[0]


@pytest.mark.parametrize("printing", [
    '"%s", __print_hex(REC->bytes, REC->length)', '"%s", __print_hex_str(__get_dynamic_array(text), REC->length)',
    '"%s", __print_array(REC->bytes, REC->length, 8)', '"%*d", REC->length, REC->id', '"%*ph", REC->length, REC->bytes',
    '"%.*s", REC->length, __get_str(text)', '"%s", REC->function', '"%s %d %s"', '"%d", REC->nonesuch',
    '"%s", __get_str(nonesuch)', '"%s", __print_hex(REC->nonesuch, 4)', '"%pI4 %pM %pU", REC->id, REC->id, REC->id',
    '"%s", __get_bitmask(text)', '"%s", __print_dynamic_array(nonesuch, 1)'])
def test_wild_values_in_a_sample_are_survived(box, printing):
    raws = [fields(length=2 ** 31 - 1), fields(length=-1), fields()[:24] + b"\xff" * 20, fields()[:4]]
    synthetic(box, FIELDS + printing + "\n", raws).save(box)
    text = box.perf("script", "-F", "tid,trace", *NAMES, timeout=20).stdout
    assert text.count("\n") == len(raws) and len(text) < 2 ** 20


@pytest.mark.parametrize("text, word", [
    (FIELDS.replace("ID: 7", "ID: 8") + PRINT, "missing"), (FIELDS[:30], "damaged"),
    (FIELDS.replace("offset:16", "offset:99999999") + PRINT, "damaged")], ids=["another", "cut", "far field"])
def test_a_useless_format_is_named_and_the_samples_are_kept(box, text, word):
    synthetic(box, text).save(box)
    result = box.perf("script", *NAMES)
    assert f"format for raw_syscalls:sys_enter is {word}" in result.stderr and result.stdout.count("\n") == 1


def test_mutated_formats_never_crash_a_reader(box):
    box.env["ASAN_OPTIONS"] += ":detect_leaks=0"  # libtraceevent loses a token when it gives up
    chance = random.Random(3)
    more = (', __print_flags(REC->id, "|", {1, "A"}, {1 << 1, "B"}), REC->id ? "a" : "b", (int)REC->bytes[1] / 2, '
            '__print_dynamic_array(text, 1), __print_symbolic(REC->id, {39, "C"})\n')
    words = re.findall(r"\w+|\W", FIELDS + PRINT.replace('%s"', '%s %s %s %d %s %s"') + more)
    for turn in range(120):
        changed = list(words)
        for _ in range(chance.randint(1, 3)):
            changed[chance.randrange(len(words))] = chance.choice(["", "0", "65535", chance.choice(words)])
        synthetic(box, "".join(changed)).save(box)
        result = box.perf(*[["script"], ["report", "--stdio"]][turn % 2], *NAMES, status=None)
        assert result.returncode in (0, 1), "".join(changed)


# Version 1 of private types 10 and 11. These bytes are in users' files: never change them.
# The first line of each is its envelope.

FORMAT_FIRST_PIECE = bytes.fromhex(
    "4e0000000000a000 5052465052495631 0100000000000000 0000000000000000 0a00010075000000"
    "1708447472616369 6e67302e36000008 0010000068656164 65725f7061676500 0000000000000000"
    "6865616465725f65 76656e7400000000 0000000000000000 0001000000726177 5f73797363616c6c"
    "7300010000008700 0000000000006e61 6d653a207379735f 656e7465720a4944 3a20370a66000000")
FORMAT_LAST_PIECE = bytes.fromhex(
    "4e0000000000a800 5052465052495631 0100000000000000 0000000000000000 0a00010080000000"
    "6f726d61743a0a09 6669656c643a7531 3620636f6d6d6f6e 5f747970653b096f 66667365743a303b"
    "0973697a653a323b 0a0a096669656c64 3a696e742069643b 096f66667365743a 383b0973697a653a"
    "343b0a0a7072696e 7420666d743a2022 4e52202564222c20 5245432d3e69640a 0000000000000000"
    "0000000000000000")
USER_NAME = bytes.fromhex(
    "4e00000000003800 5052465052495631 0100000000000000 0000000000000000 0b0001000e000000"
    "01000000e8030000 616c696365000000")
CALL_NAME_32 = bytes.fromhex(
    "4e00000000003800 5052465052495631 0100000000000000 0000000000000000 0b0001000e000000"
    "0200000027000000 6d6b646972000000")
CALL_NAME_64 = bytes.fromhex(
    "4e00000000003800 5052465052495631 0100000000000000 0000000000000000 0b0001000f000000"
    "0300000027000000 6765747069640000")


@pytest.mark.parametrize("unfinished", [False, True])
def test_version_1_tracing_data(box, unfinished):
    synthetic(box, None, first=[FORMAT_FIRST_PIECE, FORMAT_LAST_PIECE]).save(box, unfinished=unfinished)
    assert traces(box, *NAMES, status=None) == ["NR 39"]


def test_version_1_number_names(box):
    synthetic(box, first=[USER_NAME, CALL_NAME_32, CALL_NAME_64]).save(box)
    assert traces(box, *NAMES) == [PRINTED + " [syscall=getpid] [uid=alice]"]


def test_raw_samples_of_any_event(box):
    box.record("-e", WRITES, "-e", "cpu-clock", "-gR", build_writer(box), 50)
    assert numbers(box) == list(range(50))
    assert re.search(r"cpu-clock: .*sample_type: \S*CPU\S*RAW", box.perf("evlist", "-v").stdout)


def test_exclude_perf_leaves_out_all_of_its_threads(box):
    writer = build_writer(box)
    need_tracepoints(box, "raw_syscalls:sys_enter")
    box.record("-a", "-e", "raw_syscalls:sys_enter", "--exclude-perf", "sh", "-c", f"echo $PPID >pid; {writer} 50")
    pids = box.perf("script", "-F", "pid").stdout.split()
    assert pids and (box / "pid").read_text().strip() not in pids
    box.record("-e", WRITES, "--filter", "pos < 7", "--exclude-perf", writer, 50)
    assert numbers(box) == list(range(7))
    assert "must follow an -e" in box.record("--exclude-perf", "true", status=129).stderr


def test_fields_as_sort_keys(box):
    box.record("-e", WRITES, "-e", "page-faults", build_writer(box), 5)
    by_position = box.perf("report", "-qn", "-s", "pos,sys_enter_pwrite64.count,comm").stdout.split("\n\n")
    assert [line.split() for line in by_position[0].splitlines()] == [
        ["20.00%", "1", str(number), "1", "numbered-writes"] for number in range(5)]
    assert {len(line.split()) for line in by_position[1].strip().splitlines()} == {3}
    both = box.perf("report", "-q", "-s", f"{WRITES}.pos,trace").stdout
    assert re.search(r"20.00% +3 +fd: .*pos: 0x0+3", both)
    assert re.search("no sort key 'other.pos'.* count, pos", box.perf("report", "-s", "other.pos", status=1).stderr)


def test_fields_that_are_strings_or_formatted_in_report_and_top(box):
    need_tracepoints(box, "sched:sched_switch")
    box.run("cp", "/bin/sleep", "a nap")
    stream = box.record("-e", "sched:sched_switch", "-o", "-", "./a nap", "0.5", binary=True).stdout
    (box / "stream").write_bytes(stream)
    for command in "report", "top":
        shown = box.perf(command, "-i", "stream", "-s", "prev_comm,prev_state,prev_state/raw").stdout
        assert re.search(r"% +a nap +S +1$", shown, re.M)
