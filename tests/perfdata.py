"""Builds synthetic recordings, and the ELF files they name, without the perf under test."""

import struct
import subprocess
from collections import namedtuple

from harness import need

# Record types.
MMAP, LOST, COMM, EXIT, FORK, SAMPLE, MMAP2, LOST_SAMPLES, SWITCH, NAMESPACES = 1, 2, 3, 4, 7, 9, 10, 13, 14, 16
KSYMBOL, BPF_EVENT, CGROUP_EVENT, TEXT_POKE, CALLCHAIN_DEFERRED = 17, 18, 19, 20, 22
HEADER_ATTR, FINISHED_ROUND, AUXTRACE, EVENT_UPDATE, HEADER_FEATURE = 64, 68, 71, 78, 80
COMPRESSED, FINISHED_INIT, COMPRESSED2 = 81, 82, 83
# The fields of a sample.
IP, TID, TIME, ADDR, READ, CHAIN, CPU, PERIOD, IDENTIFIER = (1 << bit for bit in (0, 1, 2, 3, 4, 5, 7, 8, 16))
USUAL = IP | TID | TIME | PERIOD | IDENTIFIER
# Features.
BUILD_ID, HOSTNAME, OSRELEASE, ARCH, NRCPUS, CMDLINE, EVENT_DESC, GROUP_DESC = 2, 3, 4, 6, 7, 11, 12, 17
SAMPLE_TIME, DIR_FORMAT, COMPRESSION, CLOCK_DATA = 21, 24, 27, 29
# CPU modes, and their markers in a call chain.
KERNEL, USER = 1, 2
IN_KERNEL, IN_USER, DEFERRED = (2 ** 64 - marker for marker in (128, 512, 640))

SECOND, MILLISECOND = 10 ** 9, 10 ** 6

Event = namedtuple("Event", "name type config read_format", defaults=(1, 0, 0))
CPU_CLOCK, PAGE_FAULTS = Event("cpu-clock"), Event("page-faults", 1, 2)


def padded(text, unit=8):
    """A string with its NUL, as a whole number of units."""
    text = text if isinstance(text, bytes) else text.encode()
    return text + bytes(unit - len(text) % unit)


