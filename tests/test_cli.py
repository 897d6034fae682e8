"""Dispatch, help, option syntax, and what differs between a terminal and a pipe."""

import bz2
import fcntl
import gzip
import lzma
import os
import pty
import random
import re
import select
import signal
import struct
import subprocess
import termios
import time

import pytest

import perfdata as data
from harness import PERF, ROOT, TIMEOUT
from perfdata import NAMES

COMMANDS = sorted(page.stem[len("perf-"):] for page in ROOT.glob("Documentation/perf-*.md"))
TOPICS = ["guide", "names", "browser", "differences", "file-format"]
USAGE = 129
REPORT = ("report", "--stdio", *NAMES)
RED = "\033[31m"


@pytest.fixture
def long_recording(box):
    """Its script is more than any pipe holds."""
    recording = data.workload(box)
    recording.records += recording.records[-1:] * 30000
    recording.save(box)
    return box


class Terminal:
    """Runs perf with the named streams on a pseudo-terminal."""

    def __init__(self, box, *arguments, streams=("stdout", "stderr"), env=None, columns=0, **options):
        self.master, slave = pty.openpty()
        fcntl.ioctl(slave, termios.TIOCSWINSZ, struct.pack("4H", 0, columns, 0, 0))
        self.process = box.start(PERF, *arguments, env={"TERM": "xterm", "NO_COLOR": "", "PAGER": "cat", **(env or {})},
                                 **dict.fromkeys(streams, slave), **options)
        os.close(slave)

    def finish(self, status=0):
        shown = b""
        with open(self.master, "rb", buffering=0) as screen:
            try:
                while select.select([screen], [], [], TIMEOUT)[0]:
                    shown += screen.read(65536)
            except OSError:  # The last writer has gone.
                pass
        assert self.process.wait(TIMEOUT) == status, shown
        return shown.decode().replace("\r\n", "\n")


@pytest.mark.parametrize("arguments", [[], ["help"], ["--help"], ["-h"]])
def test_overview_lists_every_command(box, arguments):
    overview = box.perf(*arguments).stdout
    assert sorted(re.findall(r"^   (\S+) +[A-Z]", overview, re.MULTILINE)) == sorted(COMMANDS + TOPICS)


def test_the_manual_of_help_links_to_every_other_command():
    linked = re.findall(r"\(perf-([a-z-]+)\.md\)", (ROOT / "Documentation/perf-help.md").read_text())
    assert {"help", *linked} == set(COMMANDS)


@pytest.mark.parametrize("command", COMMANDS)
def test_each_command_has_a_usage_and_a_manual(box, command):
    assert f"Usage: perf {command}" in box.perf(command, "-h").stdout
    assert box.perf("help", command).stdout.startswith(f"perf {command}\n")


def source_of(page):
    return (ROOT / "Documentation" / (f"{page}.md" if page in TOPICS else f"perf-{page}.md")).read_text()


@pytest.mark.parametrize("page", COMMANDS + TOPICS)
def test_a_manual_is_plain_text_that_fits_and_loses_no_word(box, page):
    shown = box.perf("help", page).stdout
    assert max(map(len, shown.splitlines())) <= 80
    assert not re.search(r"`|\]\(\S+\.md|^\||^#|\\\|", shown, re.MULTILINE)
    prose = re.sub(r"^!\[.*|\]\([^)]*\)|^\|.*\n\|-.*", " ", source_of(page), flags=re.MULTILINE)
    words = iter(re.findall(r"\w", shown))
    assert all(letter in words for letter in re.findall(r"\w", prose))


def test_a_row_of_a_manual_is_a_term_and_its_description(box):
    assert "\n  NO_COLOR\n      No colour.\n" in box.perf("help", "help").stdout


@pytest.mark.parametrize("columns", [50, 110])
def test_a_manual_is_as_wide_as_the_terminal(box, columns):
    shown = Terminal(box, "help", "record", columns=columns).finish()
    assert columns - 10 < max(map(len, shown.splitlines())) <= columns


def options_of(box, command):
    offers = box.perf("--complete", command, "-").stdout.splitlines()[1:]
    return {offer.split("\t")[0] for offer in offers}


def options_named_in(text):
    return {option for code in re.findall(r"`([^`]*)`", text)
            for option in re.findall(r"(?:^|(?<= ))(--[a-z][\w-]*|-[^\s-])(?![\w-])", code)}


@pytest.mark.parametrize("command", COMMANDS)
def test_manual_and_option_table_are_in_step(box, command):
    manual = source_of(command)
    options = options_of(box, command)
    assert options - options_named_in(manual) == set(), "these are not in the manual"

    # Prose may speak of other programs' options. The first cell of a table's row may not.
    described = options_named_in(" ".join(re.findall(r"^\| (`-.*?) \|", manual, re.MULTILINE)))
    negated = {f"--{name[5:]}" if name.startswith("--no-") else f"--no-{name[2:]}" for name in options}
    assert described - options - negated == set(), "these are only in the manual"


