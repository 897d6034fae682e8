"""Each target's surroundings and first inputs, all made up here. A function fills the folder and returns the seeds."""

import itertools
import shutil
import struct
import subprocess
from pathlib import Path

import perfdata as data
import test_events
import test_tracepoints
from perfdata import APP, APP_ID, MAIN, PARSE, SCHEDULE, Event, Recording, padded

SUBJECT = Path(__file__).with_name("subject.c")
ID, STREAM_ID, RAW, BRANCHES, REGISTERS, STACK, WEIGHT, DATA_SOURCE = (1 << bit for bit in (6, 9, *range(10, 16)))
CHAINS = data.USUAL | data.CPU | data.CHAIN
GENERATED, MODULE = 0x10000000, 0xffffffffc0000000
START, END, FILE_HASH, TRACKING_LOST, KERNEL_ID, SECTIONS, OBJECT, NAMES, DETAILS, _, NUMBER_NAME = range(1, 12)
CODE = bytes.fromhex("554889e5e8f70000004885c075f65dc3")


def uints(*numbers):
    out = b""
    for number in numbers:
        while number > 127:
            out, number = out + bytes([number & 127 | 128]), number >> 7
        out += bytes([number])
    return out


def add_private(recording, kind, payload=b""):
    head = b"PRFPRIV1" + struct.pack("<QQHHI", 1, 0, kind, 1, len(payload))
    recording.add(data.EVENT_UPDATE, head + payload + bytes(-len(payload) % 8))


def zstd(payload):
    return subprocess.run(["zstd", "-c"], input=payload, stdout=subprocess.PIPE, check=True).stdout


def extend_last(recording, more):
    last = recording.records.pop()
    kind, misc = struct.unpack_from(recording.order + "IH", last)
    recording.add(kind, last[8:] + more, misc)


class StackCopies(Recording):
    """Its samples have registers and a little stack."""

    def __init__(self, machine="x86_64", abi=2, **options):
        self.abi, self.mask = abi, (1 << 33) - 1 if machine == "aarch64" else 0xff0fff
        super().__init__(**{"fields": CHAINS | REGISTERS | STACK, **options})
        self.features[data.ARCH] = self.string(machine)

    def attr(self, event):
        attr = super().attr(event)
        return attr[:80] + self.pack("QI", self.mask, 128) + attr[92:]

    def sample(self, time, ip, **fields):
        super().sample(time, ip, **fields)
        count = bin(self.mask).count("1")
        registers = [0x7000] * count
        registers[32 if count == 33 else 8] = ip
        stack = self.words(*[0x7010, ip + 17] * 8)
        extend_last(self, self.words(self.abi, *registers, len(stack)) + stack + self.words(len(stack)))


def add_rare_records(recording):
    pack, words = recording.pack, recording.words
    for kind, body in [
            (data.LOST, words(1, 5)), (data.LOST_SAMPLES, words(3)), (5, words(1, 1, 1)), (data.SWITCH, b""),
            (15, pack("ii", 200, 200)), (data.NAMESPACES, pack("ii", 100, 100) + words(2, 1, 2, 3, 4)),
            (data.KSYMBOL, pack("QIHH", MODULE + 0x9000, 64, 1, 0) + padded("bpf_prog_1")),
            (data.BPF_EVENT, pack("HHI8x", 1, 0, 7)), (data.CGROUP_EVENT, words(9) + padded("/group")),
            (data.TEXT_POKE, pack("QHH4x", SCHEDULE, 2, 2)), (data.CALLCHAIN_DEFERRED, words(77, 1, MAIN))]:
        recording.add_with_trailer(kind, body, 2 * data.SECOND, 100)
    recording.task(data.FORK, 300, 300, 100, 5)
    recording.task(data.EXIT, 200, 200, 100, 3 * data.SECOND)
    recording.mmap2("/bin/app", APP, 0x2000, 300, build_id=APP_ID, time=6)
    recording.mmap2("[vdso]", 0x7fff0000, 0x2000, inode=5)
    recording.mmap2("//anon", GENERATED, 0x2000)
    recording.mmap("/lib/modules/kernel/mod.ko", MODULE, 0x1000, pid=-1)
    recording.round()
    recording.sample(2 * data.SECOND - 1, SCHEDULE, chain=[data.IN_KERNEL, MODULE, data.DEFERRED, 77])
    recording.add(data.EVENT_UPDATE, words(2, 1) + padded("renamed"))
    recording.add(data.AUXTRACE, words(8, 0, 0, 0, 0))
    recording.records.append(bytes(8))
    return recording


