"""`perf export` to folded stacks, SVG, pprof and the Firefox Profiler. The page is tested in test_page.py."""

import gzip
import json
import os
import pty
import re
from collections import Counter
from xml.etree import ElementTree

import pytest

import perfdata
from harness import PERF, need
from perfdata import APP, COPY, IN_USER, MAIN, MILLISECOND, NAMES, PARSE, RENDER, SECOND
from sources import copy_sources, place_of

ENDINGS = {"folded": ".folded", "svg": ".svg", "pprof": ".pb.gz", "firefox": ".json.gz"}
SVG = "{http://www.w3.org/2000/svg}"
STACKS = {("app", "main", "parse"): 4000, ("worker", "main", "render"): 2500, ("tool", "main", "copy"): 2000,
          ("app", "main", "schedule"): 1100, ("tool", "main"): 400}


def export(box, kind, *arguments):
    path = box / ("out" + ENDINGS[kind])
    box.perf("export", "-o", path, *arguments)
    return path


def read_folded(path):
    """Periods by stack, each a command and then its frames from the outermost."""
    lines = [line.rsplit(" ", 1) for line in path.read_text("utf-8").split("\n")[:-1]]
    stacks = {tuple(stack.split(";")): int(period) for stack, period in lines}
    assert len(stacks) == len(lines)
    return stacks


def read_svg(path):
    """Widths by stack, from where each box stands. The root is the empty stack."""
    widths, below = {}, []
    for group in ElementTree.parse(path).find(f"{SVG}g"):
        x, y, width = (float(group.find(f"{SVG}rect").get(name)) for name in ("x", "y", "width"))
        below = [box for box in below if box[0] > y]
        assert not below or below[-1][1] - 0.01 <= x <= x + width <= below[-1][2] + 0.01
        below.append((y, x, x + width, group.find(f"{SVG}title").text.rsplit(" (", 1)[0]))
        widths[tuple(box[3] for box in below[1:])] = width
    return widths


def pprof(box, path, *arguments):
    need("go")
    return box.run("go", "tool", "pprof", "-symbolize=none", *arguments, path).stdout


def read_pprof(box, path, value=1):
    """As read_folded, or with value 0 the numbers of samples."""
    samples, locations = pprof(box, path, "-raw").split("\nMappings\n")[0].split("\nLocations\n")
    names = {}
    for number, name in re.findall(r"^ +(?:(\d+): 0x\w+ M=\d+ )?(.*) \S*:\d+(?::\d+)? s=.*", locations, re.M):
        if number:
            frames = names[number] = []
        frames.append(name)
    stacks = Counter()
    for *values, numbers, comm in re.findall(r"^ +(\d+) +(\d+): ([\d ]+)\n +comm:\[(.*)\]", samples, re.M):
        stacks[(comm, *reversed([name for number in numbers.split() for name in names[number]]))] += int(values[value])
    return stacks


def rows(table):
    assert all(len(row) == len(table["schema"]) for row in table["data"])
    return [{name: row[index] for name, index in table["schema"].items()} for row in table["data"]]


def read_firefox(path):
    """The profile, with its tables checked, and its samples as (time, tid, stack)."""
    profile, samples = json.loads(gzip.decompress(path.read_bytes()).decode("utf-8")), []
    assert len({(thread["pid"], thread["tid"]) for thread in profile["threads"]}) == len(profile["threads"])
    for thread in profile["threads"]:
        frames, stacks = rows(thread["frameTable"]), []
        assert all(0 <= frame["category"] < len(profile["meta"]["categories"]) for frame in frames)
        for index, row in enumerate(rows(thread["stackTable"])):
            assert row["prefix"] is None or 0 <= row["prefix"] < index
            name = thread["stringTable"][frames[row["frame"]]["location"]].rsplit(" (in ", 1)[0]
            stacks.append(((thread["name"],) if row["prefix"] is None else stacks[row["prefix"]]) + (name,))
        own = [(row["time"], thread["tid"], stacks[row["stack"]]) for row in rows(thread["samples"])]
        assert own and own == sorted(own, key=lambda sample: sample[0])
        samples += own
    return profile, sorted(samples)


