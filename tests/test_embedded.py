"""A recording names its own functions, so that it reads the same on a machine that has none of its files."""

import platform
import random
import re
import shutil
import struct
from subprocess import PIPE

import pytest

import perfdata
from harness import Box, need, need_root, parse_samples, share
from perfdata import APP, IN_KERNEL, IN_USER, KERNEL_TEXT, MAIN, SCHEDULE, Recording
from test_annotate import annotate, instructions, source_lines
from test_durability import FAULTS, kill_once_written
from test_format import END, START
from test_record import start_recorder, wait_until

OBJECT, NAMES = 7, 8
ENVELOPE_SIZE = 40
ELSEWHERE = ("--symfs", "empty", "--ignore-vmlinux")  # which hides the running kernel too
CLOCK_READER = """#include <time.h>
__attribute__((noipa)) void ask(void) { for (int i = 0; i < 3000000; i++) time(0), clock_getres(1, 0); }
int main(void) { ask(); return 0; }
"""


def leave_machine(box, *programs):
    """Deletes the programs and the cache. ELSEWHERE hides the rest."""
    for program in programs:
        (box / program).unlink()
    shutil.rmtree(box.home / ".debug", ignore_errors=True)
    (box / "empty").mkdir()


def check_same_elsewhere(box, *programs):
    """Returns the stacks."""
    def views(*arguments):
        graph = box.perf("report", "--stdio", "--no-inline", *arguments)
        return box.stacks(*arguments), box.counts("dso,sym", *arguments), graph.stdout

    here = views()
    leave_machine(box, *programs)
    assert views(*ELSEWHERE) == here
    return here[0]


def records_of(data):
    """(offset, type, size) of each record of a file or a stream."""
    at, end = 16, len(data)
    if struct.unpack_from("<Q", data, 8) != (16,):
        at, size = struct.unpack_from("<QQ", data, 40)
        end = at + size
    while at < end:
        kind, _, size = struct.unpack_from("<IHH", data, at)
        yield at, kind, size
        at += size


def private_records(data, wanted):
    """(offset, size of the payload)"""
    return [(at, struct.unpack_from("<I", data, at + 36)[0]) for at, kind, _ in records_of(data)
            if kind == perfdata.EVENT_UPDATE and data[at + 8:at + 16] == b"PRFPRIV1" and data[at + 32] == wanted]


@pytest.mark.parametrize("options", [[], ["-g"], ["--call-graph", "fp"], ["-g", "-z"], ["-g", "-N"]], ids=" ".join)
def test_functions_and_callers_are_the_same_elsewhere(box, options):
    box.record(*options, box.build("chain.c", "-fno-omit-frame-pointer"), 100)
    found = check_same_elsewhere(box, "chain")
    assert [stack[:3] for stack in found].count(["leaf", "mid", "main"] if options else ["leaf"]) > len(found) / 2
    assert "chain" not in box.perf("report", "--stdio").stderr


@pytest.mark.parametrize("flags", [["-no-pie"], ["-static"], ["-Wl,--build-id=none"], ["-s"]], ids=" ".join)
def test_other_kinds_of_program(box, flags):
    box.record("-g", box.build("chain.c", *flags), 60)
    found = check_same_elsewhere(box, "chain")
    assert any(stack[0] == "leaf" for stack in found) == (flags != ["-s"])


def test_kernel_functions(box):
    need_root()
    box.record("-g", "dd", "if=/dev/zero", "of=/dev/null", "bs=64k", "count=30000")
    assert sum("vfs_read" in stack for stack in check_same_elsewhere(box)) > 5


def test_vdso_functions(box):
    (box / "clock.c").write_text(CLOCK_READER)
    box.record("-g", box.build("clock.c"))
    named = [symbol for dso, symbol in box.counts("dso,sym") if dso == "[vdso]" and "0x" not in symbol]
    if not named:
        pytest.skip("these calls do not go through the vdso here")
    assert any(stack[0] in named and "ask" in stack for stack in check_same_elsewhere(box, "clock"))


def test_mangled_names_are_kept_as_they_were(box):
    box.record(box.build("rounds.c", "-DHOT=_ZN5outer5innerEl"))
    leave_machine(box, "rounds")
    assert share(box.counts("sym"), "outer::inner") > 0.7
    assert share(box.counts("sym", "--no-demangle"), "_ZN5outer5innerEl") > 0.7


def test_more_names_than_one_record_holds(box):
    chance = random.Random(1)
    names = [f"f{chance.randbytes(200).hex()}" for _ in range(500)]
    (box / "many.c").write_text("static volatile char pages[500][65536];\n" + "".join(
        f"void {name}(void) {{ pages[{index}][32768] = 1; }}\n" for index, name in enumerate(names)) +
        f"int main(void) {{ {'(); '.join(names)}(); }}\n")
    box.record("-e", "page-faults:u", "-c", 1, box.build("many.c", "-O0"))
    found = {stack[0] for stack in check_same_elsewhere(box, "many")}
    if len(found & set(names)) < 100:
        pytest.skip("huge pages leave too few faults")
    assert found >= set(names)


