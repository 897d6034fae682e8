"""The HTML page and the SVG flame graph, driven with mouse and keyboard in headless Chromium."""

import fcntl
import json
import os
import select
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from harness import TIMEOUT, Box, need
from perfdata import CHAIN, IN_USER, MILLISECOND, SECOND, USUAL, Recording, elf

SHIFT = 8
LIBRARY = 0x400000
FLAME_ROW, AXIS, STRIP = 19, 18, 22
# Each step is a thread, a stack, and how many milliseconds it runs for.
STORY = [(100, "main parse lex", 300), (100, "main parse", 100), (101, "main walk walk walk lex", 100),
         (101, "main walk emit", 500)]


class Browser:
    """One tab, spoken to in the DevTools protocol over pipes."""

    def __init__(self, box):
        commands, self.commands = os.pipe()
        self.answers, answers = os.pipe()
        # Chromium wants them as 3 and 4, so they must be out of the way until then.
        ends = [fcntl.fcntl(end, fcntl.F_DUPFD, 10) for end in (commands, answers)]
        box.start("bash", "-c", f'exec "$@" 3<&{ends[0]} 4>&{ends[1]}', "-", "chromium", "--headless", "--no-sandbox",
                  "--disable-gpu", "--disable-background-networking", "--disable-component-update", "--no-first-run",
                  "--host-resolver-rules=MAP * ~NOTFOUND", "--remote-debugging-pipe",
                  f"--user-data-dir={box / 'chromium'}", "about:blank",
                  pass_fds=ends, env={"TMPDIR": str(box.folder)}, stderr=subprocess.DEVNULL)
        for end in commands, answers, *ends:
            os.close(end)
        self.unread, self.number, self.tab, self.errors = b"", 0, {}, []
        target = self.call("Target.createTarget", url="about:blank")
        self.tab = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in "Runtime", "Log", "Page":
            self.call(f"{domain}.enable")
        self.call("Emulation.setFocusEmulationEnabled", enabled=True)
        self.resize(1300, 1200)

    def receive(self):
        while b"\0" not in self.unread:
            assert select.select([self.answers], [], [], TIMEOUT)[0], "Chromium does not answer"
            more = os.read(self.answers, 1 << 20)
            assert more, "Chromium has ended"
            self.unread += more
        text, self.unread = self.unread.split(b"\0", 1)
        message = json.loads(text)
        if message.get("method") in ("Runtime.exceptionThrown", "Runtime.consoleAPICalled", "Log.entryAdded"):
            self.errors.append(message["params"])
        return message

    def send(self, method, **params):
        self.number += 1
        message = {"id": self.number, "method": method, "params": params, **self.tab}
        os.write(self.commands, json.dumps(message).encode() + b"\0")

    def call(self, method, **params):
        self.send(method, **params)
        while (message := self.receive()).get("id") != self.number:
            pass
        assert "error" not in message, message
        return message["result"]

    def evaluate(self, expression):
        """The value after the next frame, in which the page draws what has changed."""
        answer = self.call("Runtime.evaluate", awaitPromise=True, returnByValue=True,
                           expression=f"new Promise(requestAnimationFrame).then(() => {expression})")
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def resize(self, width, height, scale=1):
        self.call("Emulation.setDeviceMetricsOverride", width=width, height=height, deviceScaleFactor=scale,
                  mobile=False)

    def open(self, path):
        self.send("Page.navigate", url=path.as_uri())
        while self.receive().get("method") != "Page.loadEventFired":
            pass
        while self.evaluate("document.querySelector('#loading')?.offsetHeight"):
            assert not self.errors

    def each(self, selector, expression="e.textContent"):
        return self.evaluate(f"Array.from(document.querySelectorAll({json.dumps(selector)}), e => {expression})")

    def text(self, selector):
        return self.each(selector)[0]

    def rows(self, selector):
        return self.each(selector, "Array.from(e.children, cell => cell.textContent)")

    def mouse(self, action, selector, x=5, y=5):
        """A coordinate that is a float is a fraction of the width."""
        left, top, width = self.each(selector, "(r => [r.x, r.y, r.width])(e.getBoundingClientRect())")[0]
        self.call("Input.dispatchMouseEvent", type=f"mouse{action}", button="left", clickCount=1,
                  x=left + (x * width if isinstance(x, float) else x), y=top + y, buttons=int(action != "Released"))

    def click(self, *place):
        self.mouse("Pressed", *place)
        self.mouse("Released", *place)

    def press(self, *keys, modifiers=0):
        for key in keys:
            text = "\r" if key == "Enter" else key if len(key) == 1 else ""
            self.call("Input.dispatchKeyEvent", type="keyDown", key=key, text=text, modifiers=modifiers)
            self.call("Input.dispatchKeyEvent", type="keyUp", key=key, modifiers=modifiers)
            self.evaluate("0")

    def box_at(self, x, depth):
        """The name and amounts in the tooltip of a box of the flame graph."""
        self.mouse("Moved", "#flame canvas", x, depth * FLAME_ROW + 9)
        return self.each("#tooltip:not([hidden]) div")[:2]

    def table(self):
        """Self and total by function."""
        return {name: (own, total) for own, _, total, name, _ in self.rows("#rows .row")}


