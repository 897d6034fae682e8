"""What files from someone else, and links that someone else has laid, cannot make perf do."""

import base64
import gzip
import io
import os
import re
import shutil
import stat
import struct
import tarfile

import pytest

import perfdata
from harness import NOBODY, PERF, need, need_root, need_sampling
from perfdata import APP, APP_ID, CHAIN, CPU, IN_USER, USUAL, Recording, padded
from test_durability import need_mounts
from test_embedded import APP_OBJECT, PARSE
from test_limits import NAMES_RECORD, address_of, details, mapped, names, private, uint, zstd
from test_tracepoints import FIELDS, PRINT, fields, synthetic

FORMATS = "html", "svg", "folded", "pb.gz", "json.gz", "data"
SHOWING = ["report --stdio -v --header -s comm,pid,dso,sym,srcline,srcfile", "report --stdio -g folded,srcline",
           "report -D", "report --stats", "annotate --stdio -v -l -P", "annotate --stdio --by-line",
           "script -v --header --show-task-events --show-mmap-events --show-bpf-events --show-cgroup-events",
           "script -F +srcline --inline", "script -D", "diff -v perf.data perf.data", "evlist -v", "evlist -g",
           "buildid-list", "buildid-list -H", "buildid-cache -M perf.data", "export --format folded -o -",
           "export --format svg -o -", "export --format html -o -"]
WRITING = [*(f"export -v -o out.{ending}" for ending in FORMATS), "archive -v -o out.tar",
           "inject -v -b --symbols --unwind -i perf.data -o out.data"]
CONTROL_CODES = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f]")
HOSTILE = b"a\x1b]0;title\x07\x1b[2J\r\x08\xc2\x9b\x9b$(touch ran)`touch ran`;"


def tar(box, *entries):
    with tarfile.open(box / "given.tar", "w", format=tarfile.GNU_FORMAT) as archive:
        for name, data in entries:
            entry = tarfile.TarInfo(os.fsdecode(name))
            entry.size = len(data)
            archive.addfile(entry, io.BytesIO(data))
    return "archive", "--unpack", "given.tar"


# Escape codes


def shows_only_text(box, command):
    result = box.perf(*(command.split() if isinstance(command, str) else command), binary=True, status=None)
    text = (result.stdout + result.stderr).decode()
    assert result.returncode in (0, 1) and not CONTROL_CODES.search(text), (command, text)
    assert not (box / "ran").exists()
    return text


def test_every_string_of_a_recording_stays_text(box):
    recording = Recording(events=[perfdata.Event(HOSTILE), perfdata.PAGE_FAULTS], fields=USUAL | CHAIN | CPU)
    recording.group(HOSTILE)
    for feature in 3, 4, 5, 6, 8, 9:
        recording.features[feature] = recording.string(HOSTILE if feature != perfdata.ARCH else "x86_64")
    recording.features[perfdata.CMDLINE] = recording.pack("I", 1) + recording.string(HOSTILE)
    recording.features[16] = recording.pack("II", 1, 4) + recording.string(HOSTILE)
    recording.list_build_id(b"/" + HOSTILE, APP_ID)
    recording.comm(HOSTILE, time=1)
    recording.mmap(b"/" + HOSTILE, APP, 0x2000, time=1)
    recording.mmap(b"/" + HOSTILE + b".ko", 0xffffffffc0000000, 0x1000, pid=-1, time=1)
    recording.mmap(b"[kernel.kallsyms]" + HOSTILE, perfdata.KERNEL_TEXT, 0x1000, pid=-1, time=1)
    recording.add_with_trailer(perfdata.KSYMBOL, recording.pack("QIHH", 0xffffffffd0000000, 64, 1, 0) + padded(HOSTILE))
    recording.add_with_trailer(perfdata.CGROUP_EVENT, recording.words(1) + padded(HOSTILE))
    text = HOSTILE + b"\0"
    described = (uint(0, 1) + text + uint(0, 0, 1, 1) + text + uint(1) + text + uint(1, 1) + text + uint(1, 1, 0) +
                 uint(1, 0x1100, 6) + text + uint(1, 1, 6) + b"\xe8\0\1\0\0\xc3" + uint(62, 0x1100) + text +
                 uint(1, 0) + text + uint(0, 0, 0x20a) + uint(2, 0, 1, 1, 1, 1, 6, 0, 0, 0, 0))
    recording.records += [APP_OBJECT, private(NAMES_RECORD, zstd(names(HOSTILE))), *details(zstd(described))]
    for time, ip in enumerate([PARSE, 0xffffffffc0000010, 0xffffffffd0000010, perfdata.SCHEDULE], 10):
        recording.sample(time, ip, chain=[IN_USER, PARSE])
    recording.save(box)
    (box / "stream").write_bytes(recording.pipe())
    for command in SHOWING + WRITING + ["top --stdio -g -i stream"]:
        shown = shows_only_text(box, command)
        assert "damaged" not in shown
    assert re.search(r"call.*a\\x1b\]0;title", shows_only_text(box, "annotate --stdio"))