def assert_holds(box, kind, path, periods, counts):
    """The file has exactly these stacks, in whichever measure its format keeps."""
    if kind == "folded":
        assert read_folded(path) == periods
    elif kind == "pprof":
        assert read_pprof(box, path) == periods
    elif kind == "firefox":
        assert Counter(stack for _, _, stack in read_firefox(path)[1]) == counts
    else:
        widths, shares = read_svg(path), Counter()
        for stack, period in periods.items():
            for depth in range(len(stack) + 1):
                shares[stack[:depth]] += period / sum(periods.values())
        assert {stack: width / widths[()] for stack, width in widths.items()} == pytest.approx(dict(shares), abs=1e-4)


def reported(box, *arguments):
    """The periods and the samples that report gives each stack of perfdata.workload."""
    periods, counts = Counter(), Counter()
    in_time_order = [next(iter(STACKS)), *STACKS]
    text = box.perf("report", "--stdio", "-q", "--no-children", "-g", "none", "-t", "\t", "-F", "period,sample,time",
                    "-s", "time", *NAMES, *arguments).stdout
    for line in filter(None, text.split("\n")):
        period, samples, time = line.split("\t")
        stack = in_time_order[round((float(time) - 1) * 10)]
        periods[stack] += int(period)
        counts[stack] += int(samples)
    return periods, counts


def chains(box, **options):
    perfdata.workload(box, fields=perfdata.USUAL | perfdata.CPU | perfdata.CHAIN, **options).save(box)


@pytest.mark.parametrize("kind", ENDINGS)
def test_stacks_and_their_weights(box, kind):
    chains(box)
    counts = {**dict.fromkeys(STACKS, 1), ("app", "main", "parse"): 2}
    assert_holds(box, kind, export(box, kind, *NAMES), STACKS, counts)


@pytest.mark.parametrize("options", [
    "-c worker,tool", "-d libcopy.so", "-d [kernel]", "-S parse,copy", "-S main", "--pid 200", "--tid 101", "-C 0,2",
    "--time 1.05,1.35", "--time 50%/2", "-c app -C 0 -d app"])
def test_filters_agree_with_report(box, options):
    chains(box)
    periods, counts = reported(box, *options.split())
    assert 0 < sum(periods.values()) < 10000
    for kind in "folded", "svg", "firefox", "pprof":
        assert_holds(box, kind, export(box, kind, *NAMES, *options.split()), periods, counts)


def test_kernel_or_user_alone(box):
    chains(box)
    assert read_folded(export(box, "folded", *NAMES, "-k")) == {("app", "main", "schedule"): 1100}
    assert sum(read_folded(export(box, "folded", *NAMES, "-u")).values()) == 8900
    assert read_folded(export(box, "folded", *NAMES, "-k", "-u")) == STACKS


@pytest.mark.parametrize("kind", ENDINGS)
@pytest.mark.parametrize("cut", [False, True], ids=["no call chains", "max-stack"])
def test_one_frame_for_each_sample(box, kind, cut):
    chains(box) if cut else perfdata.workload(box).save(box)
    periods = {(stack[0], stack[-1]): period for stack, period in STACKS.items()}
    assert_holds(box, kind, export(box, kind, *NAMES, *["--max-stack", "1"] * cut), periods,
                 {**dict.fromkeys(periods, 1), ("app", "parse"): 2})


@pytest.mark.parametrize("kind", ENDINGS)
def test_recursion_and_unknown_code(box, kind):
    recording = perfdata.started(box, fields=perfdata.USUAL | perfdata.CHAIN)
    recording.sample(SECOND, PARSE, chain=[IN_USER, PARSE] + [PARSE + 8] * 300 + [MAIN + 8])
    recording.sample(2 * SECOND, 0x1234, chain=[IN_USER, 0x1234, MAIN + 8])
    recording.save(box)
    stacks = [("app", "main") + ("parse",) * 301, ("app", "main", "[unknown]")]
    assert_holds(box, kind, export(box, kind, *NAMES), dict.fromkeys(stacks, 1000), dict.fromkeys(stacks, 1))


@pytest.mark.parametrize("kind", ENDINGS)
@pytest.mark.parametrize("grouped", [False, True])
def test_one_of_several_events(box, kind, grouped):
    recording = perfdata.started(box, events=(perfdata.CPU_CLOCK, perfdata.PAGE_FAULTS))
    recording.sample(SECOND, PARSE, period=700)
    recording.sample(2 * SECOND, RENDER, period=3, event=1)
    if grouped:
        recording.group()
    recording.save(box)
    path = box / ("out" + ENDINGS[kind])
    assert re.search("cpu-clock.*--event", box.perf("export", "-o", path, *NAMES).stderr)
    assert_holds(box, kind, path, {("app", "parse"): 700}, {("app", "parse"): 1})
    assert box.perf("export", "-o", path, "-e", "page-faults", *NAMES).stderr == ""
    assert_holds(box, kind, path, {("app", "render"): 3}, {("app", "render"): 1})
    assert "page-faults" in box.perf("export", "-o", path, "-e", "cycles", *NAMES, status=1).stderr


