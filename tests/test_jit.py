"""Generated code is named from perf-PID.map and jitdump files, as it was at the time of each sample."""

import itertools
import os
import random
import re
import shutil
import signal
import struct
from pathlib import Path
from subprocess import PIPE

import pytest

from harness import need, need_sampling, share
from test_annotate import annotate, instructions, source_lines
from test_record import finish, start_recorder, start_rounds, wait_until

CODE = 0x10000000
NOTING_PID = ["sh", "-c", 'echo $$ > pid; exec "$@"', "sh"]
SOURCE = "function count(n)\n  while (--n);\n  return;\n"
SCRIPT = """function NAME(turns) {
  let sum = 0;
  for (let i = 0; i < turns; i++) sum = (sum * 31 + i) | 0;
  return sum;
}
const used = () => process.cpuUsage().user;
for (const end = used() + 250000; used() < end;) NAME(1000000);
"""
JAVA = """public class Hot {
    static int churn(int turns) {
        int sum = 0;
        for (int i = 0; i < turns; i++) sum = sum * 31 + i;
        return sum;
    }
    public static void main(String[] arguments) {
        int total = 0;
        for (int i = 0; i < 4000; i++) total += churn(100000);
        System.out.println(total);
    }
}
"""


def map_path(box):
    return Path(f"/tmp/perf-{(box / 'pid').read_text().strip()}.map")


def dump_path(box):
    [path] = box.folder.glob("jit-*.dump")
    return path


@pytest.fixture(autouse=True)
def no_map_left_behind(box):
    yield
    if (box / "pid").exists():
        map_path(box).unlink(missing_ok=True)


def mock(box, *steps):
    """The words that run mock-jit.c with its first page filled."""
    return [*NOTING_PID, box.build("mock-jit.c", "-fno-omit-frame-pointer"), "page:0", *steps]


def entry(offset, name, size=0x40):
    return f"map:{CODE + offset:x} {size:x} {name}\n"


def dumped(offset, name):
    return f"load:{offset:x}:{name}"


each_format = pytest.mark.parametrize("log", [entry, dumped], ids=["map", "jitdump"])


def names_in_order(samples):
    """The names that the mock's code had, one after the other."""
    names = (sample.frames[0].symbol for sample in samples if CODE <= sample.frames[0].address < CODE + 0x20000)
    return [name for name, _ in itertools.groupby(names)]


def ran(box, *arguments):
    return names_in_order(box.samples(*arguments))


def delete_logs(box):
    map_path(box).unlink(missing_ok=True)
    for path in box.folder.glob("jit-*.dump"):
        path.unlink()
    shutil.rmtree(box.home / ".debug", ignore_errors=True)


def messages(box):
    return box.perf("report", "--stdio", status=None).stderr


def record_upstream(box, upstream, *command):
    need_sampling()
    box.run(upstream, "record", "-e", "cpu-clock:u", "-k", "mono", "-N", "--no-bpf-event", "-o", "perf.data",
            *command)


def node(box, *flags, name="churn"):
    need("node")
    (box / f"{name}.js").write_text(SCRIPT.replace("NAME", name))
    return ["node", *flags, "--no-turbo-inlining", f"{name}.js"]


def share_of(counts, word):
    return share(counts, *(name for name in counts if word in name))


# Both formats


@each_format
@pytest.mark.parametrize("options", [[], ["-z"], ["--no-symbols"], ["--call-graph", "dwarf"]], ids=" ".join)
def test_functions_are_named_without_any_further_step(box, log, options):
    box.record(*options, *mock(box, log(0, "first"), log(0x40, "second"), "run:0", "run:40"))
    counts = box.counts("sym")
    assert share(counts, "first") > 0.25 and share(counts, "second") > 0.25
    assert "generated code" not in messages(box)
    assert not list(box.folder.glob("**/*.so"))


@each_format
def test_names_outlive_the_file_and_the_cache(box, log):
    box.record(*mock(box, log(0, "first"), "run:0", log(0x40, "second"), "run:40"))
    delete_logs(box)
    assert ran(box) == ["first", "second"]
    assert "generated code" not in messages(box)


@each_format
def test_a_runtime_that_deletes_its_file_as_it_exits(box, log):
    box.record(*mock(box, log(0, "first"), "run:0", log(0x40, "second"), "run:40", "delete"))
    assert ran(box) == ["first", "second"]


