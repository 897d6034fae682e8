"""`perf export`: one file that annotates itself. The kernel's modules are tested in guest/."""

import random
import re
import shutil
import struct

import pytest

import perfdata
from harness import need, need_sampling
from sources import INNER_PLACES, copy_sources

PRIVATE_HEAD = 40
NAMES_RECORD, DETAILS_RECORD = 8, 9
ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
ANNOTATE = ("annotate", "--stdio")
VIEWS = [(*ANNOTATE, "work"), (*ANNOTATE, "-l", "-n", "work"), ("report", "--stdio", "-s", "srcline", "-g", "none"),
         ("report", "--stdio", "--no-children", "-s", "sym,srcfile"), ("script", "-F", "ip,sym,srcline", "--inline")]


def recorded(box, *flags, options=(), compiler=None):
    copy_sources(box)
    box.record("-e", "cpu-clock:u", *options, box.build("inlined.c", *flags, compiler=compiler))


def export(box, *arguments, **options):
    return box.perf("export", "-o", "out.data", *arguments, **options)


def leave(box):
    """Removes all but the export, as on another machine."""
    for path in box.folder.iterdir():
        if path.is_file() and path.name != "out.data":
            path.unlink()
    shutil.rmtree(box.home / ".debug", ignore_errors=True)


def views(box, path):
    return [box.perf(*view, "-i", path).stdout for view in VIEWS]


def annotated(box, *candidates):
    """Those of these functions whose instructions the export shows."""
    return {name for name in candidates
            if re.search(r"^ +[\d.]+ :   +[0-9a-f]+:   \w",
                         box.perf(*ANNOTATE, "-i", "out.data", name, status=None).stdout, re.M)}


def plain_export(box):
    export(box, "--compression-level=0")
    return (box / "out.data").read_bytes()


def private_records(data):
    """(type, offset, size) of each, in a recording that is not compressed."""
    return [(struct.unpack_from("<H", data, at + 32)[0], at, struct.unpack_from("<H", data, at + 6)[0])
            for at in (match.start() - 8 for match in re.finditer(b"PRFPRIV1", data))]


def opened_export(box):
    """The export as a stream, and (offset, size, contents) of its records of names and details, which are packed."""
    need("zstd")
    stream, found = box.perf("inject", "-i", "out.data", binary=True).stdout, []
    for kind, at, size in private_records(stream):
        if kind in (NAMES_RECORD, DETAILS_RECORD):
            end = at + PRIVATE_HEAD + struct.unpack_from("<I", stream, at + PRIVATE_HEAD - 4)[0]
            packed = stream[stream.index(ZSTD_MAGIC, at + PRIVATE_HEAD):end]
            found.append((at, size, box.run("zstd", "-dc", input=packed, binary=True).stdout))
    return stream, found


def with_contents(record, contents):
    """The record around other contents, as a zstd frame of one raw block."""
    payload = (record[PRIVATE_HEAD:record.index(ZSTD_MAGIC, PRIVATE_HEAD)] + ZSTD_MAGIC +
               struct.pack("<BI", 0xa0, len(contents)) + (len(contents) << 3 | 1).to_bytes(3, "little") + contents)
    body = record[8:PRIVATE_HEAD - 4] + struct.pack("<I", len(payload)) + payload + bytes(-len(payload) % 8)
    return record[:6] + struct.pack("<H", 8 + len(body)) + body


def carried(box):
    return b"".join(contents for _, _, contents in opened_export(box)[1])


def mutated(chance, data, places):
    mutant = bytearray(data)
    for place in chance.choices(places, k=chance.choice([1, 1, 2, 4])):
        change = chance.choice([b"\0", b"\1", b"\x7f", b"\xff", b"\xff" * 4, b"\xff" * 9 + b"\1", chance.randbytes(1)])
        mutant[place:place + chance.choice([1, len(change)])] = change
    return bytes(mutant)


def survives(box, data):
    (box / "out.data").write_bytes(data)
    for view in ANNOTATE, VIEWS[-1], ("export", "-o", "again.data"):
        assert box.perf(*view, "-i", "out.data", status=None).returncode in (0, 1), view


@pytest.mark.parametrize("compiler, flags, options", [
    ("gcc", [], []), ("gcc", [], ["-g"]), ("gcc", ["-no-pie", "-gdwarf-4"], ["-z"]),
    ("gcc", ["-Wl,--build-id=none"], []), ("gcc", ["-gsplit-dwarf"], []), ("clang", ["-fuse-ld=lld"], ["-g"])])