def add_rare_features(recording):
    pack, words, string = recording.pack, recording.words, recording.string
    recording.features.update({
        8: string("processor"), 10: words(1 << 20), 13: (pack("I", 1) + string("0-3")) * 2 + bytes(32),
        14: pack("II2Q", 1, 0, 9, 8) + string("0-3"), 16: pack("II", 1, 4) + string("cpu"), 23: words(1),
        28: pack("I", 1) + string("branches") + string("32"), 29: pack("II2Q", 1, 1, 10 ** 18, 5)})
    return recording


def add_private_records(recording):
    for kind, payload in [
            (START, b""), (FILE_HASH, struct.pack("<IIQQB16x", 8, 1, 5, 7, 16)), (TRACKING_LOST, bytes(8)),
            (KERNEL_ID, struct.pack("<QB20s", MODULE, 20, APP_ID)), (NUMBER_NAME, struct.pack("<II", 1, 0) + b"me\0"),
            (SECTIONS, struct.pack("<QQ", MODULE, MODULE) + b".text\0"),
            (OBJECT, struct.pack("<QiIB", MAIN, 100, 1, data.USER))]:
        add_private(recording, kind, payload)
    closing = len(recording.records)
    add_private(recording, NAMES, zstd(NAME_GROUPS))
    add_private(recording, DETAILS, struct.pack("<I", 1) + zstd(KEPT))
    add_private(recording, END, struct.pack("<Q", sum(map(len, recording.records[closing:]))))
    return recording


def recordings_of_each_kind(folder, order):
    yield add_rare_features(data.workload(folder, order=order))
    yield add_rare_records(data.workload(folder, CHAINS, order=order))
    yield add_private_records(data.workload(folder, CHAINS, order=order))
    yield data.workload(folder, CHAINS, order=order).compress(data.COMPRESSED2 if order == "<" else data.COMPRESSED)

    group = data.started(folder, events=[Event(name, 1, 0, 15) for name in "ab"], fields=CHAINS | data.READ,
                         order=order)
    group.group()
    for time in 1, 2:
        group.sample(time, MAIN, read=[2, 9, 9, time, 1, time * 5, 2], chain=[data.IN_USER, MAIN])
    yield group

    wide = data.started(folder, fields=CHAINS | data.ADDR | RAW | BRANCHES | WEIGHT | DATA_SOURCE, order=order)
    wide.sample(1, PARSE, addr=APP + 0x2000)
    extend_last(wide, wide.pack("II", 4, 0) + wide.words(2, MAIN, PARSE, 1, PARSE, MAIN, 0x52, 30, 0x68100142))
    yield wide

    copies = StackCopies(order=order)
    copies.mmap("/bin/app", APP, 0x2000)
    copies.sample(1, PARSE)
    yield copies


def recording(folder):
    made = [*recordings_of_each_kind(folder, "<"), *recordings_of_each_kind(folder, ">")]
    old = data.workload(folder, attr_size=64)
    return [*(each.file() for each in made), *(each.pipe() for each in made), old.file(header_size=72),
            old.file(unfinished=True)]


def compressed(folder):
    empty = Recording(fields=CHAINS)
    empty.features[data.COMPRESSION] = empty.pack("5I", 0, 1, 1, 1, 528384)
    (folder / "head").write_bytes(empty.pipe())
    return [b"".join(add(data.workload(folder, CHAINS)).records) for add in (add_rare_records, add_private_records)]


FORMATS = [test_tracepoints.FIELDS + printing + "\n" for printing in (
    test_tracepoints.PRINT, '"%s %*d", __print_dynamic_array(text, 1), REC->length, REC->bytes[1]',
    '"%s %s", __print_hex(REC->bytes, REC->length), __print_array(REC->bytes, 2, 2)',
    '"%s %s %pI4", __print_flags(REC->id, "|", {1, "A"}, {2, "B"}), REC->id > 1 ? '
    '__print_symbolic((int)REC->id / 2, {19, "C"}) : "none", REC->bytes')]


def formats(folder):
    raws = [test_tracepoints.fields(), test_tracepoints.fields(length=-1), b"\7\0" + b"\xff" * 42, b"\7\0\0\0"]
    stream = test_tracepoints.synthetic(folder, None, raws)
    (folder / "tail").write_bytes(b"".join(stream.records))
    stream.records = []
    (folder / "head").write_bytes(stream.pipe())
    return [text.encode() for text in FORMATS]


def tracepoints(folder):
    made = [test_tracepoints.synthetic(folder, text) for text in FORMATS]
    for each in made:
        each.features = {bit: each.features[bit] for bit in (test_tracepoints.TRACING_DATA, data.EVENT_DESC)}
        del each.records[1:-1]
    return [each.pipe() for each in made]


