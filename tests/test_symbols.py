"""Addresses get the right name, whatever built the file and wherever its symbols are kept."""

import platform
import re
import shutil
from collections import Counter
from pathlib import Path

import pytest

from harness import PROGRAMS, need, need_root, share
from sources import build_id
from test_record import another_round, finish, start_recorder, start_rounds

LINKERS = ["bfd", "gold", "lld", "mold"]
KERNEL = "[kernel.kallsyms]"

x86_64 = pytest.mark.skipif(platform.machine() != "x86_64", reason="needs x86-64")


def linked_by(linker):
    need(f"ld.{linker}")
    return f"-fuse-ld={linker}"


def need_32_bit(box):
    (box / "empty.c").write_text("#include <errno.h>\nint main(void) { return 0; }\n")
    if box.shell("gcc -m32 empty.c -o empty && ./empty", status=None).returncode:
        pytest.skip("cannot build and run 32-bit programs")


def names_in(box, dso, *arguments):
    return Counter({name: count for (where, name), count in box.counts("dso,sym", *arguments).items() if where == dso})


def hottest(counts):
    return counts.most_common(1)[0][0]


def warnings(box, *arguments):
    return box.perf("report", "--stdio", "-f", *arguments).stderr


def address_of(box, path, name):
    return int(re.search(rf"(\w+) \w {name}$", box.run("nm", path).stdout, re.M)[1], 16)


def place(source, destination):
    destination.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(source, destination)


def record_second_round(box, program, *options):
    """Attaches to a program that works like rounds.c."""
    target = start_rounds(box, program)
    recorder = start_recorder(box, *options, "-p", target.pid)
    another_round(target)
    target.stdin.close()
    finish(recorder)


# Layouts


@pytest.mark.parametrize("linker", LINKERS)
@pytest.mark.parametrize("attach", [False, True], ids=["launched", "attached"])
def test_every_linker_gives_the_same_stack(box, linker, attach):
    flags = [linked_by(linker), "-fno-omit-frame-pointer", "-fPIC"]
    library = box.build("plugin.c", *flags, "-shared", output="plugin.so")
    program = box.build("plugin-user.c", *flags, "-pie", library)
    if attach:
        record_second_round(box, program, "--call-graph", "fp")
    else:
        box.record("--call-graph", "fp", program)
    stacks = Counter(tuple(frame[1:] for frame in sample.frames[:3]) for sample in box.samples())
    assert share(stacks, (("leaf", str(library)), ("mid", str(library)), ("main", str(program)))) > 0.8


@pytest.mark.parametrize("linker, flags", [
    ("bfd", "-no-pie"), ("bfd", "-static"), ("bfd", "-static-pie"), ("bfd", "-Wl,-z,noseparate-code"),
    ("bfd", "-Wl,-z,max-page-size=0x200000"), ("bfd", "-no-pie -Wl,--section-start=.text=0x10000000"),
    ("lld", "-no-pie"), ("lld", "-Wl,--no-rosegment"), ("lld", "-Wl,--image-base=0x5000000"), ("mold", "-no-pie"),
])
def test_segment_layouts(box, linker, flags):
    box.record(box.build("rounds.c", linked_by(linker), *flags.split()))
    assert share(box.counts("sym"), "hot") > 0.8


@x86_64
@pytest.mark.parametrize("flags", [["-pie"], ["-no-pie", "-fno-pie"]], ids=" ".join)
def test_a_32_bit_program(box, flags):
    need_32_bit(box)
    box.record("--call-graph", "fp", box.build("chain.c", "-m32", "-fno-omit-frame-pointer", *flags), 80)
    stacks = Counter(tuple(frame.symbol for frame in sample.frames[:3]) for sample in box.samples())
    assert share(stacks, ("leaf", "mid", "main")) > 0.6


