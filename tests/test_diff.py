"""`perf diff`: what changed between two recordings. The page that it draws is tested in test_page.py."""

import re
from xml.etree import ElementTree

import pytest

import perfdata
from perfdata import APP, CPU_CLOCK, IN_USER, MAIN, MILLISECOND, PAGE_FAULTS, SECOND

SVG = "{http://www.w3.org/2000/svg}"
SYMFS = ("--symfs", "root")
SLOW, FAST = {"parse": 600, "render": 400}, {"parse": 100, "render": 400}


def save(box, name, programs, events=(CPU_CLOCK,), period=MILLISECOND, build=None):
    """`programs` has, for each file name, the samples of each function, which main calls. Each event gets them all.
    Each recording has builds of its own, unless `build` names a shared one."""
    recording = perfdata.Recording(events, fields=perfdata.USUAL | perfdata.CHAIN)
    for pid, (program, counts) in enumerate(programs.items(), 100):
        path, build_id = f"/{name}/{program}", f"{build or program + name}".encode().ljust(20, b"!")[:20]
        perfdata.install(box, path, perfdata.elf(["main", *counts], build_id=build_id))
        recording.list_build_id(path, build_id)
        recording.comm(program, pid)
        recording.mmap(path, APP, 0x2000, pid)
        for index, count in enumerate(counts.values(), 1):
            ip = MAIN + index * 0x100
            for number in range(count * len(events)):
                recording.sample(SECOND + len(recording.records), ip, pid, period=period, chain=[IN_USER, ip, MAIN + 8],
                                 event=number % len(events))
    (box / name).write_bytes(recording.file())


def pair(box, before=SLOW, after=FAST, **options):
    save(box, "perf.data.old", {"app": before}, **options)
    save(box, "perf.data", {"app": after}, **options)


def diff(box, *arguments, **options):
    return box.perf("diff", *SYMFS, *arguments, **options)


def cells(text):
    return [[cell.strip() for cell in line.split("\t")] for line in text.split("\n") if "\t" in line]


def changes(box, *arguments):
    """The lines in order, as (file, function, milliseconds before, after, verdict)."""
    lines = cells(diff(box, "-q", "-t", "\t", *arguments).stdout)
    assert all(int(line[2]) == int(line[1]) - int(line[0]) for line in lines)
    return [(file, function[4:], int(before) / MILLISECOND, int(after) / MILLISECOND, verdict)
            for before, after, _, verdict, file, function in lines]


def test_only_the_function_that_changed_is_blamed(box):
    pair(box)
    assert changes(box) == [("app", "parse", 600, 100, "6.00x faster"), ("app", "render", 400, 400, "~ noise")]
    text = diff(box).stdout
    assert re.search(r"600 ms +100 ms +-500 ms +6.00x faster +app +\[.\] parse", text)
    assert re.search(r"# Before: +1.00 s in 1000 samples \(perf.data.old\)\n"
                     r"# After: +500 ms in 500 samples \(perf.data\)\n# Change: -500 ms, 2.00x faster\n", text)


def test_operands(box):
    pair(box)
    save(box, "third", {"app": {"parse": 1200}})
    assert changes(box, "perf.data", "perf.data.old")[0][2:] == (100, 600, "6.00x slower")
    assert changes(box, "third")[0][2:] == (600, 1200, "2.00x slower")


def test_largest_change_first_with_new_and_gone(box):
    pair(box, {"steady": 900, "old": 100, "up": 100, "down": 400},
         {"steady": 900, "young": 200, "up": 500, "down": 100})
    assert [(line[1], line[4]) for line in changes(box)] == [
        ("up", "5.00x slower"), ("down", "4.00x faster"), ("young", "new"), ("old", "gone"), ("steady", "~ noise")]
    assert [line[1] for line in changes(box, "-b")] == ["up", "down", "old", "steady"]
    assert [line[1] for line in changes(box, "--percent-limit", "20")] == ["up", "down", "steady"]
    assert [line[1] for line in changes(box, "-S", "old,up")] == ["up", "old"]


@pytest.mark.parametrize("before, after, is_noise", [
    (100, 146, True), (100, 148, False), (148, 100, False), (1, 6, True), (0, 8, True), (0, 10, False), (8, 0, True)])
def test_noise_is_three_standard_deviations(box, before, after, is_noise):
    pair(box, {"steady": 50, "f": before}, {"steady": 50, "f": after})
    assert (changes(box)[0][4] == "~ noise") == is_noise