def test_no_symbols_leaves_them_out(box):
    box.record("--no-symbols", box.build("rounds.c"))
    assert share(box.counts("sym"), "hot") > 0.7
    leave_machine(box, "rounds")
    assert not box.counts("sym")["hot"]


def test_lines_and_inlined_frames_are_added_when_the_files_are_at_hand(box):
    def script():
        return box.perf("script", "--inline", "-F", "ip,sym,dso,srcline").stdout

    box.record("-g", box.build("inlined.c"))
    assert re.search(r"inner.*\n\s*inlined\.h:\d+", script())
    shutil.copy(box / "inlined", box / "saved")
    leave_machine(box, "inlined")
    assert " work " in script() and "inlined.h" not in script()
    (box / "saved").rename(box / "inlined")
    assert re.search(r"inner.*\n\s*inlined\.h:\d+", script())


def test_another_build_at_that_path_gives_neither_names_nor_lines(box):
    box.record(box.build("rounds.c"))
    leave_machine(box)
    box.build("chain.c", output="rounds")
    assert share(box.counts("sym"), "hot") > 0.7
    assert not any("chain.c" in place for place in box.counts("srcline"))


def test_in_a_pipe_names_come_ahead_of_their_samples(box):
    with open(box / "stream", "wb") as stream:
        box.record("-e", "cpu-clock:u", "-g", "-o", "-", box.build("chain.c"), 500, stdout=stream)
    leave_machine(box, "chain")
    data = (box / "stream").read_bytes()

    def read(stream):
        result = box.perf("script", "-i", "-", "--no-inline", "-F", Box.FIELDS, *ELSEWHERE, input=stream, binary=True,
                          status=None)
        return parse_samples(result.stdout.decode())

    whole = read(data)
    assert {"leaf", "other"} <= {sample.frames[0].symbol for sample in whole}
    ends = [at + size for at, kind, size in records_of(data) if kind == perfdata.SAMPLE]
    symbols = [sample.frames[0].symbol for sample in whole]
    for count in 1, symbols.index("leaf") + 1, symbols.index("other") + 1:
        assert read(data[:ends[count - 1]]) == whole[:count]


@pytest.mark.parametrize("options", [[], ["-g"]], ids=" ".join)
def test_names_add_under_a_tenth(box, options):
    """Two runs are compared by the sample, since they differ in length."""
    need("python3")
    work = "import json, time\nwhile time.process_time() < 1: json.loads(json.dumps([{'a': n} for n in range(999)]))"
    box.record(*options, "python3", "-c", work)
    data = (box / "perf.data").read_bytes()
    added = sum(ENVELOPE_SIZE + size + 7 for kind in (OBJECT, NAMES) for _, size in private_records(data, kind))
    assert 0 < added < (len(data) - added) / 10
    if not options:
        with_names = len(data) / len(box.samples())
        box.record("--no-symbols", "python3", "-c", work)
        data = (box / "perf.data").read_bytes()
        assert not private_records(data, NAMES)
        assert with_names < 1.1 * len(data) / len(box.samples())


@pytest.mark.parametrize("options", [[], ["-z"]], ids=" ".join)
def test_a_killed_recording_has_the_names_of_all_its_samples(box, options):
    kill_once_written(box, *options)
    leave_machine(box, "page-toucher")
    assert box.counts("sym", *ELSEWHERE)["touch"] == FAULTS


def test_upstream_passes_over_the_names(box, upstream):
    box.record(box.build("rounds.c"))
    assert box.counts("sym", perf=upstream)["hot"] == box.counts("sym")["hot"] > 0


# Damage


def test_a_damaged_record_of_names_is_named_and_the_rest_is_read(box):
    box.build("rounds.c", "-DHOT=first", output="one")
    box.build("rounds.c", "-DHOT=second", output="two")
    recorder = start_recorder(box, "-e", "cpu-clock:u", "sh", "-c", "./one; ./two", stdin=PIPE, stdout=PIPE)
    wait_until(lambda: "first" in box.perf("script", "-F", "ip,sym", status=None).stdout)
    recorder.stdin.close()
    recorder.wait()
    leave_machine(box, "one", "two")
    whole, data = box.counts("sym"), (box / "perf.data").read_bytes()
    outcomes = []
    for at, size in private_records(data, NAMES):
        middle = at + ENVELOPE_SIZE + size // 2
        (box / "perf.data").write_bytes(data[:middle] + bytes([data[middle] ^ 0xff]) + data[middle + 1:])
        result = box.perf("script", "--no-inline", "-F", Box.FIELDS, status=None)
        assert "perf.data" in result.stderr and "damaged" in result.stderr
        symbols = [sample.frames[0].symbol for sample in parse_samples(result.stdout)]
        assert len(symbols) == sum(whole.values())
        outcomes.append((symbols.count("first"), symbols.count("second")))
    assert (0, whole["second"]) in outcomes and (whole["first"], 0) in outcomes