@pytest.mark.parametrize("old", ["(REC->", "text", "int", "name: sys_enter", "id=", "id"])
def test_a_tracepoints_format_and_fields_stay_text(box, old):
    box.env["ASAN_OPTIONS"] += ":detect_leaks=0"  # libtraceevent loses a token when it gives up
    for printing in PRINT, '"\x1b[2J%c%s", 27, __print_symbolic(REC->id, {39, "\x1b[2J"})', "(((":
        synthetic(box, (FIELDS + printing + "\n").replace(old, old + "\x1b[2J"), [fields(b"\x1b[2J\x9b")]).save(box)
        for command in "script", "script -D", "report --stdio -s trace", "evlist -v":
            shows_only_text(box, command)


def hostile_program(box):
    """Its functions, types, variables, sections, source and marker all have escape codes in them."""
    (box / "QQQQ.c").write_bytes(
        b"struct QQQQs { int QQQQm; }; volatile int QQQQg;\n"
        b"static inline __attribute__((always_inline)) void QQQQi(int QQQQa) { QQQQg = QQQQa; }\n"
        b"__attribute__((noipa)) int QQQQf(struct QQQQs *QQQQp) { QQQQi(QQQQp->QQQQm); return 1; } // \x1b[2J\x9b\n"
        b"int main(int argc, char **argv) { struct QQQQs QQQQv = {argc}; QQQQi(1); return QQQQf(&QQQQv); }\n")
    program = box.build("QQQQ.c", "-O0", output="app")
    address = address_of(box, program)
    program.write_bytes(program.read_bytes().replace(b"QQQQ", b"\x1b[2J"))
    (box / "QQQQ.c").rename(box / "\x1b[2J.c")
    os.utime(box / "\x1b[2J.c", (0, 0))
    return program, address


def test_every_string_of_a_program_stays_text(box):
    program, address = hostile_program(box)
    arguments = mapped(box, program, address)
    for command in SHOWING + WRITING:
        if not command.startswith(("evlist", "buildid")):
            shows_only_text(box, [*command.split(), *arguments])
    assert r"\x1b[2Jf" in shows_only_text(box, ["annotate", "--stdio", *arguments])
    for action in "-F", "-L main", "-V main", "-V main --externs", "-D main $vars", "-D *", "-D *f $params", "-D mian":
        assert shows_only_text(box, ["probe", "-x", program, *action.split(" ", 1 + ("--" in action))])


def test_names_in_an_archive_and_the_cache_stay_text(box):
    image = perfdata.elf(["main"], build_id=APP_ID)
    shows_only_text(box, tar(box, (HOSTILE + b".data", Recording().file()), (HOSTILE + b"/" + HOSTILE, b""),
                             (HOSTILE + b"/" + APP_ID.hex().encode() + b"/elf", image)))
    assert r"\x1b" in shows_only_text(box, "buildid-cache -l") and shows_only_text(box, "buildid-cache -v -P")


@pytest.mark.parametrize("options", ["", "-x,", "-j", "--per-thread", "--per-thread -x,", "--per-thread -j"])
def test_stat_shows_a_threads_name_as_text(box, options):
    need_sampling()
    shutil.copy(shutil.which("sleep"), box / "\x1b[2J")
    process = box.start(box / "\x1b[2J", 100)
    shows_only_text(box, ["stat", *options.split(), "-p", process.pid, "true"])
    shows_only_text(box, ["stat", "./\x1b[2J", 0])


# Programs, devices and pipes