@each_format
def test_attaching_to_a_runtime_that_has_logged_its_code_already(box, log):
    target = start_rounds(box, *mock(box, log(0, "early"), "wait", "run:0"))
    recorder = start_recorder(box, "-p", target.pid)
    target.stdin.close()
    finish(recorder)
    delete_logs(box)
    assert ran(box) == ["early"]


@each_format
def test_names_travel_through_a_pipe(box, log):
    with open(box / "stream", "wb") as stream:
        box.record("-o", "-", *mock(box, log(0, "first"), "run:0", log(0x40, "second"), "run:40"), stdout=stream)
    delete_logs(box)
    text = box.shell("cat stream | $PERF script -i - -F ip,sym").stdout
    assert re.findall("first|second", text)[0] == "first" and "second" in text
    assert not re.search(rf"\b{CODE >> 8:x}\w\w \[unknown\]", text)


@each_format
def test_a_name_survives_the_growth_of_its_mapping(box, log):
    page = os.sysconf("SC_PAGE_SIZE")
    box.record(*mock(box, log(0, "first"), "page:1", log(page, "second"), "run:0", f"run:{page:x}", "run:0"))
    assert ran(box) == ["first", "second", "first"]


@each_format
def test_an_ordinary_user(box, log):
    command = mock(box, log(0, "first"), "run:0")
    box.run(*box.as_nobody(), "record", "-e", "cpu-clock:u", *command)
    delete_logs(box)
    assert ran(box) == ["first"]


# Perf maps


def test_the_latest_entry_wins_and_a_torn_line_is_ignored(box):
    box.record(*mock(box, entry(0, "old", 0x80), entry(0x40, "new name with spaces", 0x80),
                     f"map:{CODE:x} 100 half a li", "run:0", "run:40", "run:80", "run:c0"))
    assert ran(box) == ["old", "new name with spaces", "[unknown]"]
    delete_logs(box)
    assert ran(box) == ["old", "new name with spaces", "[unknown]"]


def test_a_line_that_is_finished_later_counts(box):
    box.record(*mock(box, f"map:{CODE:x} 40 two ", "run:40", "map:halves\n", "run:0"))
    assert ran(box) == ["[unknown]", "two halves"]


@pytest.mark.parametrize("line", ["{:x} 40 name\r\n", "0x{:x} 0x40 name\n", "{:016X}\t40\tname \n"],
                         ids=["CRLF", "0x", "tabs"])
def test_the_ways_that_runtimes_write_a_line(box, line):
    box.record(*mock(box, "map:" + line.format(CODE), "run:0"))
    assert ran(box) == ["name"]
    assert ".map" not in messages(box)


def test_damaged_lines_are_named_and_the_rest_is_read(box):
    damage = f"map:\nnot hex\n{CODE:x}\n{CODE:x} 40\n{CODE:x} 0 empty\nffffffffffffffff ffffffffffffffff wraps\n"
    said = box.record(*mock(box, entry(0, "before"), damage, entry(0x40, "after"), "run:0", "run:40")).stderr
    assert ran(box) == ["before", "after"]
    assert map_path(box).name in said + messages(box)


def test_a_map_entry_that_is_replaced_later_keeps_its_earlier_samples(box):
    steps = entry(0, "old"), "run:0", "wait", entry(0, "new"), "run:0"
    recorder = start_recorder(box, *mock(box, *steps), stdin=PIPE, stdout=PIPE)
    recorder.stdout.readline()
    wait_until(lambda: "old" in box.perf("script", "-F", "ip,sym", status=None).stdout)
    recorder.stdin.close()
    finish(recorder)
    assert ran(box) == ["old", "new"]


def test_a_map_that_is_written_at_exit(box):
    box.record(*mock(box, "run:0", entry(0, "late")))
    delete_logs(box)
    assert ran(box) == ["late"]


@each_format
def test_a_name_that_comes_long_after_its_samples(box, log):
    steps = log(0x40, "witness"), "buffer", log(0, "late"), "run:0", "run:40", "wait"
    recorder = start_recorder(box, *mock(box, *steps), stdin=PIPE, stdout=PIPE)
    recorder.stdout.readline()
    wait_until(lambda: "witness" in box.perf("script", "-F", "ip,sym", status=None).stdout)
    recorder.stdin.close()
    finish(recorder)
    delete_logs(box)
    assert ran(box) == ["late", "witness"]


