"""Boots Debian's kernel under QEMU's software emulation, with no network, and runs commands in it."""

import io
import itertools
import re
import shlex
import shutil
import subprocess
import tarfile
import threading
from pathlib import Path

import pytest

from harness import PERF, SANITIZER_STATUS, TIMEOUT, Box

HERE = Path(__file__).resolve().parent


def output(*command, **options):
    result = subprocess.run([str(word) for word in command], capture_output=True, text=True, **options)
    assert result.returncode == 0, (command, result.stdout, result.stderr)
    return result.stdout


class Kernel:
    """What scripts/fetch-guest-kernel unpacked. Its guest runs the host's programs."""

    QEMU = "qemu-system-x86_64"
    BOARD = ("-cpu", "qemu64,+rdrand")
    CONSOLE = "ttyS0"

    def __init__(self, root):
        self.root = root
        self.perf, self.busybox = PERF, shutil.which("busybox")
        self.modules, = (root / "lib/modules").iterdir()
        self.release = self.modules.name
        self.image = root / f"boot/vmlinuz-{self.release}"
        self.headers = root / f"usr/src/linux-headers-{self.release}"
        self.vmlinux = root / f"usr/lib/debug/boot/vmlinux-{self.release}"
        self._needs = {}
        for line in (self.modules / "modules.dep").read_text().splitlines():
            files = line.replace(":", "").split()
            self._needs[Path(files[0]).name.split(".")[0]] = [self.modules / file for file in files]

    def module_files(self, name):
        """The file of a stock module, then those that it needs."""
        return self._needs.get(name, [])

    def libraries(self, program):
        """The files that a program needs, by their paths in the guest."""
        listing = subprocess.run(["ldd", program], capture_output=True, text=True).stdout
        return {library: library for library in re.findall(r"(/\S+) \(0x", listing)}


class Arm64Kernel(Kernel):
    """What scripts/fetch-guest-kernel --arm64 unpacked, and a perf that was built against it."""

    QEMU = "qemu-system-aarch64"
    BOARD = ("-M", "virt", "-cpu", "cortex-a72")
    CONSOLE = "ttyAMA0"

    def __init__(self, root, perf):
        super().__init__(root)
        self.perf, self.busybox = perf, root / "bin/busybox"
        self.gcc, self.objdump = root / "cross/gcc", root / "cross/objdump"

    def library(self, name):
        return next(path for folder in ("lib", "lib/aarch64-linux-gnu", "usr/lib/aarch64-linux-gnu")
                    for path in (self.root / folder).glob(name))

    def libraries(self, program):
        found = {}
        for file in map(self.library, re.findall(r"Shared library: \[(.*)\]", output("readelf", "-d", program))):
            found["/" / file.relative_to(self.root)] = file
            found.update(self.libraries(file))
        return found


class Image:
    """The guest's files, which it holds in memory."""

    def __init__(self, folder, kernel):
        self.folder, self.kernel = folder, kernel
        for name in ("dev", "proc", "sys", "tmp", "etc"):
            (folder / name).mkdir(parents=True)
        (folder / "etc/passwd").write_text("root:x:0:0::/:/bin/sh\nuser:x:1000:1000::/:/bin/sh\n")
        (folder / "etc/group").write_text("root:x:0:\nuser:x:1000:\n")
        self.add(HERE / "init", "/init")
        self.add_program(kernel.busybox, "/bin/busybox")
        self.add_program(kernel.perf, PERF)
        self.add(kernel.modules / "modules.dep", f"/lib/modules/{kernel.release}/modules.dep")
        self.add_modules("virtio_pci", "virtio_console")

    def add(self, source, path):
        target = self.folder / Path(path).relative_to("/")
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(source, target)

    def add_program(self, source, path):
        self.add(source, path)
        for library, file in self.kernel.libraries(source).items():
            self.add(file, library)

    def add_modules(self, *names):
        for name in names:
            for file in self.kernel.module_files(name):
                self.add(file, "/" / file.relative_to(self.kernel.root))

    def pack(self, path):
        output("chmod", "-R", "a+rX", self.folder)
        with open(path, "wb") as archive:
            subprocess.run("find . | busybox cpio -o -H newc -R 0:0", shell=True, cwd=self.folder, check=True,
                           stdout=archive, stderr=subprocess.DEVNULL)