def test_same_answers_without_binary_source_and_cache(box, compiler, flags, options):
    recorded(box, *flags, options=options, compiler=compiler)
    expected = views(box, "perf.data")
    assert "/* inner body */" in expected[0] and any(place in expected[2] for place in INNER_PLACES)
    export(box)
    leave(box)
    assert views(box, "out.data") == expected
    assert box.perf(*VIEWS[0], "-i", "out.data").stderr == ""
    assert box.shell("$PERF inject -i out.data | $PERF annotate --stdio -i - work").stdout == expected[0]


def test_export_of_upstreams_recording(box, upstream):
    need_sampling()
    copy_sources(box)
    box.run(upstream, "record", "-N", "--no-bpf-event", "-e", "cpu-clock:u", "--call-graph", "dwarf", "-F", 499, "-o",
            "perf.data", box.build("inlined.c"))
    expected = views(box, "perf.data")
    export(box)
    assert box.counts("sym", "-i", "out.data", perf=upstream)["work"] == box.counts("sym")["work"] > 0
    leave(box)
    assert views(box, "out.data") == expected


@pytest.mark.parametrize("script", ["$PERF export -i first.data -o out.data",
                                    "$PERF inject -i first.data | $PERF export -i - -o out.data",
                                    "$PERF inject -b -i first.data -o out.data",
                                    "$PERF inject --symbols -i first.data -o out.data",
                                    "$PERF inject -i first.data | $PERF inject --symbols -o out.data"])
def test_export_survives_being_rewritten_elsewhere(box, script):
    recorded(box, options=["-g"])
    expected = views(box, "perf.data")
    export(box)
    leave(box)
    (box / "out.data").rename(box / "first.data")
    box.shell(script)
    assert views(box, "out.data") == expected


def test_rebuilt_program_and_edited_source_change_nothing(box):
    recorded(box)
    expected = views(box, "perf.data")
    export(box)
    leave(box)
    copy_sources(box)
    (box / "inlined.c").write_text("/* Another line. */\n" + (box / "inlined.c").read_text())
    box.build("inlined.c", "-O0")
    assert views(box, "out.data") == expected


def test_only_the_source_of_sampled_functions_is_taken_and_listed(box):
    copy_sources(box)
    with open(box / "inlined.c", "a") as source:
        source.write("\n" * 20 + "int unused(void)\n{\n\treturn 7; /* a trade secret */\n}\n")
    (box / "idle.c").write_text("int idle(void) { return 1; }\n")
    box.record("-e", "cpu-clock:u", box.build("inlined.c", "idle.c"))
    said = export(box).stderr
    assert str(box / "inlined.c") in said and str(box / "inlined.h") in said and "idle.c" not in said
    assert export(box, "-q").stderr == ""
    assert b"inner body" in carried(box) and b"trade secret" not in carried(box)


def test_no_source(box):
    recorded(box)
    lines = box.counts("srcline")
    assert "inlined.c" not in export(box, "--no-source").stderr
    leave(box)
    assert b"inlined.h" in carried(box) and b"inner body" not in carried(box)
    assert annotated(box, "work") == {"work"}
    assert box.counts("srcline", "-i", "out.data") == lines


def test_missing_source_is_named_and_the_code_kept(box):
    recorded(box)
    (box / "inlined.h").unlink()
    said = export(box).stderr
    assert "inlined.h" in said and f"  {box / 'inlined.h'}" not in said.split("\n")
    leave(box)
    text = box.perf(*VIEWS[0], "-i", "out.data").stdout
    assert "own body" in text and "inner body" not in text


@pytest.mark.parametrize("options, kept", [
    ([], {"leaf", "other"}), (["--sym-filter", "o*r"], {"other"}), (["--sym-filter", "nothing*"], set()),
    (["-%", "50"], {"leaf"}), (["-%", "5"], {"leaf", "other"}), (["-u"], {"leaf", "other"}), (["-k"], set()),
    (["-%", "50", "--sym-filter", "other"], set())])
def test_filters_choose_the_code_and_keep_all_samples(box, options, kept):
    box.record("-e", "cpu-clock:u", box.build("chain.c"), 60)
    samples = box.samples()
    export(box, *options)
    leave(box)
    assert annotated(box, "leaf", "other") == kept
    assert box.samples("-i", "out.data") == samples