def mutated(data, chance, start=0):
    data = bytearray(data)
    for _ in range(chance.randint(1, 3)):
        data[chance.randrange(start, len(data))] = chance.choice([0, 1, 2, 0x7f, 0x80, 0xff, chance.randrange(256)])
    return bytes(data)


def read_somehow(box, turn):
    commands = ["report", "--stdio", "-s", "sym,srcline"], ["script", "--inline"], ["inject", "--symbols", "-o", "out"]
    result = box.perf(*commands[turn % len(commands)], "-i", "perf.data", status=None)
    assert result.returncode in (0, 1), (turn, result.stderr)


def test_mutated_records_never_crash_a_reader(box):
    chance = random.Random(1)
    for turn in range(60):
        recording = frozen()
        index = chance.choice([index for index, record in enumerate(recording.records) if b"PRFPRIV1" in record])
        recording.records[index] = mutated(recording.records[index], chance, start=24)
        recording.save(box)
        read_somehow(box, turn)


def test_names_that_are_mutated_under_a_valid_checksum_never_crash_a_reader(box):
    need("zstd")

    def zstd(data, *options):
        return box.run("zstd", "-c", *options, input=data, binary=True).stdout

    chance = random.Random(2)
    plain = {record: zstd(record[ENVELOPE_SIZE:][:struct.unpack_from("<I", record, 36)[0]], "-d")
             for record in (FUNCTION_NAMES, GENERATED_NAMES)}
    for turn in range(90):
        recording, record = frozen(), chance.choice(list(plain))
        packed = zstd(mutated(plain[record], chance))
        body = record[8:36] + struct.pack("<I", len(packed)) + packed + bytes(-len(packed) % 8)
        recording.records[recording.records.index(record)] = recording.record(perfdata.EVENT_UPDATE, body)
        recording.save(box)
        read_somehow(box, turn)


# Version 1 of private types 6 to 9, and of the longer end record. These bytes are in users' files: never change them.
# The first line of each is its envelope. Names and details are zstd frames.

MODULE, GENERATED, PARSE = 0xffffffffc0000000, 0x10000000, APP + 0x1100
MODULE_SECTIONS = bytes.fromhex(
    "4e00000000005800 5052465052495631 0100000000000000 0200000000000000 060001002d000000"
    "000000c0ffffffff 000000c0ffffffff 2e74657874000008 00c0ffffffff2e74 6578742e756e6c69"
    "6b656c7900000000")
APP_OBJECT = bytes.fromhex(
    "4e00000000004000 5052465052495631 0100000000000000 0200000000000000 0700010011000000"
    "1011400000000000 6400000001000000 0200000000000000")
KERNEL_OBJECT = bytes.fromhex(
    "4e00000000004000 5052465052495631 0100000000000000 0200000000000000 0700010011000000"
    "10010081ffffffff 6400000002000000 0100000000000000")
GENERATED_OBJECT = bytes.fromhex(
    "4e00000000004000 5052465052495631 0100000000000000 0200000000000000 0700010011000000"
    "0000001000000000 6400000003000000 0200000000000000")
FUNCTION_NAMES = bytes.fromhex(
    "4e00000000007800 5052465052495631 0100000000000000 0000000000000000 080001004f000000"
    "28b52ffd24421102 00010280a0800280 028080800480020b 006d61696e005f5a 4e36726561646572"
    "3570617273654576 0000020180828088 f8ffffffff018002 007363686564756c 6500003555aa6700")
GENERATED_NAMES = bytes.fromhex(
    "4e00000000006000 5052465052495631 0100000000000000 0000000000000000 0800010038000000"
    "28b52ffd24355d01 00f0030280204000 1040006f6c64006e 6577000206024040 2200408080808020"
    "0400451146333e4b 1819180271a91149")
DETAILS_FIRST_PIECE = bytes.fromhex(
    "4e00000000006800 5052465052495631 0100000000000000 0000000000000000 0900010040000000"
    "0100000028b52ffd 249a5d0400f2c71d 26a0396388eb5727 a32aae8acb38dbff bd2bb6db1248d9a9"
    "789c01dccbe3f423 91692b9b942905b6 bd38f0bbb3dfad5d")