@pytest.fixture(scope="module")
def browser():
    need("chromium")
    box = Box(Path(tempfile.mkdtemp(prefix="test-perf-")))
    try:
        yield Browser(box)
    finally:
        box.stop_processes()
        shutil.rmtree(box.folder, ignore_errors=True)


@pytest.fixture
def page(browser):
    browser.errors.clear()
    yield browser
    browser.evaluate("0")
    assert not browser.errors


def write_story(box, story=STORY, threads=("reader", "writer"), name="perf.data"):
    functions = sorted({function for _, stack, _ in story for function in stack.split(" ")})
    library = box / f"{name}.d" / "story.so"
    library.parent.mkdir()
    build_id = name.encode().ljust(20)
    library.write_bytes(elf(functions, build_id=build_id))
    recording = Recording(fields=USUAL | CHAIN)
    for index, thread in enumerate(threads):
        recording.comm(thread, tid=100 + index)
    recording.mmap2(str(library), LIBRARY, 0x2000, build_id=build_id)
    time = SECOND
    for tid, stack, count in story:
        chain = [LIBRARY + 0x1010 + 0x100 * functions.index(function) for function in reversed(stack.split(" "))]
        for _ in range(count):
            time += MILLISECOND
            recording.sample(time, chain[0], tid=tid, period=MILLISECOND, chain=[IN_USER, *chain])
    (box / name).write_bytes(recording.file())


def export(box, page, name="page.html"):
    box.perf("export", "-o", name)
    page.open(box / name)


@pytest.fixture
def story(box, page):
    write_story(box)
    export(box, page)
    return page


def test_totals_agree_with_report_and_count_recursion_once(box, story):
    assert story.rows("#facts div")[:2] == [["total", "1.00 s"], ["samples", "1,000"]]
    report = box.perf("report", "--stdio", "-q", "--children", "-g", "none", "-s", "sym").stdout
    lines = [line.replace("%", "").split() for line in report.split("\n") if line.strip()]
    assert story.table() == {name: (f"{float(own):.1f}%", f"{float(total):.1f}%") for total, own, _, name in lines}
    assert story.table()["walk"] == ("0.0%", "60.0%")


def test_sorting(story):
    assert list(story.table())[:3] == ["emit", "lex", "parse"]
    story.click("#columns .name button")
    assert list(story.table()) == ["emit", "lex", "main", "parse", "walk"]
    story.press("Enter")
    assert list(story.table()) == ["walk", "parse", "main", "lex", "emit"]


