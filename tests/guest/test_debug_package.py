"""vmlinux and stock modules with Debian's debug files, read on the host. Needs `fetch-guest-kernel --debug`."""

import os
import re
import shutil
from collections import Counter
from types import SimpleNamespace

import pytest

from answers import KERNEL, Kallsyms, build_id, calls, instructions, is_address, label
from harness import need
from machine import GuestBox, output

# Enough kinds of work to reach a few hundred functions.
XFS_WORK = ("mount -t xfs -o loop disk mnt; for i in 1 2 3 4; do cp -r /lib/modules mnt/$i; mkdir mnt/$i/many; "
            "(cd mnt/$i/many; seq 500 | xargs touch); sync; done; rm -r mnt/*; umount mnt")


@pytest.fixture(scope="module")
def debug_root(kernel):
    if not kernel.vmlinux.exists():
        pytest.skip("no debug package: run 'scripts/fetch-guest-kernel --debug'")
    return kernel.root


@pytest.fixture(scope="module")
def labels(debug_root, kernel):
    """kallsyms takes a label inside a function for a function. vmlinux knows better."""
    return set(re.findall(r" 0 NOTYPE .* (\S+)$", output("readelf", "-sW", kernel.vmlinux), re.M))


@pytest.fixture(scope="module")
def hashing(debug_root, machine, tmp_path_factory):
    """A recording without its cache, and what the guest made of it."""
    box, folder = GuestBox(machine), tmp_path_factory.mktemp("hashing")
    box.record("--no-symbols", "-g", "digest", "sha512-generic", "sha256-generic")
    box.fetch(folder, "perf.data")
    (hottest, _), = box.counts("symbol", "-d", KERNEL).most_common(1)
    return SimpleNamespace(file=folder / "perf.data", kallsyms=Kallsyms(box), hottest=hottest)


@pytest.fixture
def host(box, hashing):
    shutil.copy(hashing.file, box.folder)
    return box


def assert_vmlinux_names(host, hashing, *arguments):
    """The guest's kernel was at a random address, and nothing but vmlinux is here to name it."""
    names = host.counts("symbol", "-d", "[kernel]", *arguments)
    assert names[hashing.hottest] > 500, names


def test_names_agree_with_kallsyms(host, hashing, debug_root, labels):
    hashing.kallsyms.assert_agrees(host.samples("--symfs", debug_root), labels)


@pytest.mark.parametrize("place", ["usr/lib/debug/boot/vmlinux-{}", "usr/lib/debug/lib/modules/{}/vmlinux",
                                   "lib/modules/{}/build/vmlinux", "boot/vmlinux-{}"])
def test_vmlinux_is_found(host, hashing, kernel, place):
    link = host / "root" / place.format(kernel.release)
    link.parent.mkdir(parents=True)
    link.symlink_to(kernel.vmlinux)
    assert_vmlinux_names(host, hashing, "--symfs", "root")
    assert link.name in host.perf("report", "--stdio", "-v", "-g", "none", "--symfs", "root").stderr


def test_vmlinux_in_the_current_folder(host, hashing, kernel):
    (host / "vmlinux").symlink_to(kernel.vmlinux)
    assert_vmlinux_names(host, hashing)


def test_vmlinux_is_given(host, hashing, kernel):
    assert_vmlinux_names(host, hashing, "-k", kernel.vmlinux, "-m")


@pytest.mark.parametrize("command", ["report", "annotate", "script"])
def test_wrong_vmlinux_is_refused(host, kernel, built, command):
    result = host.perf(command, "-k", built / "spin", status=None)
    assert result.returncode and not result.stdout
    assert build_id(built / "spin") in result.stderr and build_id(kernel.vmlinux) in result.stderr


def test_wrong_vmlinux_is_not_picked_up(host, built):
    (host / "vmlinux").symlink_to(built / "spin")
    assert all(map(is_address, host.counts("symbol", "-d", KERNEL)))


