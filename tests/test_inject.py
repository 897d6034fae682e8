"""`perf inject`: between files and pipes, alone and with upstream perf."""

import os
import select
import shutil
import struct
import subprocess
from collections import Counter

import pytest

import perfdata
from harness import PERF, TIMEOUT, need, need_sampling, share
from perfdata import APP_ID, COPY, IN_USER, LIBRARY_ID, MAIN, NAMES, PARSE, SAMPLE, SECOND
from sources import build_id

HEADER_BUILD_ID = 67
UPSTREAM_RECORD = ("record", "-N", "--no-bpf-event", "-e", "cpu-clock:u")
IDLE_ID = b"\xc3" * 20


def records(data):
    """The type and bytes of each record of a stream or a file."""
    at, end = 16, len(data)
    if struct.unpack_from("<Q", data, 8)[0] > 16:
        at, size = struct.unpack_from("<QQ", data, 40)
        end = at + size
    while at + 8 <= end:
        kind, _, size = struct.unpack_from("<IHH", data, at)
        yield kind, data[at:at + size]
        at += size


def announced(stream):
    """For each build-id record: path, id, and how many samples came before it."""
    found, samples = [], 0
    for kind, record in records(stream):
        samples += kind == SAMPLE
        if kind == HEADER_BUILD_ID:
            found.append((record[36:].split(b"\0")[0].decode(), record[12:32], samples))
    return found


def without_build_ids(box):
    """Three rounds. libcopy.so is only ever a caller, from the second on, and libidle.so is mapped but never hit."""
    recording = perfdata.started(box, fields=perfdata.USUAL | perfdata.CHAIN)
    del recording.features[perfdata.BUILD_ID]
    perfdata.install(box, "/lib/libidle.so", perfdata.elf(["idle"], build_id=IDLE_ID))
    recording.mmap("/lib/libidle.so", perfdata.LIBRARY + 0x100000, 0x2000)
    for index, caller in enumerate([MAIN, COPY, COPY]):
        recording.sample(SECOND + index, PARSE, chain=[IN_USER, PARSE, caller + 8])
        recording.round()
    return recording


def inject(box, data, *arguments, **options):
    return box.perf("inject", *arguments, input=data, binary=True, **options)


def forget(box, *names):
    """Leaves the box as another machine would be."""
    shutil.rmtree(box.home / ".debug", ignore_errors=True)
    for name in names:
        (box / name).unlink()


@pytest.mark.parametrize("place", ["record", "inject", "report"])
def test_upstream_in_one_place_of_the_pipe(box, upstream, place):
    need_sampling()
    box.build("chain.c", "-fno-omit-frame-pointer")
    record = f"{upstream} {' '.join(UPSTREAM_RECORD)}" if place == "record" else "$PERF record -e cpu-clock:u"
    injector, reporter = (upstream if place == name else "$PERF" for name in ("inject", "report"))
    text = box.shell(f"{record} -o - ./chain 80 | tee before | {injector} inject -b | tee after | "
                     f"{reporter} report -i - --stdio -q -n -s sym").stdout
    counts = Counter({line.split()[-1]: int(line.split()[1]) for line in text.split("\n") if line.strip()})
    assert counts["leaf"] > counts["other"] > 0 and share(counts, "leaf", "other") > 0.8
    assert sum(counts.values()) == len(box.samples("-i", "before"))
    assert bytes.fromhex(build_id(box, "chain")) in (box / "after").read_bytes()


def test_pipe_of_three(box):
    need_sampling()
    box.build("chain.c")
    text = box.shell("$PERF record -g -e cpu-clock -o - ./chain 60 | tee before | $PERF inject -b | tee after | "
                     "$PERF report -i - --stdio").stdout
    assert "leaf" in text and "mid" in text
    assert box.samples("-i", "after") == box.samples("-i", "before")


@pytest.mark.parametrize("form", ["file", "pipe"])
def test_build_ids_come_before_the_samples_that_need_them(box, form):
    (box / "in").write_bytes(getattr(without_build_ids(box), form)())
    found = announced(box.perf("inject", "-b", "-i", "in", *NAMES, binary=True).stdout)
    assert [entry[:2] for entry in found] == [("/bin/app", APP_ID), ("/lib/libcopy.so", LIBRARY_ID)]
    assert found[0][2] == 0 and found[1][2] <= 1


def test_buildid_all_adds_files_that_were_not_hit(box):
    stream = inject(box, without_build_ids(box).pipe(), "--buildid-all", *NAMES).stdout
    assert sorted(entry[:2] for entry in announced(stream) if entry[0].startswith("/")) == [
        ("/bin/app", APP_ID), ("/lib/libcopy.so", LIBRARY_ID), ("/lib/libidle.so", IDLE_ID)]


def test_no_build_ids_unless_asked(box):
    assert announced(inject(box, without_build_ids(box).pipe(), *NAMES).stdout) == []


