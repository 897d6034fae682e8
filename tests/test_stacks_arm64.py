"""arm64 stack copies, read on any host. An emulated program supplies them, each with the chain that libgcc finds."""

import re
import shutil
import struct
from pathlib import Path

import pytest

import perfdata as data
from harness import need

SYSROOT = Path("/usr/aarch64-linux-gnu")
REGISTERS, STACK = 1 << 12, 1 << 13
USER_CONTEXT = 2 ** 64 - 512
TRUNCATED = ("[unknown]", 0x100)
NO_FRAME_POINTERS, FRAME_POINTERS = "-fomit-frame-pointer", "-fno-omit-frame-pointer"
SIGNED = "-mbranch-protection=standard"
NO_TABLES = ("-fno-asynchronous-unwind-tables", "-fno-unwind-tables")


class StackCopies(data.Recording):
    """What upstream's `record --call-graph dwarf` writes on arm64."""

    def __init__(self):
        super().__init__(fields=data.USUAL | data.CHAIN | REGISTERS | STACK)
        self.features[data.ARCH] = self.string("aarch64")

    def attr(self, event):
        attr = bytearray(super().attr(event))
        attr[42] |= 0x40  # exclude_callchain_user
        struct.pack_into("<QI", attr, 80, 2 ** 33 - 1, 16384)
        return bytes(attr)

    def copy(self, registers, stack):
        head = self.words(1) + registers[-8:] + self.pack("ii", 100, 100) + self.words(len(self.records), 1000, 0)
        size = self.words(len(stack))
        self.add(data.SAMPLE, head + self.words(2) + registers + size + stack + size, data.USER)


class FramePointers(StackCopies):
    """What `record --call-graph fp` gets from arm64's kernel: the chain of frame records, and the link register."""

    def attr(self, event):
        attr = bytearray(data.Recording.attr(self, event))
        struct.pack_into("<Q", attr, 24, data.USUAL | data.CHAIN | REGISTERS)
        struct.pack_into("<Q", attr, 80, 1 << 30)
        return bytes(attr)

    def copy(self, registers, stack):
        frame, link, sp, pc = struct.unpack("<4Q", registers[-32:])
        chain = [USER_CONTEXT, pc]
        while 0 <= frame - sp <= len(stack) - 16:
            frame, caller = struct.unpack_from("<2Q", stack, frame - sp)
            chain.append(caller)
        head = self.words(1, pc) + self.pack("ii", 100, 100) + self.words(len(self.records), 1000)
        self.add(data.SAMPLE, head + self.words(len(chain), *chain, 2, link), data.USER)


def build(box, *flags, output="sampler"):
    need("clang", "ld.lld", "qemu-aarch64", "readelf")
    if not (SYSROOT / "lib/crt1.o").exists() or not any(Path("/usr/lib/gcc-cross").glob("aarch64*/*/libgcc_eh.a")):
        pytest.skip("libc6-dev-arm64-cross or libgcc-12-dev-arm64-cross is not installed")
    # With separate-code, builds that differ only in their rules have their code at the same addresses.
    return box.build("arm64-sampler.c", "--target=aarch64-linux-gnu", "-D_GNU_SOURCE", "-fuse-ld=lld",
                     "-Wl,--build-id,-z,separate-code", *flags, compiler="clang", output=output)


def record(box, case, *flags, shown_with=(), count=600, copy_size=None, form=StackCopies):
    """Writes perf.data, and returns each sample's true chain as (file, offset) pairs, innermost first.

    perf gets a build with the further flags `shown_with`. The emulator interrupts only where a basic block starts,
    which is as well: clang 14's rules are wrong inside prologues and epilogues.
    """
    program = build(box, *flags)
    shown = build(box, *flags, *shown_with, output="shown") if shown_with else program
    output = box.run("qemu-aarch64", "-cpu", "max,pauth-impdef=on,sve=off", "-L", SYSROOT, "-E", "LD_BIND_NOW=1",
                     program, case, count).stdout
    recording, maps, chains = form(), [], []
    recording.comm("sampler")
    for kind, *words in map(str.split, output.splitlines()):
        if kind == "map" and "/" in words[3]:
            (start, size, offset), name = (int(word, 16) for word in words[:3]), Path(words[3]).name
            (box / "root").mkdir(exist_ok=True)
            file = shutil.copy(shown if name == "sampler" else SYSROOT / "lib" / name, box / "root" / name)
            build_id = re.search(r"Build ID: (\w+)", box.run("readelf", "-n", file).stdout)[1]
            recording.mmap2(f"/{name}", start, size, offset=offset, build_id=bytes.fromhex(build_id))
            recording.list_build_id(f"/{name}", bytes.fromhex(build_id))
            maps.append((name, start, size, offset))
        elif kind == "sample":
            registers, stack, chain = map(bytes.fromhex, words)
            recording.copy(registers, stack[:copy_size])
            chains.append([(name, address - start + offset) for address, in struct.iter_unpack("<Q", chain)
                           for name, start, size, offset in maps if 0 <= address - start < size])
    recording.save(box)
    return chains