class Recording:
    """Add records, then take the bytes from file() or pipe(). `order` is "<" or ">". Event n has the id n + 1."""

    def __init__(self, events=(CPU_CLOCK,), fields=USUAL, order="<", attr_size=128):
        self.events, self.fields, self.order, self.attr_size = events, fields, order, attr_size
        self.records = []
        self.features = {HOSTNAME: self.string("testhost"), OSRELEASE: self.string("5.0.0-test"),
                         ARCH: self.string("x86_64"), NRCPUS: self.pack("II", 4, 4),
                         CMDLINE: self.pack("I", 2) + self.string("perf") + self.string("record"),
                         EVENT_DESC: self.pack("II", len(events), attr_size)}
        for index, event in enumerate(events):
            self.features[EVENT_DESC] += (self.attr(event) + self.pack("I", 1) + self.string(event.name) +
                                          self.pack("Q", index + 1))

    def pack(self, layout, *values):
        return struct.pack(self.order + layout, *values)

    def words(self, *values):
        return self.pack(f"{len(values)}Q", *values)

    def string(self, text):
        return self.pack("I", len(padded(text, 64))) + padded(text, 64)

    def attr(self, event):
        flags = 1 << 18  # sample_id_all
        if self.order == ">":
            flags = int(f"{flags:064b}"[::-1], 2)
        return self.pack("II5Q", event.type, self.attr_size, event.config, 1000, self.fields, event.read_format,
                         flags).ljust(self.attr_size, b"\0")

    def record(self, kind, body=b"", misc=0):
        return self.pack("IHH", kind, misc, 8 + len(body)) + body

    def add(self, kind, body=b"", misc=0):
        self.records.append(self.record(kind, body, misc))

    def _present(self, *parts):
        return b"".join(part for field, part in parts if self.fields & field)

    def add_with_trailer(self, kind, body, time=0, pid=0, tid=None, misc=0):
        self.add(kind, body + self._present((TID, self.pack("ii", pid, pid if tid is None else tid)),
                                            (TIME, self.words(time)), (CPU, bytes(8)), (IDENTIFIER, self.words(1))),
                 misc)

    def sample(self, time, ip, pid=100, tid=None, period=1000, cpu=0, addr=0, chain=(), read=(), event=0):
        """`chain` and `read` are the words of those fields; an `ip` in the upper half is the kernel's."""
        self.add(SAMPLE, self._present(
            (IDENTIFIER, self.words(event + 1)), (IP, self.words(ip)), (TID, self.pack("ii", pid, tid or pid)),
            (TIME, self.words(time)), (ADDR, self.words(addr)), (CPU, self.pack("II", cpu, 0)),
            (PERIOD, self.words(period)), (READ, self.words(*read)), (CHAIN, self.words(len(chain), *chain))),
            KERNEL if ip >> 63 else USER)

    def comm(self, name, pid=100, tid=None, time=0):
        self.add_with_trailer(COMM, self.pack("ii", pid, tid or pid) + padded(name), time, pid, tid)

    def task(self, kind, pid, tid, parent, time):
        """A FORK or an EXIT."""
        self.add_with_trailer(kind, self.pack("4iQ", pid, parent, tid, parent, time), time, pid, tid)

    def mmap(self, path, start, size, pid=100, offset=0, time=0):
        """A pid of -1 is the kernel."""
        body = self.pack("ii3Q", pid, max(pid, 0), start, size, offset) + padded(path)
        self.add_with_trailer(MMAP, body, time, pid, misc=KERNEL if pid < 0 else USER)

    def mmap2(self, path, start, size, pid=100, offset=0, time=0, inode=0, build_id=b"", protection=5):
        identity = self.pack("B3x20s", len(build_id), build_id) if build_id else self.pack("IIQQ", 8, 1, inode, 7)
        body = self.pack("ii3Q", pid, pid, start, size, offset) + identity + self.pack("II", protection, 2)
        misc = USER | (0x4000 if build_id else 0) | (0 if protection & 4 else 0x2000)
        self.add_with_trailer(MMAP2, body + padded(path), time, pid, misc=misc)

    def round(self):
        self.add(FINISHED_ROUND)

    def list_build_id(self, path, build_id, mode=USER):
        entry = self.record(0, self.pack("i20sB3x", -1, build_id, len(build_id)) + padded(path, 64), mode | 0x8000)
        self.features[BUILD_ID] = self.features.get(BUILD_ID, b"") + entry

    def group(self, name="{anon_group}"):
        """Makes all the events one group."""
        self.features[GROUP_DESC] = self.pack("I", 1) + self.string(name) + self.pack("II", 0, len(self.events))

    def compress(self, kind=COMPRESSED, payload_size=4096, frame_size=None):
        """Replaces the records by payloads of one zstd frame, or of one for each `frame_size` bytes."""
        need("zstd")
        plain = b"".join(self.records)
        self.records = []
        self.features[COMPRESSION] = self.pack("5I", 0, 1, 1, 1, 528384)
        for frame in pieces(plain, frame_size or len(plain)):
            packed = subprocess.run(["zstd", "-c"], input=frame, stdout=subprocess.PIPE, check=True).stdout
            for payload in pieces(packed, payload_size):
                aligned = self.words(len(payload)) + payload + bytes(-len(payload) % 8)
                self.add(kind, payload if kind == COMPRESSED else aligned)
        return self

    def data_offset(self, header_size=104):
        return header_size + len(self.events) * (8 + self.attr_size + 16)

    def file(self, magic=None, header_size=104, long_size=8, unfinished=False):
        """`long_size` is that of the writer's bitmap words. `unfinished` is how a killed upstream leaves it."""
        count, data = len(self.events), b"".join(self.records)
        attrs = b"".join(self.attr(event) + self.words(header_size + 8 * index, 8)
                         for index, event in enumerate(self.events))
        features = sorted(self.features.items()) if header_size > 72 else []
        bitmap = sum(1 << bit for bit, _ in features).to_bytes(32, "little")
        if self.order == ">":
            bitmap = b"".join(word[::-1] for word in pieces(bitmap, long_size))
        start = self.data_offset(header_size)
        header = (magic or self.magic()) + self.words(header_size, self.attr_size + 16, header_size + 8 * count,
                                                      len(attrs), start, 0 if unfinished else len(data), 0, 0)
        table = bodies = b""
        for _, body in [] if unfinished else features:
            table += self.words(start + len(data) + 16 * len(features) + len(bodies), len(body))
            bodies += body
        return (header + bitmap)[:header_size] + self.words(*range(1, count + 1)) + attrs + data + table + bodies

    def magic(self):
        return b"PERFILE2" if self.order == "<" else b"2ELIFREP"

    def pipe(self):
        attrs = [self.record(HEADER_ATTR, self.attr(event) + self.words(index + 1))
                 for index, event in enumerate(self.events)]
        features = [self.record(HEADER_FEATURE, self.words(bit) + body) for bit, body in sorted(self.features.items())]
        return self.magic() + self.words(16) + b"".join(attrs + features + self.records)

    def folder(self, path, rings):
        """This recording's records go into `data`; `rings` has a list of records for each further file."""
        path.mkdir()
        self.features[DIR_FORMAT] = self.words(1)
        (path / "data").write_bytes(self.file())
        for index, records in enumerate(rings):
            (path / f"data.{index}").write_bytes(b"".join(records))

    def save(self, box, **options):
        (box / "perf.data").write_bytes(self.file(**options))
        return self


def pieces(data, size):
    return [data[start:start + size] for start in range(0, len(data), size)]