@pytest.mark.parametrize("linker, flags", [
    *((linker, "") for linker in LINKERS), ("bfd", "-Wl,-z,now"), ("bfd", "-DTAKE_ADDRESS"), ("bfd", "-s"),
    ("mold", "-DTAKE_ADDRESS"), ("mold", "-s"), ("lld", "-s"),
    *(pytest.param(*variant, marks=x86_64) for variant in [
        ("bfd", "-fcf-protection -Wl,-z,ibtplt"), ("lld", "-fcf-protection -Wl,-z,force-ibt"),
        ("bfd", "-m32"), ("bfd", "-m32 -no-pie -fno-pie")]),
])
def test_plt_stubs(box, linker, flags):
    if "-m32" in flags:
        need_32_bit(box)
    program = box.build("stubs.c", "-fno-builtin", "-fno-toplevel-reorder", linked_by(linker), *flags.split())
    box.record("-e", "page-faults:u", "-c", 1, program)
    names = names_in(box, "stubs")
    assert (names["labs@plt"], names["llabs@plt"]) == (pytest.approx(30, abs=2), pytest.approx(20, abs=2)), names


# Which name


@pytest.mark.parametrize("linker", LINKERS)
def test_the_public_alias_wins(box, linker):
    box.record(box.build("aliases.c", linked_by(linker)))
    assert [name for name in box.counts("sym") if "foo" in name] == ["foo"]


def test_the_c_library_shows_its_public_names(box):
    box.record(box.build("libc-calls.c", "-fno-builtin"), "strtok")
    names = {name for name in names_in(box, "libc.so.6") if "strtok" in name}
    assert names and names <= {"strtok", "strtok_r"}


def test_stripped_code_is_one_row_named_by_its_start(box):
    library = box.build("plugin.c", "-shared", "-fPIC", "-fno-toplevel-reorder", output="plugin.so")
    tiny, leaf, mid = (address_of(box, library, name) for name in ("tiny", "leaf", "mid"))
    assert tiny < leaf < mid
    box.run("strip", library)
    box.record(box.build("plugin-user.c", library))
    assert share(names_in(box, "plugin.so"), f"plugin.so+{leaf:#x}") > 0.95


def test_stripped_code_without_call_frames_is_not_given_to_its_neighbour(box):
    flags = ["-shared", "-fPIC", "-fno-toplevel-reorder", "-fno-asynchronous-unwind-tables", "-fno-unwind-tables", "-s"]
    box.record(box.build("plugin-user.c", box.build("plugin.c", *flags, output="plugin.so")))
    names = names_in(box, "plugin.so")
    assert share(names, *(name for name in names if name.startswith("plugin.so+0x"))) > 0.95


def test_a_stripped_file_keeps_its_dynamic_symbols(box):
    box.record(box.build("aliases.c", "-rdynamic", "-s"))
    assert share(box.counts("sym"), "foo") > 0.8


@x86_64
def test_a_sizeless_function_runs_on_and_a_label_splits_nothing(box):
    box.record(box.build("labels.c"))
    counts = box.counts("sym")
    assert share(counts, "sizeless") > 0.3 and share(counts, "sized") > 0.3 and not counts["label"]


@pytest.mark.parametrize("flags", [[], pytest.param(["-m32"], marks=x86_64)], ids=" ".join)
def test_the_vdso(box, flags):
    if flags:
        need_32_bit(box)
    box.record(box.build("libc-calls.c", *flags), "clock_gettime")
    names = [name for dso, name in box.counts("dso,sym") if dso.startswith("[vdso")]
    # The kernel strips it, so a function that the entry point calls has only an offset.
    assert names and all(re.search(r"clock_gettime|vsyscall|^\[vdso\w*\]\+0x", name) for name in names), names
    # A stray sample in a stripped C library earns a warning of its own.
    assert "vdso" not in warnings(box)


def test_variables_are_named(box):
    box.record("-e", "page-faults", "-c", 1, "-d", box.build("page-toucher.c"), 1000)
    assert box.counts("symbol_daddr", "-S", "touch") == {"initialised": 250, "zeroed": 750}


# Debug files


def split_program(box, *flags):
    """Builds rounds.c and strips it, leaving its symbols in the file "symbols/rounds.debug"."""
    need("objcopy")
    program = box.build("rounds.c", *flags)
    debug = box / "symbols/rounds.debug"
    debug.parent.mkdir(exist_ok=True)
    box.run("objcopy", "--only-keep-debug", program, debug)
    box.run("objcopy", "--strip-all", f"--add-gnu-debuglink={debug}", program)
    return program, debug


def install_by_build_id(box, debug, identity):
    place(debug, box / f"root/usr/lib/debug/.build-id/{identity[:2]}/{identity[2:]}.debug")


