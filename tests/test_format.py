"""Every form of perf.data, whole, cut short and damaged."""

import random
import struct

import pytest

import perfdata as data
from perfdata import APP, CHAIN, MAIN, NAMES, PARSE, RENDER, SCHEDULE, SECOND, USUAL, Event, Recording

FIELDS = ("--ns", "-F", "comm,pid,tid,time,period,event,ip,sym,dso")
TWO_EVENTS = (data.CPU_CLOCK, data.PAGE_FAULTS)
PERIODS = [3000, 1000, 2500, 2000, 1100, 400]


@pytest.fixture(autouse=True)
def symbol_sources(box):
    (box / "root").mkdir()
    (box / "kallsyms").touch()


def script(box, content, *arguments, **options):
    (box / "perf.data").write_bytes(content)
    return box.perf("script", *NAMES, *(arguments or FIELDS), **{"timeout": 20, **options})


def periods(box, content, **options):
    """Tests tell their samples apart by period. Returns those and the messages."""
    result = script(box, content, "-F", "period", **options)
    return [int(word) for word in result.stdout.split()], result.stderr


def numbered(times, **options):
    recording = Recording(**options)
    for time in times:
        if time == "round":
            recording.round()
        else:
            recording.sample(time, MAIN, period=time)
    return recording


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("attr_size", [64, 72, 80, 96, 104])
def test_first_format(box, order, attr_size):
    content = data.workload(box, order=order, attr_size=attr_size).file(magic=b"PERFFILE")
    assert periods(box, content) == (PERIODS, "")


@pytest.mark.parametrize("order", "<>")
def test_header_without_a_feature_bitmap(box, order):
    assert periods(box, numbered([1, 2], order=order).file(header_size=72)) == ([1, 2], "")
    assert box.perf("evlist").stdout.startswith("cpu-clock")


@pytest.mark.parametrize("long_size", [8, 4])
def test_big_endian_file(box, long_size):
    little = script(box, data.workload(box, USUAL | CHAIN).file())
    attrs = box.perf("evlist", "-v").stdout
    big = script(box, data.workload(box, USUAL | CHAIN, order=">").file(long_size=long_size))
    assert (big.stdout, big.stderr) == (little.stdout, "")
    assert box.perf("evlist", "-v").stdout == attrs
    assert "# hostname : testhost\n" in box.perf("report", "--header-only").stdout
    assert box.perf("buildid-list").stdout.split() == ["a1" * 20, "/bin/app", "b2" * 20, "/lib/libcopy.so"]


@pytest.mark.parametrize("form", ["file", "pipe"])
@pytest.mark.parametrize("attr_size", [136, 144, 176, 512])
def test_longer_attrs(box, form, attr_size):
    recording = Recording(TWO_EVENTS, attr_size=attr_size)
    recording.sample(1, MAIN, event=1)
    recording.sample(2, MAIN, event=0)
    result = script(box, getattr(recording, form)(), "-F", "event")
    assert (result.stdout.split(), result.stderr) == (["page-faults:", "cpu-clock:"], "")


@pytest.mark.parametrize("form", ["file", "pipe"])
@pytest.mark.parametrize("kind", [40, 200, 32769])
def test_unknown_records_are_skipped_with_a_warning(box, form, kind):
    recording = numbered([1, 2])
    recording.records.insert(1, recording.record(kind, b"\xff" * 24))
    found, messages = periods(box, getattr(recording, form)())
    assert found == [1, 2]
    assert "unknown type" in messages


@pytest.mark.parametrize("form", ["file", "pipe"])
def test_unknown_features_and_event_updates_are_ignored(box, form):
    recording = numbered([1, 2])
    recording.features.update({40: b"\xff" * 8, 200: b"odd", 255: b""})
    recording.add(data.EVENT_UPDATE, recording.words(200, 1, 2 ** 64 - 1))
    assert periods(box, getattr(recording, form)()) == ([1, 2], "")