def elf(functions, variables=(), build_id=b""):
    """A library with addresses as offsets. Function n is at 0x1000 + n * 0x100, variable n at 0x2000 + n * 8."""
    names, symbols = b"\0", bytes(24)
    for group, kind, section, start, size in (functions, 2, 1, 0x1000, 0x100), (variables, 1, 2, 0x2000, 8):
        for index, name in enumerate(group):
            symbols += struct.pack("<IBBHQQ", len(names), 0x10 | kind, 0, section, start + index * size, size)
            names += padded(name, 1)
    note = struct.pack("<III4s", 4, len(build_id), 3, b"GNU") + build_id if build_id else b""
    section_names = b"\0.text\0.data\0.note.gnu.build-id\0.symtab\0.strtab\0.shstrtab\0"
    sections = [  # type, flags, offset, size, link, info, entry size
        (1, 6, 0x1000, 0x1000, 0, 0, 0), (1, 3, 0x2000, 0x1000, 0, 0, 0), (7, 2, 0x200, len(note), 0, 0, 0),
        (2, 0, 0x3000, len(symbols), 5, 1, 24), (3, 0, 0x3000 + len(symbols), len(names), 0, 0, 0),
        (3, 0, 0x300, len(section_names), 0, 0, 0)]
    segments = [(1, 5, 0, 0x2000), (1, 6, 0x2000, 0x1000), (4, 4, 0x200, len(note))]  # type, flags, offset, size
    image = struct.pack("<16sHHIQQQI6H", b"\x7fELF\2\1\1", 3, 62, 1, 0, 64, 0x400, 0, 64, 56, 3, 64, 7, 6)
    for kind, flags, offset, size in segments:
        image += struct.pack("<II6Q", kind, flags, offset, offset, offset, size, size, 4)
    image = ((image.ljust(0x200, b"\0") + note).ljust(0x300, b"\0") + section_names).ljust(0x440, b"\0")
    for name, (kind, flags, offset, size, link, info, entry) in zip(section_names.split(b"\0")[1:], sections):
        image += struct.pack("<II4QIIQQ", section_names.index(name), kind, flags, offset if flags else 0, offset, size,
                             link, info, 4, entry)
    return image.ljust(0x3000, b"\0") + symbols + names


# The workload that most tests of the reading commands share.
APP, LIBRARY, KERNEL_TEXT = 0x400000, 0x7f0000000000, 0xffffffff81000000
MAIN, PARSE, RENDER = APP + 0x1010, APP + 0x1110, APP + 0x1210
COPY, SCHEDULE = LIBRARY + 0x1010, KERNEL_TEXT + 0x110
APP_ID, LIBRARY_ID = b"\xa1" * 20, b"\xb2" * 20
NAMES = ("--symfs", "root", "--kallsyms", "kallsyms")


def install(box, path, image):
    """Puts a file where NAMES makes perf look for it."""
    target = box / "root" / path.lstrip("/")
    target.parent.mkdir(parents=True, exist_ok=True)
    target.write_bytes(image)


def started(box, **options):
    """No samples yet. Process 100, "app", has a thread 101, "worker"; process 200 is "tool". Read it with NAMES."""
    install(box, "/bin/app", elf(["main", "parse", "render"], ["counter", "table"], APP_ID))
    install(box, "/lib/libcopy.so", elf(["copy"], build_id=LIBRARY_ID))
    (box / "kallsyms").write_text("ffffffff81000000 T _text\nffffffff81000100 T schedule\nffffffff81000200 T _etext\n")
    recording = Recording(**options)
    recording.list_build_id("/bin/app", APP_ID)
    recording.list_build_id("/lib/libcopy.so", LIBRARY_ID)
    recording.mmap("[kernel.kallsyms]_text", KERNEL_TEXT, 0x1000, pid=-1, offset=KERNEL_TEXT)
    for pid, name in (100, "app"), (200, "tool"):
        recording.comm(name, pid)
        recording.mmap("/bin/app", APP, 0x2000, pid)
        recording.mmap("/lib/libcopy.so", LIBRARY, 0x2000, pid)
    recording.comm("worker", 100, 101)
    return recording


def workload(box, fields=USUAL | CPU, **options):
    """Six samples, 100 ms apart from 1 s on, whose periods add up to 10,000."""
    recording = started(box, fields=fields, **options)
    for index, (ip, pid, tid, cpu, period) in enumerate([
            (PARSE, 100, 100, 0, 3000), (PARSE, 100, 100, 1, 1000), (RENDER, 100, 101, 1, 2500),
            (COPY, 200, 200, 2, 2000), (SCHEDULE, 100, 100, 0, 1100), (MAIN, 200, 200, 3, 400)]):
        chain = [IN_KERNEL, ip, IN_USER, MAIN + 8] if ip == SCHEDULE else [IN_USER, ip] + [MAIN + 8] * (ip != MAIN)
        recording.sample(SECOND + index * 100 * MILLISECOND, ip, pid, tid, period, cpu, APP + 0x2000, chain)
    recording.features[SAMPLE_TIME] = recording.words(SECOND, 1500 * MILLISECOND)
    return recording