def test_a_map_that_is_written_after_the_recording(box):
    box.record(*mock(box, "run:0"))
    map_path(box).write_text(f"{CODE:x} 40 afterwards\n")
    assert ran(box) == ["afterwards"]


def test_the_map_of_an_earlier_process_with_that_pid_is_not_used(box):
    stale = f"echo {CODE:x} 40 stale > /tmp/perf-$$.map; touch -d yesterday /tmp/perf-$$.map"
    box.record("sh", "-c", stale + '; exec "$@"', "sh", *mock(box, "run:0"))
    assert ran(box) == ["[unknown]"]


def test_a_semicolon_is_replaced_only_in_folded_stacks(box):
    box.record("-g", *mock(box, entry(0, "Lpkg/Cls;::run"), "run:0"))
    assert share(box.counts("sym"), "Lpkg/Cls;::run") > 0.5
    folded = box.perf("report", "--stdio", "--no-children", "-g", "folded,0,caller,count").stdout
    assert re.search(r"^\d+ (.*;)?Lpkg/Cls[^;]::run$", folded, re.M)


# Jitdump


def test_code_that_is_replaced_is_named_by_time(box):
    box.record(*mock(box, "load:0:old", "run:0", "load:0:new", "run:0", "load:0:newest", "run:0"))
    assert ran(box) == ["old", "new", "newest"]
    delete_logs(box)
    assert ran(box) == ["old", "new", "newest"]


@pytest.mark.parametrize("before, names", [(["run:0"], ["old"]), ([], [])], ids=["old ran", "old never ran"])
def test_code_that_replaces_other_code_is_named_though_the_log_lags(box, before, names):
    steps = "load:0:old", "load:40:witness", *before, "buffer", "load:0:new", "run:0", "load:0:newest", "run:0"
    recorder = start_recorder(box, *mock(box, *steps, "run:40", "wait", "run:0"), stdin=PIPE, stdout=PIPE)
    recorder.stdout.readline()
    wait_until(lambda: "witness" in box.perf("script", "-F", "ip,sym", status=None).stdout)
    recorder.stdin.close()
    finish(recorder)
    delete_logs(box)
    assert ran(box) == [*names, "new", "newest", "witness", "newest"]
    for command in ["export"], ["inject", "-b"], ["inject", "--symbols"]:
        box.perf(*command, "-i", "perf.data", "-o", "copy.data")
        assert ran(box, "-i", "copy.data") == ran(box)


@pytest.mark.parametrize("ending, name", [("kill", "[unknown]"), ("exit", "new")])
def test_dead_code_does_not_name_what_a_buffered_log_has_yet_to_list(box, ending, name):
    # The first bytes of an entry of no known kind, and later its rest.
    steps = "load:0:old", "load:40:witness", "bytes:63000000", "buffer", "bytes:10000000" + "00" * 8
    steps += "replace:0", "load:0:new", "run:0", "run:40", "wait"
    recorder = start_recorder(box, *mock(box, *steps), stdin=PIPE, stdout=PIPE)
    recorder.stdout.readline()
    wait_until(lambda: "witness" in box.perf("script", "-F", "ip,sym", status=None).stdout)
    assert ran(box) == ["[unknown]", "witness"]
    if ending == "kill":
        os.kill(int((box / "pid").read_text()), signal.SIGKILL)
    recorder.stdin.close()
    recorder.wait()
    assert ran(box) == [name, "witness"]
    delete_logs(box)
    assert ran(box) == [name, "witness"]


def test_dead_code_does_not_name_what_ran_as_its_runtime_was_killed(box):
    box.record(*mock(box, "load:0:oldest", "load:0:old", "bytes:63000000", "replace:0", "run:0"))
    assert ran(box) == ["[unknown]"]


@pytest.mark.parametrize("options", [[], ["--no-symbols"]], ids=" ".join)
def test_code_that_moves_keeps_its_name(box, options):
    box.record(*options, *mock(box, "load:40:evicted", "run:40", "load:0:mover", "run:0", "move:0:40", "load:0:heir",
                               "run:0", "run:40"))
    assert ran(box) == ["evicted", "mover", "heir", "mover"]
    assert box.perf("report", "--stdio", "-s", "sym").stdout.count("mover") == 1