def test_trace_payload_after_its_record_is_skipped(box):
    recording = numbered([1, 2])
    recording.records.insert(1, recording.record(data.AUXTRACE, recording.words(300000, 0, 0, 0, 0)) + bytes(300000))
    assert periods(box, recording.file()) == ([1, 2], "")


@pytest.mark.parametrize("order", "<>")
def test_deferred_call_chains_join_their_samples(box, order):
    recording = data.started(box, fields=USUAL | CHAIN, order=order)
    for time, tid, cookie in (1, 100, 7), (2, 101, 8), (3, 100, 7), (4, 200, 9):
        recording.sample(time, SCHEDULE, tid // 100 * 100, tid, chain=[data.IN_KERNEL, SCHEDULE, data.DEFERRED, cookie])
    recording.add_with_trailer(data.CALLCHAIN_DEFERRED, recording.words(8, 1, RENDER), 5, 100, 101)
    recording.add_with_trailer(data.CALLCHAIN_DEFERRED, recording.words(7, 2, PARSE, MAIN), 6, 100)
    recording.save(box)
    samples = sorted(box.samples("--ns", *NAMES), key=lambda sample: sample.time)
    assert [[frame.symbol for frame in sample.frames] for sample in samples] == [
        ["schedule", "parse", "main"], ["schedule", "render"], ["schedule", "parse", "main"], ["schedule"]]


@pytest.mark.parametrize("order", "<>")
def test_group_read_gives_each_counter_its_increase(box, order):
    with_ids_in_a_group = 4 | 8
    events = [event._replace(read_format=with_ids_in_a_group) for event in TWO_EVENTS]
    recording = Recording(events, USUAL | data.READ, order)
    recording.group()
    for time, clock, faults in (1, 100, 3), (2, 250, 3), (3, 300, 10):
        recording.sample(time, MAIN, read=[2, clock, 1, faults, 2])
    assert script(box, recording.file(), "-F", "period,event").stdout.split() == (
        "100 cpu-clock: 3 page-faults: 150 cpu-clock: 50 cpu-clock: 7 page-faults:".split())


def test_folder_is_merged_by_time(box):
    rings = [numbered(range(1, 30000, 2)).records, [], numbered(range(2, 30000, 2)).compress().records]
    data.started(box).folder(box / "perf.data", rings)
    assert box.perf("script", "-F", "period").stdout.split() == [str(time) for time in range(1, 30000)]


def test_folder_with_a_missing_part_says_so(box):
    data.started(box).folder(box / "perf.data", [numbered([time]).records for time in (1, 2, 3)])
    (box / "perf.data/data.1").unlink()
    assert "data.1" in box.perf("script", status=None).stderr


@pytest.mark.parametrize("kind", [data.COMPRESSED, data.COMPRESSED2])
@pytest.mark.parametrize("payload_size, frame_size", [(1, None), (61, None), (4096, 1001)])
def test_records_straddle_compressed_payloads(box, kind, payload_size, frame_size):
    recording = numbered(range(1, 100)).compress(kind, payload_size, frame_size)
    recording.records.insert(2, recording.record(data.FINISHED_ROUND))
    assert periods(box, recording.file()) == (list(range(1, 100)), "")


def test_a_record_may_be_one_round_late(box):
    recording = numbered([10, 30, "round", 20, 50, 5, "round", 40, 60, "round", 55])
    assert periods(box, recording.file()) == ([5, 10, 20, 30, 40, 50, 55, 60], "")


def test_a_record_that_is_later_still_is_kept(box):
    assert sorted(periods(box, numbered([10, "round", 20, "round", 30, "round", 1]).file())[0]) == [1, 10, 20, 30]


def test_a_late_rename_applies_at_its_own_time(box):
    recording = data.started(box)
    recording.sample(30, MAIN)
    recording.sample(10, MAIN)
    recording.round()
    recording.comm("renamed", time=20)
    assert script(box, recording.file(), "-F", "comm").stdout.split() == ["app", "renamed"]


@pytest.mark.parametrize("efficient", [0, 1])
def test_hybrid_core_types_make_one_profile(box, efficient):
    events = [Event("cpu_atom/cycles/", 0, 10 << 32), Event("cpu_core/cycles/", 0, 4 << 32)]
    recording = data.started(box, events=events)
    for event, ip in [(0, PARSE)] * efficient + [(1, PARSE), (1, RENDER)]:
        recording.sample(SECOND, ip, event=event)
    recording.save(box)
    report = box.perf("report", "--stdio", *NAMES).stdout
    assert report.count("# Samples:") == 1
    assert f"# Samples: {2 + efficient}  of event 'cycles'" in report
    assert box.counts("sym", *NAMES) == {"parse": 1 + efficient, "render": 1}
    assert len(box.samples(*NAMES)) == 2 + efficient


# Version 1 of each private record. These bytes are in users' files: never change them.
# The header; "PRFPRIV1"; the event's id; the time; the type, version and size; the payload.
START = bytes.fromhex("4e00000000002800 5052465052495631 0100000000000000 0000000000000000 0100010000000000")
END = bytes.fromhex("4e00000000002800 5052465052495631 0100000000000000 0000000000000000 0200010000000000")
FILE_HASH = bytes.fromhex("4e00000000005800 5052465052495631 0100000000000000 0500000000000000 0300010029000000"
                          "0800000001000000 2a00000000000000 0700000000000000"
                          "10 2e0846066582154a2d7ab8ee9bdb0cc8 00000000000000")  # XXH3-128 of elf(["recorded"])
TRACKING_LOST = bytes.fromhex("4e00000000003000 5052465052495631 0100000000000000 0000000000000000 0400010008000000"
                              "3930000000000000")
KERNEL_BUILD_ID = bytes.fromhex("4e00000000004800 5052465052495631 0100000000000000 0000000000000000 050001001d000000"
                                "00000081ffffffff 14 000102030405060708090a0b0c0d0e0f10111213 000000")


def test_private_start_and_end_reveal_a_stream_cut_between_records(box):
    recording = numbered([1, 2])
    recording.records.insert(0, START)
    found, messages = periods(box, recording.pipe())
    assert found == [1, 2]
    assert "cut short" in messages
    assert periods(box, recording.pipe() + END) == ([1, 2], "")


def test_private_file_hash_tells_a_changed_file(box):
    recording = Recording()
    recording.records.append(FILE_HASH)
    recording.mmap2("/bin/plain", APP, 0x2000, time=6, inode=42)
    recording.sample(7, MAIN)
    recording.save(box)
    data.install(box, "/bin/plain", data.elf(["recorded"]))
    assert box.stacks(*NAMES) == [["recorded"]]
    data.install(box, "/bin/plain", data.elf(["replaced"]))
    assert box.stacks(*NAMES) == [["[unknown]"]]


def test_private_tracking_lost_is_reported(box):
    assert "12345 records of mappings and tasks were lost" in script(box, numbered([1]).pipe() + TRACKING_LOST).stderr


def test_private_kernel_build_id_is_listed(box):
    recording = Recording()
    recording.records.append(KERNEL_BUILD_ID)
    recording.mmap("[kernel.kallsyms]_text", data.KERNEL_TEXT, 0x1000, pid=-1, offset=data.KERNEL_TEXT)
    recording.sample(1, SCHEDULE)
    recording.save(box)
    assert box.perf("buildid-list").stdout == bytes(range(20)).hex() + " [kernel.kallsyms]\n"


@pytest.mark.parametrize("kind, version", [(99, 1), (4, 99)])
def test_private_record_of_a_later_release_is_skipped_with_a_warning(box, kind, version):
    later = TRACKING_LOST[:32] + struct.pack("<HH", kind, version) + TRACKING_LOST[36:]
    found, messages = periods(box, numbered([1]).pipe() + later)
    assert found == [1]
    assert "newer perf" in messages and "12345" not in messages


@pytest.mark.parametrize("form", ["file", "pipe"])
def test_cut_anywhere_yields_every_whole_sample_and_a_message(box, form):
    recording = numbered([1, 2], attr_size=64)
    recording.features = {data.HOSTNAME: recording.pack("I", 4) + b"box\0"}
    recording.records = [START, *recording.records, END]
    content = getattr(recording, form)()
    ends = [content.index(sample) + len(sample) for sample in recording.records[1:3]]
    # Until START is whole, a stream that ends between records is a complete one of upstream's.
    undetectable = range(content.index(START) + 1) if form == "pipe" else ()
    for size in range(len(content)):
        result = script(box, content[:size], "-F", "period", status=None)
        assert result.stdout.split() == ["1", "2"][:sum(end <= size for end in ends)], size
        assert result.returncode in (0, 1) and (result.stderr or size in undetectable), size


def test_cut_inside_compressed_data_keeps_earlier_frames(box):
    recording = numbered(range(1, 21)).compress(frame_size=480)
    content = recording.file()
    found, messages = periods(box, content[:content.index(recording.records[1]) + 20])
    assert found == list(range(1, 11))
    assert "cut short" in messages


@pytest.mark.parametrize("torn", [0, 5, 20])
def test_unfinished_file_of_upstream(box, torn):
    content = numbered([1, 2, 3]).file(unfinished=True)
    found, messages = periods(box, content[:len(content) - torn])
    assert found == ([1, 2] if torn else [1, 2, 3])
    assert "unfinished" in messages


def test_unfinished_compressed_file_of_upstream(box):
    found, messages = periods(box, numbered([1, 2, 3]).compress().file(unfinished=True))
    assert found == [1, 2, 3]
    assert "unfinished" in messages


DAMAGE = {
    "size 0": struct.pack("<IHH", data.SAMPLE, 2, 0),
    "size 7": struct.pack("<IHH", data.SAMPLE, 2, 7),
    "short sample": struct.pack("<IHHQ", data.SAMPLE, 2, 16, 1),
    "unknown id": struct.pack("<IHH6Q", data.SAMPLE, 2, 56, 99, MAIN, 0, 2, 2, 0),
    "endless chain": struct.pack("<IHH6Q", data.SAMPLE, 2, 56, 1, MAIN, 0, 2, 2, 2 ** 61),
    "short mapping": struct.pack("<IHH3Q", data.MMAP2, 2, 32, 0, 0, 1),
    "endless name": struct.pack("<IHH", data.COMM, 0, 48) + b"x" * 40,
    "not zstd": struct.pack("<IHH", data.COMPRESSED, 0, 24) + b"x" * 16,
    "overlong payload": struct.pack("<IHHQ", data.COMPRESSED2, 0, 16, 4096),
    "overlong private record": START[:-4] + b"\xff" * 4,
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_damaged_record_is_an_error_that_says_where(box, damage):
    recording = numbered([1], events=TWO_EVENTS, fields=USUAL | CHAIN)
    offset = recording.data_offset() + len(recording.records[0])
    recording.records.append(DAMAGE[damage])
    found, messages = periods(box, recording.file(), status=1)
    assert found == [1]
    assert "damaged" in messages and f"byte {offset}" in messages
    assert "damaged" in box.perf("report", "--stdio", "-q", status=1).stderr


@pytest.mark.parametrize("offset", [8, 16, 24, 32, 40, 48])
@pytest.mark.parametrize("value", [1, 2 ** 40, 2 ** 64 - 1])
def test_damaged_header_field_is_never_silent(box, offset, value):
    content = bytearray(numbered([1, 2]).file())
    struct.pack_into("<Q", content, offset, value)
    result = script(box, content, status=None)
    assert result.returncode in (0, 1)
    assert "damaged" in result.stderr or "cut short" in result.stderr


@pytest.mark.parametrize("feature", [data.BUILD_ID, data.EVENT_DESC, data.GROUP_DESC])
def test_damaged_feature_is_named_and_the_samples_are_read(box, feature):
    recording = numbered([1, 2])
    recording.features[feature] = b"\xff" * 24
    found, messages = periods(box, recording.file(), status=1)
    assert found == [1, 2]
    assert "section cannot be read" in messages


def random_recording(box, seed, order="<"):
    """Returns the recording, which has only its initial records, and three rings of samples and renames."""
    chance = random.Random(seed)
    recording = data.started(box, events=TWO_EVENTS, fields=USUAL | CHAIN | data.CPU, order=order)
    initial, rings = recording.records, [[], [], []]
    for time in sorted(chance.sample(range(SECOND, 2 * SECOND), 200)):
        cpu, pid = chance.randrange(3), chance.choice([100, 200])
        recording.records = rings[cpu]
        chain = chance.choices([MAIN, PARSE, RENDER, data.COPY, 0x1234], k=chance.randint(1, 9))
        if chance.random() < 0.1:
            recording.comm(f"name{time % 7}", pid, time=time)
        else:
            recording.sample(time, chain[0], pid, period=chance.randrange(1, 10 ** 6), cpu=cpu,
                             chain=[data.IN_USER, *chain], event=chance.randrange(2))
    recording.records = initial
    return recording, rings


def joined(recording, rings):
    recording.records += sum(rings, [])
    return recording


@pytest.mark.parametrize("seed", range(3))
def test_all_forms_of_a_recording_print_the_same(box, seed):
    def printed(path):
        results = [box.perf("script", "-i", path, *NAMES), box.perf("report", "--stdio", "-i", path, *NAMES)]
        assert [result.stderr for result in results] == ["", ""], path
        return [result.stdout for result in results]

    for order, name in ("<", "little"), (">", "big"):
        recording, rings = random_recording(box, seed, order)
        recording.folder(box / f"{name}.folder", rings)
        for kind in None, data.COMPRESSED, data.COMPRESSED2:
            recording = joined(*random_recording(box, seed, order))
            if kind:
                recording.compress(kind, payload_size=100 + seed)
            (box / f"{name}.file{kind}").write_bytes(recording.file())
            (box / f"{name}.pipe{kind}").write_bytes(recording.pipe())
    expected = printed("little.fileNone")
    assert expected[0].count("cpu-clock") > 50
    for path in [*box.folder.glob("little.*"), *box.folder.glob("big.*")]:
        assert printed(path) == expected, path


COMMANDS = [("script", "--show-task-events", "--show-mmap-events", *NAMES), ("report", "--stdio", "--header", *NAMES),
            ("report", "-D"), ("evlist", "-v"), ("buildid-list", "-H")]


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("form", ["file", "pipe"])
def test_random_damage_never_crashes_or_hangs(box, form, order):
    chance = random.Random(form + order)
    recording = data.workload(box, USUAL | CHAIN | data.ADDR, events=TWO_EVENTS, order=order)
    recording.group()
    recording.task(data.FORK, 300, 300, 100, SECOND)
    recording.mmap2("/bin/app", APP, 0x2000, time=SECOND, build_id=data.APP_ID)
    whole = getattr(recording, form)()
    used = [offset for offset, byte in enumerate(whole) if byte]
    for turn in range(50):
        content = bytearray(whole)
        for offset in chance.sample(used, chance.randint(1, 4)):
            patch = chance.choice([b"\0", b"\xff" * 8, chance.randbytes(1), chance.randbytes(4)])
            content[offset:offset + len(patch)] = patch
        (box / "perf.data").write_bytes(content)
        result = box.perf(*COMMANDS[turn % len(COMMANDS)], status=None, timeout=20)
        assert result.returncode == 0 or (result.returncode == 1 and result.stderr), turn


def test_a_wrong_record_size_never_loses_samples_in_silence(box):
    chance = random.Random(1)
    recording = numbered(range(1, 21))
    for _ in range(40):
        content = bytearray(recording.file())
        size = chance.choice([chance.randrange(200), chance.randrange(65536), 96])
        struct.pack_into("<H", content, recording.data_offset() + 48 * chance.randrange(20) + 6, size)
        found, messages = periods(box, content, status=None)
        assert messages or found == list(range(1, 21)), size
