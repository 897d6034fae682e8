"""The limits in file-format.md: what is just within one is read, and what is past it is refused or cut, cheaply."""

import functools
import io
import random
import struct
import subprocess
import tarfile
from pathlib import Path

import pytest

import perfdata
from harness import PERF, need
from perfdata import APP, CHAIN, IN_USER, MAIN, NAMES, SCHEDULE, USUAL, Recording, padded
from test_embedded import APP_OBJECT, PARSE
from test_record import limited

KIB, MIB, GIB = 1 << 10, 1 << 20, 1 << 30
NAMES_RECORD, DETAILS_RECORD, TRACING_PIECE = 8, 9, 10
LONGEST_CHAIN = (0xffff - 56) // 8 - 1
VIEWS = ["report --stdio", "report --stdio -g callee", "report --stdio -g fractal", "report --stdio -g folded",
         "report --stdio -g flat", "diff perf.data perf.data", "diff -o out.svg perf.data perf.data",
         "export -o out.data",
         *(f"export --inline -o out.{ending}" for ending in ("html", "svg", "folded", "pb.gz", "json.gz"))]


@functools.lru_cache(maxsize=None)
def has_sanitizer():
    return b"__asan_init" in Path(PERF).read_bytes()


def capped(box, *arguments, **options):
    """Runs perf with 1 GiB of memory and 20 s of CPU. A sanitizer needs more of both, and a larger stack."""
    caps = ["--cpu=100", f"--stack={64 * MIB}"] if has_sanitizer() else ["--cpu=20", f"--data={GIB}"]
    result = box.run(*limited(*caps), PERF, *arguments, **options)
    assert "out of memory" not in result.stderr
    return result


def zstd(data, *options):
    need("zstd")
    return subprocess.run(["zstd", "-c", *options], input=data, stdout=subprocess.PIPE, check=True).stdout


