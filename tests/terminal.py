"""Runs a command in a tmux of its own, presses keys, and waits for what the screen should show."""

import os
import random
import re
import shlex
import signal
import tempfile
import time
from pathlib import Path

import pytest

from harness import PERF, need

PATIENCE = 30
BOLD, REVERSE = 1, 7

# The shell outlives the command, so that the terminal can be examined afterwards.
_SCRIPT = """trap : INT QUIT
stty -g >{folder}/before
echo what was here before
{feed} sh -c 'echo $$ >{folder}/pid; exec "$@"' sh {command}
status=$?
stty -g >{folder}/after
echo "[exit $status]"
exec cat >/dev/null
"""


def eventually(look, describe=lambda: "it never happened"):
    """Returns the first true value of look()."""
    deadline = time.monotonic() + PATIENCE
    while not (found := look()):
        assert time.monotonic() < deadline, describe()
        time.sleep(0.01)
    return found


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False


def children_of(pid):
    found = []
    for stat in Path("/proc").glob("[0-9]*/stat"):
        try:
            if int(stat.read_text(errors="replace").rpartition(") ")[2].split()[1]) == pid:
                found.append(int(stat.parent.name))
        except (OSError, IndexError):
            pass
    return found


def _highlighted(capture):
    """The rows that have bold, reversed text, and of each only that text."""
    rows, looks = [""], set()
    for codes, text in re.findall(r"\x1b\[([\d;]*)m|([^\x1b])", capture):
        if text == "\n":
            rows.append("")
        elif text:
            rows[-1] += text if {BOLD, REVERSE} <= looks else ""
        for code in map(int, filter(None, re.sub(r"[34]8;5;\d+", "", codes).split(";"))):
            looks = looks | {code} if code else set()
    return [row.strip() for row in rows if row.strip()]


class Terminal:
    """Patterns are regular expressions, in which ^ and $ match at each row. `feed` is a command to pipe from."""

    def __init__(self, box, *command, size=(80, 24), env=None, feed=None):
        need("tmux")
        self.box, self.folder = box, Path(tempfile.mkdtemp(dir=box.folder))
        settings = [f"{name}={value}" for name, value in {"TERM": "screen-256color", **(env or {})}.items()]
        (self.folder / "script").write_text(_SCRIPT.format(
            folder=self.folder, feed=shlex.join(map(str, feed)) + " |" if feed else "",
            command=shlex.join(map(str, ["env", "-uNO_COLOR", "-uLINES", "-uCOLUMNS", *settings, *command]))))
        (self.folder / "settings").write_text("set -g status off\n")
        self.tmux("-f", self.folder / "settings", "new-session", "-d", "-x", size[0], "-y", size[1],
                  "sh", self.folder / "script")

    def tmux(self, *arguments, **options):
        return self.box.run("tmux", "-u", "-S", self.folder / "socket", *arguments, **options).stdout

    def close(self):
        group = self.tmux("display", "-p", "#{pane_pid}", status=None).strip()
        if group:
            os.killpg(int(group), signal.SIGKILL)
        self.tmux("kill-server", status=None)

    @property
    def pid(self):
        return int((self.folder / "pid").read_text())

    def state(self, name):
        return self.tmux("display", "-p", f"#{{{name}}}").strip()

    def text(self, *options):
        return self.tmux("capture-pane", "-p", *options)

    def cursor(self):
        return "\n".join(_highlighted(self.text("-e")))

    def press(self, *keys):
        """Keys have tmux's names. Any other word is typed."""
        self.tmux("send-keys", "--", *keys)
        return self

    def resize(self, columns, rows):
        self.tmux("resize-window", "-x", columns, "-y", rows)
        terminal = self.state("pane_tty")
        eventually(lambda: self.box.run("stty", "-F", terminal, "size").stdout.split() == [str(rows), str(columns)])
        return self

    def until(self, holds, wanted="it"):
        """Waits until holds(the screen's text), and gives up at once if the command has ended without it."""
        def look():
            text = self.text()
            found = holds(text)
            assert found or "[exit " not in text, f"ended before showing {wanted}:\n{self.text('-J', '-S', '-200')}"
            return found

        return eventually(look, lambda: f"never showed {wanted}:\n{self.text()}\ncursor: {self.cursor()}")

    def shows(self, *patterns, but_not=None):
        self.until(lambda text: all(re.search(pattern, text, re.M) for pattern in patterns) and
                   not (but_not and re.search(but_not, text, re.M)), f"{patterns} without {but_not}")
        return self

    def selects(self, pattern):
        self.until(lambda _: re.search(pattern, self.cursor(), re.M), f"the cursor on {pattern}")
        return self

    def ends(self, status=0):
        """Waits for the end, after which the terminal must be as it was found."""
        found = self.until(lambda _: re.search(r"\[exit (\d+)\]", self.text("-J", "-S", "-200")), "the end")
        assert int(found[1]) == status, found.string
        assert (self.folder / "after").read_text() == (self.folder / "before").read_text()
        assert [self.state(name) for name in ("alternate_on", "cursor_flag", "keypad_cursor_flag")] == ["0", "1", "0"]
        assert "what was here before" in found.string
        return self

    def press_at_random(self, seed, rounds, more_keys=()):
        """Never quits the list, though it leaves other views. Ends in the list, with a filter that hides all."""
        chance = random.Random(seed)
        keys = [*"aaagg+eEcC<>bdtkHwsslojn/?x世", *more_keys, "Tab", "BTab", "Home", "PPage", "NPage", "BSpace",
                "C-l", "F1", "Space", "Left", "Up", "Up", "Down", "Down", "Down", "Escape", "Escape", "Escape"]
        # Enter could choose Exit in the menu, so it comes after a key that would have closed the menu.
        phrases = [[key] for key in keys] + [["x", "Enter"], ["x", "Right"], ["End", "x"]] * 3
        for _ in range(rounds):
            pressed = [key for _ in range(60) for key in chance.choice(phrases)]
            self.press(*pressed, "x")
            self.resize(*chance.choice([(80, 24), (200, 60), (40, 16), (12, 5), (3, 2), (1, 1)]))
        self.resize(80, 24).press(*["Escape"] * 40, "/", "nonesuch", "Enter")
        return self.shows("Filter: nonesuch")


@pytest.fixture(name="terminal")
def terminal_fixture(box):
    """Starts perf with these arguments in a Terminal."""
    started = []

    def start(*arguments, perf=(PERF,), **options):
        started.append(Terminal(box, *perf, *arguments, **options))
        return started[-1]

    yield start
    for each in started:
        each.close()
