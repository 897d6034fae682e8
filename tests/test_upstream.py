"""Recordings pass both ways between this perf and other tools."""

import gzip
import json
import os
import re
import subprocess
import time
from collections import Counter
from pathlib import Path

import pytest

from harness import PERF, TIMEOUT, need, need_sampling

FLAT = ("script", "-f", "--ns", "-G", "-F", "tid,time,period,ip")
RECORDINGS = Path(os.environ["RECORDINGS"]) if os.environ.get("RECORDINGS") else None
EXPECTED = sorted(RECORDINGS.rglob("*.expected.gz")) if RECORDINGS else []


@pytest.fixture
def program(box, tmp_path):
    need_sampling()
    # Upstream 6.1 takes any file under /tmp/perf-* for a JIT's symbol map.
    return [box.build("chain.c", "-fno-omit-frame-pointer", output=tmp_path / "chain"), "60"]


def record_upstream(box, upstream, *arguments, **options):
    """Without a build-id cache and BPF events, which take it most of a second."""
    result = box.run(upstream, "record", "-N", "--no-bpf-event", "-e", "cpu-clock", *arguments, status=None, **options)
    if result.returncode == 129:
        pytest.skip(f"this upstream perf lacks one of {arguments}")
    assert result.returncode == 0, result.stderr
    return result


def flat(box, perf, *arguments, **options):
    """Each sample as its words. Versions of upstream differ in spacing."""
    text = box.run(perf, *FLAT, *arguments, binary=True, **options).stdout
    return sorted(line.split() for line in text.splitlines())


def same_samples(box, upstream, *arguments, **options):
    ours = flat(box, PERF, *arguments, **options)
    assert len(ours) > 20
    assert ours == flat(box, upstream, *arguments, **options)
    return ours


def wait_for_size(path, size):
    deadline = time.monotonic() + TIMEOUT
    while not path.exists() or path.stat().st_size < size:
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.mark.parametrize("options", ["", "-z", "--call-graph fp -d", "-e {cpu-clock,page-faults} --switch-events"])
def test_upstream_reads_our_files(box, upstream, program, options):
    box.record(*options.split(), *program)
    same_samples(box, upstream)
    assert {"leaf", "other"} <= {sample.frames[0].symbol for sample in box.samples("-G", perf=upstream)}


@pytest.mark.parametrize("options", [[], ["-z"]])
def test_upstream_reads_our_streams(box, upstream, program, options):
    stream = box.record("-o", "-", *options, *program, binary=True).stdout
    same_samples(box, upstream, "-i", "-", input=stream)
    assert b"leaf" in box.run(upstream, "report", "--stdio", "-i", "-", input=stream, binary=True).stdout


@pytest.mark.parametrize("options", [[], ["-z"]])
def test_upstream_reads_our_unfinished_files(box, upstream, program, options):
    box.start(PERF, "record", "-e", "cpu-clock", *options, program[0], "60000")
    deadline = time.monotonic() + TIMEOUT
    while len(flat(box, PERF, status=None)) <= 20:
        assert time.monotonic() < deadline
        time.sleep(0.05)
    box.stop_processes()
    assert "unfinished" in box.perf("script").stderr
    same_samples(box, upstream)


@pytest.mark.parametrize("options", ["", "-z", "--threads", "--threads -z", "-e page-faults --call-graph fp"])
def test_we_read_upstream_files(box, upstream, program, options):
    record_upstream(box, upstream, "-o", "perf.data", *options.split(), *program)
    same_samples(box, upstream)
    assert {"leaf", "other"} <= box.counts("sym").keys()


def test_we_read_upstream_unfinished_files(box, upstream, program):
    box.start(upstream, "record", "--no-bpf-event", "-e", "cpu-clock", "-m", "8", "-o", "perf.data", program[0],
              "60000")
    wait_for_size(box / "perf.data", 40000)
    box.stop_processes()
    result = box.perf("script")
    assert "unfinished" in result.stderr
    assert result.stdout.count(" leaf+") > 20