def traced(box, command):
    """The programs that perf ran, and the files that it opened for their contents."""
    need("strace")
    if box.run("strace", "-o", "/dev/null", "true", status=None).returncode:
        pytest.skip("strace is not allowed")
    result = box.run("strace", "-ff", "-y", "-o", "calls", "-e", "trace=execve,execveat,open,openat,connect", PERF,
                     *command, status=None, env={"ASAN_OPTIONS": box.env["ASAN_OPTIONS"] + ":detect_leaks=0"})
    assert result.returncode in (0, 1), result.stderr
    calls = box.shell("cat calls.*; rm calls.*").stdout
    opened = {match[1] for line in calls.splitlines()
              if "O_PATH" not in line and (match := re.search(r"open.*= \d+<(.*?)>", line))}
    return re.findall(r"(?:execve\w*|connect)\(.*", calls)[1:], opened


def trap(box, kind, path):
    """Puts something at the path that must not be opened, and returns its real name."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)
    if kind == "pipe":
        os.mkfifo(path)
    else:
        path.symlink_to({"device": "/dev/zero", "kernel's file": "/sys/kernel/fscaps"}[kind])
    return os.path.realpath(path)


TRAPS = ["pipe", "device", "kernel's file"]
READERS = ["report --stdio -s sym,srcline", "annotate --stdio", "export -o out.data", "export -o out.html",
           "archive -o out.tar", "inject -b --symbols -i perf.data -o out.data"]


def check_not_opened(box, traps, commands):
    for command in commands:
        ran, opened = traced(box, command)
        assert not ran and not opened & traps, command


@pytest.fixture(params=TRAPS)
def lay(box, request):
    return lambda *paths: {trap(box, request.param, box / path) for path in paths}


def test_no_path_in_a_recording_is_opened_unless_it_is_a_file(box, lay):
    recording = Recording()
    entry = f"root/.debug/.build-id/a1/{APP_ID.hex()[2:]}"
    traps = lay("root/app", "root/driver.ko", "root/tmp/perf-100.map", "root/jit-100.dump", "root/boot/vmlinux",
                *(f"{entry}/{item}" for item in ("elf", "debug", "kallsyms")))
    recording.mmap("/jit-100.dump", 0x900000, 0x1000)
    for time, (path, start, pid) in enumerate([("/app", APP, 100), ("//anon", 0x800000, 100),
                                               ("/driver.ko", 0xffffffffc0000000, -1),
                                               ("[kernel.kallsyms]_text", perfdata.KERNEL_TEXT, -1)], 1):
        recording.list_build_id(path.removesuffix("_text"), APP_ID, perfdata.KERNEL if pid < 0 else perfdata.USER)
        recording.mmap(path, start, 0x2000, pid)
        recording.sample(time, start + 0x10)
    recording.save(box)
    check_not_opened(box, traps, [[*command.split(), "--symfs", "root"] for command in READERS])


@pytest.mark.parametrize("way", ["source", "debug link", "dwo", "dwo of DWARF 4", "dwz"])
def test_no_path_in_a_program_is_opened_unless_it_is_a_file(box, lay, way):
    need("objcopy")
    (box / "app.c").write_text("int main(int argc, char **argv) { return argc; }\n")
    flags = {"dwo": ["-gsplit-dwarf"], "dwo of DWARF 4": ["-gsplit-dwarf", "-gdwarf-4"]}.get(way, [])
    program = box.build("app.c", *flags)
    address = address_of(box, program)
    if way == "debug link":
        box.shell("objcopy --only-keep-debug app other; objcopy -g --add-gnu-debuglink=other app")
    elif way == "dwz":
        (box / "link").write_bytes(b"other\0" + APP_ID)
        box.run("objcopy", "--add-section", ".gnu_debugaltlink=link", "app")
    traps = lay("other", "app.c", *box.folder.glob("*.dwo"))
    arguments = mapped(box, program, address)
    check_not_opened(box, traps, [[*command.split(), *arguments] for command in READERS] +
                     [["probe", "-x", program, *action] for action in (["-L", "main"], ["-V", "main"], ["-F"],
                                                                       ["-D", "main argc"], ["-D", "app.c:1"])])


def test_a_part_of_a_recording_is_not_opened_unless_it_is_a_file(box, lay):
    Recording().folder(box / "perf.data", [[]])
    check_not_opened(box, lay("perf.data/data.0"), [["report"]])
    check_not_opened(box, lay("perf.data/data"), [["report"]])


def test_a_recording_is_no_device_and_no_pipe_of_another_user(box):
    need_root()
    trap(box, "device", box / "perf.data")
    assert "is a device" in box.perf("report", status=1).stderr
    trap(box, "pipe", box / "perf.data")
    os.chown(box / "perf.data", NOBODY, NOBODY)
    assert "another user" in box.perf("report", status=1).stderr


@pytest.mark.parametrize("kind", ["pipe", "device"])
def test_an_archive_is_not_unpacked_into_a_device_or_pipe(box, kind):
    trap(box, kind, box / "perf.data")
    assert "a device or a pipe" in box.perf(*tar(box, ("perf.data", Recording().file())), status=1).stderr


def test_an_archive_cannot_push_a_file_out_by_naming_it_twice(box):
    (box / "my.database").write_text("precious")
    assert "one recording" in box.perf(*tar(box, *[("my.database", Recording().file())] * 2), status=1).stderr
    assert (box / "my.database.old").read_text() == "precious"


def test_reading_writes_nothing_but_the_output(box):
    recording = Recording()
    for time, path in enumerate(["/../../escaped", "../escaped", f"{box.folder}/app", "/.build-id/a1"], 1):
        recording.list_build_id(path, APP_ID)
        recording.mmap(path, APP * time, 0x2000)
        recording.sample(time, APP * time + 0x1010)
    recording.save(box)
    (box / "app").write_bytes(perfdata.elf(["main"], build_id=APP_ID))
    for command in SHOWING + WRITING:
        box.perf(*command.split(), status=None)
    assert {path.name for path in box.folder.rglob("*") if not path.name.startswith("out.")} == {
        "home", "app", "perf.data"}
    assert not [name for name in tarfile.open(box / "out.tar").getnames() if ".." in name or name[0] == "/"]


# Links that another user has laid for root

OUTPUTS = ["record -e cpu-clock -o {} true", "record -e cpu-clock --switch-output -o {} true", "stat -o {} true",
           "stat --append -o {} true", "list -o {} sw", "inject -i perf.data -o {}", "archive -o {}.tar",
           "export --format folded -o {}", "export -o {}.data", "diff -o {}.svg perf.data perf.data"]


def plant(link, target):
    link.parent.mkdir(parents=True, exist_ok=True)
    link.symlink_to(target)
    os.lchown(link, NOBODY, NOBODY)


@pytest.fixture
def victim(box):
    """A folder of root's, which the test must leave as it is."""
    need_root()
    folder = box / "victim"
    folder.mkdir()
    for name in "out", "out.tar", "out.data", "out.svg", "elf", "debug":
        (folder / name).write_text("precious")

    def contents():
        return {path: path.read_bytes() if path.is_file() else None for path in folder.rglob("*")}

    perfdata.workload(box).save(box)
    before = contents()
    yield folder
    assert contents() == before


