"""perf built for arm64, on Debian's arm64 kernel. The emulated PMU counts a cycle a nanosecond, and has 7 counters."""

import json
import os
import re
from collections import Counter
from pathlib import Path

import pytest

from answers import KERNEL, Kallsyms, instructions
from harness import PROGRAMS, need, share
from hits import parse_hits
from machine import HERE, Arm64Kernel, GuestBox, Image, Machine, output

if not os.environ.get("ARM64_ROOT"):
    pytest.skip("no arm64 build: run 'make test-arm64'", allow_module_level=True)

CYCLES_PER_INSTRUCTION = 4  # QEMU's -icount shift=2


@pytest.fixture(scope="module")
def kernel():
    need(Arm64Kernel.QEMU, "busybox", "readelf")
    return Arm64Kernel(Path(os.environ["ARM64_ROOT"]), os.environ["ARM64_PERF"])


@pytest.fixture(scope="module")
def built(kernel, tmp_path_factory):
    """A folder of programs. Only those named *-fp have frame pointers."""
    folder = tmp_path_factory.mktemp("built")

    def build(name, *flags, suffix="", sources=PROGRAMS):
        # The host's sys/sdt.h serves every processor.
        output(kernel.gcc, "-O2", "-g", "-pthread", "-D_GNU_SOURCE", "-idirafter", "/usr/include/x86_64-linux-gnu",
               *flags, sources / f"{name}.c", "-o", folder / (name + suffix))

    for name in ("chain", "libc-calls", "numbered-writes", "probed", "stacks", "waiter"):
        build(name, "-fomit-frame-pointer")
    build("stacks", "-fno-builtin", suffix="-fp")
    build("digest", sources=HERE / "programs")
    return folder


@pytest.fixture(scope="module")
def machine(kernel, built, tmp_path_factory):
    folder = tmp_path_factory.mktemp("guest")
    image = Image(folder / "files", kernel)
    for program in built.iterdir():
        image.add_program(program, f"/bin/{program.name}")
    for source in PROGRAMS.glob("*.[ch]"):
        image.add(source, source)
    for library in ("libpfm.so.4", "libseccomp.so.2"):
        image.add_program(kernel.library(library), f"/usr/lib/{library}")
    image.add_modules("algif_hash", "sha512_generic")
    running = Machine(image, folder)
    # The kernel would lower the rate, for emulated interrupts are slow.
    GuestBox(running).sysctl(perf_cpu_time_max_percent=0)
    yield running
    running.stop()


def record(guest, *arguments):
    """Records the default event, slowly enough for a slow machine to keep up."""
    return guest.perf("record", "-F", 1000, *arguments)


def user_stacks(box, *arguments):
    """Each sample's user-space function names, outermost first."""
    return [tuple(frame.symbol for frame in reversed(sample.frames) if frame.dso != KERNEL)
            for sample in box.samples(*arguments)]


def stacks_in(box, function):
    stacks = [stack for stack in user_stacks(box) if stack[-1:] == (function,)]
    assert len(stacks) > 5, Counter(user_stacks(box))
    return set(stacks)


def assert_three_to_one(box, *arguments):
    report = box.perf("report", "--stdio", "--no-children", "-g", "none", *arguments).stdout
    leaf, other = (float(re.search(rf"([\d.]+)% .* {name}$", report, re.M)[1]) for name in ("leaf", "other"))
    assert 2 < leaf / other < 4.5, report


def stat(guest, *arguments):
    """Each line of the counts."""
    return [json.loads(line) for line in guest.perf("stat", "-j", *arguments).stderr.splitlines() if line[:1] == "{"]


def test_the_default_event_is_cycles(guest):
    assert " 0 samples lost" in guest.perf("record", "chain", 400).stderr
    samples = guest.samples()
    assert {sample.event for sample in samples} == {"cycles:P"}
    assert 0.7 < sum(sample.period for sample in samples) / 400e6 < 1.2
    assert_three_to_one(guest)
    assert "# arch : aarch64" in guest.perf("report", "--header-only").stdout


def test_an_ordinary_user_gets_cycles_and_stacks(guest, user):
    guest.sysctl(perf_event_paranoid=2)
    record(user, "-g", "chain", 100)
    assert user.perf("evlist").stdout == "cycles:Pu\n"
    assert {stack[-3:] for stack in stacks_in(user, "leaf")} == {("main", "mid", "leaf")}