def test_pprof_types_labels_and_mappings(box):
    chains(box)
    path = export(box, "pprof", *NAMES)
    raw = pprof(box, path, "-raw")
    assert "samples/count cpu/nanoseconds[dflt]" in raw
    assert re.search(r"comm:\[worker\]\s+pid:\[100\] tid:\[101\]", raw)
    mappings = [line.split()[2:4] for line in raw.split("\nMappings\n")[1].splitlines()]
    assert mappings[0] == ["/bin/app", perfdata.APP_ID.hex()]
    assert ["/lib/libcopy.so", perfdata.LIBRARY_ID.hex()] in mappings
    assert re.search(rf"{PARSE - APP:#x} M=1 parse", raw)
    assert read_pprof(box, path, value=0) == reported(box)[1]


def test_lines_and_inlined_frames(box):
    copy_sources(box)
    box.record("-e", "cpu-clock:u", "-g", box.build("inlined.c"))
    stacks = Counter(read_folded(export(box, "folded")))
    assert stacks.most_common(1)[0][0][-4:] == ("main", "work", "outer", "inner")
    assert sum(stacks.values()) == sum(sample.period for sample in box.samples())
    assert read_folded(export(box, "folded", "-S", "work")) == {
        stack: period for stack, period in stacks.items()
        if "work" in stack and stack[-1] in ("work", "outer", "inner", "atol")}
    assert not any("inner" in stack for stack in read_folded(export(box, "folded", "--no-inline")))
    assert {stack for _, _, stack in read_firefox(export(box, "firefox"))[1]} == set(stacks)
    path = export(box, "pprof")
    assert read_pprof(box, path) == stacks
    traces = pprof(box, path, "-traces", "-lines")
    assert re.search(rf"inner \S*inlined.h:\d+ \(inline\)\n +outer \S*{place_of('calls inner')} \(inline\)\n"
                     rf" +work \S*{place_of('calls outer')}\n +main \S*{place_of('calls work')}\n", traces)
    assert "/* own body */" in pprof(box, path, "-list", "^work$")


def test_firefox_threads_times_and_categories(box):
    chains(box)
    profile, samples = read_firefox(export(box, "firefox", *NAMES))
    assert [sample[:2] for sample in samples] == [(0, 100), (100, 100), (200, 101), (300, 200), (400, 100), (500, 200)]
    assert profile["meta"]["interval"] == pytest.approx(10000 / 6 / MILLISECOND, abs=1e-6)
    assert "grey" in [category["color"] for category in profile["meta"]["categories"]]
    assert [thread["processName"] for thread in profile["threads"]] == ["app", "app", "tool"]
    categories = {thread["stringTable"][frame["location"]]: profile["meta"]["categories"][frame["category"]]["name"]
                  for thread in profile["threads"] for frame in rows(thread["frameTable"])}
    assert categories["copy (in libcopy.so)"] == "User"
    assert categories["schedule (in [kernel.kallsyms])"] == "Kernel"


@pytest.mark.parametrize("kind", ENDINGS)
def test_names_stay_text(box, kind):
    plain = ["Lpkg/Cls;::run", "f<[u8; 32]>", "</title><b>&lt;", "]]>'\"\\", "a b 12", "%s%n", "日本語"]
    odd = [b"new\nline", b"\x1b[31mred\r", b"byte\xad", "ééééééé".encode() + b"\xc3", "not\uffffxml"]
    names = plain + odd
    recording = perfdata.started(box, fields=perfdata.USUAL | perfdata.CHAIN)
    perfdata.install(box, "/bin/app", perfdata.elf(["main", *names], build_id=perfdata.APP_ID))
    for index, name in enumerate(names):
        ip = PARSE + index * 0x100
        recording.comm(name, 100, 300 + index)
        recording.sample(SECOND + index, ip, tid=300 + index, chain=[IN_USER, ip, MAIN + 8])
    recording.save(box)
    path = export(box, kind, *NAMES)
    stacks = {"folded": lambda: read_folded(path), "pprof": lambda: read_pprof(box, path),
              "svg": lambda: [stack for stack in read_svg(path) if len(stack) > 2],
              "firefox": lambda: {stack for _, _, stack in read_firefox(path)[1]}}[kind]()
    assert len(stacks) == len(names)
    assert all(stack == (stack[0], "main", stack[0]) for stack in stacks)
    shown = {stack[0] for stack in stacks}
    assert {name.replace(";", ":") if kind == "folded" else name for name in plain} <= shown
    assert any(name.startswith("byte") and "ad" in name.lower() for name in shown)
    assert not re.search("[\0-\x1f\udc80-\udcff]", "".join(shown))


