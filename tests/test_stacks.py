"""`record -g`: whole stacks without frame pointers, and an honest mark where a stack is not whole."""

import os
import platform
import re
import resource
from collections import Counter

import pytest

from harness import PERF, ROOT, need, need_root

TRUNCATED = "[truncated]"
WORKLOADS = ROOT / "bench" / "programs"

x86_64_only = pytest.mark.skipif(platform.machine() != "x86_64", reason="needs x86-64")


def user_stacks(box, *arguments, **options):
    """Each sample's user-space function names, outermost first."""
    return [tuple(frame.symbol for frame in reversed(sample.frames) if not frame.dso.startswith("[kernel"))
            for sample in box.samples(*arguments, **options)]


def stacks_in(box, function, *arguments):
    stacks = [stack for stack in user_stacks(box, *arguments) if stack and stack[-1] == function]
    assert len(stacks) > 20, f"too few samples in {function}"
    return stacks


def assert_all_end_in(stacks, *tail):
    assert Counter(stack[-len(tail):] for stack in stacks).keys() == {tail}
    assert not any(TRUNCATED in stack for stack in stacks)


def stack_summary(result):
    return re.search(r"([\d.]+)% of the stacks are whole(.*) \]", result.stderr).groups()


@pytest.mark.parametrize("compiler, flags", [
    ("gcc", []),
    ("gcc", ["-O0"]),
    ("gcc", ["-static"]),
    ("gcc", ["-Wl,--no-eh-frame-hdr"]),
    ("gcc", ["-fno-asynchronous-unwind-tables", "-fno-unwind-tables"]),
    ("gcc", ["-fno-asynchronous-unwind-tables", "-fno-unwind-tables", "-gz"]),
    ("gcc", ["-fuse-ld=mold"]),
    ("clang", ["-fno-pie", "-no-pie", "-fuse-ld=lld"]),
    ("clang", ["-fno-pie", "-no-pie", "-fuse-ld=lld", "-Wl,--no-rosegment"]),
    pytest.param("gcc", ["-m32"], marks=x86_64_only),
    pytest.param("gcc", ["-m32", "-static"], marks=x86_64_only),
])
def test_every_kind_of_build_unwinds_to_its_start(box, compiler, flags):
    box.record("-g", box.build("chain.c", *flags, compiler=compiler), 100)
    stacks = stacks_in(box, "leaf")
    assert_all_end_in(stacks, "main", "mid", "leaf")
    assert {stack[0] for stack in stacks} == {"_start"}


def test_rules_in_a_separate_debug_file_are_used(box):
    box.build("chain.c", "-fno-asynchronous-unwind-tables", "-fno-unwind-tables")
    box.shell("objcopy --only-keep-debug chain chain.debug && objcopy -S --add-gnu-debuglink=chain.debug chain")
    box.record("-g", "./chain", 100)
    assert_all_end_in(stacks_in(box, "leaf"), "main", "mid", "leaf")


@pytest.mark.parametrize("flags", [[], pytest.param(["-m32"], marks=x86_64_only)])
@pytest.mark.parametrize("case, tail", [
    ("deep", ("main", "deep", *["recurse"] * 1000, "leaf")),
    ("thread", ("worker", "leaf")),
    ("never_returns", ("main", "never_returns", "spin_and_exit", "leaf")),
    ("realigned", ("main", "realigned", "leaf")),
], ids=lambda value: value if isinstance(value, str) else "")
def test_hard_stacks_are_whole(box, case, tail, flags):
    box.record("-g", "-F", 1000, box.build("stacks.c", *flags), case)
    assert_all_end_in(stacks_in(box, "leaf"), *tail)


