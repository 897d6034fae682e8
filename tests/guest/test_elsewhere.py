"""A recording that is read after a reboot, or under another kernel, has the same names or none."""

import shutil
from types import SimpleNamespace

import pytest

from answers import ALT_MOD, HOT_MOD, KERNEL, Kallsyms, assert_loops_named, is_address
from harness import share
from machine import GuestBox

KEYS = "comm,dso,symbol"


def text_address(box):
    return box.shell("grep -m 1 ' _text$' /proc/kallsyms").stdout


@pytest.fixture(scope="module")
def first_boot(machine, tmp_path_factory):
    """A nameless recording with its cache and kallsyms, in a folder of the host, and what it showed when new."""
    box, folder = GuestBox(machine), tmp_path_factory.mktemp("first-boot")
    box.run("insmod", HOT_MOD)
    box.record("--no-symbols", "sh", "-c", "digest sha512-generic sha256-generic; spin hot")
    box.shell("cat /proc/kallsyms >kallsyms; rmmod hot_mod")
    box.fetch(folder, "perf.data", "home", "kallsyms")
    return SimpleNamespace(folder=folder, text=text_address(box), counts=box.counts(KEYS))


@pytest.fixture(scope="module")
def second_boot(boot, first_boot):
    def carry_over(image):
        shutil.copytree(first_boot.folder, image.folder / "first-boot")

    # About one boot in 500 draws the same address again.
    for _ in range(3):
        machine = boot(carry_over)
        if text_address(GuestBox(machine)) != first_boot.text:
            GuestBox(machine).run("insmod", ALT_MOD)
            return machine
    pytest.skip("the guest's kernel is not loaded at a random address")


@pytest.fixture
def rebooted(second_boot):
    box = GuestBox(second_boot)
    box.run("cp", "/first-boot/perf.data", ".")
    yield box
    box.sysctl(kptr_restrict=0)


@pytest.fixture
def host(box, first_boot):
    shutil.copy(first_boot.folder / "perf.data", box.folder)
    if box.perf("buildid-list", "-k", status=None).stdout.strip() in box.perf("buildid-list").stdout.split():
        pytest.skip("the host runs the guest's kernel")
    return box


def of(counts, *dsos):
    return {key: count for key, count in counts.items() if key[1] in dsos}


def test_first_boot(first_boot):
    assert share(first_boot.counts, ("digest", "[sha512_generic]", "sha512_transform")) > 0.1
    assert sum(count for (_, _, name), count in of(first_boot.counts, KERNEL).items() if "sha256" in name) > 500


@pytest.mark.parametrize("kptr_restrict", [0, 2])
def test_reboot_with_the_cache(rebooted, first_boot, kptr_restrict):
    rebooted.run("cp", "-a", "/first-boot/home", ".")
    rebooted.sysctl(kptr_restrict=kptr_restrict)
    assert rebooted.counts(KEYS) == first_boot.counts
    assert rebooted.perf("report", "--stdio").stderr == ""


def test_old_cache_serves_a_new_recording(rebooted):
    rebooted.run("cp", "-a", "/first-boot/home", ".")
    rebooted.record("digest", "sha512-generic", "sha256-generic")
    Kallsyms(rebooted).assert_agrees(rebooted.samples())


def test_reboot_without_the_cache(rebooted, first_boot):
    """The running kernel and stock module are the same builds, at other addresses. Our module is not loaded."""
    counts = rebooted.counts(KEYS)
    assert of(counts, KERNEL, "[sha512_generic]") == of(first_boot.counts, KERNEL, "[sha512_generic]")
    assert of(counts, "[hot_mod]") and all(is_address(name) for _, _, name in of(counts, "[hot_mod]"))
    assert "hot_mod" in rebooted.perf("report", "--stdio").stderr


def test_reboot_with_hidden_addresses(rebooted):
    rebooted.sysctl(kptr_restrict=2)
    names = rebooted.counts("symbol", "-d", KERNEL)
    assert names and all(map(is_address, names))
    assert "sysctl kernel.kptr_restrict=" in rebooted.perf("report", "--stdio").stderr


def test_other_kernel_gives_addresses_and_the_reason(host):
    names = host.counts("symbol", "-d", "[kernel]")
    assert names and all(map(is_address, names))
    kernel_id, = (line.split()[0] for line in host.perf("buildid-list").stdout.splitlines() if KERNEL in line)
    warnings = host.perf("report", "--stdio").stderr
    assert kernel_id in warnings and "--kallsyms" in warnings


def test_other_kernel_with_the_cache(host, first_boot):
    shutil.copytree(first_boot.folder / "home", host.home, dirs_exist_ok=True)
    dsos = KERNEL, "[sha512_generic]", "[hot_mod]"
    assert of(host.counts(KEYS), *dsos) == of(first_boot.counts, *dsos)


def test_other_kernel_with_a_copy_of_kallsyms(host, first_boot):
    given = "--kallsyms", first_boot.folder / "kallsyms"
    assert of(host.counts(KEYS, *given), KERNEL) == of(first_boot.counts, KERNEL)
    assert_loops_named(host, *given)


def test_other_kernel_with_nothing_but_the_recording(guest, box):
    guest.run("insmod", HOT_MOD)
    guest.record("sh", "-c", "digest sha512-generic sha256-generic; spin hot")
    guest.fetch(box.folder, "perf.data")
    dsos = KERNEL, "[sha512_generic]", "[hot_mod]"
    assert of(box.counts(KEYS), *dsos) == of(guest.counts(KEYS), *dsos)
    assert_loops_named(box)