def test_a_thread_with_an_empty_name(box):
    recording = perfdata.started(box)
    recording.comm("", 100, 101)
    recording.sample(SECOND, COPY, tid=101)
    recording.save(box)
    (comm, function), = read_folded(export(box, "folded", *NAMES))
    assert comm and function == "copy"


@pytest.mark.parametrize("kind", ENDINGS)
def test_format_option_and_streams(box, kind):
    chains(box)
    expected = export(box, kind, *NAMES).read_bytes()
    box.perf("export", "--format", kind, "-o", "other.data", *NAMES)
    assert (box / "other.data").read_bytes() == expected
    assert box.perf("export", "--format", kind, "-o", "-", *NAMES, binary=True).stdout == expected
    assert not (box / "-").exists()


def test_input_from_a_pipe(box):
    stream = perfdata.workload(box, fields=perfdata.USUAL | perfdata.CHAIN).pipe()
    box.perf("export", "-o", "out.folded", *NAMES, input=stream, binary=True)
    assert read_folded(box / "out.folded") == STACKS


@pytest.mark.parametrize("kind", ["pprof", "firefox"])
def test_binary_formats_do_not_go_to_a_terminal(box, kind):
    chains(box)
    ours, theirs = pty.openpty()
    result = box.run(PERF, "export", "--format", kind, "-o", "-", *NAMES, stdout=theirs, status=1)
    os.close(theirs)
    os.close(ours)
    assert "not text" in result.stderr


@pytest.mark.parametrize("options, status, reason", [
    ("", 129, "-o FILE"), ("-o out.png", 129, "--format"), ("-o -", 129, "--format"),
    ("-o out.svg --format png", 129, "folded"), ("-o out.svg --sym-filter x", 129, "FILE.data"),
    ("-o out.svg -% 5", 129, "FILE.data"), ("-o out.data -c app", 129, "every sample"),
    ("-o out.svg -c absent", 1, "no sample"), ("-o out.pb.gz --time 7,8", 1, "no sample"),
    ("-o out.svg -i absent", 1, "absent"), ("-o absent/out.svg", 1, "absent/out.svg")])
def test_refusals(box, options, status, reason):
    chains(box)
    (box / "out.svg").write_text("earlier")
    before = set(box.folder.iterdir())
    assert reason in box.perf("export", *NAMES, *options.split(), status=status).stderr
    assert set(box.folder.iterdir()) == before and (box / "out.svg").read_text() == "earlier"


def test_a_recording_without_samples(box):
    perfdata.started(box).save(box)
    for ending in ENDINGS.values():
        assert "no sample" in box.perf("export", "-o", "out" + ending, status=1).stderr
        assert not (box / ("out" + ending)).exists()


@pytest.mark.parametrize("name", ["perf.data", "./perf.data", "symbolic", "hard"])
def test_the_input_is_never_overwritten(box, name):
    chains(box)
    original = (box / "perf.data").read_bytes()
    (box / "symbolic").symlink_to("perf.data")
    os.link(box / "perf.data", box / "hard")
    assert "input" in box.perf("export", "--format", "svg", "-o", name, *NAMES, status=1).stderr
    assert (box / "perf.data").read_bytes() == original


def test_an_input_with_the_name_of_the_backup_survives(box):
    chains(box)
    original = (box / "perf.data").read_bytes()
    (box / "out.svg.old").write_bytes(original)
    (box / "out.svg").write_text("earlier")
    box.perf("export", "-i", "out.svg.old", "-o", "out.svg", *NAMES, status=None)
    assert (box / "out.svg.old").read_bytes() == original


def test_a_full_disk_is_an_error(box):
    chains(box)
    with open("/dev/full", "wb") as full:
        assert "space" in box.perf("export", "--format", "svg", "-o", "-", *NAMES, stdout=full, status=1).stderr