@pytest.mark.parametrize("linker", ["bfd", "lld"])
def test_a_debug_file_is_found_by_build_id_and_never_shifts_names(box, linker):
    program, debug = split_program(box, linked_by(linker), "-Wl,--build-id")
    box.record("--no-symbols", program)
    install_by_build_id(box, debug, build_id(box, program))
    place(program, box / f"root{program}")
    assert share(names_in(box, "rounds", "--symfs", "root"), "hot") > 0.95

    (box / f"root{program}").unlink()
    shutil.rmtree(box.home / ".debug")
    names = names_in(box, "rounds", "--symfs", "root")
    if hottest(names) != "hot":
        assert all("0x" in name or name == "[unknown]" for name in names)
        assert "only its debug file" in warnings(box, "--symfs", "root")


@pytest.mark.parametrize("build_id_flag", ["-Wl,--build-id", "-Wl,--build-id=none"])
def test_a_debug_link_is_followed_despite_the_stripped_copy_in_the_cache(box, build_id_flag):
    program, debug = split_program(box, build_id_flag)
    box.record(program)
    assert hottest(names_in(box, "rounds")) == f"rounds+{address_of(box, debug, 'hot'):#x}"
    place(program, box / f"root{program}")
    for folder, options in [(box.folder, []), (box / ".debug", []),
                            (box / f"root/usr/lib/debug{box.folder}", ["--symfs", "root"])]:
        place(debug, folder / debug.name)
        assert hottest(names_in(box, "rounds", *options)) == "hot", folder
        (folder / debug.name).unlink()


@pytest.mark.parametrize("build_id_flag", ["-Wl,--build-id", "-Wl,--build-id=none"])
def test_a_stale_debug_file_is_refused_with_a_message(box, build_id_flag):
    place(split_program(box, build_id_flag, "-DHOT=stale")[1], box / "rounds.debug")
    box.record(split_program(box, build_id_flag)[0])
    assert hottest(names_in(box, "rounds")).startswith("rounds+0x")
    assert "rounds.debug is from another build" in warnings(box)


def test_a_debug_file_filed_under_the_wrong_build_id_is_refused(box):
    program = box.build("rounds.c", "-s", "-Wl,--build-id")
    box.record(program)
    install_by_build_id(box, box.build("rounds.c", "-DHOT=stale", output="other"), build_id(box, program))
    place(program, box / f"root{program}")
    assert hottest(names_in(box, "rounds", "--symfs", "root")).startswith("rounds+0x")


@pytest.mark.parametrize("damage, name", [("true", "hot"), ("truncate -s 200 mini.xz", r"rounds\+0x\w+")])
def test_minidebuginfo(box, damage, name):
    need("xz")
    program, debug = split_program(box)
    box.shell(f"objcopy -S --keep-symbol=hot {debug} mini && xz mini && {damage} && "
              f"objcopy --add-section .gnu_debugdata=mini.xz {program}")
    box.record(program)
    assert re.fullmatch(name, hottest(names_in(box, "rounds")))


# Demangling


def test_cxx_names_are_short_unless_overloads_would_look_the_same(box):
    box.record(box.build("mangled.cc"))
    assert set(names_in(box, "mangled")) >= {
        "Pair<Pair<int, int>, Pair<int, int> >::work", "(anonymous namespace)::hidden",
        "main::{lambda()#1}::operator()", "shapes::area(int)", "shapes::area(double)", "shapes::alone"}
    assert "_ZN6shapes5aloneEi" in box.counts("sym", "--no-demangle")


def nested_name(depth):
    """The mangled name of Nest<depth>::Type::work() in mangled.cc, which compilers are slow to make."""
    def earlier(number):
        digits = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"
        return f"S{digits[number // 36].strip('0')}{digits[number % 36]}_"

    return "_ZN4PairI" + "S_I" * (depth - 1) + "iiE" + "".join(f"{earlier(n)}E" for n in range(depth - 1)) + "4workEv"