@pytest.mark.parametrize("options", [[], ["-z"]])
def test_we_read_upstream_streams_however_they_arrive(box, upstream, program, options):
    need("dd")
    stream = record_upstream(box, upstream, "-e", "page-faults", "--call-graph", "fp", "-o", "-", *options, *program,
                             binary=True).stdout
    (box / "saved").write_bytes(stream)
    samples = same_samples(box, upstream, "-i", "-", input=stream)
    assert flat(box, PERF, "-i", "saved") == samples
    dribble = box.start("dd", "if=saved", "bs=1", "status=none", stdout=subprocess.PIPE)
    assert flat(box, PERF, "-i", "-", stdin=dribble.stdout) == samples


def test_upstream_stream_cut_inside_a_record(box, upstream, program):
    stream = record_upstream(box, upstream, "-o", "-", *program, binary=True).stdout
    offset, sample_offsets = 16, []
    while offset < len(stream):
        sample_offsets += [offset] * (stream[offset] == 9)
        offset += int.from_bytes(stream[offset + 6:offset + 8], "little")
    result = box.perf(*FLAT, "-i", "-", input=stream[:sample_offsets[20] + 12], binary=True)
    assert len(result.stdout.splitlines()) == 20
    assert b"cut short" in result.stderr


@pytest.fixture
def reference(box, upstream):
    """The version of upstream whose layout we follow."""
    if not re.match(r"perf version 6\.1\.", box.run(upstream, "version").stdout):
        pytest.skip("the layout is that of upstream 6.1")
    return upstream


def own_frames(text):
    """Leaves out the names in libraries, where we choose other aliases on purpose."""
    return re.sub(r"(?m)[0-9a-f]+ \S+ \((?!.*/chain\)).*\)$", "", text).split("\n")


@pytest.mark.parametrize("recording", ["", "--call-graph fp --sample-cpu -d"])
def test_script_text_equals_upstream(box, reference, program, recording):
    box.record("-e", "cpu-clock:u", *recording.split(), *program)
    for options in "", "--ns -F +pid", "-G -F comm,tid,time,ip,sym,dso", "--show-task-events --show-mmap-events":
        ours, theirs = (box.run(perf, "script", "--no-inline", *options.split()).stdout for perf in (PERF, reference))
        assert " leaf" in ours
        assert own_frames(ours) == own_frames(theirs), options


@pytest.mark.parametrize("options", [
    "-d chain", "-s dso", "-s comm,pid -n --show-total-period", "-S leaf,other -s sym,dso -t ;", "--stats"])
def test_report_text_equals_upstream(box, reference, program, options):
    box.record("-e", "cpu-clock:u", *program)
    ours, theirs = (box.run(perf, "report", "--stdio", *options.split()).stdout for perf in (PERF, reference))
    theirs = re.sub(r"#\n# \((Tip|Cannot load tips).*\n#\n", "", theirs)
    assert sorted(ours.split("\n")) == sorted(theirs.split("\n"))


@pytest.mark.parametrize("options", [[], ["--call-graph", "fp"], ["--buildid-mmap"]])
def test_samply_finds_all_our_samples(box, program, options):
    if not os.environ.get("SAMPLY"):
        pytest.skip("no samply: set SAMPLY")
    box.record(*options, *program)
    box.run(os.environ["SAMPLY"], "import", "perf.data", "--save-only", "-o", "profile.json.gz")
    profile = json.loads(gzip.decompress((box / "profile.json.gz").read_bytes()))
    found = Counter()
    for thread in profile["threads"]:
        found[int(str(thread["tid"]).split(".")[0])] += thread["samples"]["length"]
    assert +found == Counter(sample.tid for sample in box.samples())
    assert "chain" in [library["name"] for library in profile["libs"]]


@pytest.mark.parametrize("expected", EXPECTED or [None], ids=lambda path: path and f"{path.parent.name}/{path.name}")
def test_public_recording(box, expected):
    if not expected:
        pytest.skip("no public recordings: set RECORDINGS")
    (box / "empty").mkdir()
    text = box.perf("script", "-f", "--ns", "-G", "--no-itrace", "-F", "comm,pid,tid,time,period,ip,dso", "--symfs",
                    "empty", "-i", str(expected.absolute()).removesuffix(".expected.gz")).stdout
    lines = [re.sub(" +", " ", line).strip() for line in text.splitlines()]
    assert lines == gzip.decompress(expected.read_bytes()).decode().splitlines()