def record_with_lines(box):
    (box / "count.src").write_text(SOURCE)
    box.record(*mock(box, f"lines:0:{box / 'count.src'}", "load:0:count", "run:0", "move:0:40", "run:40"))


def check_annotation(box, *arguments):
    text = annotate(box, *arguments, "count").stdout
    found = instructions(text)
    assert len(found) == 3 and found[2][2].startswith("ret")
    assert found[0][0] + found[1][0] > 95
    assert source_lines(text)[2].strip() == "while (--n);"
    assert share(box.counts("srcline", *arguments), "count.src:2") > 0.6


def test_lines_and_annotation(box):
    record_with_lines(box)
    check_annotation(box)


def test_an_export_carries_generated_code_and_its_source(box):
    record_with_lines(box)
    box.perf("export", "-o", "export.data")
    delete_logs(box)
    (box / "count.src").unlink()
    check_annotation(box, "-i", "export.data")


@each_format
def test_annotate_says_that_it_needs_a_dump(box, log):
    box.record(*mock(box, log(0, "count"), "run:0"))
    delete_logs(box)
    result = annotate(box, "count", status=None)
    assert not instructions(result.stdout) and "jitdump" in result.stderr


def raw_entry(kind, size, body=b""):
    return "bytes:" + (struct.pack("=IIQ", kind, size, 0) + body).hex()


def test_unknown_entries_and_a_torn_last_one_are_passed_over(box):
    box.record(*mock(box, raw_entry(77, 24, bytes(8)), "load:0:whole", raw_entry(0, 200, bytes(20)), "run:0"))
    assert ran(box) == ["whole"]


@pytest.mark.parametrize("damage, names", [
    (raw_entry(0, 24, bytes(8)), ["before", "after"]), (raw_entry(1, 16), ["before", "after"]),
    (raw_entry(2, 52, struct.pack("=QQ", CODE, 2 ** 60) + b"x" * 20), ["before", "after"]),
    (raw_entry(0, 3), ["before", "[unknown]"]), (raw_entry(0, 2 ** 32 - 1), ["before", "[unknown]"]),
], ids=["short load", "short move", "endless lines", "tiny size", "huge size"])
def test_a_damaged_dump_is_named_and_the_rest_is_read(box, damage, names):
    said = box.record(*mock(box, "load:0:before", damage, "load:40:after", "run:0", "run:40")).stderr
    assert ran(box) == names
    assert re.search(r"jit-\d+\.dump .*damaged", said)


def test_a_mutated_dump_never_crashes_a_reader(box):
    (box / "count.src").write_text(SOURCE)
    box.record("-N", "--no-symbols", *mock(box, "lines:0:count.src", "load:0:count", "run:0", "move:0:40", "run:40"))
    shutil.rmtree(box.home / ".debug", ignore_errors=True)
    assert ran(box) == ["count"]
    whole, chance = dump_path(box).read_bytes(), random.Random(1)
    for turn in range(40):
        damaged = bytearray(whole)
        for _ in range(3):
            damaged[chance.randrange(len(whole))] = chance.choice([0, 1, 0x7f, 0xff])
        dump_path(box).write_bytes(damaged)
        command = ["annotate", "-d", map_path(box).name] if turn % 4 == 0 else ["report", "-s", "sym,srcline"]
        assert box.perf(*command, "--stdio", status=None).returncode in (0, 1), damaged.hex()


# No names


@pytest.mark.parametrize("runtime, flag", [("node", "--perf-basic-prof"), ("java", "-XX:+DumpPerfMapAtExit"),
                                           ("python3", "-X perf"), ("other", "/tmp/perf-PID.map")])
def test_hot_code_without_a_map_brings_the_runtimes_flag(box, runtime, flag):
    said = box.record(box.build("mock-jit.c", output=runtime), "page:0", "run:0").stderr
    for text in said, messages(box):
        assert text.count(flag) == 1 and runtime in text
        assert runtime == "other" or "perf-PID.map" not in text


# Upstream's recordings