@pytest.mark.parametrize("option, kept", [("-k", {"schedule"}), ("-u", {"parse"}), ("-q", {"schedule", "parse"})])
def test_kernel_and_user_filters(box, option, kept):
    (box / "kernel.c").write_text('__attribute__((aligned(256))) void _text(void) {}\n'
                                  '__attribute__((aligned(256))) void schedule(void)\n'
                                  '{ for (volatile int turn = 0; turn < 9; turn++); }\n')
    box.build("kernel.c", "-O0", "-nostdlib", "-static", f"-Wl,-Ttext={perfdata.KERNEL_TEXT:#x},-e,_text",
              output="vmlinux")
    perfdata.workload(box).save(box)
    export(box, option, "--symfs", "root", "--vmlinux", "vmlinux")
    leave(box)
    shutil.rmtree(box / "root")
    assert annotated(box, "schedule", "parse") == kept


@pytest.mark.parametrize("arguments", [[], ["-o", "profile.txt"], ["-o", "out.data", "-%", "many"]])
def test_usage_errors_write_nothing(box, arguments):
    perfdata.workload(box).save(box)
    before = sorted(box.folder.iterdir())
    assert box.perf("export", *arguments, status=129).stderr
    assert sorted(box.folder.iterdir()) == before


@pytest.mark.parametrize("script", ["$PERF export -o perf.data", "$PERF export -o ./link.data",
                                    "$PERF export -i absent.data -o out.data",
                                    "ulimit -f 1; $PERF export --compression-level=0 -o out.data"])
def test_failure_changes_no_file(box, script):
    perfdata.workload(box).save(box)
    (box / "link.data").symlink_to("perf.data")
    (box / "out.data").write_text("older")

    def files():
        return {path: path.read_bytes() for path in box.folder.iterdir() if path.is_file()}

    before = files()
    assert box.shell(script, status=1).stderr
    assert files() == before


@pytest.mark.parametrize("kind", [NAMES_RECORD, DETAILS_RECORD])
def test_damaged_record_is_named_and_the_samples_still_read(box, kind):
    recorded(box)
    total = len(box.samples())
    data = plain_export(box)
    leave(box)
    damaged = bytearray(data)
    for at, size in [(at, size) for found, at, size in private_records(data) if found == kind]:
        damaged[at + PRIVATE_HEAD + 8:at + size] = b"\xff" * (size - PRIVATE_HEAD - 8)
    assert damaged != data
    (box / "out.data").write_bytes(damaged)
    result = box.perf("script", "-i", "out.data", "-F", "period,ip,sym,srcline", status=None)
    assert result.returncode in (0, 1) and re.search("damaged|malformed", result.stderr)
    assert len(re.findall(r"^ +\d+ +[0-9a-f]+ ", result.stdout, re.M)) == total
    assert kind == NAMES_RECORD or " work" in result.stdout


def test_mutated_records_neither_crash_nor_hang(box):
    recorded(box, options=["-g", "-F", "499"])
    data = plain_export(box)
    leave(box)
    places = [place for _, at, size in private_records(data) for place in range(at + 24, at + min(size, 72))]
    chance = random.Random(1)
    for _ in range(40):
        survives(box, mutated(chance, data, places))


@pytest.mark.parametrize("seed", range(3))
def test_mutated_names_and_details_neither_crash_nor_hang(box, seed):
    recorded(box, options=["-g", "-F", "499"])
    export(box)
    leave(box)
    stream, found = opened_export(box)
    at, size, contents = next(entry for entry in found if b"inner body" in entry[2])
    (box / "out.data").write_bytes(stream[:at] + with_contents(stream[at:at + size], contents) + stream[at + size:])
    assert "inner body" in box.perf(*VIEWS[0], "-i", "out.data").stdout
    chance = random.Random(seed)
    for _ in range(40):
        at, size, contents = chance.choice([entry for entry in found if b"work" in entry[2]])
        # Text may hold any bytes, so the changes go to the numbers around it.
        numbers = [place for place, byte in enumerate(contents) if not 32 <= byte < 127]
        record = with_contents(stream[at:at + size], mutated(chance, contents, numbers))
        survives(box, stream[:at] + record + stream[at + size:])
