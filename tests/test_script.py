"""perf script. Other tools parse its text, so the spaces count."""

import pytest

import perfdata as data
from perfdata import NAMES, SECOND, USUAL


@pytest.fixture
def chains(box):
    data.workload(box, USUAL | data.CHAIN | data.ADDR).save(box)
    return box


def script(box, *arguments, **options):
    return box.perf("script", *NAMES, *arguments, **options)


def test_layout(recorded):
    assert script(recorded).stdout == """\
             app   100 [000]     1.000000:       3000 cpu-clock:            401110 parse+0x10 (/bin/app)
             app   100 [001]     1.100000:       1000 cpu-clock:            401110 parse+0x10 (/bin/app)
          worker   101 [001]     1.200000:       2500 cpu-clock:            401210 render+0x10 (/bin/app)
            tool   200 [002]     1.300000:       2000 cpu-clock:      7f0000001010 copy+0x10 (/lib/libcopy.so)
             app   100 [000]     1.400000:       1100 cpu-clock:  ffffffff81000110 schedule+0x10 ([kernel.kallsyms])
            tool   200 [003]     1.500000:        400 cpu-clock:            401010 main+0x10 (/bin/app)
"""


def test_layout_of_call_chains(chains):
    assert script(chains, "--time", "1.3,1.4", "--no-inline", "--no-itrace").stdout == (
        "tool   200     1.300000:       2000 cpu-clock: \n"
        "\t            1010 copy+0x10 (/lib/libcopy.so)\n"
        "\t            1018 main+0x18 (/bin/app)\n\n"
        "app   100     1.400000:       1100 cpu-clock: \n"
        "\tffffffff81000110 schedule+0x10 ([kernel.kallsyms])\n"
        "\t            1018 main+0x18 (/bin/app)\n\n")


def test_call_chains_can_be_hidden(chains):
    assert script(chains, "-G", "--tid", "101").stdout == (
        "          worker   101     1.200000:       2500 cpu-clock:            401210 render+0x10 (/bin/app)\n")


def test_max_stack(chains):
    assert [len(sample.frames) for sample in chains.samples(*NAMES, "--max-stack", "1")] == [1] * 6


def test_address_outside_every_mapping(box):
    recording = data.started(box)
    recording.sample(SECOND, 0x1234, pid=999)
    recording.save(box)
    assert script(box).stdout == (
        "            :999   999     1.000000:       1000 cpu-clock:              1234 [unknown] ([unknown])\n")


@pytest.mark.parametrize("arguments, expected", [
    ("-F comm", "          worker "),
    ("-F pid", "  100 "),
    ("-F tid,pid", "  100/101   "),
    ("-F cpu,time", "[001]     1.200000: "),
    ("-F time --ns", "    1.200000000: "),
    ("-F period,event", "      2500 cpu-clock: "),
    ("-F ip", "           401210"),
    ("-F ip,sym", "           401210 render"),
    ("-F ip,sym,symoff,dso", "           401210 render+0x10 (/bin/app)"),
    ("-F addr,ip", "          402000           401210"),
    ("-F sw:tid", "  101 "),
    ("-F -comm,-period,-dso,-cpu", "  101     1.200000: cpu-clock:            401210 render+0x10"),
    ("-F +pid,+addr -F -comm,-dso,-cpu,-time",
     "  100/101         2500 cpu-clock:           402000           401210 render+0x10"),
])
def test_fields(box, arguments, expected):
    data.workload(box, USUAL | data.CPU | data.ADDR).save(box)
    assert script(box, "--tid", "101", *arguments.split()).stdout == expected + "\n"


@pytest.mark.parametrize("arguments, periods", [
    ("--comms tool,worker", "2500 2000 400"), ("--dsos libcopy.so", "2000"), ("-S parse,schedule", "3000 1000 1100"),
    ("--pid 100", "3000 1000 2500 1100"), ("--tid 101,200", "2500 2000 400"), ("-C 1-2", "1000 2500 2000"),
    ("--time 1.1,1.2", "1000 2500"), ("--time 1.4,", "1100 400"), ("--time 50%/1", "3000 1000 2500"),
    ("--pid 200 -C 3", "400"), ("--comms nobody", "")])
def test_filters(recorded, arguments, periods):
    assert script(recorded, "-F", "period", *arguments.split()).stdout.split() == periods.split()


def test_stream_on_standard_input(recorded):
    piped = script(recorded, "-i", "-", input=data.workload(recorded).pipe(), binary=True)
    assert piped.stdout.decode() == script(recorded).stdout


def test_header(recorded):
    header = script(recorded, "--header-only").stdout
    assert "# hostname : testhost\n" in header
    assert script(recorded, "--header").stdout == header + script(recorded).stdout


def child(microsecond, text):
    return f"           child   300     1.{microsecond:06}: PERF_RECORD_{text}\n"