@pytest.mark.parametrize("command, tail", [
    ("chain 100", ("main", "mid", "leaf")),
    ("libc-calls strtok", ("main", "strtok_r", "strspn")),
    ("stacks interrupted", ("main", "interrupted", "__kernel_rt_sigreturn", "handler", "leaf")),
    ("stacks poll_time", ("main", "poll_time", "clock_gettime", "__kernel_clock_gettime")),
    ("stacks never_returns", ("main", "never_returns", "spin_and_exit", "leaf")),
    ("stacks realigned", ("main", "realigned", "leaf")),
], ids=lambda value: value if isinstance(value, str) else "")
def test_stacks_are_whole_without_frame_pointers(guest, command, tail):
    record(guest, "-g", *command.split())
    stacks = stacks_in(guest, tail[-1])
    assert {stack[0] for stack in stacks} == {"_start"}
    assert {stack[stack.index("main"):] for stack in stacks} == {tail}


def test_stacks_are_whole_while_a_call_is_bound(guest):
    guest.perf("record", "-g", "-e", "cycles:u", "-c", 10000, "-m", "64M", "waiter", "nap:1", "thread:1", "child:1")
    binding = [stack for stack in user_stacks(guest) if "main" in stack and stack[-1].startswith("ld-linux")]
    assert binding and {stack[0] for stack in binding} == {"_start"}


@pytest.mark.parametrize("options", [[], ["--no-unwind"]])
def test_frame_pointers_do_not_skip_the_caller_of_a_leaf(guest, options):
    record(guest, "--call-graph", "fp", *options, "stacks-fp", "through_stub")
    for leaf in ("labs", "labs@plt"):
        assert {stack[-3:] for stack in stacks_in(guest, leaf)} == {("main", "through_stub", leaf)}
    assert Counter(stack[-2] for stack in user_stacks(guest) if stack[-1:] == ("through_stub",)).keys() == {"main"}


def test_a_threads_stack_ends_in_libc(guest):
    record(guest, "-g", "stacks", "thread")
    stack, = stacks_in(guest, "leaf")
    assert stack[2:] == ("worker", "leaf") and all(name.startswith("libc.so.6+") for name in stack[:2])


def test_kernel_frames_have_the_kernels_names(guest):
    record(guest, "-g", "numbered-writes", 50000)
    samples = guest.samples()
    Kallsyms(guest).assert_agrees(samples)
    writing = [[frame.symbol for frame in sample.frames] for sample in samples
               if sample.frames[0].symbol == "vfs_write"]
    assert writing and all({"el0_svc", "main", "_start"} <= set(stack) for stack in writing)
    assert share(guest.counts("dso"), KERNEL) > 0.4
    assert "bl <rw_verify_area>" in re.sub(r" ffff\w+ <", " <", guest.perf("annotate", "--stdio", "vfs_write").stdout)


def test_a_module_is_named_and_its_calls_are_relocated(guest):
    guest.run("modprobe", "-a", "algif_hash", "sha512_generic")
    record(guest, "digest", "sha512-generic")
    assert share(guest.counts("dso,symbol"), ("[sha512_generic]", "sha512_transform")) > 0.6
    assert "bl <memset>" in guest.perf("annotate", "--stdio", "sha512_transform").stdout


def test_annotate_agrees_with_objdump(guest, kernel, built):
    record(guest, "chain", 100)
    found = instructions(guest.perf("annotate", "--stdio", "leaf").stdout)
    listing = output(kernel.objdump, "--disassemble=leaf", "--no-show-raw-insn", built / "chain")
    assert [(each.address, each.text.split()) for each in found] == [
        (int(address, 16), text.split()) for address, text in re.findall(r"^ +(\w+):\t(.*)", listing, re.M)]
    assert any(re.fullmatch(r"bl \w+ <clock_gettime@plt>", each.text) for each in found)
    assert sum(each.percent for each in found if each.source == "SPIN(milliseconds);") > 95


def test_stat_counts_cycles_and_derives_figures(guest):
    lines = {line["event"]: line for line in stat(guest, "chain", 100)}
    assert 100e6 < float(lines["cycles"]["counter-value"]) < 130e6
    assert lines["cycles"]["metric-unit"] == "GHz" and 0.98 < float(lines["cycles"]["metric-value"]) < 1.02
    assert lines["instructions"]["metric-unit"] == "insn per cycle"
    assert float(lines["instructions"]["metric-value"]) == pytest.approx(1 / CYCLES_PER_INSTRUCTION, rel=0.02)
    assert lines["branches"]["counter-value"] == "<not supported>"


def test_events_that_take_turns_are_scaled(guest):
    events = ["-e", "task-clock" + ",cycles" * 14]
    for options, part in (([], 1), (["--no-scale"], 0.5)):
        clock, *cycles = stat(guest, *options, *events, "chain", 400)
        assert len(cycles) == 14
        for line in cycles:
            assert 40 < float(line["pcnt-running"]) < 60
            assert float(line["counter-value"]) == pytest.approx(float(clock["counter-value"]) * 1e6 * part, rel=0.15)