def test_zoom_and_the_way_back(story):
    assert story.box_at(0.9, 2) == ["parse", "400 ms · 40.0% of all"]
    story.click("#flame canvas", 0.9, 2 * FLAME_ROW + 9)
    assert story.box_at(0.1, 3) == ["lex", "300 ms · 30.0% of all · 75.0% of the zoom"]
    assert story.text("#selected") == "parse"
    story.click("#unzoom")
    assert story.box_at(0.1, 2)[0] == "walk"


def test_zoom_by_keyboard(story):
    story.press("g", "ArrowDown", "ArrowDown", "ArrowRight", "Enter")
    assert story.text("#spoken").startswith("parse, 400 ms")
    assert story.box_at(0.1, 2)[0] == "parse"
    story.press("Escape")
    assert story.box_at(0.1, 2)[0] == "walk"


def test_search_counts_each_stack_once(story):
    story.press("/", *"WALK")
    assert story.text("#matched") == "60.0% matched"
    assert list(story.table()) == ["walk"]
    story.press("Escape", "l")
    assert story.text("#matched") == "90.0% matched"


def test_inverted(story):
    story.press("i")
    assert [story.box_at(0.55, depth)[0] for depth in (1, 2, 3)] == ["lex", "parse", "main"]
    assert [story.box_at(0.85, depth)[0] for depth in (1, 2, 3, 4, 5)] == ["lex", "walk", "walk", "walk", "main"]
    assert story.box_at(0.85, 1)[1] == "400 ms · 40.0% of all"


def test_time_range(story):
    story.mouse("Pressed", "#timeline canvas", 0.8, AXIS + 5)
    story.mouse("Moved", "#timeline canvas", 1.01, AXIS + 5)
    story.mouse("Released", "#timeline canvas", 1.01, AXIS + 5)
    assert story.table() == {"emit": ("100.0%", "100.0%"), "main": ("0.0%", "100.0%"), "walk": ("0.0%", "100.0%")}
    assert story.box_at(0.9, 3)[0] == "emit"
    story.click("#unfilter")
    assert len(story.table()) == 5
    story.press("t", "Home")
    story.press("ArrowRight", "ArrowRight", modifiers=SHIFT)
    assert set(story.table()) == {"main", "parse", "lex"}


def test_picking_threads_busiest_first(story):
    story.click("#timeline canvas", 20, AXIS + STRIP + 5)
    assert story.text("#filter") == "writer: 600 ms (60.0%)"
    assert "parse" not in story.table()
    story.press("Escape", "ArrowDown", "ArrowDown", " ")
    assert story.text("#filter") == "reader: 400 ms (40.0%)"


def test_callers_and_callees(story):
    story.press("f", "ArrowDown")
    assert story.rows("#callers .row") == [["75.0%", "parse"], ["25.0%", "walk"]]
    story.click("#callers .row:nth-child(2)")
    assert story.text("#selected") == "walk"
    assert story.rows("#callers .row") == [["100.0%", "main"], ["16.7%", "walk"]]
    assert {name: part for part, name in story.rows("#callees .row")} == {
        "emit": "83.3%", "walk": "16.7%", "lex": "16.7%"}


def test_theme_help_and_a_narrow_dense_screen(story):
    before = story.evaluate("getComputedStyle(document.body).backgroundColor")
    story.press("d", "?")
    assert story.evaluate("getComputedStyle(document.body).backgroundColor") != before
    assert story.each("#help", "e.open") == [True]
    story.resize(380, 700, scale=2)
    try:
        story.evaluate("0")
        assert story.each("html", "e.scrollWidth <= e.clientWidth") == [True]
        assert story.each("#flame canvas", "e.width / e.clientWidth") == [2]
    finally:
        story.resize(1300, 1200)


