"""One guest serves all the tests. Each test leaves its modules and settings as it found them."""

import os
import platform
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from answers import HOT_MOD
from harness import need
from machine import HERE, GuestBox, Image, Kernel, Machine, output

STOCK_MODULES = ("algif_hash", "sha512_generic")


@pytest.fixture(scope="session")
def kernel():
    if not os.environ.get("GUEST_KERNEL"):
        pytest.skip("no kernel for the guest: run 'make test-guest'")
    if platform.machine() != "x86_64":
        pytest.skip("the guest runs the host's programs, and is x86-64")
    need(Kernel.QEMU, "busybox", "make", "gcc", "objcopy", "xz", "zstd")
    return Kernel(Path(os.environ["GUEST_KERNEL"]))


@pytest.fixture(scope="session")
def built(kernel, tmp_path_factory):
    """A folder with the guest's programs, and a build folder for each of our modules.

    "hot" has hot-mod.ko. "alt" has alt-mod.ko, the same code with functions called alt_* instead of hot_*.
    "rebuilt" has that code as hot-mod.ko. "packed" has the first module compressed, and split from its debug file.
    "probed" has probed-mod.ko.
    """
    folder = tmp_path_factory.mktemp("built")

    def build_module(build, name, prefix, original="hot-mod"):
        source = (HERE / f"module/{original}.c").read_text()
        (folder / build).mkdir()
        shutil.copy(HERE / "module/Kbuild", folder / build)
        (folder / build / f"{name}.c").write_text(source.replace("hot_", prefix))
        # Nothing in the environment, such as the flags of the make that runs the tests, may reach Kbuild.
        output("make", "-C", kernel.headers, f"M={folder / build}", f"MODULE_NAME={name}",
               env={"PATH": os.environ["PATH"]})

    with ThreadPoolExecutor() as pool:
        probed = pool.submit(build_module, "probed", "probed-mod", "hot_", "probed-mod")
        list(pool.map(build_module, ("hot", "alt", "rebuilt"), ("hot-mod", "alt-mod", "hot-mod"),
                      ("hot_", "alt_", "alt_")))
        probed.result()
    (folder / "packed").mkdir()
    output("sh", "-ec", """
        for packer in gzip:gz xz:xz zstd:zst; do ${packer%:*} <../hot/hot-mod.ko >hot-mod.ko.${packer#*:}; done
        objcopy --only-keep-debug ../hot/hot-mod.ko hot-mod.ko.debug
        objcopy --strip-debug ../hot/hot-mod.ko stripped.ko
        xz -k stripped.ko""", cwd=folder / "packed")
    for program in (HERE / "programs").glob("*.c"):
        output("gcc", "-O2", "-g", program, "-o", folder / program.stem)
    return folder


@pytest.fixture(scope="session")
def boot(kernel, built, tmp_path_factory):
    """Starts a guest. `prepare` may add to its files. Our modules are in /modules, and their source where it was."""
    machines = []

    def start(prepare=lambda image: None):
        folder = tmp_path_factory.mktemp("guest")
        image = Image(folder / "files", kernel)
        image.add_modules(*STOCK_MODULES)
        for program in (HERE / "programs").glob("*.c"):
            image.add_program(built / program.stem, f"/bin/{program.stem}")
        for module in built.glob("*/*.ko*"):
            image.add(module, f"/modules/{module.relative_to(built)}")
        for source in built.glob("*/*-mod.c"):
            image.add(source, source)
        prepare(image)
        machines.append(Machine(image, folder))
        GuestBox(machines[-1]).run("modprobe", "-a", *STOCK_MODULES)
        return machines[-1]

    yield start
    for machine in machines:
        machine.stop()


@pytest.fixture(scope="session")
def machine(boot):
    return boot()


@pytest.fixture
def guest(machine):
    """Root's box in the guest."""
    box = GuestBox(machine)
    yield box
    box.shell("rmmod hot_mod; rmmod alt_mod; sed -i /^extra/d /lib/modules/*/modules.dep; "
              f"rm -rf /usr/lib/debug /lib/modules/*/extra {box.folder}; "
              "sysctl -w kernel.perf_event_paranoid=3 kernel.kptr_restrict=0")


@pytest.fixture
def user(guest):
    """An ordinary user's box in the same guest."""
    box = GuestBox(guest.machine, "user")
    yield box
    guest.run("rm", "-rf", box.folder)


@pytest.fixture(scope="session")
def fileless(machine):
    """A recording of our module, made where the recorder could not find its file."""
    box = GuestBox(machine)
    box.run("insmod", HOT_MOD)
    box.record("spin", "hot")
    box.run("rmmod", "hot_mod")
    return box