def test_recorded_build_id_is_not_replaced_by_that_of_a_later_build(box):
    perfdata.workload(box).save(box)
    perfdata.install(box, "/bin/app", perfdata.elf(["rebuilt"], build_id=IDLE_ID))
    stream = box.perf("inject", "-b", "-i", "perf.data", *NAMES, binary=True).stdout
    assert [id for path, id, _ in announced(stream) if path == "/bin/app"] == [APP_ID]


def test_verbose_shows_what_was_found_and_received(box):
    first = inject(box, without_build_ids(box).pipe(), "-b", "-v", *NAMES)
    assert f"found for /lib/libcopy.so: {LIBRARY_ID.hex()}".encode() in first.stderr
    second = inject(box, first.stdout, "-b", "-v", *NAMES)
    assert f"received for /lib/libcopy.so: {LIBRARY_ID.hex()}".encode() in second.stderr
    assert [path for path, _, _ in announced(second.stdout)] == ["/bin/app", "/lib/libcopy.so"]


def test_upstream_lists_the_build_ids_of_our_file(box, upstream):
    inject(box, without_build_ids(box).pipe(), "-b", "-o", "out.data", *NAMES)
    listed = box.run(upstream, "buildid-list", "-i", "out.data").stdout.split()
    assert dict(zip(listed[1::2], listed[::2])) == {"/bin/app": APP_ID.hex(), "/lib/libcopy.so": LIBRARY_ID.hex()}


@pytest.mark.parametrize("options", [[], ["-b", "-z"], ["-j"]])
@pytest.mark.parametrize("output", ["-", "out.data"])
@pytest.mark.parametrize("form", ["file", "pipe", "compressed", "big-endian"])
def test_samples_survive_every_form(box, form, output, options):
    recording = perfdata.workload(box, order=">" if form == "big-endian" else "<").save(box)
    expected = box.samples(*NAMES)
    if form == "compressed":
        recording.compress().save(box)
    result = inject(box, recording.pipe() if form == "pipe" else b"", "-i", "-" if form == "pipe" else "perf.data",
                    "-o", output, *options, *NAMES)
    if output == "-":
        (box / "out.data").write_bytes(result.stdout)
    assert len(expected) == 6 and box.samples("-i", "out.data", *NAMES) == expected
    assert "testhost" in box.perf("report", "--header-only", "-i", "out.data").stdout


def test_upstream_reads_what_we_compress(box, upstream):
    box.record(box.build("chain.c"), 60)
    box.perf("inject", "-z", "-i", "perf.data", "-o", "out.data")
    assert (box / "out.data").stat().st_size < (box / "perf.data").stat().st_size
    assert box.counts("sym", "-i", "out.data", perf=upstream)["leaf"] == box.counts("sym")["leaf"] > 0


@pytest.mark.parametrize("output", ["-", "out.data"])
def test_unknown_records_are_passed_on(box, output):
    recording = perfdata.workload(box)
    recording.add_with_trailer(50, b"a later kernel's", 2 * SECOND)
    recording.add(120, b"a later perf's..")
    recording.add(perfdata.EVENT_UPDATE, b"PRFPRIV1" + recording.words(1, 0) + recording.pack("HHI", 999, 1, 8) +
                  b"our own.")
    stream = inject(box, recording.pipe(), "-b", "--symbols", "-o", output, *NAMES).stdout
    written = [record for _, record in records(stream or (box / output).read_bytes())]
    assert [written.count(record) for record in recording.records[-3:]] == [1, 1, 1]