@each_format
def test_upstreams_recording_is_named_from_the_files(box, upstream, log):
    record_upstream(box, upstream, *mock(box, log(0, "first"), "run:0", log(0x40, "second"), "run:40"))
    assert ran(box) == ["first", "second"]


def test_inject_embeds_generated_code_in_upstreams_recording(box, upstream):
    record_upstream(box, upstream, *mock(box, "load:0:old", "page:1", "run:0", "load:0:new", "run:0", "load:80:other",
                                         "run:80", "move:0:40", "run:40"))
    box.perf("inject", "-j", "-i", "perf.data", "-o", "injected.data")
    delete_logs(box)
    assert ran(box, "-i", "injected.data") == ["old", "new", "other", "new"]
    assert not list(box.folder.glob("**/*.so"))
    assert len(box.samples("-i", "injected.data", perf=upstream)) == len(box.samples())


def test_inject_embeds_a_map(box, upstream):
    record_upstream(box, upstream, *mock(box, entry(0, "first"), "run:0"))
    box.perf("inject", "-j", "-i", "perf.data", "-o", "injected.data")
    delete_logs(box)
    assert ran(box, "-i", "injected.data") == ["first"]


# Real runtimes


@pytest.mark.parametrize("flag", ["--perf-basic-prof", "--perf-prof"])
def test_node(box, flag):
    said = box.record("-e", "cpu-clock:u", *NOTING_PID, *node(box, flag)).stderr
    delete_logs(box)
    assert share_of(box.counts("sym"), "churn") > 0.4
    assert "generated code" not in said + messages(box)


@pytest.mark.parametrize("option", ["-g", "--call-graph=fp"])
def test_node_has_the_callers_that_it_ran_from(box, option):
    """The optimised churn() leaves a slot at the top of its frame unwritten, where used() left a return address."""
    box.record("-e", "cpu-clock:u", option, *node(box, "--perf-prof", "--interpreted-frames-native-stack"))
    callers = [sample.frames[1].symbol for sample in box.samples() if "*churn " in sample.frames[0].symbol]
    assert sum(caller.endswith("churn.js:1:1") for caller in callers) > 0.9 * len(callers)


def test_node_is_annotated_with_its_source(box):
    box.record("-e", "cpu-clock:u", *node(box, "--perf-prof"))
    [(name, _)] = box.counts("sym").most_common(1)
    text = annotate(box, name).stdout
    assert "churn" in name and len(instructions(text)) > 10
    places = box.counts("srcline", "-S", name)
    if any(not place.startswith(("churn.js:", "JS:")) for place in places):
        pytest.skip("node garbled a path in its jitdump, as 20.20 sometimes does")
    assert "sum * 31" in source_lines(text)[3] and places.most_common(1)[0][0] == "churn.js:3"


def test_node_without_a_flag_is_told_which(box):
    assert "--perf-basic-prof" in box.record(*node(box)).stderr


def test_node_with_many_short_lived_functions(box):
    """Function n runs only before function n + 1 exists, though the collector hands the same addresses out again."""
    need("node")
    (box / "evals.js").write_text("""for (let n = 0; n < 150; n++) {
        eval(`(function brief${n}() { let s = 0; for (let i = 0; i < 1e6; i++) s = (s * 31 + i) | 0; return s; })`)();
        if (n % 10 == 0) gc();
    }""")
    box.record("-e", "cpu-clock:u", "node", "--perf-prof", "--expose-gc", "evals.js")
    found = [re.search(r"brief(\d+)", sample.frames[0].symbol) for sample in box.samples()]
    numbers = [int(match[1]) for match in found if match]
    assert len(set(numbers)) > 50 and numbers == sorted(numbers)


def test_java(box):
    need("java", "javac")
    flags = ["-XX:+UnlockDiagnosticVMOptions", "-XX:+DumpPerfMapAtExit", "-XX:-Inline", "-XX:-UsePerfData"]
    (box / "Hot.java").write_text(JAVA)
    box.run("javac", "-J-XX:TieredStopAtLevel=1", "Hot.java")
    result = box.record("-e", "cpu-clock:u", *NOTING_PID, "java", *flags, "Hot", status=None)
    if "Unrecognized VM option" in result.stderr:
        pytest.skip("this java cannot write a perf map")
    delete_logs(box)
    assert share_of(box.counts("sym"), "Hot.churn") > 0.3