def test_long_names_keep_their_own_name(story):
    for name, letters, short in [("std::vector<std::pair<int, int>>::push_back(T&&)", 27, "…::vector<…>::push_back(…)"),
                                 ("std::ostream::operator<<(std::string)", 14, "operator<<(…)"),
                                 ("<alloc::vec::Vec<T> as core::ops::Drop>::drop", 12, "<…>::drop")]:
        assert story.evaluate(f"shortName({json.dumps(name)}, {letters})") == short


def test_source_lines(box, page):
    box.record("-g", box.build("chain.c", "-fno-omit-frame-pointer"), "200")
    export(box, page)
    assert "SPIN(milliseconds);" in "".join(page.each("#source code"))
    assert page.rows("#source .hottest")[0][0].endswith("%")
    assert page.each("#source-scope", "e.hidden") == [True]
    page.press("t")
    page.press("End", modifiers=SHIFT)
    assert page.each("#source-scope", "e.hidden") == [False]


def test_comparison(box, page):
    write_story(box, [(100, "main same", 300), (100, "main faster", 600), (100, "main slower", 100)], name="a.data")
    write_story(box, [(100, "main same", 300), (100, "main faster", 100), (100, "main slower", 300)], name="b.data")
    box.perf("diff", "-o", "diff.html", "a.data", "b.data")
    page.open(box / "diff.html")
    assert [row[:3] + row[4:5] for row in page.rows("#rows .row")[:2]] == [
        ["600 ms", "100 ms", "−500 ms", "faster"], ["100 ms", "300 ms", "+200 ms", "slower"]]
    assert page.each("#timeline", "e.offsetHeight") == [0]
    assert page.box_at(0.3, 2) == ["faster", "600 ms before, 100 ms after: −500 ms"]
    pixel = "Array.from(e.getContext('2d').getImageData(e.width * {}, 2.5 * %d, 1, 1).data)" % FLAME_ROW
    red, _, blue, _ = page.each("#flame canvas", pixel.format(0.3))[0]
    assert blue > red
    page.press("i")
    assert page.box_at(0.95, 1) == ["slower", "100 ms before, 300 ms after: +200 ms"]


def test_hostile_names_stay_text(box, page):
    names = ["</script><script>console.log(1)</script>", "<img/src=x/onerror=console.log(2)>", "a;\"b'&amp;]]>"]
    write_story(box, [(100, " ".join(names), 20), (101, "line\nbreak\x1b[31m", 10)], ("<b>x</b><!--", b"\xff\n<i>"))
    export(box, page)
    page.press("g")
    for name in names:
        page.press("ArrowDown", "Enter")
        assert page.text("#selected") == page.text("#tooltip div") == name
    page.press("t", "ArrowDown", " ")
    assert page.text("#filter").startswith("<b>x</b><!--: ")
    page.press("ArrowDown")
    assert page.text("#tooltip div").endswith("<i>")
    assert page.each("img, b, i") == []
    export(box, page, "graph.svg")
    assert all(any(title.startswith(name) for title in page.each("title")) for name in names)


def test_many_threads_make_few_elements(box, page):
    write_story(box, [(100 + n, f"main f{n % 16}", 1) for n in range(3000)], ["worker"] * 3000)
    export(box, page)
    page.press("t", *["PageDown"] * 3, " ")
    assert page.text("#filter") == "worker: 1.00 ms (<0.1%)"
    assert len(page.each("*", "0")) < 500


def test_svg_zoom(box, page):
    write_story(box)
    export(box, page, "graph.svg")

    def widths():
        return dict(page.each("#boxes g", "[e.firstChild.textContent, e.children[1].getBoundingClientRect().width]"))

    before = widths()
    parse, lex, emit = "parse (400 ms, 40.00%)", "lex (300 ms, 30.00%)", "emit (500 ms, 50.00%)"
    page.click(f"#boxes g:nth-child({list(before).index(parse) + 1}) rect")
    assert [widths()[name] for name in (parse, lex, emit)] == pytest.approx([1180, 885, 0], abs=0.1)
    page.press("Escape")
    assert widths() == pytest.approx(before, abs=0.1)