@pytest.mark.parametrize("command", OUTPUTS)
@pytest.mark.parametrize("way", ["file", "missing file", "folder", "through root's link"])
def test_an_output_follows_no_planted_link(box, victim, command, way):
    for name in "out", "out.tar", "out.data", "out.svg":
        for planted in name, name + ".old":
            if way == "through root's link":
                (box / "user").mkdir(exist_ok=True)
                (box / "user" / planted).symlink_to(f"../next/{name}")
            elif way != "folder":
                plant(box / "user" / planted, victim / (name if way == "file" else "new"))
    if "file" not in way:
        plant(box / ("user" if way == "folder" else "next"), victim)
    result = box.perf(*command.format("user/out").split(), status=None)
    assert result.returncode == 0 or "another user's link" in result.stderr
    assert result.returncode == 1 or way != "folder"


@pytest.mark.parametrize("command", OUTPUTS)
def test_an_output_follows_no_planted_link_to_a_device(box, victim, command):
    for name in "out", "out.tar", "out.data", "out.svg":
        plant(box / name, "/dev/null")
    assert "another user's link" in box.perf(*command.format("out").split(), status=1).stderr


def test_a_link_in_dev_shm_is_not_taken_for_a_descriptor(box, victim):
    need_mounts(box)
    result = box.run("unshare", "-m", "sh", "-ec", f"mount -t tmpfs none /dev/shm; ln -s {victim}/out /dev/shm/out; "
                     f"chown -h {NOBODY} /dev/shm/out; {PERF} record -e cpu-clock -o /dev/shm/out true", status=1)
    assert "another user's link" in result.stderr


