"""`perf archive` and `perf buildid-cache`."""

import io
import os
import random
import shutil
import subprocess
import tarfile

import pytest

import perfdata
from harness import PERF, TIMEOUT, need, need_sampling
from perfdata import APP_ID, LIBRARY_ID, NAMES
from sources import INNER_PLACES, build_id, copy_sources

APP = perfdata.elf(["main", "parse", "render"], ["counter", "table"], APP_ID)
APP_ENTRY = f"bin/app/{APP_ID.hex()}"
LIBRARY = perfdata.elf(["copy"], build_id=LIBRARY_ID)
LIBRARY_ENTRY = f"lib/libcopy.so/{LIBRARY_ID.hex()}"


def link_name(identity):
    return f".build-id/{identity[:2]}/{identity[2:]}"


def cached(box, identity, item="elf"):
    """The item's bytes, or None."""
    path = box.home / ".debug" / link_name(identity) / item
    return path.read_bytes() if path.exists() else None


def move_house(box, *names):
    """A fresh HOME, and these files gone."""
    shutil.rmtree(box.home)
    box.home.mkdir()
    for name in names:
        (shutil.rmtree if (box / name).is_dir() else os.unlink)(box / name)


def members(box, name):
    """The bytes of each file of an archive, and the target of each link."""
    with tarfile.open(box / name) as archive:
        return {member.name: member.linkname or archive.extractfile(member).read() for member in archive
                if not member.isdir()}


def tar_bytes(entries, mode="w"):
    """An entry is a name with the bytes of a file, or with the kind and target of a link."""
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode=mode) as archive:
        for name, contents in entries:
            member = tarfile.TarInfo(name)
            if isinstance(contents, tuple):
                (member.type, member.linkname), contents = contents, b""
            member.size = len(contents)
            archive.addfile(member, io.BytesIO(contents))
    return data.getvalue()


def unpack(box, data, **options):
    (box / "given.tar").write_bytes(data)
    return box.perf("archive", "--unpack", box / "given.tar", **options)


def outside_the_cache(box):
    return {path: path.is_file() and path.read_bytes() for path in box.folder.rglob("*")
            if box.home / ".debug" not in (path, *path.parents) and path.name != "given.tar"}


def split_program(box):
    """A stripped `inlined`, and the `inlined.debug` that it links to."""
    need("objcopy")
    copy_sources(box)
    box.build("inlined.c")
    box.run("objcopy", "--only-keep-debug", "inlined", "inlined.debug")
    box.run("objcopy", "--strip-all", "--add-gnu-debuglink=inlined.debug", "inlined")
    return build_id(box, "inlined")


def listed(box, perf=PERF):
    return sorted(tuple(line.split(" ", 1)) for line in box.run(perf, "buildid-cache", "-l").stdout.splitlines())


def library(box, name, number):
    identity = bytes([number]) * 20
    (box / name).write_bytes(perfdata.elf([f"function{number}"], build_id=identity))
    return identity.hex(), str(box / name)


def test_default_name_and_layout(box):
    perfdata.workload(box).save(box)
    assert "--unpack perf.data.tar.bz2" in box.perf("archive", *NAMES).stderr
    assert (box / "perf.data.tar.bz2").read_bytes().startswith(b"BZh")
    assert members(box, "perf.data.tar.bz2") == {
        f"{APP_ENTRY}/elf": APP, link_name(APP_ID.hex()): f"../../{APP_ENTRY}",
        f"{LIBRARY_ENTRY}/elf": LIBRARY, link_name(LIBRARY_ID.hex()): f"../../{LIBRARY_ENTRY}"}
    move_house(box, "root")
    box.perf("archive", "--unpack")
    assert {"main", "parse", "render", "copy"} <= box.counts("sym").keys()


@pytest.mark.parametrize("ending, magic", [(".tar.gz", b"\x1f\x8b"), (".tar.xz", b"\xfd7zXZ"), (".tar.bz2", b"BZh"),
                                           (".tar.zst", b"\x28\xb5\x2f\xfd"), (".tar", b"bin/app/")])