def test_annotate_vmlinux(host, hashing, kernel, debug_root):
    found = instructions(host.perf("annotate", "--symfs", debug_root, hashing.hottest).stdout)
    expected = output("objdump", f"--disassemble={hashing.hottest}", "--no-show-raw-insn", kernel.vmlinux)
    assert [each.text.split()[0] for each in found] == re.findall(r"^ *[0-9a-f]+:\t(\S+)", expected, re.M)
    # Of memcpy and its alias __memcpy, objdump prefers the second.
    assert [name.lstrip("_") for name in calls(found)] == re.findall(r"\tcall .*<_*(.*)>", expected)


def test_annotate_vmlinux_with_source(host, hashing, debug_root):
    """The source is in a package of its own, so a file whose lines give their own numbers stands in for it."""
    lines = host.counts("srcline", "--symfs", debug_root, "-S", hashing.hottest)
    source = host / "source/lib/crypto/sha256.c"
    source.parent.mkdir(parents=True)
    source.write_text("".join(f"line {number} of sha256.c\n" for number in range(1, 1000)))
    os.utime(source, (0, 0))
    # DWARF has the file in debian/build/build_amd64_none_cloud-amd64.
    listing = host.perf("annotate", "--symfs", debug_root, "--prefix", host / "source", "--prefix-strip", "3",
                        hashing.hottest).stdout
    hottest_line = next(int(line.split(":")[1]) for line, _ in lines.most_common() if line.startswith("sha256.c:"))
    assert any(each.percent and each.source == f"line {hottest_line} of sha256.c" for each in instructions(listing))


@pytest.fixture(scope="module")
def xfs(debug_root, boot, tmp_path_factory):
    mkfs = shutil.which("mkfs.xfs", path="/usr/sbin:/sbin")
    if not mkfs:
        pytest.skip("mkfs.xfs is not installed")

    def add_xfs(image):
        image.add_modules("xfs", "loop", "crc32c_generic")
        image.add_program(mkfs, "/bin/mkfs.xfs")

    box, folder = GuestBox(boot(add_xfs)), tmp_path_factory.mktemp("xfs")
    box.shell("modprobe crc32c_generic; modprobe -a loop xfs && mkdir mnt && truncate -s 400M disk && mkfs.xfs -q disk")
    box.record("-a", "-g", "sh", "-ec", XFS_WORK)
    box.fetch(folder, "perf.data")
    return SimpleNamespace(file=folder / "perf.data", kallsyms=Kallsyms(box), samples=box.samples())


def test_xfs_names_agree_with_kallsyms(box, xfs, debug_root, labels):
    from_files = box.samples("-i", xfs.file, "--symfs", debug_root)
    assert len({frame.symbol for sample in from_files for frame in sample.frames if label(frame.dso) == "[xfs]"}) > 100
    xfs.kallsyms.assert_agrees(xfs.samples)
    xfs.kallsyms.assert_agrees(from_files, labels)


def test_xfs_lines_agree_with_addr2line(box, xfs, kernel, debug_root):
    need("addr2line")
    file = debug_root / "usr/lib/debug" / kernel.modules.relative_to(debug_root) / "kernel/fs/xfs/xfs.ko"
    functions = re.findall(r"^(\w+) .{6}F (\S+)\t\w+ (\S+)$", output("objdump", "-t", file), re.M)
    uses = Counter(name for _, _, name in functions)
    places = {name: (section, int(offset, 16)) for offset, section, name in functions if uses[name] == 1}
    script = box.perf("script", "-i", xfs.file, "--symfs", debug_root, "--dsos", "[xfs]", "-G", "--no-inline", "-F",
                      "ip,sym,symoff,srcline").stdout
    ours = {}
    for name, offset, line in re.findall(r" (\S+)\+(0x\w+)\n +(\S+)", script):
        if name in places:
            section, start = places[name]
            ours.setdefault(section, {})[hex(start + int(offset, 16))] = line.split("/")[-1]
    assert len(ours[".text"]) > 200
    for section, lines in ours.items():
        theirs = output("addr2line", "-s", "-j", section, "-e", file, *lines).splitlines()
        assert lines == {address: line.split()[0] for address, line in zip(lines, theirs)}