DETAILS_LAST_PIECE = bytes.fromhex(
    "4e00000000008800 5052465052495631 0100000000000000 0000000000000000 0900010060000000"
    "01000000db539d92 bb2d06b51c01e4de ca44424944ee8071 37c3aec7757fb96f 0784649cea94dea3"
    "ad86eadd0d2823ad a86921a12214cd90 9c9a26427aa885c5 6300db9163ed7c22 aa7aee06007ac6f2"
    "ea72951972c6172a fc1c9432ca36e8c7")
END_AFTER_NAMES = bytes.fromhex(
    "4e00000000003000 5052465052495631 0100000000000000 0000000000000000 0200010008000000"
    "6000000000000000")
FROZEN_STACKS = [["reader::parse", "main"], ["reader::parse", "main"], ["schedule", "main"], ["old", "main"],
                 ["new", "main"]]


def frozen(end=END):
    """None of its files exists. parse() is a loop, inlined from skip(), then a call of main() and a return."""
    recording = Recording(fields=perfdata.USUAL | perfdata.CHAIN)
    recording.records.append(START)
    recording.mmap("[kernel.kallsyms]_text", KERNEL_TEXT, 0x1000, pid=-1, offset=KERNEL_TEXT, time=1)
    recording.mmap("/lib/modules/driver.ko", MODULE, 0x1000, pid=-1, time=1)
    recording.comm("app", time=1)
    recording.mmap("/bin/absent", APP, 0x2000, time=1)
    recording.mmap("//anon", GENERATED, 0x1000, time=1)
    recording.records += [MODULE_SECTIONS, APP_OBJECT, KERNEL_OBJECT, GENERATED_OBJECT, FUNCTION_NAMES,
                          DETAILS_FIRST_PIECE, DETAILS_LAST_PIECE]
    recording.records += [GENERATED_NAMES] * (end == END)
    for time, ip in (10, PARSE), (11, PARSE + 5), (12, SCHEDULE), (13, GENERATED), (21, GENERATED):
        chain = [IN_KERNEL, ip, IN_USER] if ip == SCHEDULE else [IN_USER, ip]
        recording.sample(time, ip, chain=[*chain, MAIN])
    recording.round()
    recording.round()
    recording.records += [GENERATED_NAMES] * (end != END) + [end]
    return recording


@pytest.mark.parametrize("form", ["file", "pipe"])
def test_version_1_names(box, form):
    (box / "perf.data").write_bytes(getattr(frozen(), form)())
    assert box.stacks() == FROZEN_STACKS
    assert box.perf("script", "-F", "ip,sym").stderr == ""


def test_version_1_end_leads_to_names_that_follow_their_samples(box):
    frozen(END_AFTER_NAMES).save(box)
    assert box.stacks() == FROZEN_STACKS


def test_version_1_lines_and_inlined_frames(box):
    frozen().save(box)
    assert box.counts("srcline", "-S", "reader::parse") == {"app.c:2": 1, "app.c:7": 1}
    text = box.perf("script", "--inline", "-F", "ip,sym,srcline").stdout
    assert re.match(r"\s*\w+ skip.*\s+app\.c:2.*\s+\w+ reader::parse\s+app\.c:6\s+\w+ main", text)


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the frozen code is for x86-64")
def test_version_1_code_and_source(box):
    frozen().save(box)
    text = annotate(box, "reader::parse").stdout
    assert [(percent, address - PARSE, code.split()[0]) for percent, address, code in instructions(text)] == [
        (50, 0, "dec"), (0, 3, "jne"), (50, 5, "call"), (0, 10, "ret")]
    assert "401000 <main>" in text
    assert source_lines(text)[2].strip() == "while (--n);" and source_lines(text)[7].strip() == "main(); }"


def test_version_1_module_sections(box):
    (box / "driver.s").write_text("".join(
        f'.section {section}, "ax"\n.type {name}, STT_FUNC\n{name}: .skip 0x40\n.size {name}, 0x40\n'
        for section, name in ((".text", "usual"), (".text.unlikely", "rare"))))
    module = box.build("driver.s", "-r", "-nostdlib", "-Wl,--build-id=0x" + "c3" * 20, output="driver.o")
    perfdata.install(box, "/lib/modules/driver.ko", module.read_bytes())
    recording = frozen()
    recording.list_build_id("/lib/modules/driver.ko", b"\xc3" * 20, perfdata.KERNEL)
    for time, ip in (30, MODULE + 0x10), (31, MODULE + 0x810):
        recording.sample(time, ip, chain=[IN_KERNEL, ip])
    recording.records.append(recording.records.pop(recording.records.index(END)))
    recording.save(box)
    assert box.stacks("--symfs", "root")[-2:] == [["usual"], ["rare"]]