@pytest.mark.parametrize("kind, expected", [
    ("task", "             app   100     0.000000: PERF_RECORD_COMM: app:100/100\n"
             "             app   300     1.000000: PERF_RECORD_FORK(300:300):(100:100)\n" +
     child(1, "COMM: child:300/300") + child(9, "EXIT(300:300):(100:100)")),
    ("mmap", child(2, "MMAP2 300/300: [0x5000(0x1000) @ 0 08:01 42 7]: r-xp /lib/new.so")),
    ("switch", child(3, "SWITCH OUT        ") + child(4, "SWITCH IN         ")),
    ("lost", child(5, "LOST lost 17")),
    ("namespace", child(6, "NAMESPACES 300/300 - nr_namespaces: 1\n\t\t[0/net: 3/0xf0]")),
    ("bpf", child(7, "KSYMBOL addr ffffffffc0000000 len 64 type 1 flags 0x0 name bpf_prog_1")),
    ("cgroup", child(8, "CGROUP cgroup: 5 /box")),
    ("round", "PERF_RECORD_FINISHED_ROUND\n"),
], ids=lambda value: value if len(value) < 10 else "")
def test_other_records_are_shown_on_request(box, kind, expected):
    recording = data.Recording()
    times = iter(range(SECOND, 2 * SECOND, 1000))
    recording.comm("app")
    recording.task(data.FORK, 300, 300, 100, next(times))
    recording.comm("child", 300, time=next(times))
    recording.mmap2("/lib/new.so", 0x5000, 0x1000, 300, time=next(times), inode=42)
    for record, body, misc in [
            (data.SWITCH, b"", 0x2000), (data.SWITCH, b"", 0), (data.LOST, recording.words(1, 17), 0),
            (data.NAMESPACES, recording.pack("ii3Q", 300, 300, 1, 3, 0xf0), 0),
            (data.KSYMBOL, recording.pack("QIHH", 0xffffffffc0000000, 64, 1, 0) + data.padded("bpf_prog_1"), 0),
            (data.CGROUP_EVENT, recording.words(5) + data.padded("/box"), 0)]:
        recording.add_with_trailer(record, body, next(times), 300, misc=misc)
    recording.task(data.EXIT, 300, 300, 100, next(times))
    recording.round()
    recording.save(box)
    assert box.perf("script").stdout == ""
    assert box.perf("script", f"--show-{kind}-events").stdout == expected


def test_text_pokes_show_their_bytes(box):
    recording = data.started(box)
    recording.add_with_trailer(data.TEXT_POKE, recording.pack("QHH", data.SCHEDULE, 2, 2) + b"\x66\x90\xeb\x05", 1, 100)
    recording.save(box)
    assert script(box, "--show-text-poke-events").stdout.endswith(
        "PERF_RECORD_TEXT_POKE ffffffff81000110 schedule+0x10 old len 2 new len 2\n"
        "            Old bytes: 66 90\n            New bytes: eb 05\n")


def test_a_name_cannot_forge_a_line(box):
    recording = data.started(box)
    recording.comm(b"a\nb\t\xff")
    recording.sample(SECOND, data.MAIN)
    recording.save(box)
    assert script(box, "-F", "comm").stdout.strip() == r"a\x0ab\x09\xff"


@pytest.mark.parametrize("arguments, named", [
    ("-F nonsense", "nonsense"), ("-F comm,+pid", "not both"), ("-F odd:comm", "odd:"), ("-F +addr", "-d"),
    ("-F cpu", "--sample-cpu"), ("-C 0", "--sample-cpu"), ("--time 1,x", "--time"), ("--max-stack many", "many")])
def test_bad_arguments_are_named(box, arguments, named):
    data.workload(box, USUAL).save(box)
    result = script(box, *arguments.split(), status=None)
    assert result.returncode in (1, 129) and result.stdout == ""
    assert named in result.stderr


def test_times_from_the_first_or_the_previous_line(recorded):
    def times(*options):
        return script(recorded, "-F", "time", "-c", "app", *options).stdout.replace(":", "").split()

    assert times("--reltime") == ["0.000000", "0.100000", "0.400000"]
    assert times("--deltatime") == ["0.000000", "0.100000", "0.300000"]
    assert "cannot go with" in script(recorded, "--reltime", "--deltatime", status=129).stderr


def test_offsets_in_files(recorded):
    lines = script(recorded, "-F", "ip,dsoff").stdout.splitlines()
    assert lines[0].endswith(f" (/bin/app+{data.PARSE - data.APP:#x})")
    assert lines[4].endswith(" ([kernel.kallsyms])")


def test_time_of_day(box):
    recording = data.workload(box)
    recording.save(box)
    assert "time of day" in script(box, "-F", "+tod", status=1).stderr
    recording.features[data.CLOCK_DATA] = recording.pack("IIQQ", 1, 1, 86400 * data.SECOND - 10 ** 8, data.SECOND)
    recording.save(box)
    assert script(box, "-F", "tod,time", env={"TZ": "EAST-2"}).stdout.splitlines()[:2] == [
        "1970-01-02 01:59:59.900000     1.000000: ", "1970-01-02 02:00:00.000000     1.100000: "]