@pytest.mark.parametrize("symbol, shown", [
    ("_ZN6shapes4areaEi.isra.0", "shapes::area"), ("_ZN6shapes4areaEi.constprop.0.cold", "shapes::area"),
    ("_ZN6shapes4areaEi.llvm.123456", "shapes::area"), ("_Znot_mangled", "_Znot_mangled"),
    ("_ZN4core3fmt5write17h0123456789abcdefE.llvm.42", "core::fmt::write"),
    ("_RNvNtCs1234_5crate6module8function.llvm.42", "crate::module::function"),
    (nested_name(2), "Pair<Pair<int, int>, Pair<int, int> >::work"),
    pytest.param(nested_name(40), nested_name(40), id="40 deep"),
    pytest.param(nested_name(300), nested_name(300), id="300 deep"),
])
def test_clones_and_names_too_large_to_spell_out(box, symbol, shown):
    program = box.build("rounds.c")
    box.run("objcopy", f"--redefine-sym=hot={symbol}", program)
    box.record(program)
    assert hottest(box.counts("sym")) == shown


@pytest.mark.parametrize("flags, method, closure", [
    (["-Csymbol-mangling-version=v0"], "<mangled::Holder<u8> as mangled::Work>::work", "mangled::main::{closure#0}"),
    (["-Csymbol-mangling-version=legacy", "-Zunstable-options"], "<mangled::Holder<T> as mangled::Work>::work",
     "mangled::main::{{closure}}"),
], ids=["v0", "legacy"])
def test_rust_names(box, flags, method, closure):
    need("rustc")
    box.run("rustc", "-O", "-Ccodegen-units=16", *flags, PROGRAMS / "mangled.rs", env={"RUSTC_BOOTSTRAP": "1"})
    box.record("./mangled")
    names = names_in(box, "mangled")
    assert names[method] and names[closure], names
    assert not [name for name in names if re.search(r"^_R|^_ZN|\$LT\$|\.llvm\.", name)]


# The kernel


@pytest.fixture
def kallsyms(box):
    """Records in the kernel. Returns the address and the rest of each line of /proc/kallsyms."""
    need_root()
    lines = [line.split(" ", 1) for line in Path("/proc/kallsyms").read_text().splitlines()]
    if not any(int(address, 16) for address, _ in lines):
        pytest.skip("the kernel hides its addresses")
    box.record("--no-symbols", "-e", "cpu-clock:k", box.build("page-toucher.c"), 10000)
    return [(int(address, 16), rest) for address, rest in lines]


def write_kallsyms(box, lines):
    (box / "kallsyms").write_text("".join(f"{address:016x} {rest}\n" for address, rest in lines))
    return "--kallsyms", "kallsyms"


def test_kernel_names_agree_with_kallsyms(box, kallsyms):
    functions = [(address, rest.split()[1]) for address, rest in kallsyms if rest[0] in "tTwW"]
    frames = Counter(sample.frames[0] for sample in box.samples() if sample.frames[0].dso == KERNEL)
    assert frames
    for frame, _ in frames.most_common(10):
        assert (max(address for address, _ in functions if address <= frame.address), frame.symbol) in functions


def test_kallsyms_from_another_boot_is_relocated(box, kallsyms):
    shifted = write_kallsyms(box, [(address - 0x1e00000 if address >> 63 else address, rest)
                                   for address, rest in kallsyms])
    assert names_in(box, KERNEL, *shifted) == names_in(box, KERNEL)


def test_kallsyms_without_addresses_gives_no_names_and_the_reason(box, kallsyms):
    hidden = write_kallsyms(box, [(0, rest) for _, rest in kallsyms])
    names = names_in(box, KERNEL, *hidden)
    assert names and all("0x" in name for name in names)
    assert "no usable addresses" in warnings(box, *hidden)


def test_another_kernels_recording_gets_no_names_from_this_one(box, kallsyms):
    identity = bytes.fromhex(box.perf("buildid-list", "-k").stdout.strip())
    (box / "perf.data").write_bytes((box / "perf.data").read_bytes().replace(identity, identity[::-1]))
    names = names_in(box, KERNEL)
    assert names and all("0x" in name for name in names)
    assert "--kallsyms" in warnings(box)


@pytest.mark.parametrize("attach", [False, True], ids=["loaded while recording", "loaded before"])
def test_a_bpf_program_keeps_its_name_once_unloaded(box, attach):
    need_root()
    program = box.build("bpf-filter.c")
    if box.shell(f"{program} && grep -q 1 /proc/sys/net/core/bpf_jit_kallsyms", status=None).returncode:
        pytest.skip("cannot run a compiled BPF program")
    if attach:
        record_second_round(box, program)
    else:
        box.record(program)
    assert re.fullmatch(r"bpf_prog_[0-9a-f]{16}_busy_filter", hottest(box.counts("sym")))