def test_lists_for_upstreams_completion_script(box):
    assert sorted(box.perf("--list-cmds").stdout.split()) == COMMANDS
    assert box.perf("script", "--list-cmds").stdout == ""
    assert box.perf("list", "--raw-dump", "metric", "metricgroup").stdout.strip() == ""
    assert box.perf("list", "--raw-dump", "sw", "sdt").stdout == box.perf("list", "--raw-dump", "sw").stdout
    assert "--no-pager" in box.perf("--list-opts").stdout.split()
    assert set(box.perf("record", "--list-opts").stdout.split()) == {
        option for option in options_of(box, "record") if option.startswith("--")}


@pytest.mark.parametrize("command", [*COMMANDS, "nonsense", "--buildid-dir", "--no-pager"])
def test_completion_answers_any_words_and_does_nothing_else(box, command):
    chance = random.Random(command)
    words = ["", "-", "--", "--=", "--x=", "-o", "-z", "-gz3", "--call-graph", "--output=a,b", "-e", "true", "-h"]
    for _ in range(8):
        answer = box.perf("--complete", command, *chance.choices(words, k=chance.randrange(5)))
        assert re.match(r"(words|events|files|folders|pids|users|command) \d+\n", answer.stdout)
        assert answer.stderr == ""
    assert os.listdir(box.folder) == ["home"]


@pytest.mark.parametrize("argument", ["version", "--version", "-v"])
def test_version(box, argument):
    assert re.fullmatch(r"perf version \d+\.\d+.*\n", box.perf(argument).stdout)


@pytest.mark.parametrize("typed, meant", [
    ("reprot", "report"), ("scrip", "script"), ("recrd", "record"), ("zzz", None)])
def test_mistyped_command(box, typed, meant):
    for words in [typed], ["help", typed]:
        message = box.perf(*words, status=1).stderr
        assert f"'{typed}' is not a perf command" in message
        assert f"'{meant}'" in message if meant else "Did you mean" not in message


@pytest.mark.parametrize("typed, status, advice", [
    ("report perf.data", USAGE, "use -i perf.data"), ("script perf.data", USAGE, "use -i perf.data"),
    ("annotate perf.data", USAGE, "use -i perf.data"), ("script report flamegraph", 1, "perf export -o flame.html"),
    ("flamegraph", 1, "perf export -o flame.html"), ("data convert --to-json x", 1, "perf export"),
    ("trace ls", 1, "record -e 'syscalls:*'"), ("help sched", 1, "record --off-cpu"), ("mem", 1, "has no 'mem'"),
    ("lock", 1, "has no 'lock'"), ("test", 1, "it is upstream's")])
def test_a_newcomer_is_pointed_to_the_right_command(recorded, typed, status, advice):
    assert advice in recorded.perf(*typed.split(), status=status, env={"PATH": str(recorded.folder)}).stderr


def test_a_value_after_g_is_pointed_to_call_graph(box):
    assert "--call-graph dwarf" in box.record("-g", "dwarf", "true", status=127, env={"PATH": str(box.folder)}).stderr


@pytest.mark.parametrize("packer", [bz2, gzip, lzma])
def test_an_archive_is_not_taken_for_a_recording(box, packer):
    (box / "run.tar").write_bytes(packer.compress(bytes(1024)))
    assert "archive --unpack run.tar" in box.perf("report", "-i", "run.tar", status=1).stderr


def test_a_recording_that_only_root_may_read(recorded):
    nobody = recorded.as_nobody()
    os.chown(recorded / "perf.data", 0, 0)
    (recorded / "perf.data").chmod(0o600)
    assert re.search("belongs to root.* sudo.* chown", recorded.run(*nobody, "report", status=1).stderr)


def test_other_commands_are_found_on_the_path(box):
    for name in "perf-extra", "perf-trace", "perf-version":
        (box / name).write_text('#!/bin/sh\nprintf "[%s]" "$@"\nexit 7\n')
        (box / name).chmod(0o755)
    env = {"PATH": f"{box.folder}:{os.environ['PATH']}"}
    assert box.perf("extra", "-x", "two words", env=env, status=7).stdout == "[-x][two words]"
    assert box.perf("trace", "ls", env=env, status=7).stdout == "[ls]"
    assert box.perf("version", env=env).stdout.startswith("perf version")


@pytest.mark.parametrize("spelling", [
    "--show-nr-samples --sort=comm", "--show-nr --sor comm", "-nscomm", "-ns comm", "-s dso -n -s comm",
    "--show-total-period -n --no-show-total -s comm", "--comms tool --no-comms -n -s comm", "-n -s comm --"])
def test_spellings_of_the_same_options(recorded, spelling):
    assert recorded.perf(*REPORT, *spelling.split()).stdout == recorded.perf(*REPORT, "-n", "-s", "comm").stdout