class Machine:
    """A running guest. With one CPU its clock follows the instructions, so a busy host changes no profile."""

    def __init__(self, image, folder, cpus=1):
        self.console = folder / "console.log"
        self.console.touch()
        image.pack(folder / "initrd")
        kernel = image.kernel
        # With two CPUs the guest does not boot while QEMU counts instructions.
        clock = ["-icount", "shift=2"] if cpus == 1 else []
        self.qemu = subprocess.Popen(
            [kernel.QEMU, *kernel.BOARD, "-accel", "tcg", *clock, "-smp", str(cpus), "-m", "1G", "-nic", "none",
             "-nodefaults", "-display", "none", "-no-reboot", "-serial", f"file:{self.console}",
             "-chardev", "stdio,id=host,signal=off", "-device", "virtio-serial",
             "-device", "virtserialport,chardev=host", "-kernel", kernel.image, "-initrd", folder / "initrd",
             "-append", f"console={kernel.CONSOLE} quiet panic=-1 cryptomgr.notests"],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self._answer("booting")
        # These are large, and pytest keeps the folders of its last few runs.
        shutil.rmtree(image.folder)
        (folder / "initrd").unlink()

    def _answer(self, activity):
        watchdog = threading.Timer(TIMEOUT, self.qemu.kill)
        watchdog.start()
        try:
            line = self.qemu.stdout.readline()
        finally:
            watchdog.cancel()
        if not line:
            pytest.fail(f"the guest died or hung while {activity}:\n{self.console.read_text()[-4000:]}")
        return line

    def execute(self, line):
        """Runs one line of shell as root. Returns its status, output and errors."""
        assert "\n" not in line
        self.qemu.stdin.write(line.encode() + b"\n")
        self.qemu.stdin.flush()
        status, *sizes = map(int, self._answer(f"running {line}").split())
        return status, *(self.qemu.stdout.read(size) for size in sizes)

    def stop(self):
        self.qemu.kill()
        self.qemu.wait()


class GuestBox(Box):
    """A Box in the guest: an empty folder and HOME, in which commands run as `user`."""

    _numbers = itertools.count()

    def __init__(self, machine, user="root"):
        self.machine, self.user = machine, user
        self.folder = Path(f"/boxes/{next(self._numbers)}")
        self.home = self.folder / "home"
        machine.execute(f"mkdir -p {self.home} && chown -R {user} {self.folder}")

    def shell(self, script, status=0, binary=False):
        """Runs a line of busybox's sh, in which $PERF is the perf under test."""
        line = f"cd {self.folder}; export HOME={self.home} PERF={shlex.quote(PERF)}; {script}"
        code, out, errors = self.machine.execute(line if self.user == "root" else
                                                 f"su {self.user} -c {shlex.quote(line)}")
        result = subprocess.CompletedProcess(script, code, out if binary else out.decode(), errors.decode())
        assert code != SANITIZER_STATUS, result.stderr
        assert status is None or code == status, (script, code, result.stderr)
        return result

    def run(self, *command, **options):
        return self.shell(shlex.join(map(str, command)), **options)

    def record(self, *arguments, **options):
        return self.perf("record", "-e", "cpu-clock", *arguments, **options)

    def sysctl(self, **settings):
        self.run("sysctl", "-w", *(f"kernel.{name}={value}" for name, value in settings.items()))

    def fetch(self, folder, *names):
        """Copies files or folders of this box to a folder of the host."""
        archive = self.run("tar", "-chf", "-", *names, binary=True).stdout
        tarfile.open(fileobj=io.BytesIO(archive)).extractall(folder)