def test_ending_picks_the_compression(box, ending, magic):
    perfdata.workload(box).save(box)
    box.perf("archive", "-o", f"objects{ending}", *NAMES)
    assert (box / f"objects{ending}").read_bytes().startswith(magic)
    box.perf("archive", "--unpack", f"objects{ending}")
    assert cached(box, APP_ID.hex()) == APP and cached(box, LIBRARY_ID.hex()) == LIBRARY


def test_callers_are_packed_and_idle_files_are_not(box):
    recording = perfdata.started(box, fields=perfdata.USUAL | perfdata.CHAIN)
    perfdata.install(box, "/lib/libidle.so", perfdata.elf(["idle"], build_id=b"\xc3" * 20))
    recording.mmap("/lib/libidle.so", perfdata.LIBRARY + 0x100000, 0x2000)
    recording.sample(perfdata.SECOND, perfdata.PARSE, chain=[perfdata.IN_USER, perfdata.PARSE, perfdata.COPY])
    recording.save(box)
    box.perf("archive", "-o", "a.tar", *NAMES)
    assert {name for name in members(box, "a.tar") if name.endswith("/elf")} == {f"{APP_ENTRY}/elf",
                                                                                 f"{LIBRARY_ENTRY}/elf"}


def test_file_of_another_build_is_named_and_the_rest_packed(box):
    perfdata.workload(box).save(box)
    perfdata.install(box, "/bin/app", perfdata.elf(["rebuilt"], build_id=b"\xc3" * 20))
    assert "/bin/app" in box.perf("archive", "-o", "a.tar", *NAMES, status=None).stderr
    assert members(box, "a.tar").keys() == {f"{LIBRARY_ENTRY}/elf", link_name(LIBRARY_ID.hex())}


def test_all_carries_recording_program_and_debug_file_to_a_fresh_home(box):
    split_program(box)
    box.record("-e", "cpu-clock:u", "-g", "./inlined")
    recording, lines = (box / "perf.data").read_bytes(), box.counts("srcline")
    listing = box.perf("annotate", "--stdio", "work").stdout
    box.perf("archive", "--all", "-o", "a.tar")
    move_house(box, "inlined", "inlined.debug", "perf.data")
    box.perf("archive", "--unpack", "a.tar")
    assert (box / "perf.data").read_bytes() == recording
    assert box.counts("srcline") == lines and lines.keys() & set(INNER_PLACES)
    assert box.perf("annotate", "--stdio", "work").stdout == listing


def test_program_without_a_build_id_travels(box):
    box.record("-e", "cpu-clock:u", box.build("inlined.c", "-Wl,--build-id=none"))
    lines = box.counts("srcline")
    box.perf("archive", "-o", "a.tar")
    move_house(box, "inlined")
    box.perf("archive", "--unpack", "a.tar")
    assert box.counts("srcline") == lines and lines.keys() & set(INNER_PLACES)


def test_vdso_and_kallsyms_are_packed(box):
    box.record("-g", box.build("libc-calls.c"), "clock_gettime")
    dsos = {frame.dso for sample in box.samples() for frame in sample.frames}
    if not {"[vdso]", "[kernel.kallsyms]"} <= dsos:
        pytest.skip("the kernel or the vdso got no samples")
    box.perf("archive", "-o", "a.tar")
    files = {(name.split("/")[0], name.split("/")[-1]): data for name, data in members(box, "a.tar").items()}
    assert files["[vdso]", "vdso"].startswith(b"\x7fELF")
    assert b" schedule\n" in files["[kernel.kallsyms]", "kallsyms"]


