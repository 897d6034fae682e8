"""`perf annotate` on programs. The kernel's part is in guest/."""

import os
import platform
import re
import time

import pytest

import perfdata
from harness import PROGRAMS, need
from sources import INNER_PLACES, build_id, copy_sources, line_of, place_of

x86_64_only = pytest.mark.skipif(platform.machine() != "x86_64", reason="needs x86-64")


def recorded(box, *flags, compiler=None):
    copy_sources(box)
    box.record("-e", "cpu-clock:u", box.build("inlined.c", *flags, compiler=compiler))


def annotate(box, *arguments, **options):
    return box.perf("annotate", "--stdio", *arguments, **options)


def instructions(text):
    """(number in the margin, address, text)"""
    return [(float(number), int(address, 16), rest)
            for number, address, rest in re.findall(r"^ +([\d.]+) :   +([0-9a-f]+):   (.*)$", text, re.M)]


def source_lines(text):
    return {int(number): line for number, line in re.findall(r"^ +: (\d+) +(.*)$", text, re.M)}


def edit(box, name, change, older=False):
    path = box / name
    path.write_bytes(change(path.read_bytes()))
    when = time.time() + (-3600 if older else 5)
    os.utime(path, (when, when))


@pytest.mark.parametrize("flags", [[], ["-no-pie"], ["-fuse-ld=lld"], pytest.param(["-m32"], marks=x86_64_only)])
def test_instructions_are_objdumps(box, flags):
    recorded(box, *flags)
    listing = box.run("objdump", "--disassemble=work", "--no-show-raw-insn", "inlined").stdout
    expected = [(int(address, 16), text.split()[0]) for address, text in re.findall(r"^ +(\w+):\t(.*)$", listing, re.M)]
    result = annotate(box, "work")
    found = instructions(result.stdout)
    assert [(address, text.split()[0]) for _, address, text in found] == expected
    assert sum(percent for percent, _, _ in found) == pytest.approx(100, abs=0.2)
    assert re.search(r"<getenv@plt>", result.stdout) and re.search(r" \w+ <work\+0x\w+>", result.stdout)
    assert result.stderr == ""


def test_layout_source_and_inlined_marks(box):
    recorded(box)
    text = annotate(box, "work").stdout
    assert re.match(r" Percent \|\tSource code & Disassembly of inlined for cpu-clock:u \(\d+ samples, "
                    r"percent: local period\)\n-+\n", text)
    assert re.search(rf"inner\(\): inlined.h:\d+, inlined into outer\(\) at {place_of('calls inner')}\n", text)
    files = [(PROGRAMS / name).read_text().split("\n") for name in ("inlined.c", "inlined.h")]
    for number, line in re.findall(r"^ +: (\d+) +(\S.*)$", text, re.M):
        assert "stdlib.h" in line or "strtol" in line or any(
            line.split() == lines[int(number) - 1].split() for lines in files if int(number) <= len(lines))
    assert "own body" in source_lines(text)[line_of("own body")]


def test_counts_match_the_report(box):
    recorded(box)
    samples = box.counts("sym")["work"]
    assert sum(count for count, _, _ in instructions(annotate(box, "-n", "-s", "work").stdout)) == samples
    assert sum(count for count, _, _ in instructions(annotate(box, "--show-total-period", "work").stdout)) == \
        samples * 250000


@x86_64_only
def test_display_options(box):
    recorded(box)
    assert "<total>" in annotate(box, "work").stdout
    assert not source_lines(annotate(box, "work", "--no-source").stdout)
    assert "QWORD PTR" in annotate(box, "work", "-M", "intel").stdout
    assert re.search(r":   c3 +ret", annotate(box, "work", "--asm-raw").stdout)
    summary = annotate(box, "work", "-l").stdout
    assert re.search(r"Sorted summary for file .*inlined\n-+\n\n +[\d.]+ (\S+)", summary).group(1) in INNER_PLACES
    assert re.search(r" // inlined.h:\d+\n", summary)


def test_by_line_counts_inlined_calls_at_their_call_sites(box):
    recorded(box)
    text = annotate(box, "--by-line", "work").stdout
    shares = {int(number): float(percent) for percent, number in re.findall(r"^ +([\d.]+) : (\d+) ", text, re.M)}
    assert shares[line_of("calls outer")] > 40 and sum(shares.values()) == pytest.approx(100, abs=0.1)
    assert "        outer(turns);" in text and "inner body" not in text and not instructions(text)


def test_without_a_name_the_hottest_comes_first(box):
    box.record("-e", "cpu-clock:u", box.build("chain.c"))
    assert re.findall(r"<(\w+)>:", annotate(box).stdout)[:2] == ["leaf", "other"]
    assert re.findall(r"<(\w+)>:", annotate(box, "--percent-limit", 50).stdout) == ["leaf"]
    assert "nothing to annotate" in annotate(box, "--percent-limit", 99, status=1).stderr


