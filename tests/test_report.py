"""perf report, evlist and buildid-list, on recordings whose right answers are known."""

import os
import re

import pytest

import perfdata as data
from harness import NOBODY, need_root
from perfdata import APP, MAIN, NAMES, PARSE, RENDER, SECOND, USUAL

TWO_EVENTS = (data.CPU_CLOCK, data.PAGE_FAULTS)
TABLE = """\
# Total Lost Samples: 0
#
# Samples: 6  of event 'cpu-clock'
# Event count (approx.): 10000
#
# Overhead  Command  Shared Object      Symbol      \n\
# ........  .......  .................  ............
#
    40.00%  app      app                [.] parse
    25.00%  worker   app                [.] render
    20.00%  tool     libcopy.so         [.] copy
    11.00%  app      [kernel.kallsyms]  [k] schedule
     4.00%  tool     app                [.] main
"""


def report(box, *arguments, **options):
    return box.perf("report", "--stdio", *NAMES, *arguments, **options)


def rows(box, *arguments):
    """The table's lines, with runs of spaces squeezed."""
    lines = report(box, *arguments).stdout.split("\n")
    return [" ".join(line.split()) for line in lines if line and not line.startswith("#")]


def one_sample_each(box, functions):
    data.started(box)
    data.install(box, "/bin/other", data.elf(functions))
    recording = data.Recording()
    recording.mmap("/bin/other", APP, 0x2000)
    for index in range(len(functions)):
        recording.sample(SECOND, MAIN + index * 0x100)
    recording.save(box)


def test_layout(recorded):
    result = report(recorded)
    assert TABLE in result.stdout
    assert result.stderr == ""


def test_input_by_name_and_from_standard_input(box):
    recording = data.workload(box)
    (box / "named").write_bytes(recording.file())
    assert TABLE in report(box, "-i", "named").stdout
    for arguments in ["-i", "-"], []:
        assert TABLE.encode() in report(box, *arguments, input=recording.pipe(), binary=True).stdout


@pytest.mark.parametrize("keys, expected", [
    ("comm", ["51.00% app", "25.00% worker", "24.00% tool"]),
    ("pid", ["51.00% 100:app", "25.00% 101:worker", "24.00% 200:tool"]),
    ("tid", ["51.00% 100:app", "25.00% 101:worker", "24.00% 200:tool"]),
    ("dso", ["69.00% app", "20.00% libcopy.so", "11.00% [kernel.kallsyms]"]),
    ("sym", ["40.00% [.] parse", "25.00% [.] render", "20.00% [.] copy", "11.00% [k] schedule", "4.00% [.] main"]),
    ("cpu", ["41.00% 000", "35.00% 001", "20.00% 002", "4.00% 003"]),
    ("time", ["30.00% 1.000000", "25.00% 1.200000", "20.00% 1.300000", "11.00% 1.400000", "10.00% 1.100000",
              "4.00% 1.500000"]),
    ("dso,comm", ["40.00% app app", "25.00% app worker", "20.00% libcopy.so tool", "11.00% [kernel.kallsyms] app",
                  "4.00% app tool"]),
])
def test_sort_keys(recorded, keys, expected):
    assert rows(recorded, "-s", keys) == expected


def test_sample_and_period_columns(recorded):
    assert rows(recorded, "-s", "comm", "-n") == ["51.00% 3 app", "25.00% 1 worker", "24.00% 2 tool"]
    assert rows(recorded, "-s", "comm", "-n", "--show-total-period")[0] == "51.00% 3 5100 app"


@pytest.mark.parametrize("arguments, expected", [
    # These hide lines, and leave the shares of the rest as they were.
    ("--comms tool", {"copy": 20, "main": 4}),
    ("--comms tool,worker", {"render": 25, "copy": 20, "main": 4}),
    ("-d app", {"parse": 40, "render": 25, "main": 4}),
    ("-d libcopy.so,[kernel.kallsyms]", {"copy": 20, "schedule": 11}),
    ("-S parse,main", {"parse": 40, "main": 4}),
    ("-S pars", {}),
    ("--pid 100", {"parse": 40, "render": 25, "schedule": 11}),
    ("--tid 101,200", {"render": 25, "copy": 20, "main": 4}),
    ("--comms tool -d app", {"main": 4}),
    ("--percent-limit 20", {"parse": 40, "render": 25, "copy": 20}),
    # These choose the samples that make up the whole.
    ("-C 1", {"render": 71.43, "parse": 28.57}),
    ("-C 0,2-3", {"parse": 46.15, "copy": 30.77, "schedule": 16.92, "main": 6.15}),
    ("--time 1.2,1.3", {"render": 55.56, "copy": 44.44}),
    ("--time ,1.1", {"parse": 100}),
    ("--time 1.400000001,", {"main": 100}),
    ("--time 0%-30%", {"parse": 100}),
    ("--time 50%/2", {"copy": 57.14, "schedule": 31.43, "main": 11.43}),
])
def test_filters(recorded, arguments, expected):
    lines = rows(recorded, "-s", "sym", *arguments.split())
    assert {line.split()[-1]: float(line.split("%")[0]) for line in lines} == expected