def bomb(unit, size):
    """Zstd frames of about `size` bytes of `unit`, over and over."""
    return zstd(unit * (8 * MIB // len(unit))) * (size // (8 * MIB))


def uint(*numbers):
    def one(number):
        return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + one(number >> 7)

    return b"".join(map(one, numbers))


def private(kind, payload):
    body = b"PRFPRIV1" + struct.pack("<QQHHI", 1, 0, kind, 1, len(payload)) + payload + bytes(-len(payload) % 8)
    return Recording().record(perfdata.EVENT_UPDATE, body)


def names(name):
    """What a names record holds to give parse() this name."""
    return uint(1, 1, 0x1100, 0x100, 0) + name + b"\0" + uint(0)


def details(packed):
    return [private(DETAILS_RECORD, struct.pack("<I", 1) + piece) for piece in perfdata.pieces(packed, 60 * KIB)]


def nested_calls(count):
    """Details in which parse() is this many inlined calls, one inside another."""
    calls = b"".join(b"skip\0" + uint(1, 1) + b"\0" + uint(0, 0, outer) for outer in range(count))
    function = uint(0x1100, 0x100) + b"\0" + uint(0, 0, 0) + uint(2, 0, 1, 1, 1, count, 0x100, 0, 0, 0, 0)
    return zstd(uint(0, 1) + b"app.c\0" + uint(0, 0, 0, count) + calls + uint(1) + function)


def embedding(box, *records, depth=1):
    """One sample, with this many frames of parse(), which only these records describe."""
    recording = Recording(fields=USUAL | CHAIN)
    recording.mmap("/bin/absent", APP, 0x2000, time=1)
    recording.records += [APP_OBJECT, *records]
    recording.sample(10, PARSE + 8, chain=[IN_USER] + [PARSE + 8] * depth)
    return recording.save(box)


def add_packed(recording, packed):
    for piece in perfdata.pieces(packed, 60 * KIB):
        recording.add(perfdata.COMPRESSED, piece)


# Records and events


def test_the_largest_record_is_read_and_a_count_past_its_end_is_refused(box):
    recording = perfdata.started(box, fields=USUAL | CHAIN)
    recording.sample(1, MAIN, chain=[IN_USER] + [MAIN] * LONGEST_CHAIN)
    assert len(recording.records[-1]) == 0xfff8
    for count in LONGEST_CHAIN + 2, 1 << 61, (1 << 64) - 1:
        recording.records.append(recording.records[-1][:48] + recording.words(count) + recording.records[-1][56:])
    recording.save(box)
    result = capped(box, "script", "-F", "ip,sym", *NAMES, status=1)
    assert result.stdout.count(" main") == LONGEST_CHAIN and "damaged: 3 records" in result.stderr


@pytest.mark.parametrize("form", ["file", "pipe"])
@pytest.mark.parametrize("attr_size, status", [(4096, 0), (4104, 1)])
def test_the_size_of_an_attr(box, form, attr_size, status):
    recording = Recording(attr_size=attr_size)
    recording.round()
    (box / "perf.data").write_bytes(getattr(recording, form)())
    assert ("events" in capped(box, "evlist", status=status).stderr) == bool(status)


@pytest.mark.parametrize("count, status", [(65536, 0), (65537, 1)])
def test_the_number_of_events(box, count, status):
    recording = Recording(attr_size=64)
    attrs = (recording.attr(perfdata.CPU_CLOCK) + bytes(16)) * count
    header = recording.magic() + recording.words(72, 80, 72, len(attrs), 72 + len(attrs), 8, 0, 0)
    (box / "perf.data").write_bytes(header + attrs + recording.record(perfdata.FINISHED_ROUND))
    result = capped(box, "evlist", status=status)
    assert "its events" in result.stderr if status else result.stdout.count("cpu-clock") == count


# Compressed data


def swelling(kind):
    """What a compressed stream starts with, and what it then repeats."""
    recording = Recording()
    if kind == "tracing data":
        return recording.record(66, recording.pack("II", 0xfffffff8, 0)), bytes(8)
    if kind == "pieces of tracing data":
        return b"", private(TRACING_PIECE, bytes(60000))
    if kind == "features":
        return b"", recording.record(perfdata.HEADER_FEATURE, recording.words(perfdata.HOSTNAME) + bytes(60000))
    if kind == "details":
        return b"", details(bytes(60000))[0]
    if kind == "samples":
        recording.sample(5, MAIN)
    else:
        recording.comm("again")
    return b"", recording.records[0]


@pytest.mark.parametrize("form", ["file", "pipe"])
@pytest.mark.parametrize("kind", ["samples", "commands", "features", "details", "tracing data",
                                  "pieces of tracing data"])
def test_records_that_expand_a_thousandfold_are_refused(box, form, kind):
    first, unit = swelling(kind)
    recording = Recording()
    add_packed(recording, zstd(first) + bomb(unit, 4 * GIB))
    (box / "perf.data").write_bytes(getattr(recording, form)())
    assert "over a thousand times its size" in capped(box, "report", "--stdio", status=1).stderr


def test_large_samples_may_expand_further(box):
    recording = Recording(fields=USUAL | 1 << 10)
    recording.sample(5, MAIN)
    sample = recording.record(perfdata.SAMPLE, recording.records.pop()[8:] + recording.pack("I32764x", 32764), 2)
    add_packed(recording, zstd(sample * 2000))
    recording.save(box)
    assert (box / "perf.data").stat().st_size < 20 * KIB
    assert capped(box, "script", "-F", "tid").stdout.count("100") == 2000


@pytest.mark.parametrize("window, status", [(27, 0), (28, 1)])
def test_the_window_of_a_zstd_stream(box, window, status):
    recording = Recording()
    recording.sample(5, MAIN)
    add_packed(recording, zstd(recording.records.pop(), f"--long={window}"))
    recording.save(box)
    assert ("damaged" in capped(box, "script", status=status).stderr) == bool(status)


@pytest.mark.parametrize("extra, status", [(0, 0), (1, 1)])
def test_the_size_of_a_names_record(box, extra, status):
    embedding(box, private(NAMES_RECORD, zstd(names(b"x" * (MIB - len(names(b"")) + extra)))))
    result = capped(box, "script", "-F", "ip,sym", status=status)
    assert "damaged" in result.stderr if status else "xxx" in result.stdout


@pytest.mark.parametrize("twice", [False, True], ids=["plain", "compressed again"])
def test_names_records_are_limited_together(box, twice):
    recording = embedding(box, *[private(NAMES_RECORD, zstd(names(b"x" * (MIB - 100))))] * 400)
    (recording.compress() if twice else recording).save(box)
    assert "damaged" in capped(box, "report", "--stdio", status=1).stderr


def test_a_name_that_would_demangle_for_ever_stays_mangled(box):
    # Each type is a pair of the one before, all inside a pack expansion.
    pairs = "".join(f"S0_IS{before}_S{before}_E" for before in "123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ")
    name = f"_ZN1aIDp1bIS0_IiE{pairs}EE1fEv"
    embedding(box, private(NAMES_RECORD, zstd(names(name.encode()))))
    assert name in capped(box, "script", "-F", "ip,sym").stdout


def test_details_that_expand_a_thousandfold_cost_only_the_details(box):
    embedding(box, private(NAMES_RECORD, zstd(names(b"parse"))), *details(bomb(b"\1", 2 * GIB)))
    result = capped(box, "report", "--stdio", "-s", "sym,srcline", status=None)
    assert "parse" in result.stdout and "damaged" in result.stderr


@pytest.mark.parametrize("name", ["driver.ko.zst", "vmlinux"])
def test_a_compressed_file_that_expands_a_thousandfold_is_not_used(box, name):
    (box / name).write_bytes(zstd(perfdata.elf(["main"])) + bomb(b"\0", 3 * GIB))
    assert f"cannot use {name}" in capped(box, "buildid-cache", "-a", name, status=1).stderr


def address_of(box, program, name="main"):
    need("nm")
    return int(box.shell(f"nm {program} | grep ' {name}$'").stdout[:16], 16)


def mapped(box, program, address):
    """A recording of one sample at this offset of the program."""
    recording = Recording()
    recording.mmap(f"/{program.name}", APP, 1 << 24)
    recording.sample(5, APP + address)
    recording.save(box)
    return "--symfs", box.folder


def program_with(box, section, contents):
    """Returns the arguments that read one sample in main() of a program that has this section."""
    need("objcopy")
    program = box.build("chain.c")
    address = address_of(box, program)
    (box / "section").write_bytes(contents)
    box.run("objcopy", "-R", ".debug_info", "--add-section", f"{section}=section", program)
    return mapped(box, program, address)


def test_a_debug_section_that_claims_too_much_is_not_expanded(box):
    arguments = program_with(box, ".zdebug_info", b"ZLIB" + struct.pack(">Q", 8 * GIB) + bytes(1000))
    result = capped(box, "report", "--stdio", "-s", "sym,srcline", *arguments)
    assert "main" in result.stdout and "cannot be expanded" in result.stderr


def test_mini_debug_info_that_expands_a_thousandfold_is_not_used(box):
    arguments = program_with(box, ".gnu_debugdata", bomb(b"\0", 2 * GIB))
    box.run("objcopy", "--strip-all", "--keep-section=.gnu_debugdata", "chain")
    assert "chain+0x" in capped(box, "report", "--stdio", *arguments).stdout


def test_the_size_of_an_archives_entry(box):
    entry = tarfile.TarInfo("perf.data")
    entry.size = 64 * GIB + 1
    (box / "big.tar").write_bytes(entry.tobuf(tarfile.GNU_FORMAT) + bytes(10240))
    assert "limit of 64 GiB" in capped(box, "archive", "--unpack", "big.tar", status=1).stderr


def test_archives_nest_one_deep(box):
    packed = b""
    for _ in range(3):
        inner, packed = packed, io.BytesIO()
        with tarfile.open(fileobj=packed, mode="w:bz2") as archive:
            for name, data in ("perf.symbols.tar.bz2", inner), ("x/" + "ab" * 20 + "/kallsyms", b"1 T f\n"):
                entry = tarfile.TarInfo(name)
                entry.size = len(data)
                archive.addfile(entry, io.BytesIO(data))
        packed = packed.getvalue()
    (box / "perf.data.tar.bz2").write_bytes(packed)
    assert "2 files are" in capped(box, "archive", "--unpack").stderr


# Stacks


@pytest.mark.parametrize("count, kept", [(1025, True), (1026, False)])
def test_inlined_calls_inside_one_another(box, count, kept):
    embedding(box, private(NAMES_RECORD, zstd(names(b"parse"))), *details(nested_calls(count)))
    result = capped(box, "script", "--inline", "-F", "ip,sym", status=None)
    assert result.stdout.count("skip") == count * kept and ("damaged" in result.stderr) != kept


@pytest.mark.parametrize("view", VIEWS)
def test_the_deepest_stack_of_the_deepest_inlined_calls(box, view):
    embedding(box, private(NAMES_RECORD, zstd(names(b"parse"))), *details(nested_calls(1024)), depth=LONGEST_CHAIN)
    result = capped(box, *view.split())
    if view.endswith("folded"):
        text = result.stdout or (box / "out.folded").read_text()
        assert "over 4096 inlined calls" in result.stderr
        assert max(line.count("parse") for line in text.splitlines()) == LONGEST_CHAIN


def test_a_deferred_chain_is_cut_to_fit_its_record(box):
    recording = perfdata.started(box, fields=USUAL | CHAIN)
    recording.sample(1, SCHEDULE, chain=[perfdata.IN_KERNEL, *[SCHEDULE] * 8000, perfdata.DEFERRED, 7])
    recording.add_with_trailer(perfdata.CALLCHAIN_DEFERRED, recording.words(7, 8000, *[MAIN] * 8000), 2, 100)
    recording.save(box)
    lines = capped(box, "script", "-F", "ip,sym", *NAMES).stdout.split()
    assert lines.count("schedule") == 8000 and lines.count("main") < 200


# Names and source


def named(box, name):
    recording = perfdata.started(box)
    perfdata.install(box, "/bin/app", perfdata.elf([name], build_id=perfdata.APP_ID))
    recording.sample(5, MAIN)
    recording.save(box)
    return capped(box, "script", "-F", "ip,sym", *NAMES).stdout.split(None, 1)[1].strip()


@pytest.mark.parametrize("size, ending", [(64 * KIB, ""), (64 * KIB + 1, "..."), (20 * MIB, "...")])
def test_a_long_name_is_cut(box, size, ending):
    assert named(box, "x" * size) == "x" * 64 * KIB + ending


def doubling():
    """Each template argument holds the one before it twice."""
    digits = "123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"
    return "_Z1fI1pIiiE" + "".join(f"S0_IS{digit}_S{digit}_E" for digit in digits) + "Evv"


@pytest.mark.parametrize("name", [doubling(), "_Z1f" + "P" * 60000 + "i", "_R" + "Nv" * 30000 + "C1a"],
                         ids=["doubling", "deep C++", "deep Rust"])
def test_a_name_that_is_too_much_to_demangle_stays_mangled(box, name):
    assert named(box, name) == name


@pytest.mark.parametrize("size, embedded", [(16 * KIB, True), (16 * KIB + 1, False)])
def test_the_length_of_an_embedded_name(box, size, embedded):
    name = "f" + random.Random(1).randbytes(size).hex()[:size - 1]
    assert named(box, name) == name
    capped(box, "inject", "--symbols", "-i", "perf.data", "-o", "named.data", *NAMES)
    assert (name in capped(box, "script", "-i", "named.data").stdout) == embedded


def test_a_huge_source_file_is_not_read(box):
    (box / "tiny.c").write_text("int main(void) { return 0; }\n")
    program = box.build("tiny.c")
    address = address_of(box, program)
    with open(box / "tiny.c", "ab") as source:
        source.truncate(256 * MIB + 1)
    result = capped(box, "annotate", "--stdio", *mapped(box, program, address))
    assert "return 0" not in result.stdout and "tiny.c" in result.stderr


def test_a_perf_map_with_no_line_end_is_given_up(box):
    recording = Recording()
    recording.add_with_trailer(perfdata.MMAP, recording.pack("ii3Q", 100, 100, APP, 0x2000, 0) + padded("//anon"),
                               pid=100, misc=perfdata.USER)
    recording.sample(5, MAIN)
    recording.sample(6, MAIN + 0x100)
    recording.save(box)
    perfdata.install(box, "/tmp/perf-100.map", b"%x 10 first\n" % MAIN)
    with open(box / "root/tmp/perf-100.map", "ab") as sparse:
        sparse.truncate(100 * GIB)
    result = capped(box, "script", "--symfs", "root")
    assert "first" in result.stdout and "perf-100.map is damaged" in result.stderr