@pytest.mark.parametrize("name, expected", [
    ("wrok", r"has a function wrok .*; similar names have:\n +\d+ samples  work "),
    ("never_called", r"never_called is in \S+, but has no samples"),
    ("inner", r"inner was inlined where it was sampled.*\n +\d+ samples  work "),
])
def test_a_name_that_cannot_be_annotated_gets_the_reason(box, name, expected):
    (box / "unused.c").write_text("int never_called(void) { return 1; }\n")
    recorded(box, "unused.c")
    result = annotate(box, name, status=1)
    assert re.search(expected, result.stderr) and not result.stdout


def test_an_ambiguous_name_lists_candidates_that_work(box):
    (box / "two.cc").write_text('#include "spin.h"\nnamespace ns { KEEP void work(int) { SPIN(60); }\n'
                                "KEEP void work(double) { SPIN(30); } KEEP void only() { SPIN(30); } }\n"
                                "int main() { ns::work(1); ns::work(1.0); ns::only(); }\n")
    box.record("-e", "cpu-clock:u", box.build("two.cc"))
    candidates = re.findall(r"samples  (.*)  \(two\)", annotate(box, "ns::work", status=1).stderr)
    assert [name.split("@")[0] for name in candidates] == ["ns::work(int)", "ns::work(double)"]
    assert "work(double)" in annotate(box, candidates[1]).stdout
    for name in "ns::work(int)", "_ZN2ns4workEi":
        assert "work(int)" in annotate(box, name).stdout
    assert "<ns::only>:" in annotate(box, "only").stdout


def test_a_file_picks_among_functions_of_one_name(box):
    box.build("chain.c", output="first")
    box.build("chain.c", "-O1", output="second")
    box.record("-e", "cpu-clock:u", "sh", "-c", "./first 50; ./second 50")
    assert "is ambiguous" in annotate(box, "leaf", status=1).stderr
    assert "Disassembly of second" in annotate(box, "leaf", "-d", "second").stdout


def test_without_debug_information_there_are_still_instructions(box):
    recorded(box, "-g0")
    result = annotate(box, "work")
    assert instructions(result.stdout) and "build it with -g" in result.stderr
    assert "no source lines" in annotate(box, "--by-line", "work", status=1).stderr


def test_stripped_code_is_annotated_by_its_shown_name(box):
    recorded(box, "-s")
    name, _ = box.counts("sym").most_common(1)[0]
    assert sum(percent for percent, _, _ in instructions(annotate(box, name).stdout)) == pytest.approx(100, abs=0.2)


def test_a_newer_file_gets_a_notice(box):
    recorded(box)
    edit(box, "inlined.c", lambda text: text + b"/* later */\n")
    result = annotate(box, "work")
    assert "inlined.c is newer than inlined" in result.stderr and "own body" in result.stdout


@pytest.mark.parametrize("name, kept, withheld", [("inlined.c", "inner body", "own body"),
                                                  ("inlined.h", "own body", "inner body")])
@pytest.mark.parametrize("rebuilt", [False, True])
def test_a_newer_file_whose_function_has_moved_is_withheld(box, name, kept, withheld, rebuilt):
    recorded(box)
    edit(box, name, lambda text: b"\n\n\n" + text)
    if rebuilt:
        box.build("inlined.c")
    result = annotate(box, "work")
    assert "no longer on its line" in result.stderr
    assert kept in result.stdout and withheld not in result.stdout and f" {name}:" in result.stdout
    assert name != "inlined.c" or withheld not in annotate(box, "--by-line", "work").stdout


def test_a_checksum_overrules_the_files_age(box):
    recorded(box, compiler="clang")
    edit(box, "inlined.c", lambda text: text)
    result = annotate(box, "work")
    assert "own body" in result.stdout and result.stderr == ""
    edit(box, "inlined.c", lambda text: text.replace(b"^=", b"|="), older=True)
    result = annotate(box, "work")
    assert "own body" not in result.stdout and "checksum differs" in result.stderr


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("change", [
    lambda text: text.replace(b"\n", b"\r\n"),
    lambda text: b"\xef\xbb\xbf" + text,
    lambda text: text.rstrip(b"\n"),
    lambda text: text.decode().encode("latin-1"),
], ids=["crlf", "bom", "torn", "latin-1"])
def test_source_reads_the_same_however_it_was_saved(box, compiler, change):
    copy_sources(box)
    edit(box, "inlined.c", lambda text: change(text.replace(b"own body", "café \x1b[31m".encode())), older=True)
    box.record("-e", "cpu-clock:u", box.build("inlined.c", compiler=compiler))
    result = annotate(box, "--by-line", "work")
    assert re.search(rf" : {line_of('own body')} +total \^= i; +/\* café \\x1b\[31m \*/\n", result.stdout)
    assert "\r" not in result.stdout and result.stderr == ""