def test_filter_from_a_file(recorded):
    (recorded / "list").write_text("parse\ncopy\n")
    assert recorded.counts("sym", *NAMES, "-S", "file://list") == {"parse": 2, "copy": 1}


def test_field_separator(recorded):
    assert "\n 40.00% ,app    ,app              ,[.] parse\n" in report(recorded, "-t", ",").stdout


def test_separator_never_appears_inside_a_field(box):
    one_sample_each(box, ["_Z4pairIiiEvv"])
    assert rows(box, "-s", "sym", "-t", ",") == ["100.00%,[.] pair<int. int>"]


def test_verbose_shows_paths_and_addresses(recorded):
    assert re.fullmatch(r"40.00% app /bin/app 0x1110 . \[\.\] parse", rows(recorded, "-v")[0])


def test_file_of_another_user_needs_force(recorded):
    need_root()
    os.chown(recorded / "perf.data", NOBODY, NOBODY)
    assert "-f" in report(recorded, status=1).stderr
    assert TABLE in report(recorded, "-f").stdout


def two_events(box, grouped):
    recording = data.started(box, events=TWO_EVENTS)
    if grouped:
        recording.group()
    for event, ip, period in (0, PARSE, 30), (0, RENDER, 10), (1, RENDER, 5):
        recording.sample(SECOND, ip, period=period, event=event)
    recording.save(box)


@pytest.mark.parametrize("grouped, arguments, together", [
    (False, [], False), (False, ["--group"], True), (True, [], True), (True, ["--no-group"], False)])
def test_group(box, grouped, arguments, together):
    two_events(box, grouped)
    assert rows(box, "-s", "sym", *arguments) == (
        ["75.00% 0.00% [.] parse", "25.00% 100.00% [.] render"] if together else
        ["75.00% [.] parse", "25.00% [.] render", "100.00% [.] render"])


def test_header(recorded):
    alone, both = report(recorded, "--header-only").stdout, report(recorded, "--header").stdout
    for line in ("hostname : testhost", "os release : 5.0.0-test", "arch : x86_64", "nrcpus online : 4",
                 "cmdline : perf record ", "time of first sample : 1.000000", "sample duration :    500.000 ms"):
        assert f"\n# {line}\n" in alone
    assert "Overhead" not in alone
    assert both.startswith(alone) and TABLE in both


def test_stats(recorded):
    assert report(recorded, "--stats").stdout == """
Aggregated stats:
           TOTAL events:         14
            MMAP events:          5  (35.7%)
            COMM events:          3  (21.4%)
          SAMPLE events:          6  (42.9%)
cpu-clock stats:
          SAMPLE events:          6
"""


def test_dump(recorded):
    dump = report(recorded, "-D").stdout
    assert dump.count("PERF_RECORD_SAMPLE") == 6
    assert "\n0x100@perf.data [0x60]: event: 1\n" in dump
    assert "PERF_RECORD_COMM: worker:100/101\n" in dump
    assert "PERF_RECORD_SAMPLE(IP, 0x2): 100/101: 0x401210 period: 2500 addr: 0\n ... thread: worker:101\n" in dump


def test_names_come_only_from_symfs_and_kallsyms(recorded):
    assert recorded.counts("sym", "--symfs", "root").keys() & {"parse", "schedule"} == {"parse"}
    assert recorded.counts("sym", "--kallsyms", "kallsyms").keys() & {"parse", "schedule"} == {"schedule"}


def test_call_chains_can_be_left_out(box):
    data.workload(box, USUAL | data.CHAIN).save(box)
    assert TABLE in report(box, "--no-children", "-g", "none", "--no-inline").stdout