def unwound(box):
    return [sample.frames for sample in box.samples("--symfs", "root")]


def places(frames):
    return [(Path(frame.dso).name, frame.address) for frame in frames]


def names(frames):
    return " ".join(frame.symbol for frame in reversed(frames))


def assert_same(box, chains):
    """Returns the distinct stacks as text, outermost first."""
    stacks = unwound(box)
    assert len(stacks) == len(chains)
    wrong = {places(frames)[0]: (names(frames), chain) for frames, chain in zip(stacks, chains)
             if places(frames) != chain}
    assert not wrong, "\n".join(f"{ours} should be {chain}" for ours, chain in list(wrong.values())[:3])
    assert {frames[-1].symbol for frames in stacks} == {"_start"}
    return "\n".join({names(frames) for frames in stacks})


@pytest.mark.parametrize("flags", [
    [NO_FRAME_POINTERS], [FRAME_POINTERS], ["-O0"], [NO_FRAME_POINTERS, "-static"], [NO_FRAME_POINTERS, SIGNED],
    [FRAME_POINTERS, SIGNED],
], ids=" ".join)
def test_leaves_recursion_and_alloca(box, flags):
    assert "recurse recurse with_alloca leaf" in assert_same(box, record(box, "calls", *flags))


def test_rules_in_debug_frame(box):
    assert_same(box, record(box, "calls", NO_FRAME_POINTERS, shown_with=NO_TABLES))


@pytest.mark.parametrize("flags", [[NO_FRAME_POINTERS], [FRAME_POINTERS], [NO_FRAME_POINTERS, SIGNED]], ids=" ".join)
def test_libc_its_callbacks_and_plt_stubs(box, flags):
    stacks = assert_same(box, record(box, "libc", *flags, count=1500))
    assert re.search(r"main libc qsort.* compare strcmp@plt$", stacks, re.MULTILINE)


@pytest.mark.parametrize("flags", [[NO_FRAME_POINTERS], [FRAME_POINTERS, SIGNED]], ids=" ".join)
def test_nested_signal_handlers(box, flags):
    stacks = assert_same(box, record(box, "signals", *flags, count=400))
    assert re.search(r"main signals .* trampoline outer_handler .* trampoline inner_handler calls", stacks)


@pytest.mark.parametrize("flags", [[FRAME_POINTERS], [FRAME_POINTERS, SIGNED]], ids=" ".join)
def test_assembly_with_no_rules(box, flags):
    stacks = assert_same(box, record(box, "assembly", *flags, shown_with=["-DBARE"]))
    assert "main assembly bare_leaf" in stacks and "main assembly framed leaf" in stacks


def test_assembly_with_no_rules_below_code_with_no_frame_pointer(box):
    """A frame record does not say how large its frame is, so the caller's rules have no sp to start from."""
    chains = record(box, "assembly", NO_FRAME_POINTERS, shown_with=["-DBARE"])
    for frames, chain in zip(unwound(box), chains, strict=True):
        assert places(frames) in (chain, chain[:len(frames) - 1] + [TRUNCATED]), names(frames)


def test_frame_pointers_alone(box):
    assert_same(box, record(box, "calls", FRAME_POINTERS, shown_with=[*NO_TABLES, "-g0"]))


def test_the_link_register_completes_the_kernels_chain(box):
    chains = record(box, "calls", FRAME_POINTERS, "-momit-leaf-frame-pointer", form=FramePointers)
    stacks = unwound(box)
    assert any(frames[0].symbol == "leaf" for frames in stacks)
    for frames, chain in zip(stacks, chains, strict=True):
        depth = [frame.symbol for frame in frames].index("main") + 1
        assert places(frames)[:depth] == chain[:depth], names(frames)


def test_with_neither_rules_nor_frame_pointers_no_caller_is_invented(box):
    chains = record(box, "calls", NO_FRAME_POINTERS, shown_with=[*NO_TABLES, "-g0"])
    for frames, chain in zip(unwound(box), chains, strict=True):
        assert set(places(frames)) <= {*chain, TRUNCATED}, names(frames)


def test_a_short_copy_gives_the_inner_frames_and_a_mark(box):
    chains = record(box, "calls", NO_FRAME_POINTERS, copy_size=128)
    for frames, chain in zip(unwound(box), chains, strict=True):
        assert places(frames) == chain[:len(frames) - 1] + [TRUNCATED]