# Functions of object 1, the program; then those of object 2, which is generated code, with their placements.
NAME_GROUPS = (uints(1, 2, 0x1000, 0x100, 0, 0x100, 0x100, 0) + b"main\0_ZN1a5parseIiEEvT_\0" + uints(0) +
               uints(2, 2, 1 << 60, 64, 0, 1 << 32, 64, 0) + b"JS:hot\0\0" +
               uints(2, 0, GENERATED * 2, 64, 1 << 61, 6, 32, 64, 1 << 33))
KEPT = (uints(5, 1) + b"/src/a.c\0" + uints(16) + bytes(17) + uints(2, 1) + b"int main()\0" + uints(1) + b"\tf();\0" +
        uints(2) + b"".join(b"_Z1fv\0" + uints(1, 2) + b"f\0" + uints(1, 1, outer) for outer in (0, 1)) +
        uints(1, 0x1000, 32) + b"main\0" + uints(1, 1, 32) + CODE * 2 + uints(62, 0x1000) + b".text\0" +
        uints(1, 4) + b"parse\0" + uints(0, 0, 0x200) + uints(3, 0, 1, 1, 1, 0, 16, 1, 1, 2, 2, 16, 0, 0, 0, 0))


def surround(folder, with_names):
    """The records before and after those that a target makes. The program's file is absent."""
    stream = data.started(folder, fields=CHAINS)
    shutil.rmtree(folder / "root/bin")
    stream.mmap2("//anon", GENERATED, 0x2000)
    for number, address in (1, MAIN), (2, GENERATED):
        add_private(stream, OBJECT, struct.pack("<QiIB", address, 100, number, data.USER))
    if with_names:
        add_private(stream, NAMES, zstd(NAME_GROUPS))
    (folder / "head").write_bytes(stream.pipe())
    stream.records = []
    for time, ip in enumerate([APP + 0x1004, MAIN, PARSE, GENERATED + 4, GENERATED + 40], 1):
        stream.sample(time, ip, chain=[data.IN_USER, ip, APP + 0x1009])
    (folder / "tail").write_bytes(b"".join(stream.records))


def names(folder):
    surround(folder, with_names=False)
    return [NAME_GROUPS]


def details(folder):
    surround(folder, with_names=True)
    return [KEPT]


class Monotonic(Recording):
    """On the clock that a jitdump's times are on."""

    def attr(self, event):
        attr = bytearray(super().attr(event))
        attr[43] |= 2
        attr[92] = 1
        return bytes(attr)


def run_generated_code(folder, *paths):
    (folder / "root/tmp").mkdir(parents=True)
    (folder / "kallsyms").touch()
    made = Monotonic(fields=CHAINS)
    for index, path in enumerate(["//anon", *paths]):
        made.mmap2(path, GENERATED + index * 0x2000, 0x2000)
    for time in range(1, 12):
        made.sample(time * 10, GENERATED + time * 7, chain=[data.IN_USER, GENERATED + time * 7, GENERATED + 9])
    made.save(folder)


def jitdump(folder):
    def dump(order):
        def entry(kind, time, layout, *values, rest=b""):
            body = struct.pack(order + layout, *values) + rest
            return struct.pack(order + "IIQ", kind, 16 + len(body), time) + body

        lines = b"".join(struct.pack(order + "QII", GENERATED + 0x40 + at, at + 1, 0) + path
                         for at, path in ((0, b"file:///a.js\0"), (9, b"\xff\0")))
        return (struct.pack(order + "6I2Q", 0x4a695444, 1, 40, 62, 0, 100, 0, 0) +
                entry(2, 1, "QQ", GENERATED, 2, rest=lines) +
                entry(0, 2, "II4Q", 100, 100, GENERATED, GENERATED, 32, 1, rest=b"JS:hot\0" + CODE * 2) +
                entry(1, 45, "II5Q", 100, 100, 0, GENERATED, GENERATED + 48, 32, 1) + entry(3, 200, ""))

    run_generated_code(folder, "/jit-100.dump")
    return [dump("<"), dump(">")]


def perf_map(folder):
    run_generated_code(folder)
    return [b"10000000 20 JS:hot a.js:1\n0x10000010 0x30 _ZN1a1bEv \r\n10000040 40 py::f\nbad\n"]