def test_variables_are_named(box):
    recording = data.started(box, fields=USUAL | data.ADDR)
    recording.mmap2("/bin/app", APP + 0x2000, 0x1000, offset=0x2000, protection=3)
    for address, period in (APP + 0x2008, 3), (APP + 0x200f, 3), (APP + 0x2000, 3), (0x1234, 1):
        recording.sample(SECOND, PARSE, addr=address, period=period)
    recording.save(box)
    assert rows(box, "-s", "symbol_daddr") == [
        "60.00% [.] table", "30.00% [.] counter", "10.00% [.] 0x0000000000001234"]


def test_only_overloads_show_their_parameters(box):
    one_sample_each(box, ["_Z4worki", "_Z4workd", "_Z5alonei"])
    assert box.counts("sym", *NAMES) == {"work(int)": 1, "work(double)": 1, "alone": 1}
    assert box.counts("sym", *NAMES, "-S", "work(int),alone").total() == 2


def test_lost_samples_are_counted(box):
    recording = data.workload(box)
    recording.add_with_trailer(data.LOST_SAMPLES, recording.words(17), SECOND)
    recording.save(box)
    result = report(box)
    assert "# Total Lost Samples: 17\n" in result.stdout
    assert "17 samples were lost" in result.stderr


def test_recording_without_samples_says_so(box):
    data.started(box).save(box)
    assert "no samples" in report(box).stderr


@pytest.mark.parametrize("command", [
    "report --stdio --header", "report --stdio -v", "report --stats", "report -D", "report --stdio -s pid", "evlist -v",
    "evlist -g", "buildid-list", "buildid-list -H", "script --header --show-task-events --show-mmap-events"])
def test_hostile_names_stay_text(box, command):
    name = b"a\x1b[2J\r\n\xff\xc2\x9b" + "é".encode()
    recording = data.started(box, events=[data.Event(name), data.PAGE_FAULTS])
    data.install(box, os.fsdecode(name), data.elf([name], build_id=data.APP_ID))
    recording.group(name)
    recording.features[data.HOSTNAME] = recording.string(name)
    recording.features[data.CMDLINE] = recording.pack("I", 1) + recording.string(name)
    recording.list_build_id(b"/" + name, data.APP_ID)
    recording.comm(name)
    recording.mmap(b"/" + name, APP, 0x2000)
    recording.sample(SECOND, MAIN)
    recording.save(box)
    words = command.split()
    result = box.perf(*words, *(NAMES if words[0] in ("report", "script") else ()), binary=True)
    assert r"a\x1b[2J\x0d\x0a\xff\xc2\x9bé" in result.stdout.decode()
    assert not re.search("[\x00-\x08\x0b-\x1f\x7f-\x9f]", (result.stdout + result.stderr).decode())


@pytest.mark.parametrize("arguments, named", [
    ("-s nonsense", "nonsense"), ("-C x", "-C"), ("-C 3-1", "3-1"), ("--pid me", "--pid"), ("--tid -1", "--tid"),
    ("--time 2,1", "--time"), ("--time soon", "soon"), ("--time 10%/11", "--time"), ("--percent-limit 101", "101"),
    ("--percent-limit nan", "nan"), ("--symfs nowhere", "nowhere"), ("--kallsyms nowhere", "nowhere"),
    ("-S file://nowhere", "nowhere"), ("-g nonsense", "nonsense"), ("-s symbol_daddr", "-d"), ("stray", "stray")])
def test_bad_arguments_are_named(recorded, arguments, named):
    result = report(recorded, *arguments.split(), status=None)
    assert result.returncode in (1, 129) and result.stdout == ""
    assert named in result.stderr


@pytest.mark.parametrize("option", ["-C0", "-scpu"])
def test_cpus_that_were_not_recorded(box, option):
    data.workload(box, USUAL).save(box)
    assert "--sample-cpu" in report(box, option, status=1).stderr


@pytest.mark.parametrize("command", ["report", "script", "evlist", "buildid-list"])
def test_input_that_is_no_recording(box, command):
    (box / "empty").touch()
    (box / "text").write_text("This is no recording.\n")
    (box / "folder").mkdir()
    assert "perf record" in box.perf(command, status=1).stderr
    problems = {"missing": "no such file", "empty": "is empty", "text": "not a perf", "folder": "is a folder"}
    for name, problem in problems.items():
        result = box.perf(command, "-i", name, status=1)
        assert name in result.stderr and problem in result.stderr and result.stdout == ""
    piped = box.perf(command, "-i", "-", input=data.Recording().file(), binary=True, status=1)
    assert b"through a pipe" in piped.stderr