def test_upstream_reads_our_archive_of_its_recording(box, upstream):
    need_sampling()
    need("tar")
    split_program(box)
    box.run(upstream, "record", "-N", "--no-bpf-event", "-e", "cpu-clock:u", "-o", "perf.data", "./inlined")
    samples = box.counts("sym")["work"]
    box.perf("archive", "-o", "a.tar")
    move_house(box, "inlined", "inlined.debug")
    assert "work" not in box.counts("sym", perf=upstream)
    (box.home / ".debug").mkdir(exist_ok=True)
    box.run("tar", "xf", "a.tar", "-C", box.home / ".debug")
    assert box.counts("sym", perf=upstream)["work"] == samples > 0
    move_house(box)
    box.perf("archive", "--unpack", "a.tar")
    assert box.counts("sym", perf=upstream)["work"] == samples


@pytest.mark.parametrize("nested", [False, True])
def test_we_unpack_upstreams_cache_as_its_script_packs_it(box, upstream, nested):
    need("tar", "bzip2")
    identity = build_id(box, box.build("chain.c"))
    box.run(upstream, "buildid-cache", "-a", "chain")
    name = "perf.symbols.tar.bz2"
    box.run("tar", "cjf", name, "-C", box.home / ".debug", link_name(identity), f"{box / 'chain'}/{identity}"[1:])
    if nested:
        perfdata.workload(box).save(box)
        box.run("tar", "cjf", "perf.all.tar.bz2", "--remove-files", "perf.data", name)
        name = "perf.all.tar.bz2"
    move_house(box)
    box.perf("archive", "--unpack", name)
    assert cached(box, identity) == (box / "chain").read_bytes()
    assert (box / "perf.data").exists() == nested


@pytest.mark.parametrize("script", ["$PERF archive -o a.rar", "$PERF archive absent.data -o a.tar",
                                    "$PERF archive recording.tar -o recording.tar",
                                    "$PERF archive --all - -o a.tar < <(cat stream)",
                                    "ulimit -f 4; $PERF archive --symfs root -o a.tar"])
def test_failure_to_pack_changes_no_file(box, script):
    recording = perfdata.workload(box).save(box)
    (box / "recording.tar").write_bytes(recording.file())
    (box / "stream").write_bytes(recording.pipe())
    (box / "a.tar").write_text("older")
    before = outside_the_cache(box)
    box.env["ASAN_OPTIONS"] += ":detect_leaks=0"  # libarchive 3.6 loses its block when its last write fails
    assert box.shell(script, status=1).stderr
    assert outside_the_cache(box) == before


@pytest.mark.parametrize("case", ["climbing", "climbing later", "absolute", "symbolic folder", "symbolic item",
                                  "symbolic id", "hard link", "not a recording", "hidden name"])
def test_unpacking_writes_nothing_outside_its_target(box, case):
    victim, identity = box / "victim", APP_ID.hex()
    (victim / identity).mkdir(parents=True)
    (victim / identity / "elf").write_text("untouched")
    entries = {
        "climbing": [(f"../../victim/{identity}/elf", APP), ("../escaped", APP)],
        "climbing later": [(f"bin/../../../victim/{identity}/elf", APP)],
        "absolute": [(f"{victim}/{identity}/elf", APP), (f"{victim}/new", APP)],
        "symbolic folder": [("bin", (tarfile.SYMTYPE, str(victim))), (f"bin/{identity}/elf", APP)],
        "symbolic item": [(f"{APP_ENTRY}/elf", (tarfile.SYMTYPE, f"{victim}/{identity}/elf")),
                          (f"{APP_ENTRY}/elf", APP)],
        "symbolic id": [(link_name(identity), (tarfile.SYMTYPE, f"{victim}/{identity}")), (f"{APP_ENTRY}/elf", APP)],
        "hard link": [(f"{APP_ENTRY}/elf", (tarfile.LNKTYPE, f"{victim}/{identity}/elf")), (f"{APP_ENTRY}/elf", APP)],
        "not a recording": [("Makefile", b"all:\n"), ("notes.data", b"some notes")],
        "hidden name": [(".profile.data", b"PERFECT=1\n")]}[case]
    before = outside_the_cache(box)
    result = unpack(box, tar_bytes(entries + [(f"{LIBRARY_ENTRY}/elf", LIBRARY)]), status=None)
    assert outside_the_cache(box) == before
    assert all(box.home in path.resolve().parents for path in box.home.rglob("*"))
    assert cached(box, LIBRARY_ID.hex()) == LIBRARY
    if not case.startswith(("symbolic", "hard")):
        assert result.returncode == 1 and entries[0][0] in result.stderr