def test_different_rates_compare_by_time(box):
    save(box, "perf.data.old", {"app": SLOW})
    save(box, "perf.data", {"app": {"parse": 400, "render": 1600}}, period=MILLISECOND // 4)
    assert changes(box) == [("app", "parse", 600, 100, "6.00x faster"), ("app", "render", 400, 400, "~ noise")]


def test_renamed_and_rebuilt_program(box):
    save(box, "perf.data.old", {"app-v1": {"parse.isra.0": 500, "parse.cold": 100, "render": 400}})
    save(box, "perf.data", {"app-v2": {"render.constprop.3": 400, "parse": 100}})
    assert changes(box) == [("app-v2", "parse", 600, 100, "6.00x faster"), ("app-v2", "render", 400, 400, "~ noise")]


@pytest.mark.parametrize("name", ["app-v1", "app-v2"])
def test_either_name_of_a_renamed_program_picks_both(box, name):
    save(box, "perf.data.old", {"app-v1": SLOW, "other": {"idle": 50}})
    save(box, "perf.data", {"app-v2": FAST, "other": {"idle": 50}})
    assert [line[1:4] for line in changes(box, "-d", name)] == [("parse", 600, 100), ("render", 400, 400)]


def test_a_copy_is_matched_by_its_build_id(box):
    save(box, "perf.data.old", {"one": {"parse": 50, "render": 0}}, build="same")
    save(box, "perf.data", {"two": {"parse": 0, "render": 90}}, build="same")
    assert [line[:2] for line in changes(box)] == [("two", "render"), ("two", "parse")]


def test_namesakes_in_two_files_stay_apart(box):
    save(box, "perf.data.old", {"one": {"init": 100}, "two": {"init": 300}})
    save(box, "perf.data", {"two": {"init": 100}, "one": {"init": 200}})
    assert [line[:4] for line in changes(box)] == [("two", "init", 300, 100), ("one", "init", 100, 200)]
    assert [line[:4] for line in changes(box, "-C", "one")] == [("one", "init", 100, 200)]
    assert [line[:4] for line in changes(box, "-d", "two")] == [("two", "init", 300, 100)]


def test_unrelated_programs_are_not_matched(box):
    save(box, "perf.data.old", {"gzip": {"deflate": 200, "crc": 50}})
    save(box, "perf.data", {"sort": {"compare": 100}})
    assert [line[:2] for line in changes(box)] == [("gzip", "deflate"), ("sort", "compare"), ("gzip", "crc")]


def test_overloads_are_matched_by_their_parameters(box):
    pair(box, {"_Z4worki": 600, "_Z4workd": 400, "_Z5alonei": 20}, {"_Z5alonei": 20, "_Z4workd": 400, "_Z4worki": 100})
    assert [line[1:4] for line in changes(box)] == [
        ("work(int)", 600, 100), ("work(double)", 400, 400), ("alone", 20, 20)]
    assert changes(box, "--no-demangle")[0][1] == "_Z4worki"


@pytest.mark.parametrize("keys, expected", [
    ("dso", [["app"]]), ("comm", [["app"]]), ("symbol", [["[.] parse"], ["[.] render"]]),
    ("sym,comm", [["[.] parse", "app"], ["[.] render", "app"]])])
def test_sort_keys(box, keys, expected):
    pair(box)
    lines = cells(diff(box, "-q", "-t", "\t", "-s", keys).stdout)
    assert [line[4:] for line in lines] == expected
    assert [sum(int(line[side]) for line in lines) for side in (0, 1)] == [SECOND, SECOND // 2]


def test_sorting_by_symbol_alone_gives_one_line_for_a_name(box):
    save(box, "perf.data.old", {"gzip": {"copy": 100, "a": 1, "b": 1, "c": 1}})
    save(box, "perf.data", {"sort": {"copy": 300, "d": 1, "e": 1, "f": 1}})
    lines = cells(diff(box, "-q", "-t", "\t", "-s", "symbol", "-S", "copy").stdout)
    assert [line[3:] for line in lines] == [["3.00x slower", "[.] copy"]]


def test_real_page_faults_across_a_rebuild(box):
    (box / "faults.c").write_text("""
        #include <sys/mman.h>
        #define TOUCH(name, pages) __attribute__((noipa)) void name(void) { \\
            volatile char *at = mmap(0, pages * 65536L, 3, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0); \\
            madvise((void *)at, pages * 65536L, MADV_NOHUGEPAGE); \\
            for (long i = 0; i < pages; i++) at[i * 65536] = 1; }
        TOUCH(changed, PAGES) TOUCH(steady, 400)
        int main(void) { changed(); steady(); }""")
    for name, pages, level in ("v1", 600, "-O1"), ("v2", 100, "-O2"):
        box.record("-e", "page-faults:u", "-c", "1", box.build("faults.c", f"-DPAGES={pages}", level, output=name))
    lines = cells(box.perf("diff", "-q", "-t", "\t").stdout)
    assert lines[0] == ["600", "100", "-500", "6.00x fewer", "v2", "[.] changed"]
    assert ["400", "400", "0", "~ noise", "v2", "[.] steady"] in lines


@pytest.mark.parametrize("options", ["-c delta", "-c delta-abs", "-c ratio", "-c wdiff:2,3", "-c delta -p"])
def test_upstreams_tables(box, upstream, options):
    pair(box, {"parse": 600, "render": 330, "old": 70, "young": 0},
         {"parse": 100, "render": 360, "old": 0, "young": 40})
    ours, theirs = ([line.split() for line in text.split("\n") if re.search(r"\w", line)]
                    for text in (diff(box, *options.split()).stdout,
                                 box.run(upstream, "diff", "--symfs", box / "root", *options.split()).stdout))
    assert ours == theirs


def test_each_shared_event_has_a_table(box):
    save(box, "perf.data.old", {"app": SLOW}, events=(CPU_CLOCK, PAGE_FAULTS))
    save(box, "perf.data", {"app": FAST}, events=(PAGE_FAULTS, CPU_CLOCK))
    assert re.findall("# Event '(.*)'", diff(box).stdout) == ["cpu-clock", "page-faults"]
    assert [line[4] for line in changes(box)] == ["6.00x faster", "~ noise", "6.00x fewer", "~ noise"]


def test_an_event_of_one_side_is_mentioned(box):
    save(box, "perf.data.old", {"app": SLOW}, events=(CPU_CLOCK, PAGE_FAULTS))
    save(box, "perf.data", {"app": FAST})
    result = diff(box)
    assert re.findall("# Event '(.*)'", result.stdout) == ["cpu-clock"]
    assert "page-faults" in result.stderr


def test_events_must_count_the_same_thing(box):
    save(box, "perf.data.old", {"app": SLOW})
    save(box, "perf.data", {"app": FAST}, events=(PAGE_FAULTS,))
    result = diff(box, status=1)
    assert re.search("cpu-clock.*page-faults.*same -e", result.stderr) and not result.stdout
    save(box, "perf.data", {"app": FAST}, events=(perfdata.Event("task-clock", 1, 1),))
    assert changes(box)[0][4] == "6.00x faster"


def test_differential_flame_graph(box):
    save(box, "perf.data.old", {"v1": {"parse": 600, "render": 400, "old": 100, "up": 100}})
    save(box, "perf.data", {"v2": {"up": 300, "parse": 100, "render": 400}})
    assert diff(box, "-o", "out.svg").stdout == ""
    boxes = {group.find(f"{SVG}title").text: group.find(f"{SVG}rect")
             for group in ElementTree.parse(box / "out.svg").find(f"{SVG}g")}
    assert {"main (1.20 s before, 800 ms after)", "parse (600 ms before, 100 ms after)"} <= set(boxes)
    widths = {title.split()[0]: float(rect.get("width")) for title, rect in boxes.items()}
    assert {name: round(width / widths["all"], 3) for name, width in widths.items()} == {
        "all": 1, "main": 1, "parse": 0.35, "render": 0.4, "old": 0.05, "up": 0.2}
    colours = {title.split()[0]: [int(part) for part in re.findall(r"\d+", rect.get("fill"))]
               for title, rect in boxes.items()}
    assert colours["up"][0] < 20 and 190 < colours["parse"][0] < 250 and colours["render"][1] == 0


@pytest.mark.parametrize("options, status, reason", [
    ("a b c", 129, "two recordings"), ("-c sum", 129, "delta-abs"), ("-c wdiff:1", 129, "W1,W2"),
    ("-o out.folded", 129, "FILE.svg"), ("-o 1", 129, "FILE.svg"), ("absent", 1, "absent"),
    ("absent perf.data", 1, "absent"), ("empty", 1, "no samples"), ("empty perf.data", 1, "no samples"),
    ("-s nonsense", None, "nonsense"), ("-o out.svg -C absent", 1, "no sample"),
    ("-o out.svg -s dso", 129, "cannot go with -o")])
def test_refusals(box, options, status, reason):
    pair(box)
    save(box, "empty", {"app": {}})
    result = diff(box, *options.split(), status=status)
    assert result.returncode and reason in result.stderr and not result.stdout
    assert not list(box.folder.glob("out.*"))


@pytest.mark.parametrize("name", ["perf.data.old", "perf.data"])
def test_an_input_is_never_overwritten(box, name):
    pair(box)
    original = (box / name).read_bytes()
    (box / "out.svg").symlink_to(name)
    assert "input" in diff(box, "-o", "out.svg", status=1).stderr
    assert (box / name).read_bytes() == original


def test_an_event_recorded_at_every_hit_has_no_noise(box):
    pair(box, {"parse": 100, "render": 7}, {"parse": 120, "render": 7}, events=(PAGE_FAULTS,), period=1)
    assert [line[3] == "~ noise" for line in cells(diff(box, "-q", "-t", "\t").stdout)] == [False, True]


def test_children_count_for_their_callers(box):
    pair(box)
    assert {line[1:4] for line in changes(box, "--children")} == {
        ("main", 1000, 500), ("parse", 600, 100), ("render", 400, 400)}
