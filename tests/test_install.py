"""make install, uninstall, dist and deb; the manual pages; completion in real shells."""

import os
import re
import shutil
import tarfile
from pathlib import Path

import pytest

from harness import PERF, ROOT, need, need_sampling
from terminal import Terminal

BASH_COMPLETION = Path("/usr/share/bash-completion/bash_completion")
PACKAGE = "perf-profiler"


def make(box, *arguments):
    """Uses the perf under test as it is, and writes only in the box."""
    need("make", "lowdown")
    box.run("make", "-s", "-C", ROOT, "-o", PERF, f"MAKE=make -o {PERF}", f"PERF={PERF}", f"BUILD={box / 'build'}",
            *arguments, env={"MAKEFLAGS": "", "DESTDIR": "", "DEBFULLNAME": "", "DEBEMAIL": ""})


def files_under(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if not path.is_dir()}


def version(box):
    return box.perf("version").stdout.split()[2]


@pytest.fixture
def prefix(box):
    make(box, "install", f"PREFIX={box / 'prefix'}")
    return box / "prefix"


def test_uninstall_removes_what_install_staged_and_nothing_else(box):
    stage = box / "two words"
    (stage / "opt/bin").mkdir(parents=True)
    (stage / "opt/bin/perf-other").touch()
    make(box, "install", "PREFIX=/opt", f"DESTDIR={stage}")
    assert files_under(stage) >= {
        "opt/bin/perf", "opt/share/man/man1/perf.1", "opt/share/man/man7/perf-names.7",
        "opt/share/bash-completion/completions/perf", "opt/share/zsh/site-functions/_perf",
        *(f"opt/share/man/man1/perf-{command}.1" for command in box.perf("--list-cmds").stdout.split())}
    make(box, "uninstall", "PREFIX=/opt", f"DESTDIR={stage}")
    assert files_under(stage) == {"opt/bin/perf-other"}


def test_it_works_away_from_the_checkout(box, request):
    """scripts/check-debian sets INSTALLED to try the programs that a tarball and the package gave."""
    need_sampling()
    perf = os.environ.get("INSTALLED") or request.getfixturevalue("prefix") / "bin/perf"
    (box / "app.c").write_text("#include <time.h>\n"
                               "int main(void) { while (clock() < 200000) for (volatile int i = 0; i < 1e6; i++); }\n")
    box.run(perf, "record", "-e", "cpu-clock", "-g", box.build("app.c"))
    assert box.counts("sym", perf=perf).most_common(1)[0][0] == "main"
    assert "volatile int" in box.run(perf, "annotate", "--stdio", "main").stdout
    assert box.run(perf, "help", "record").stdout.startswith("perf record\n")
    box.run(perf, "export", "-o", "run.html")
    assert "<script" in (box / "run.html").read_text()
    box.run(perf, "archive", "-o", "files.tar")
    with tarfile.open(box / "files.tar") as archive:
        assert any("/app/" in name for name in archive.getnames())
    stream = box.run(perf, "record", "-e", "cpu-clock", "-o", "-", "./app", binary=True).stdout
    assert b"[.] main" in box.run(perf, "top", "--stdio", "-i", "-", input=stream, binary=True).stdout


def test_manual_pages_render_and_refer_only_to_each_other(box, prefix):
    need("man", "tbl")
    pages = {path.name: path for path in prefix.glob("share/man/*/*")}
    for name, path in pages.items():
        shown = box.run("man", "-l", path, env={"MANWIDTH": "120", "MANOPT": "", "MAN_KEEP_FORMATTING": ""}).stdout
        assert re.search(r"^NAME\n +perf-[a-z-]+ - \w", shown, re.M), name
        assert not re.search(r"\|---|\]\(\S*\.md|T\{|\\\|", shown), name
        assert {f"{page}.{section}" for page, section in re.findall(r"(perf-[a-z][a-z-]+)\((\d)\)", shown)} <= {*pages}
        if name == "perf-record.1":
            assert re.search(r"│ ?-t, --tid TID,\.\.\. +│ These threads alone\. +│", shown)


def test_the_tarball_is_the_last_commit(box):
    need("git")
    listed = box.run("git", "-C", ROOT, "ls-tree", "-r", "--name-only", "HEAD", status=None)
    if listed.returncode or not (ROOT / ".git").exists():
        pytest.skip("not a git checkout")
    make(box, "dist")
    name = f"perf-{version(box)}"
    with tarfile.open(box / f"build/{name}.tar.gz") as tarball:
        assert {member.name for member in tarball if not member.isdir()} == {
            f"{name}/{path}" for path in listed.stdout.splitlines()}