@pytest.mark.parametrize("item", ["elf", "debug", "vdso"])
@pytest.mark.parametrize("contents", [LIBRARY, perfdata.elf(["anonymous"]), b"not ELF"], ids=["other", "none", "text"])
def test_wrong_build_id_does_not_enter_the_cache(box, item, contents):
    unpack(box, tar_bytes([(f"{APP_ENTRY}/elf", APP)]))
    result = unpack(box, tar_bytes([(f"{APP_ENTRY}/{item}", contents), (f"{LIBRARY_ENTRY}/elf", LIBRARY)]), status=None)
    assert cached(box, APP_ID.hex(), item) == (APP if item == "elf" else None)
    assert cached(box, LIBRARY_ID.hex()) == LIBRARY
    assert result.returncode == 1 and APP_ENTRY in result.stderr and "build-id" in result.stderr


def test_unpacking_keeps_an_older_recording(box):
    recording = perfdata.workload(box).file()
    (box / "perf.data").write_text("older")
    unpack(box, tar_bytes([("perf.data", recording)]))
    assert (box / "perf.data").read_bytes() == recording and (box / "perf.data.old").read_text() == "older"


def test_unpacking_does_not_replace_the_archive(box):
    data = tar_bytes([("perf.data.tar", perfdata.workload(box).file())])
    (box / "perf.data.tar").write_bytes(data)
    box.perf("archive", "--unpack", "perf.data.tar", status=None)
    assert (box / "perf.data.tar").read_bytes() == data


@pytest.mark.parametrize("mode", ["w", "w:gz", "w:xz"])
@pytest.mark.parametrize("last", [f"{LIBRARY_ENTRY}/elf", "perf.data"], ids=["object", "recording"])
def test_cut_archive_is_named_and_its_whole_files_kept(box, mode, last):
    contents = (b"PERFILE2" if last == "perf.data" else LIBRARY) + random.Random(1).randbytes(400000)
    data = tar_bytes([(f"{APP_ENTRY}/elf", APP), (last, contents)], mode)
    assert "given.tar is damaged" in unpack(box, data[:-100000], status=1).stderr
    assert cached(box, APP_ID.hex()) == APP
    assert cached(box, LIBRARY_ID.hex()) is None and not (box / "perf.data").exists()


def test_archive_with_a_damaged_header_is_named_and_the_rest_read(box):
    data = bytearray(tar_bytes([(f"{APP_ENTRY}/elf", APP), (f"{APP_ENTRY}/debug", APP),
                                (f"{LIBRARY_ENTRY}/elf", LIBRARY)]))
    data[data.index(f"{APP_ENTRY}/debug".encode())] ^= 1
    assert "given.tar is damaged" in unpack(box, data, status=1).stderr
    assert cached(box, APP_ID.hex()) == APP and cached(box, LIBRARY_ID.hex()) == LIBRARY


@pytest.mark.parametrize("data", [b"", b"no archive\n" * 100], ids=["empty", "text"])
def test_what_is_no_archive_is_named(box, data):
    assert "given.tar" in unpack(box, data, status=1).stderr


def test_cache_add_list_remove_and_purge(box):
    first, other = library(box, "a.so", 1), library(box, "b c.so", 2)
    box.perf("buildid-cache", "-a", "a.so,b c.so")
    assert cached(box, first[0]) == (box / "a.so").read_bytes()
    second = library(box, "a.so", 3)
    assert second[0] in box.perf("buildid-cache", "-v", "-a", "a.so").stderr
    assert listed(box) == [first, other, second]
    box.perf("buildid-cache", "-r", "a.so")
    assert listed(box) == [first, other] and cached(box, second[0]) is None
    assert "a.so" in box.perf("buildid-cache", "-r", "a.so", status=1).stderr
    box.perf("buildid-cache", "-a", "a.so")
    box.perf("buildid-cache", "-p", "a.so")
    assert listed(box) == [other]
    box.perf("buildid-cache", "-P")
    assert listed(box) == [] and not any(path.is_file() for path in box.home.rglob("*"))
    assert (box / "a.so").exists() and (box / "b c.so").exists()