@pytest.mark.parametrize("arguments, expected", [
    ("report --show", "ambiguous: it could be --show-nr-samples, --show-total-period"),
    ("report --sotr comm", "did you mean --sort?"),
    ("report --nonsense", "no option --nonsense"),
    ("report -Y", "no option -Y"),
    ("report --sort", "--sort) needs a value"),
    ("report --header=yes", "--header takes no value"),
    ("report --stdio-color=sometimes", "sometimes"),
    ("report --gtk", "--gtk"),
    ("script --gen-script python", "--gen-script"),
    ("record --aux-sample true", "--aux-sample"),
    ("--nonsense report", "no option --nonsense"),
    ("--buildid-dir", "without a folder"),
])
def test_refused_options_are_named(box, arguments, expected):
    result = box.perf(*arguments.split(), status=USAGE)
    assert expected in result.stderr
    assert result.stdout == ""


def test_pager_on_a_terminal_only(recorded):
    env = {"PAGER": "sed s/^/paged:/"}
    assert "paged:# Overhead" in Terminal(recorded, *REPORT, env=env).finish()
    assert "paged:" not in Terminal(recorded, "--no-pager", *REPORT, env=env).finish()
    assert "paged:" not in Terminal(recorded, *REPORT, env={**env, "PERF_PAGER": ""}).finish()
    assert "paged:" not in recorded.perf(*REPORT, env=env).stdout


def test_perf_waits_for_its_pager(recorded):
    terminal = Terminal(recorded, *REPORT, env={"PAGER": "cat >/dev/null; sleep 0.2; touch done"})
    terminal.process.wait(TIMEOUT)
    assert (recorded / "done").exists()
    terminal.finish()


@pytest.mark.parametrize("name", ["INT", "TERM"])
def test_a_signal_while_paging_is_what_perf_dies_of(recorded, name):
    # The first line comes only after the handlers are set, and perf cannot end before its pager.
    terminal = Terminal(recorded, *REPORT, env={"PAGER": f"read -r line; kill -{name} $PPID; cat >/dev/null"})
    terminal.finish(-signal.Signals[f"SIG{name}"])


def test_a_pager_that_is_missing_does_not_swallow_the_report(recorded):
    assert "[.] parse" in Terminal(recorded, *REPORT, env={"PAGER": "no-such-pager"}).finish()


def test_leaving_the_pager_early_is_quiet(long_recording):
    shown = Terminal(long_recording, "script", *NAMES, env={"PAGER": "head -n 1"}).finish(-signal.SIGPIPE)
    assert shown.count("\n") == 1


def test_colour_on_a_terminal_only(recorded):
    assert RED in Terminal(recorded, *REPORT).finish()
    assert RED in Terminal(recorded, *REPORT, env={"PAGER": "cat -"}).finish()
    assert "\033" not in Terminal(recorded, *REPORT, env={"NO_COLOR": "1"}).finish()
    assert "\033" not in Terminal(recorded, *REPORT, env={"TERM": "dumb"}).finish()
    assert "\033" not in Terminal(recorded, *REPORT, "--stdio-color", "never").finish()
    assert "\033" not in recorded.perf(*REPORT, env={"TERM": "xterm"}).stdout
    assert RED in recorded.perf(*REPORT, "--stdio-color", "always").stdout


def feed_slowly(process, recording):
    """The pause starts only once perf is reading, as the first part is more than a pipe holds."""
    more = recording.records[-1] * 30000
    process.stdin.write(recording.pipe() + more)
    process.stdin.flush()
    time.sleep(0.6)
    process.stdin.write(more)
    process.stdin.close()


def test_progress_of_slow_work_is_shown_on_a_terminal_and_then_erased(box):
    recording = data.workload(box)
    terminal = Terminal(box, *REPORT, streams=["stderr"], stdin=subprocess.PIPE, stdout=subprocess.DEVNULL)
    feed_slowly(terminal.process, recording)
    shown = terminal.finish()
    assert "Reading" in shown
    assert shown.endswith("\r\033[K")


def test_no_progress_on_a_pipe(box):
    recording = data.workload(box)
    process = box.start(PERF, *REPORT, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    feed_slowly(process, recording)
    assert process.stderr.read() == b""


def test_a_terminal_is_not_read_as_a_recording(box):
    assert "is a terminal" in Terminal(box, "report", "-i", "-", streams=["stdin", "stdout", "stderr"]).finish(1)


@pytest.mark.parametrize("ignored", ["", "trap '' PIPE;"])
@pytest.mark.parametrize("command", ["script", "report -D"])
def test_closed_pipe_ends_quietly(long_recording, command, ignored):
    pipeline = f"{ignored} $PERF {command} {' '.join(NAMES)} | head -n 1"
    assert long_recording.shell(pipeline, status=128 + signal.SIGPIPE).stderr == ""


@pytest.mark.parametrize("command", ["report", "script", "evlist", "buildid-list", "help", "version", "report -h"])
def test_output_that_cannot_be_written_is_an_error(recorded, command):
    assert "No space left" in recorded.shell(f"$PERF {command} >/dev/full", status=1).stderr