def test_the_package_names_its_libraries_and_shares_no_file_with_another(box):
    need("dpkg-shlibdeps")
    make(box, "deb")
    package, = (box / "build").glob(f"{PACKAGE}_{version(box)}_*.deb")
    box.run("dpkg-deb", "-x", package, "unpacked")
    files = files_under(box / "unpacked")
    assert files >= {f"usr/bin/{PACKAGE}", f"usr/share/doc/{PACKAGE}/copyright", f"usr/share/man/man1/{PACKAGE}.1.gz"}
    assert all(PACKAGE in path for path in files)
    assert box.run(f"unpacked/usr/bin/{PACKAGE}", "version").stdout == box.perf("version").stdout

    needs = box.run("dpkg-deb", "-f", package, "Depends", "Recommends").stdout
    assert re.search(r"libdw1\w* \(>= ", needs)
    loaded = {found for source in ROOT.glob("util/*/*.c") for found in re.findall(
        r'(?:LIBRARY |dlopen\()"(lib\w+)\.so\.(\d+)"', source.read_text())}
    assert ("libarchive", "13") in loaded
    assert [name for name, number in loaded if name + number not in needs] == []


@pytest.fixture(params=["bash", "zsh"])
def shell(request, box):
    """An interactive shell that finds perf, installed as `name`, and loads its completion on demand."""
    started = []

    def start(name):
        need(request.param)
        make(box, "install", f"PREFIX={box / 'prefix'}", f"PROGRAM={name}")
        env = {"PATH": f"{box / 'prefix/bin'}:{os.environ['PATH']}",
               "BASH_COMPLETION_USER_DIR": box / "prefix/share/bash-completion"}
        if request.param == "zsh":
            (box.home / ".zshrc").write_text(
                f"fpath=({box / 'prefix/share/zsh/site-functions'} $fpath); autoload compinit; compinit -u -D\n"
                "bindkey -e; PS1='ready: '\n")
            command = ["zsh", "-d"]
        elif BASH_COMPLETION.exists():
            (box / "bashrc").write_text(f". {BASH_COMPLETION}; PS1='ready: '\n")
            command = ["bash", "--rcfile", box / "bashrc"]
        else:
            pytest.skip("bash-completion is not installed")
        started.append(Terminal(box, "env", "-uZDOTDIR", *command, size=(120, 24), env=env))
        return started[0].shows("^ready:")

    yield start
    for terminal in started:
        terminal.close()


# What is typed before Tab, and what Tab adds.
COMPLETIONS = [
    ("rec", "ord"),
    ("--no-pa", "ger"),
    ("--no-pager --buildid-dir folder anno", "tate"),
    ("--buildid-dir fold", "er/"),
    ("help buildid-c", "ache"),
    ("record --call-g", "raph"),
    ("record -g -o out --sample-c", "pu"),
    ("record -e page-fau", "lts"),
    ("record -ge task-cl", "ock"),
    ("stat --event=cpu-clock:u,minor-f", "aults"),
    ("list major-f", "aults"),
    ("report -i firs", "t.data"),
    ("report --input=seco", r"nd\ run.data"),
    ("report --sort firs", ""),
    ("buildid-cache --add one,firs", "t.data"),
    ("diff one firs", "t.data"),
    ("record -u roo", "t"),
    ("record -e cpu-clock:u --freq=99 my-own-w", "orkload"),
    ("record -g -- my-own-workload firs", "t.data"),
    ("record my-own-workload --call-g", ""),
]


@pytest.mark.parametrize("name", ["perf", PACKAGE])
def test_completion(box, shell, name):
    (box / "folder").mkdir()
    for file in "first.data", "second run.data":
        (box / file).touch()
    (box / "prefix/bin").mkdir(parents=True)
    shutil.copy(shutil.which("true"), box / "prefix/bin/my-own-workload")
    terminal = shell(name)
    for typed, added in COMPLETIONS if name == "perf" else COMPLETIONS[:1]:
        # The "%" shows that the shell is done with the Tab.
        terminal.press("C-u", f"{name} {typed}", "Tab", "%").shows(f"^ready: {re.escape(f'{name} {typed}{added}')} ?%$")


def test_completion_of_a_tracepoint_goes_past_its_colon(box, shell):
    if "sched:sched_switch" not in box.perf("list", "--raw-dump").stdout.split():
        pytest.skip("no tracepoints")
    shell("perf").press("perf record -e sched:sched_swit", "Tab", "%").shows("-e sched:sched_switch %$")