def test_cache_purges_a_deleted_file_by_its_relative_name(box):
    library(box, "a.so", 1)
    box.perf("buildid-cache", "-a", "a.so")
    (box / "a.so").unlink()
    box.perf("buildid-cache", "-p", "a.so")
    assert listed(box) == []


def test_cache_add_keeps_the_fuller_copy_and_update_replaces_it(box):
    need("strip")
    identity = build_id(box, box.build("chain.c"))
    full = (box / "chain").read_bytes()
    box.perf("buildid-cache", "-a", "chain")
    box.run("strip", "chain")
    box.perf("buildid-cache", "-a", "chain")
    assert cached(box, identity) == full
    box.perf("buildid-cache", "-u", "chain")
    assert cached(box, identity) == (box / "chain").read_bytes() != full


def test_cache_takes_the_debug_file_along(box):
    identity = split_program(box)
    box.perf("buildid-cache", "-a", "inlined")
    assert cached(box, identity, "debug") == (box / "inlined.debug").read_bytes()


def test_cache_names_bad_files_and_adds_the_rest(box):
    good = library(box, "good.so", 1)
    (box / "text").write_text("no ELF file")
    said = box.perf("buildid-cache", "-a", "absent,text,good.so", status=1).stderr
    assert "absent" in said and "text" in said and listed(box) == [good]


def test_cache_lists_what_a_recording_misses(box):
    perfdata.workload(box).save(box)
    box.perf("buildid-cache", "-a", "root/bin/app")
    assert box.perf("buildid-cache", "-M", "perf.data").stdout == f"{LIBRARY_ID.hex()} /lib/libcopy.so\n"
    box.perf("buildid-cache", "-a", "root/lib/libcopy.so")
    assert box.perf("buildid-cache", "-M", "perf.data").stdout == ""


def test_cache_is_shared_with_upstream(box, upstream):
    ours, theirs = library(box, "ours.so", 1), library(box, "theirs.so", 2)
    box.perf("buildid-cache", "-a", "ours.so")
    box.run(upstream, "buildid-cache", "-a", "theirs.so")
    assert listed(box) == listed(box, upstream) == [ours, theirs]
    box.run(upstream, "buildid-cache", "-r", "ours.so")
    assert listed(box) == [theirs]
    box.perf("buildid-cache", "-r", "theirs.so")
    assert listed(box, upstream) == []


@pytest.mark.parametrize("removing", [False, True])
def test_cache_under_concurrent_runs(box, removing):
    entries = [library(box, f"{number}.so", number) for number in range(1, 21)]
    images = {identity: (box / path).read_bytes() for identity, path in entries}
    paths = ",".join(path for _, path in entries)
    (box / "a.tar").write_bytes(tar_bytes([(f"{path[1:]}/{identity}/elf", images[identity])
                                           for identity, path in entries]))
    commands = [("buildid-cache", "-a", paths), ("buildid-cache", "-u", paths), ("archive", "-q", "--unpack", "a.tar")]
    commands += [("buildid-cache", "-P")] * removing
    for _ in range(5):
        move_house(box)
        runs = [box.start(PERF, *command, stderr=subprocess.PIPE) for command in commands * 3]
        while any(run.poll() is None for run in runs):
            for identity, image in images.items():
                try:
                    assert cached(box, identity) in (None, image)
                except FileNotFoundError:
                    assert removing
        assert [(run.communicate(timeout=TIMEOUT)[1], run.returncode) for run in runs] == [(b"", 0)] * len(runs)
        if removing:
            box.perf("buildid-cache", "-a", paths)
        assert listed(box) == entries
        assert sorted(path.read_bytes() for path in box.home.rglob("*") if path.is_file()) == sorted(images.values())