def test_output_flows_while_the_input_is_open(box):
    recording = without_build_ids(box)
    process = box.start(PERF, "inject", "-b", *NAMES, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
    process.stdin.write(recording.pipe())
    first_sample = next(record for kind, record in records(recording.pipe()) if kind == SAMPLE)
    received = b""
    while first_sample not in received:
        assert select.select([process.stdout], [], [], TIMEOUT)[0] and process.poll() is None
        received += process.stdout.read(65536)
    assert APP_ID in received


def test_memory_does_not_grow_with_the_stream(box):
    need("time")

    def peak_kib(megabytes):
        recording = without_build_ids(box)
        process = box.start("time", "-f", "%M", "-o", "peak", PERF, "inject", "-b", *NAMES, stdin=subprocess.PIPE,
                            stdout=subprocess.DEVNULL, env={"ASAN_OPTIONS": "quarantine_size_mb=1"})
        process.stdin.write(recording.pipe())
        for megabyte in range(megabytes):
            recording.records = []
            recording.sample(2 * SECOND + megabyte, PARSE, chain=[IN_USER, PARSE] + [MAIN + 8] * 119)
            process.stdin.write(recording.records[0] * 1024 + recording.record(perfdata.FINISHED_ROUND))
        process.stdin.close()
        assert process.wait(TIMEOUT) == 0
        return int((box / "peak").read_text())

    assert peak_kib(200) < peak_kib(20) + 20 * 1024


def test_symbols_makes_upstreams_recording_name_its_functions(box, upstream):
    need_sampling()
    box.run(upstream, *UPSTREAM_RECORD, "-g", "-o", "perf.data", box.build("chain.c", "-O0"), 60)
    expected = box.stacks()
    box.perf("inject", "--symbols", "-i", "perf.data", "-o", "named.data")
    box.shell("$PERF inject --symbols -i perf.data > named.stream")
    assert box.counts("sym", "-i", "named.data", perf=upstream) == box.counts("sym", perf=upstream)
    forget(box, "chain")
    assert "leaf" not in box.counts("sym")
    assert ["leaf", "mid", "main"] in [stack[:3] for stack in expected]
    assert box.stacks("-i", "named.data") == box.stacks("-i", "named.stream") == expected


def test_unwind_turns_upstreams_stack_copies_into_chains(box, upstream):
    need_sampling()
    box.run(upstream, *UPSTREAM_RECORD, "--call-graph", "dwarf", "-F", 999, "-o", "perf.data",
            box.build("chain.c", "-fomit-frame-pointer"), 80)
    expected = box.stacks()
    box.perf("inject", "--unwind", "-i", "perf.data", "-o", "chains.data")
    box.perf("inject", "--unwind", "--symbols", "-i", "perf.data", "-o", "named.data")
    assert (box / "chains.data").stat().st_size < (box / "perf.data").stat().st_size / 5
    assert box.stacks("-i", "chains.data") == expected
    theirs = Counter(tuple(stack[:3]) for stack in box.stacks("-i", "chains.data", perf=upstream))
    assert theirs["leaf", "mid", "main"] == sum(stack[0] == "leaf" for stack in expected) > 10
    forget(box, "chain")
    assert box.stacks("-i", "named.data") == expected


@pytest.mark.parametrize("options", [[], ["-b"], ["--symbols"], ["-j"], ["--unwind", "-z"]])
def test_embedded_names_survive(box, options):
    box.record("-g", box.build("chain.c"), 40)
    expected = box.stacks()
    forget(box, "chain")
    box.perf("inject", *options, "-i", "perf.data", "-o", "out.data")
    box.shell(f"$PERF inject {' '.join(options)} -i perf.data > out.stream")
    assert box.stacks("-i", "out.data") == box.stacks("-i", "out.stream") == expected
    assert ["leaf", "mid", "main"] in [stack[:3] for stack in expected]


@pytest.mark.parametrize("arguments", ["-i perf.data -o perf.data", "-i perf.data -o ./symbolic",
                                       "-i perf.data -o hard", "-i symbolic -o perf.data",
                                       "-o perf.data < perf.data", "-i perf.data >> perf.data",
                                       "-i perf.data -o /dev/stdout >> perf.data"])
def test_input_is_never_overwritten(box, arguments):
    original = perfdata.workload(box).save(box).file()
    (box / "symbolic").symlink_to("perf.data")
    os.link(box / "perf.data", box / "hard")
    result = box.shell(f"$PERF inject -b {arguments}", status=None)
    assert (box / "perf.data").read_bytes() == original
    assert result.returncode == 1 and "input" in result.stderr


def test_input_is_not_replaced_by_the_backup_of_the_output(box):
    original = perfdata.workload(box).save(box).file()
    (box / "perf.data").rename(box / "perf.data.old")
    without_build_ids(box).save(box)
    box.perf("inject", "-b", "-i", "perf.data.old", "-o", "perf.data", status=None)
    assert (box / "perf.data.old").read_bytes() == original


@pytest.mark.parametrize("script", ["echo not a recording at all | $PERF inject -b -o out.data",
                                    "ulimit -f 1; $PERF inject -b -i perf.data -o out.data"])
def test_failure_leaves_the_older_output(box, script):
    perfdata.workload(box).save(box)
    (box / "out.data").write_text("older")
    before = sorted(box.folder.iterdir())
    assert box.shell(script, status=1).stderr
    assert sorted(box.folder.iterdir()) == before and (box / "out.data").read_text() == "older"


def test_killed_run_leaves_nothing(box):
    recording = without_build_ids(box)
    before = sorted(box.folder.iterdir())
    process = box.start(PERF, "inject", "-b", "-o", "out.data", stdin=subprocess.PIPE)
    # More than a pipe holds, so that it is at work when the write returns.
    process.stdin.write(recording.pipe() + b"".join(recording.records[-2:]) * 100000)
    process.stdin.flush()
    box.stop_processes()
    assert sorted(box.folder.iterdir()) == before


def test_cut_stream_is_named_and_its_samples_kept(box):
    result = inject(box, perfdata.workload(box).pipe()[:-12], "-b", "-o", "out.data", *NAMES, status=None)
    assert result.returncode in (0, 1) and b"standard input" in result.stderr
    assert len(box.samples("-i", "out.data", *NAMES)) == 5