def kallsyms(folder):
    made = data.workload(folder, CHAINS)
    made.mmap("[mod]", MODULE, 0x1000, pid=-1)
    made.sample(2 * data.SECOND, MODULE + 0x20, chain=[data.IN_KERNEL, MODULE + 0x20, SCHEDULE])
    made.save(folder)
    return [(folder / "kallsyms").read_bytes() + b"ffffffff81000100 W alias\r\nffffffff81000000 T _stext\n"
            b"ffffffffc0000000 t first\t[mod]\nffffffffc0000010 T second\t[mod]\nffffffffc0000100 d data\t[other]\n"]


def elf(folder):
    def build(compiler, *flags):
        subprocess.run([compiler, "-O2", "-g", "-fPIC", "-nostdlib", "-fuse-ld=lld", f"-Wl,--build-id=0x{APP_ID.hex()}",
                        "-Wl,-z,norelro,-z,max-page-size=16,-z,common-page-size=16", "-fno-ident",
                        f"-fdebug-prefix-map={SUBJECT.parent}=/src", SUBJECT.name, "-o", folder / "built", *flags],
                       cwd=SUBJECT.parent, check=True)
        return (folder / "built").read_bytes()

    data.install(folder, "/src/subject.c", SUBJECT.read_bytes())
    data.install(folder, "/bin/app", b"")
    (folder / "kallsyms").touch()
    for name, machine, abi in ("perf", "x86_64", 2), ("arm64", "aarch64", 2), ("i386", "x86_64", 1):
        made = StackCopies(machine, abi)
        made.mmap("/bin/app", APP, 0x4000)
        for offset in range(0x300, 0x680, 12):
            made.sample(offset, APP + offset, chain=[data.IN_USER, APP + offset] if name == "perf" else [])
        (folder / f"{name}.data").write_bytes(made.file())
    made = Recording()
    made.list_build_id("/bin/app", APP_ID, data.KERNEL)
    made.mmap("/bin/app", MODULE, 0x1000, pid=-1)
    add_private(made, SECTIONS, struct.pack("<QQ", MODULE, MODULE) + b".text\0")
    for offset in range(0, 0x100, 24):
        made.sample(offset + 1, MODULE + offset)
    (folder / "module.data").write_bytes(made.file())
    processors = [f"--target={processor}-linux-gnu" for processor in ("x86_64", "aarch64", "i386")]
    return [build("gcc", "-shared"), build("gcc", "-shared", "-gdwarf-4", "-O0", "-fno-asynchronous-unwind-tables"),
            build("gcc", "-shared", "-s"), build("clang", "-shared", "-Wl,--compress-debug-sections=zlib"),
            build("clang", "-shared", "-DODDITIES", "--target=x86_64-linux-gnu"),
            *(build("clang", *flags) for flags in itertools.product(processors, ["-shared", "-r"]))]


def events(folder):
    files = {"sys/devices/system/cpu/online": "0-1", "tracing/events/sched/sched_switch/id": 7,
             "tracing/events/sched/sched_wakeup/id": 8}
    for pmu, contents in {**test_events.MACHINES["intel"], "amd": test_events.MACHINES["amd"]["cpu"]}.items():
        files.update({f"sys/bus/event_source/devices/{pmu}/{name}": text for name, text in contents.items()})
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(f"{text}\n")
    return [b"cycles:uppp,{instructions,r1a8}:kS\na,,b", b"cpu_core/event=0x28,umask=3,inv,ldlat=30,mem-loads/u",
            b"cycles/period=1234,name='a,b',call-graph=dwarf,stack-size=4096,freq=9/", b"mem:0x1000/8:rw:u",
            b"sched:sched_*,L1-dcache-load-misses", b"imc/cas_count_read/,uncore_*/config1=2/,amd/asks,umask=2/",
            b"group{cpu-clock,faults:D}", b"INST_RETIRED:ANY_P:c=1:u"]


def probes(_):
    return [b"group:event=work@a.c:12 n=item->next.cells[-1]:x32 $retval %ax:u8 +8(%sp):string $vars", b"work+0x10",
            b"a::f(char*)%return text@user:ustring", b"%provider:mark*", b"a.c:3-9", b"work:1+4", b"!(a*|b?)&[c-d]"]


# With what the first command prints for the first seed, which shows that inputs get as far as the parser.
TARGETS = {
    "recording": (recording, "parse"), "compressed": (compressed, "parse"), "tracepoints": (tracepoints, "NR 39 by"),
    "names": (names, "JS:hot"), "details": (details, "a.c:2"), "jitdump": (jitdump, "a.js:1"),
    "perf-map": (perf_map, "JS:hot"), "kallsyms": (kallsyms, "second"), "elf": (elf, "(inlined)"),
    "formats": (formats, "NR 39 by"), "events": (events, None), "probes": (probes, None),
}