@pytest.mark.parametrize("flags", [[], ["-static"], pytest.param(["-m32"], marks=x86_64_only)])
def test_a_signal_handler_leads_to_what_it_interrupted(box, flags):
    box.record("-g", box.build("stacks.c", *flags), "interrupted")
    for stack in stacks_in(box, "leaf"):
        assert stack[0] == "_start" and stack[-2:] == ("handler", "leaf")
        assert stack[stack.index("main") + 1] == "interrupted"


@pytest.mark.parametrize("flags", [[], pytest.param(["-m32"], marks=x86_64_only)])
def test_the_vdso_unwinds(box, flags):
    box.record("-g", box.build("stacks.c", *flags), "poll_time")
    stacks = [[frame.symbol for frame in sample.frames] for sample in box.samples() if sample.frames[0].dso == "[vdso]"]
    assert len(stacks) > 20
    assert all(stack[stack.index("main") - 1] == "poll_time" and stack[-1] == "_start" for stack in stacks)


@pytest.mark.parametrize("linker", ["bfd", "lld", "mold"])
def test_a_stub_leads_to_its_caller(box, linker):
    box.record("-g", "-F", 10000, box.build("stacks.c", "-fno-builtin", f"-fuse-ld={linker}"), "through_stub")
    stacks = [stack for stack in user_stacks(box) if stack[-1:] == ("labs@plt",)]
    if not stacks:
        pytest.skip("this processor took no sample in the stub")
    assert_all_end_in(stacks, "main", "through_stub", "labs@plt")


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_vfork_unwinds(box, level):
    if os.geteuid():
        pytest.skip("vfork's time is in the kernel, which needs root")
    box.record("-g", "-F", 20000, box.build("stacks.c", level), "vforks")
    assert_all_end_in(stacks_in(box, "vfork"), "main", "vforks", "vfork")