def test_refusals_do_not_blame_a_lack_of_counters(guest):
    for command in ("record", "stat"):
        assert "make the group smaller" in guest.perf(command, "-e", "{" + "cycles," * 7 + "cycles}", "true",
                                                      status=1).stderr
    assert "see 'perf list'" in guest.perf("record", "-e", "branches", "true", status=1).stderr


def test_list_shows_what_can_be_counted(guest):
    text = guest.perf("list", "hw", "pmu").stdout
    assert re.findall(r"(\S+) +\[Hardware event\]", text) == ["cycles", "instructions"]
    assert "inst_retired OR armv8_pmuv3/inst_retired/" in text
    named, raw, terms = stat(guest, "-e", "{inst_retired:u,r8:u,armv8_pmuv3/event=8/u}", "chain", 10)
    assert named["counter-value"] == raw["counter-value"] == terms["counter-value"]
    assert float(named["counter-value"]) > 1e6


def test_system_calls_keep_their_arm64_names_on_the_host(guest, box):
    guest.perf("record", "-e", "raw_syscalls:sys_enter", "numbered-writes", 7)
    guest.perf("inject", "--names", "-i", "perf.data", "-o", "named.data")
    guest.fetch(box.folder, "named.data")
    for reader in (guest, box):
        assert len(re.findall(r"NR 68 .*\[syscall=pwrite64\]", reader.perf("script", "-i", "named.data").stdout)) == 7


def test_uprobes_fetch_registers_stack_and_memory(guest):
    probes = ("scale count factor", "scale%return $retval:s32", "many h i", "by_value pair.first after",
              "visit item->name:string next=item->next->id", "sdt_shop:sold")
    guest.perf("probe", "-x", "/bin/probed", *(f"--add={probe}" for probe in probes))
    guest.shell("$PERF record -e 'probe_probed:*,sdt_shop:*' probed; $PERF probe -d '*'")
    hits = parse_hits(guest.perf("script", "-F", "event,trace").stdout)
    assert [[hit[f"arg{n}"] for n in (1, 2, 3)] for hit in hits.pop("sold")] == [[-n, 1, 7] for n in range(5)]
    assert hits == {
        "scale": [{"count": n, "factor": -3} for n in range(5)],
        "scale__return": [{"arg1": 3 * n} for n in range(5)],
        "many": [{"h": 8, "i": n} for n in range(5)],
        "by_value": [{"first": n, "after": 30} for n in range(5)],
        "visit": [{"name": "first", "next": -2}] * 5}


def test_a_kprobe_fetches_an_argument(guest):
    guest.perf("record", "-g", "--probe", "__arm64_sys_pwrite64 offset=+24(%x0):u64", "numbered-writes", 3)
    hits = parse_hits(guest.perf("script", "-G", "-F", "event,trace").stdout)
    assert list(hits.values()) == [[{"offset": n} for n in range(3)]]
    assert {stack[-3:] for stack in user_stacks(guest)} == {("main", "emit", "pwrite")}


def test_off_cpu_time_has_its_stack(guest):
    record(guest, "--off-cpu", "waiter", "nap:300", "work:20")
    napping = [sample for sample in guest.samples()
               if sample.frames[0].symbol == "[blocked]" and "nap" in (frame.symbol for frame in sample.frames)]
    assert 300e6 <= sum(sample.period for sample in napping) < 450e6
    assert {sample.frames[-1].symbol for sample in napping} == {"_start"}
    assert all(len(set(sample.frames)) == len(sample.frames) for sample in napping)


@pytest.mark.parametrize("call_graph", ["dwarf", "fp"])
def test_a_tracepoints_place_is_not_its_own_caller(guest, call_graph):
    guest.perf("record", "--call-graph", call_graph, "-e", "sched:sched_switch", "waiter", "nap:1")
    starts = {tuple(frame.symbol for frame in sample.frames[:2]) for sample in guest.samples()}
    assert ("__schedule", "schedule") in starts and ("__schedule", "__schedule") not in starts


def test_a_recording_and_its_export_are_read_on_the_host(guest, box, kernel):
    record(guest, "-g", "chain", 400)
    guest.perf("export", "-o", "whole.data")
    guest.fetch(box.folder, "perf.data", "whole.data")
    assert box.samples() == guest.samples()
    assert_three_to_one(box, "-i", "whole.data")
    annotate = ("annotate", "--stdio", "-i", "whole.data", "leaf")
    there = instructions(guest.perf(*annotate).stdout)
    assert "--objdump" in box.perf(*annotate, status=1).stderr
    assert instructions(box.perf(*annotate, "--objdump", kernel.objdump).stdout) == there