def test_evlist(box):
    two_events(box, grouped=True)
    assert box.perf("evlist").stdout == "cpu-clock\npage-faults\n"
    assert box.perf("evlist", "-g").stdout == "{cpu-clock,page-faults}\n"
    assert box.perf("evlist", "-F").stdout == "cpu-clock: sample_period=1000\npage-faults: sample_period=1000\n"
    assert box.perf("evlist", "-v").stdout.split("\n")[1] == (
        "page-faults: type: 1, size: 128, config: 0x2, { sample_period, sample_freq }: 1000, "
        "sample_type: IP|TID|TIME|PERIOD|IDENTIFIER, sample_id_all: 1")


def test_buildid_list(box):
    two_events(box, grouped=False)
    assert box.perf("buildid-list").stdout == f"{'a1' * 20} /bin/app\n{'b2' * 20} /lib/libcopy.so\n"
    assert box.perf("buildid-list", "--with-hits").stdout == f"{'a1' * 20} /bin/app\n"
    assert box.perf("buildid-list", "-i", "root/bin/app").stdout == "a1" * 20 + "\n"


def test_buildid_list_finds_ids_in_the_mappings_of_a_stream(box):
    recording = data.Recording()
    recording.mmap2("/bin/short", APP, 0x2000, build_id=b"\x5a" * 8)
    recording.sample(SECOND, MAIN)
    assert box.perf("buildid-list", input=recording.pipe(), binary=True).stdout.split() == [b"5a" * 8, b"/bin/short"]


@pytest.mark.parametrize("arguments, warning", [
    ("-d libcopy", "no sampled file is called 'libcopy'; the nearest names are:\n  libcopy.so\n"),
    ("-S prase,other", "'prase' or any other name in that list; the nearest names are:\n  parse\n"),
    ("-c tol", "no sampled command is called 'tol'; the nearest names are:\n  tool\n"),
    ("-d libcopy.so -S parse", "passes the filters"), ("--pid 7", "passes the filters"),
    ("--time 0,0.1", "no samples at that time; its samples run from 1.000000 to 1.500000 seconds"),
    ("-C 9", "no samples on those CPUs;")])
def test_an_empty_table_is_explained(recorded, arguments, warning):
    assert warning in report(recorded, *arguments.split()).stderr


def test_a_filter_that_matches_in_part_is_no_cause_for_a_warning(recorded):
    assert report(recorded, "-S", "nonesuch,parse").stderr == ""


def test_percentages_of_what_the_filters_keep(box):
    data.workload(box, data.USUAL | data.CHAIN).save(box)
    flat = ["-s", "sym", "-g", "none", "--percentage"]
    assert rows(box, *flat, "relative", "--no-children", "-S", "parse,copy") == ["66.67% [.] parse", "33.33% [.] copy"]
    assert rows(box, *flat, "absolute", "--no-children", "-S", "parse,copy") == ["40.00% [.] parse", "20.00% [.] copy"]
    assert rows(box, *flat, "relative", "-c", "tool", "-d", "app") == ["100.00% 16.67% [.] main"]
    assert "relative or absolute" in report(box, *flat, "other", status=129).stderr


def test_symbol_filter_takes_a_part_of_a_name(recorded):
    assert rows(recorded, "-s", "sym", "--symbol-filter", "r") == ["40.00% [.] parse", "25.00% [.] render"]


def test_hide_unresolved_drops_samples_and_callers(box):
    recording = data.started(box, fields=data.USUAL | data.CHAIN)
    for chain in [data.PARSE, 0x1234, data.MAIN + 8], [0x1234, data.MAIN + 8]:
        recording.sample(data.SECOND, chain[0], 100, 100, 1000, 0, 0, [data.IN_USER, *chain])
    recording.save(box)
    assert rows(box, "-U", "-s", "sym", "-g", "none") == ["100.00% 0.00% [.] main", "100.00% 100.00% [.] parse"]
    assert "0x" in report(box).stdout and "0x" not in report(box, "-U").stdout


def test_hierarchy(recorded):
    assert report(recorded, "--hierarchy", "-n", "-s", "dso,sym", "--percent-limit", 5).stdout.endswith("""\
#    Overhead       Samples  Shared Object / Symbol
# .........................  ......................
#
    69.00%             4     app
       40.00%             2     [.] parse
       25.00%             1     [.] render
    20.00%             1     libcopy.so
       20.00%             1     [.] copy
    11.00%             1     [kernel.kallsyms]
       11.00%             1     [k] schedule


""")
    assert "cannot go with" in report(recorded, "--hierarchy", "-F", "sym", status=129).stderr