def test_an_untouched_buffer_does_not_cut_the_stack(box):
    box.record("-g", box.build("stacks.c"), "hole")
    stacks = stacks_in(box, "leaf")
    assert all(stack[0] == TRUNCATED or stack[-3:] == ("worker", "untouched_buffer", "leaf") for stack in stacks)
    assert not any(stack[0] == TRUNCATED for stack in stacks[len(stacks) // 2:])


def test_a_stack_deeper_than_the_copy_is_marked(box):
    result = box.record("-g", "-F", 500, box.build("stacks.c"), "too_deep")
    for stack in stacks_in(box, "leaf"):
        assert stack[0] == TRUNCATED and set(stack[1:-1]) == {"recurse"} and len(stack) > 2000
    whole, causes = stack_summary(result)
    assert float(whole) < 20 and "deeper than the 65528 bytes" in causes
    assert re.search(r"\b[89]\d\.\d\d% +0\.00% .*\[truncated\]|100\.00% .*\[truncated\]",
                     box.perf("report", "--stdio", "-g", "none").stdout)


def test_the_copy_has_the_size_that_was_asked_for(box):
    result = box.record("--call-graph", "dwarf,4096", box.build("stacks.c"), "deep")
    assert all(stack[0] == TRUNCATED and 100 < len(stack) < 300 for stack in stacks_in(box, "leaf"))
    assert "deeper than the 4096 bytes" in result.stderr


@x86_64_only
@pytest.mark.parametrize("function", ["bare", "framed"])
def test_assembly_without_rules_finds_its_caller(box, function):
    box.record("-g", box.build("no-rules.c"), function)
    assert_all_end_in(stacks_in(box, function), "main", "caller", function)


@x86_64_only
def test_no_caller_is_invented_for_assembly_that_hides_it(box):
    result = box.record("-g", box.build("no-rules.c"), "scratch")
    assert set(stacks_in(box, "scratch")) == {(TRUNCATED, "scratch")}
    assert "no unwind tables" in stack_summary(result)[1]


@x86_64_only
def test_generated_code_is_crossed_by_its_frame_pointer(box):
    box.record("-g", box.build("no-rules.c"), "generated")
    assert_all_end_in(stacks_in(box, "called_back"), "main", "caller", "run_generated", "[unknown]", "called_back")


@x86_64_only
@pytest.mark.parametrize("flag", ["-fomit-frame-pointer", "-fno-omit-frame-pointer"])
def test_pythons_stubs_are_crossed(box, flag):
    box.record("-g", box.build("no-rules.c", flag), "python")
    assert_all_end_in(stacks_in(box, "called_back"), "main", "caller", "run_python_stub", "[unknown]",
                      "_PyEval_EvalFrameDefault", "called_back")


@pytest.mark.parametrize("frequency", [1, 99, 250])
def test_a_low_rate_copies_as_much_stack(box, frequency):
    need_root()
    assert "ring memory" not in box.record("-g", "--no-unwind", "-F", frequency, "true").stderr
    assert "sample_stack_user: 65528" in box.perf("evlist", "-v").stdout


def test_kernel_and_user_parts_are_joined(box):
    if os.geteuid():
        pytest.skip("sampling the kernel needs root")
    box.record("-g", "dd", "if=/dev/zero", "of=/dev/null", "bs=64k", "count=100000")
    samples = [sample for sample in box.samples() if any("vfs_read" in frame.symbol for frame in sample.frames)]
    in_dd = [sample for sample in samples if sample.frames[-1].dso.endswith("/dd")]
    assert len(in_dd) > 20 and len(in_dd) > 0.95 * len(samples)


def test_stack_bytes_do_not_reach_the_file(box):
    box.record("-g", box.build("stacks.c"), "deep")
    assert b"a secret on the stack" not in (box / "perf.data").read_bytes()
    assert "STACK_USER" not in box.perf("evlist", "-v").stdout
    box.record("-g", "--no-unwind", "./stacks", "deep")
    assert b"a secret on the stack" in (box / "perf.data").read_bytes()
    assert_all_end_in(stacks_in(box, "leaf"), "main", "deep", *["recurse"] * 1000, "leaf")


def test_a_program_that_is_overwritten_after_its_run_still_unwinds(box):
    box.build("chain.c", output="app")
    box.build("stacks.c")
    box.record("-g", "sh", "-c", "./app 400 && cp stacks app && ./app realigned")
    tails = {stack[-3:] for stack in stacks_in(box, "leaf")}
    assert tails == {("main", "mid", "leaf"), ("main", "realigned", "leaf")}


REAL_PROGRAMS = {
    "python3": ["/usr/bin/python3", "-B", WORKLOADS / "work.py", 0.5],
    "xz": ["xz", "-T2", "--block-size=500k", "-c", PERF],
    "gcc": ["gcc", "-O2", "-std=gnu11", "-D_GNU_SOURCE", f"-I{ROOT}/util", "-c", ROOT / "util/base/sort.c"],
    "clang": ["clang", "-O2", "-std=gnu11", "-D_GNU_SOURCE", f"-I{ROOT}/util", "-c", ROOT / "util/base/sort.c"],
    "node": ["node", "--no-deprecation", WORKLOADS / "work.js", 1],
}


@pytest.mark.parametrize("name", REAL_PROGRAMS)
def test_real_programs_have_whole_stacks(box, name):
    need(REAL_PROGRAMS[name][0])
    result = box.record("-g", *REAL_PROGRAMS[name])
    samples = box.samples()
    too_deep = sum(int(count) for count in re.findall(r"(\d+) went deeper", result.stderr))
    cut = sum(sample.frames[-1].symbol == TRUNCATED for sample in samples)
    assert len(samples) > 100 and cut - too_deep <= 0.01 * len(samples) + 2
    assert float(stack_summary(result)[0]) == pytest.approx(100 - 100 * cut / len(samples), abs=0.11)


def test_rust_threads_have_whole_stacks(box):
    need("rustc")
    (box / "app.rs").write_text("""
        #[inline(never)]
        fn churn() -> usize {
            (0..300_000u64).map(|n| n.wrapping_mul(2654435761).to_string()).collect::<std::collections::BTreeSet<_>>()
                .len()
        }
        fn main() { let other = std::thread::spawn(churn); println!("{}", churn() + other.join().unwrap()); }
    """)
    box.run("rustc", "-O", "app.rs")
    box.record("-g", "./app")
    stacks = user_stacks(box)
    assert sum(TRUNCATED in stack for stack in stacks) <= 0.01 * len(stacks) + 2
    assert len({stack[0] for stack in stacks if "app::churn" in stack and TRUNCATED not in stack}) == 2


@pytest.mark.parametrize("user", ["root", "nobody"])
def test_no_sample_is_lost_with_every_core_busy(box, user):
    box.build("stacks.c")
    perf = box.as_nobody() if user == "nobody" else [PERF]
    load = f"for i in $(seq {2 * os.cpu_count()}); do ./stacks deep & done; wait"
    result = box.run(*perf, "record", "-e", "cpu-clock", "-g", "sh", "-c", load)
    assert ", 0 samples lost" in result.stderr


@pytest.mark.parametrize("kibibytes_per_cpu, size, rate", [(2048, 65528, 2000), (0, 16384, 1000)])
def test_rate_and_then_copy_shrink_to_fit_the_rings(box, kibibytes_per_cpu, size, rate):
    box.build("chain.c")
    perf = box.as_nobody()
    limit = kibibytes_per_cpu * 1024 * os.cpu_count()
    if int(open("/proc/sys/kernel/perf_event_mlock_kb").read()) != 516 or resource.getpagesize() != 4096:
        pytest.skip("this machine does not have the usual allowance of locked memory")
    if limit > resource.getrlimit(resource.RLIMIT_MEMLOCK)[1]:
        pytest.skip("the limit on locked memory is too low")
    result = box.run("prlimit", f"--memlock={limit}", *perf, "record", "-e", "cpu-clock", "-g", "./chain")
    assert f"at {rate} Hz, with {size} bytes of stack" in result.stderr
    assert_all_end_in(stacks_in(box, "leaf"), "main", "mid", "leaf")


def test_upstream_reads_our_chains_and_their_mark(box, upstream):
    box.record("--call-graph", "dwarf,4096", "sh", "-c", f"{box.build('stacks.c')} deep; ./stacks interrupted")
    stacks = [stack for stack in user_stacks(box, "--max-stack", 1000, perf=upstream) if stack[-1:] == ("leaf",)]
    assert len(stacks) == len(stacks_in(box, "leaf"))
    assert {stack[-2] for stack in stacks} == {"recurse", "handler"}


@pytest.mark.parametrize("recorder", ["upstream", "ours"])
def test_raw_copies_unwind_frame_by_frame_as_upstream_does(box, upstream, recorder):
    if not box.run(upstream, "version").stdout.startswith("perf version 6.1."):
        pytest.skip("other versions print a frame's address in another way")
    options = ["--call-graph", "dwarf,32768", "-e", "cpu-clock:u", "-m", "16M", "-o", "perf.data"]
    box.run(*([upstream, "record", "--no-bpf-event"] if recorder == "upstream" else [PERF, "record", "--no-unwind"]),
            *options, "/usr/bin/python3", "-B", WORKLOADS / "work.py", 0.6)
    ours, theirs = box.samples(), box.samples(perf=upstream)
    assert len(ours) == len(theirs) > 1000
    differing = 0
    for mine, other in zip(ours, theirs):
        # Upstream shows each caller's address less one, stops at 127 frames, and may add a last one that is no address.
        expected = [(frame.dso, frame.address + (i > 0)) for i, frame in enumerate(other.frames) if "/" in frame.dso]
        found = [(frame.dso, frame.address) for frame in mine.frames if "/" in frame.dso]
        differing += found[:len(expected)] != expected
    assert differing <= len(ours) / 200