@pytest.mark.parametrize("command", OUTPUTS)
def test_a_users_link_to_their_own_folder_is_followed(box, victim, command):
    (box / "theirs").mkdir()
    os.chown(box / "theirs", NOBODY, NOBODY)
    plant(box / "link", "theirs")
    box.perf(*command.format("link/out").split())
    [written] = (box / "theirs").iterdir()
    assert stat.S_ISREG(written.lstat().st_mode) and written.stat().st_size


@pytest.mark.parametrize("place", [".debug", ".debug/.build-id", ".debug/.build-id/a1", ".debug/tmp", "link", "entry",
                                   "item"])
def test_the_cache_follows_no_planted_link(box, victim, place):
    need_sampling()
    program = box.build("chain.c", "-Wl,--build-id=0x" + APP_ID.hex())
    entry, link = f".debug{program}/{APP_ID.hex()}", f".debug/.build-id/a1/{APP_ID.hex()[2:]}"
    planted = box.home / {"link": link, "entry": entry, "item": f"{entry}/elf",
                          ".debug/tmp": f".debug/{program.parts[1]}"}.get(place, place)
    unpack = tar(box, (f"{entry[len('.debug/'):]}/elf", program.read_bytes()))
    for command in (["record", "-e", "cpu-clock", program, 30], ["buildid-cache", "-u", program], unpack,
                    ["buildid-cache", "-r", program], ["buildid-cache", "-P"]):
        box.run("rm", "-rf", box.home / ".debug")
        plant(planted, victim / "elf" if place == "item" else victim)
        if place in ("entry", "item"):
            (box.home / link).parent.mkdir(parents=True)
            (box.home / link).symlink_to(f"../../{entry[len('.debug/'):]}")
        assert box.perf(*command, status=None).returncode in (0, 1)


# Source and code

SECRET_SOURCE = """
__attribute__((noipa)) long hot(long turns)
{
    for (volatile unsigned long kept = 0; turns; turns--) kept = 0x5ec2e75ec2e75ec2; /* the secret recipe */
    return 0;
}
int main(void) { return hot(100000000); }
"""


def expanded(data):
    """The bytes, and all that is compressed among them."""
    if data[:2] == b"\x1f\x8b":
        return gzip.decompress(data)
    if data[:9].lower() == b"<!doctype":
        return data + b"".join(gzip.decompress(base64.b64decode(run)) for run in re.findall(rb"H4sI[\w+/=]+", data))
    need("zstd")
    pieces = {}
    for match in re.finditer(b"PRFPRIV1", data):
        kind, _, size = struct.unpack_from("<HHI", data, match.start() + 24)
        payload = data[match.start() + 32:][:size]
        if kind in (8, 9):
            key = payload[:4] if kind == 9 else match.start()
            pieces[key] = pieces.get(key, b"") + payload[4 * (kind == 9):]
    return data + b"".join(zstd(packed, "-d") for packed in pieces.values())


def test_only_export_and_archive_write_source_or_code(box):
    (box / "secret.c").write_text(SECRET_SOURCE)
    box.record("-g", box.build("secret.c"))
    box.perf("inject", "-b", "--symbols", "--unwind", "-i", "perf.data", "-o", "injected.data")
    box.perf("archive", "-o", "out.tar")
    box.perf("export", "--no-source", "-z0", "-o", "bare.data", status=None)
    for ending in FORMATS:
        box.perf("export", "-o", f"out.{ending}")
    for ending in "html", "svg":
        box.perf("diff", "-o", f"diff.{ending}", "perf.data", "injected.data")

    def holding(secret):
        return {path.name for path in box.folder.iterdir()
                if path.is_file() and path.stem != "secret" and secret in expanded(path.read_bytes())}

    assert holding(b"the secret recipe") == {"out.data", "out.html"}
    assert holding(struct.pack("<Q", 0x5ec2e75ec2e75ec2)) <= {"out.data", "bare.data", "out.tar"}