def test_source_that_has_moved_is_found_with_a_prefix(box):
    recorded(box, f"-fdebug-prefix-map={box.folder}=/build/tree")
    result = annotate(box, "work")
    assert "/build/tree/inlined.c was not found" in result.stderr and "--prefix" in result.stderr
    assert place_of("own body") in result.stdout
    assert "own body" in annotate(box, "work", "--prefix", box.folder, "--prefix-strip", 2).stdout
    box.shell("mkdir -p copy/build/tree && cp -p inlined.[ch] copy/build/tree")
    assert "own body" in annotate(box, "work", "--prefix", "copy").stdout
    box.shell(f"mkdir -p copy/{box.folder} && cp -p inlined copy/{box.folder}")
    assert "own body" in annotate(box, "work", "--symfs", "copy").stdout


def test_a_source_path_that_is_a_fifo_is_not_opened(box):
    recorded(box)
    (box / "inlined.c").unlink()
    os.mkfifo(box / "inlined.c")
    assert "inlined.c was not found" in annotate(box, "work").stderr


def test_objdump_gives_the_same_listing(box):
    recorded(box)
    ours, theirs = (annotate(box, "work", *more).stdout for more in ([], ["--objdump", "objdump"]))
    assert [line.split() for line in ours.split("\n")] == [line.split() for line in theirs.split("\n")]
    assert "cannot be run" in annotate(box, "work", "--objdump", "no-such-objdump", status=1).stderr


@x86_64_only
def test_another_architecture_needs_objdump(box):
    need("llvm-objdump", "ld.lld")
    (box / "arm.c").write_text("__attribute__((noinline, visibility(\"hidden\"))) int callee(int n) { return n * n; }\n"
                               "int caller(int n)\n{\n\treturn callee(n) + 1;\n}\n")
    library = box.build("arm.c", "--target=aarch64-linux-gnu", "-shared", "-nostdlib", "-fuse-ld=lld",
                        "-Wl,--build-id=sha1,-z,separate-code", compiler="clang")
    address = int(re.search(r"(\w+) T caller", box.run("llvm-nm", library).stdout).group(1), 16)
    recording = perfdata.Recording()
    recording.mmap2(str(library), perfdata.LIBRARY, 1 << 20, build_id=bytes.fromhex(build_id(box, library)))
    recording.sample(1, perfdata.LIBRARY + address + 4)
    recording.save(box)
    assert "--objdump" in annotate(box, "caller", status=1).stderr
    text = annotate(box, "caller", "--objdump", "llvm-objdump").stdout
    assert re.search(r"bl +\w+ <callee>", text) and "return callee(n) + 1;" in text
    assert [found for percent, found, _ in instructions(text) if percent] == [address + 4]


def test_groups_get_a_column_each(box):
    box.record("-e", "{cpu-clock:u,task-clock:u}", box.build("inlined.c"))
    rows = re.findall(r"^ +([\d.]+) +([\d.]+) :  ", annotate(box, "work").stdout, re.M)
    assert [sum(float(row[side]) for row in rows) for side in (0, 1)] == pytest.approx([100, 100], abs=0.2)


def test_a_stream_is_annotated_like_a_file(box):
    box.build("inlined.c")
    assert "own body" in box.shell("$PERF record -e cpu-clock:u -o - ./inlined | $PERF annotate -i - work").stdout


def test_a_wrong_vmlinux_is_refused_with_both_ids(box):
    recording = perfdata.started(box)
    recording.list_build_id("[kernel.kallsyms]", b"\xc3" * 20, perfdata.KERNEL)
    recording.sample(1, perfdata.SCHEDULE)
    recording.save(box)
    (box / "vmlinux").write_bytes(perfdata.elf(["_text", "schedule"], build_id=b"\xd4" * 20))
    for command in "report", "script", "annotate":
        result = box.perf(command, "-k", "vmlinux", status=1)
        assert "c3" * 20 in result.stderr and "d4" * 20 in result.stderr and not result.stdout
    assert "should be the kernel's ELF file" in box.perf("report", "-k", "kallsyms", status=1).stderr
    (box / "vmlinux").write_bytes(perfdata.elf(["_text", "schedule"], build_id=b"\xc3" * 20))
    assert box.counts("sym", "-k", "vmlinux", "-m", "-d", "[kernel]") == box.counts("sym") == {"schedule": 1}


def test_stdio2_has_labels_and_arrows_and_no_zeros(box):
    recorded(box)
    shown = box.perf("annotate", "--stdio2", "work").stdout
    assert re.match(r"Samples: .* of event 'cpu-clock:u', \d+ Hz, .*\nwork\(\) /.*/inlined\nPercent\n", shown)
    targets = set(re.findall(r"[↑↓] .* ([0-9a-f]+)$", shown, re.M))
    assert targets and targets == set(re.findall(r"^.{6} +([0-9a-f]+): [ ↑↓→←] ", shown, re.M))
    shares = [float(share) for share in re.findall(r"^ {0,2}(\d+\.\d\d) ", shown, re.M)]
    assert shares == [share for share, _, _ in instructions(annotate(box, "work").stdout) if share]
    assert "← ret" in shown and "own body" in shown
