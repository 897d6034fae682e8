"""The terminal browser of `report` and `annotate`, driven in tmux."""

import os
import platform
import re
import signal

import pytest

import perfdata
from harness import PERF, need, need_sampling
from perfdata import APP, CHAIN, IN_USER, NAMES, SECOND, USUAL
from sources import build_id
from terminal import eventually, is_running, terminal_fixture  # noqa: F401

LIST, CODE, FLAME = r"^\? keys  Enter menu", r"^\? keys  H hottest", r"^\? keys  arrows move"
COLOUR = r"\x1b\[(\d+;)*[34][0-8][;m]"

LOOP = """\
__attribute__((naked)) void helper(void)
{
    asm("xor %ecx, %ecx");
    asm("ret");
}

__attribute__((naked)) void hot(void)
{
    asm("push %rbx");
    asm("mov $9, %ebx");
    asm("1: imul %eax, %eax"); /* square */
    asm("call helper");
    asm("dec %ebx"); /* count */
    asm("jnz 1b");
    asm("pop %rbx");
    asm("ret");
}

int main(void)
{
    hot();
}
"""


def save_stacks(box, stacks, comm="app"):
    """`stacks` gives the period of each tuple of names, outermost first."""
    names = list(dict.fromkeys(name for stack in stacks for name in stack))
    perfdata.install(box, "/bin/app", perfdata.elf(names))
    (box / "kallsyms").write_text("ffffffff81000000 T _text\n")
    recording = perfdata.Recording(fields=USUAL | CHAIN)
    recording.comm(comm)
    recording.mmap("/bin/app", APP, 0x2000)
    for index, (stack, period) in enumerate(stacks.items()):
        chain = [APP + 0x1010 + names.index(name) * 0x100 for name in reversed(stack)]
        recording.sample(SECOND + index, chain[0], period=period, chain=[IN_USER, *chain])
    recording.save(box)


@pytest.fixture
def report(box, terminal):
    """Opens the list; of perfdata's workload, unless there is a recording."""
    def start(*arguments, **options):
        if not (box / "perf.data").exists():
            perfdata.workload(box, USUAL | CHAIN).save(box)
        return terminal("report", *NAMES, *arguments, **options).shows("Samples: ")

    return start


@pytest.fixture
def recursion(box):
    save_stacks(box, {("main", "walk", "walk", "walk", "visit"): 500, ("main", "walk", "walk"): 200,
                      ("main", "setup", "visit"): 100, ("main", "setup"): 150, ("main",): 50})


@pytest.fixture
def loop(box):
    """Records LOOP, with 60% of hot() in imul, 30% in dec and 10% in jnz. Returns the address of hot()."""
    def make(*flags):
        if platform.machine() != "x86_64":
            pytest.skip("needs x86-64")
        need("nm")
        (box / "loop.c").write_text(LOOP)
        program = box.build("loop.c", "-O0", "-no-pie", "-fcf-protection=none", *flags)
        at = {name: int(address, 16) for address, name in re.findall(r"(\w+) T (\w+)", box.run("nm", program).stdout)}
        hot, main = at["hot"], at["main"] + 9
        recording = perfdata.Recording(fields=USUAL | CHAIN)
        recording.list_build_id(str(program), bytes.fromhex(build_id(box, program)))
        recording.comm("loop")
        recording.mmap(str(program), 0x400000, 0x2000)
        for chain, count in ([hot + 6], 6), ([hot + 14], 3), ([hot + 16], 1), ([at["helper"], hot + 14], 2):
            for _ in range(count):
                recording.sample(SECOND, chain[0], chain=[IN_USER, *chain, main])
        recording.save(box)
        return hot

    return make


def test_opens_on_the_most_self_time(report):
    screen = report().selects(r"40.00% +40.00% +app +app +\[.\] parse$")
    screen.shows("Samples: 6 of event 'cpu-clock'", "Children +Self +Command +Shared Object +Symbol",
                 r"51.00% +0.00% +app +app +\[.\] main$", r"11.00% +app +\[kernel.kallsyms\] +\[k\] schedule$")
    screen.press("q").ends()


def test_stdio_and_dumb_terminals_get_text(box, terminal):
    perfdata.workload(box).save(box)
    terminal("report", *NAMES, "--stdio", env={"PAGER": "cat"}).ends().shows("# Overhead", "40.00%.*parse")
    terminal("report", *NAMES, env={"TERM": "dumb", "PAGER": "cat"}).ends().shows("# Overhead")


def test_unknown_terminal_type(box, terminal):
    box.env["ASAN_OPTIONS"] += ":detect_leaks=0"  # ncurses keeps a block when it fails
    perfdata.workload(box).save(box)
    terminal("report", *NAMES, env={"TERM": "nonesuch"}, size=(160, 24)).ends(1).shows("nonesuch.*--stdio")


def test_moving(box, report):
    save_stacks(box, {(f"f{index:02}",): 100 - index for index in range(16)})
    screen = report(size=(80, 8)).selects("f00")
    for key, row in (("Up", 0), ("Down", 1), ("NPage", 6), ("Space", 11), ("PPage", 6), ("End", 15), ("Down", 15),
                     ("Up", 14), ("Home", 0), ("End", 15), ("H", 0)):
        screen.press(key).selects(f"f{row:02}")


def test_help(report):
    screen = report()
    for key in "h", "?", "F1":
        screen.press(key).shows("annotate the function", "q +quit").press("Escape").shows(LIST, but_not="annotate the")
    screen.resize(80, 10).press("?").shows("more", but_not="q +quit  ").press("End").shows("q +quit", but_not="more")


def test_zooms(report):
    screen = report("--no-children").selects("parse")
    screen.press("d").shows("DSO: app", "render", but_not="copy|schedule").selects("parse")
    screen.press("d").shows("copy", but_not="DSO:")
    screen.press("t").shows("Thread: app", "schedule", but_not="render|copy")
    screen.press("k").shows("Thread: app", "DSO: the kernel", but_not="parse").selects("11.00%.*schedule")
    screen.press("Escape").shows("Thread: app", "parse", but_not="DSO:")
    screen.press("Left").shows("render", "copy", but_not="Thread:")


def test_filter(report):
    screen = report("--no-children").press("/", "RENx", "BSpace").shows("contains: REN_")
    screen.press("Enter").shows("Filter: REN", but_not="parse").selects("25.00%.*render")
    screen.press("/", "copy", "Escape").shows(LIST, "Filter: REN")
    screen.press("/", "nonesuch", "Enter").shows("No line passes").press("a").shows("There is no line")
    screen.press("Escape").shows("parse", "render", but_not="Filter:")


def test_menu(report):
    screen = report().press("Enter").shows("Annotate parse", "Zoom into the thread app", "Zoom into app", "Exit")
    screen.press("Escape").shows(LIST, but_not="Exit")
    screen.press("Enter", "End", "Up", "Up").selects("Zoom into app").press("Enter").shows("DSO: app", but_not="Exit")
    screen.press("Enter").shows("Zoom out of app").press("End", "Enter").ends()


def test_menu_takes_the_keys_that_it_shows(report):
    report().press("Enter").shows("d  Zoom into app").press("d").shows("DSO: app")


def test_events(box, report):
    recording = perfdata.started(box, events=(perfdata.CPU_CLOCK, perfdata.PAGE_FAULTS))
    recording.sample(SECOND, perfdata.PARSE)
    recording.sample(SECOND, perfdata.RENDER, event=1)
    recording.save(box)
    screen = report().selects("100.00%.*parse")
    screen.press("Tab").shows("'page-faults'", but_not="parse").selects("100.00%.*render")
    screen.press("BTab").shows("'cpu-clock'").selects("parse")


def test_keys_say_why_they_do_nothing(box, report):
    recording = perfdata.started(box)
    recording.sample(SECOND, perfdata.PARSE)
    recording.save(box)
    screen = report()
    for keys, reason in (("+eEcC", "no call chains.*-g"), ("<>b", "need call chains"), ("k", "No sample is in the k"),
                         (["Tab"], "no other event"), (["Escape"], "no zoom or filter"), ("fz", "is for perf top"),
                         ("w", "no warnings"), ("x", "key x does nothing")):
        for key in keys:
            screen.press(key).shows(reason).press("Home").shows(LIST)
    screen = report("-s", "comm")
    for key, reason in ("a", "add symbol to --sort"), ("d", "add dso to --sort"), ("/", "add symbol to --sort"):
        screen.press(key).shows(reason)
    report("-s", "symbol").press("t").shows("do not tell threads apart")


def test_unknown_wide_key_is_not_called_meta(report):
    report().press("é").shows("does nothing", but_not="M-")


def test_warnings(box, report):
    perfdata.workload(box).save(box)
    (box / "root/lib/libcopy.so").unlink()
    screen = report().shows("w shows them").press("w").shows("Warnings", "libcopy")
    screen.press("Escape", "Down", "Down").selects("libcopy").press("a").shows("No function is known")
    screen.press("q").ends()


def test_folding(recursion, report):
    screen = report("--no-children").selects(r"^\+ +60.00%.*visit")
    screen.press("+").selects("^- +60.00%").shows(r"50.00% walk", r"10.00% setup")
    screen.press("+").selects(r"^\+").shows(but_not=r"% walk")
    screen.press("e").shows(r"- 50.00% walk\n +walk\n +walk\n +main\n", r"- 10.00% setup\n +main\n")
    screen.press("c").shows(but_not=r"% walk")
    screen.resize(80, 50).press("E").shows(r"^- +20.00%.*walk", r"^- +15.00%.*setup", r"^- +5.00%.*main")
    screen.press("C").shows(r"^\+ +20.00%", but_not="^-")


def test_callers_and_callees_count_recursion_once(recursion, report):
    screen = report().selects("visit").shows(r"Callers \(<\): 2 +Callees \(>\): 0", "50.00%  walk", "10.00%  setup")
    screen.press(">").shows("No sample is in a function that this one called")
    screen.press("<").selects("50.00%  walk").press("Enter").selects("70.00% +20.00%.*walk")
    screen.shows("^ +70.00%  main", " {20}50.00%  visit", but_not=r"1[1-9]\d\.\d\d%")
    screen.press("Home").selects("main").shows("70.00%  walk", "25.00%  setup").press("<").shows("No call chain has")
    screen.press(">", "Down", "Enter").selects("25.00% +15.00%.*setup")
    screen.press("b").shows(LIST, but_not="Callers").press("b").shows("Callers")


def test_flame_graph(recursion, report):
    screen = report(size=(100, 24)).press("g").shows(FLAME, "^all$", "^main$", r"^ 50.00% .*self 50.00% +app +visit")
    screen.selects("^visit$").shows("^(setup {20}walk|walk {66}setup)$")
    screen.press("Down").shows("No sample is in a function that")
    screen.press("Up", "Up").shows("^ 70.00% .*self 20.00% +app +walk")
    screen.press("Up", "Left").shows("^ 25.00% .*self 15.00% +app +setup").press("Left").shows("no other callee")
    screen.press("Enter").shows("^setup$", "^visit$", but_not="walk").press("Enter").shows("whole width already")
    screen.press("Escape", "Right").selects("^walk$").shows("setup")
    screen.press("/", "SET", "Enter").until(lambda _: re.search(r"48;5;213msetup", screen.text("-e")))
    screen.press("Up", "Up", "Up", "Up").shows("This is the root").press("a").shows("not a function")
    screen.press("?").shows("heaviest callee").press("Escape", "Escape").shows(LIST).selects("visit")


def test_flame_graph_follows_the_zoom(report):
    report().press("t", "g").shows(FLAME, "Thread: app", "parse", "schedule", but_not="render|copy")


def test_deep_flame_graph_scrolls(box, report):
    save_stacks(box, {("main", *["down"] * 60, "bottom"): 1})
    report().press("g").selects("^bottom$").press(*["Up"] * 61).selects("^main$")


def test_annotate_moves_by_heat(loop, terminal):
    loop()
    screen = terminal("report").selects("hot$").press("a").shows(CODE, "^hot +loop +83.33%")
    screen.selects("60.00 .* 6: +imul")
    for key, row in (("Tab", "30.00 .* dec"), ("Tab", "10.00 .* jne"), ("Tab", "imul"), ("BTab", "jne"),
                     ("Up", "jnz 1b"), ("H", "imul"), ("t", "^6000 "), ("t", "^6 "), ("t", "^60.00 ")):
        screen.press(key).selects(row)
    screen.press("?").shows("the next hottest").press("Escape", "q").shows(LIST).press("q").ends()


def test_annotate_follows_jumps_and_calls(loop, terminal):
    loop()
    screen = terminal("annotate").selects("imul").press("Enter").shows("this row is neither")
    screen.press("BTab").selects("└── *10: ↑ jne +6$").shows("┌─→ *6: +imul")
    screen.press("j").shows(CODE, but_not="┌").press("j", "Enter").selects("imul")
    screen.press("Down", "Down").selects("→ call +helper$").press("Enter").shows("^helper +loop +16.67%")
    screen.selects("100.00 .* xor").press("Escape").shows("^hot ").selects("call +helper$")


def test_annotate_source_addresses_and_lines(loop, terminal):
    hot = loop()
    screen = terminal("annotate", "hot").shows(r"11 .*/\* square").press("Tab").selects("dec +%ebx")
    screen.press("s").shows(CODE, but_not="square").selects("30.00 .* e: +dec")
    screen.press("o").selects(f" {hot + 14:x}: +dec").shows(f"jne +{hot + 6:x}").press("o").selects(" e: ")
    screen.press("s").shows("square").selects("30.00 .* dec")
    screen.press("l").shows("60.00 .* 11 .*square", "30.00 .* 13 .*count", but_not="%eax,%eax")
    screen.press("H").selects("square").press("Tab").selects("count")
    screen.press("s").shows("source alone").press("o").shows("for instructions").press("l").shows("%eax,%eax")


def test_annotate_search(loop, terminal):
    loop()
    screen = terminal("annotate").shows(CODE).press("s", "n").shows("nothing to search for")
    screen.press("/", "RBX", "Enter").selects("pop").press("n").selects("push")
    screen.press("/", "nonesuch", "Enter").shows("No row contains 'nonesuch'").selects("push")


def test_annotate_without_source_or_samples(loop, terminal):
    loop("-g0")
    screen = terminal("report").selects("hot$").press("a", "Tab").selects("dec")
    screen.press("s").shows("no source lines.*-g").press("Home").shows(CODE)
    screen.press("Tab", "Tab", "l").shows("no source lines").selects("dec")
    screen.press("q", "/", "main", "Enter", "a").shows("^main ").press("H").shows("No sample is in this function")


def test_annotate_from_a_call_chain_and_from_the_flame_graph(loop, terminal):
    loop()
    screen = terminal("report").selects("hot$").press("g", "Down", "a").shows("^helper ").press("q").shows(FLAME)
    screen.press("q", "End", "e", "End").selects("helper").press("Down", "a").shows("^main ")


def test_long_names_keep_the_function(box, report):
    vector = "std::vector<std::basic_string<char, std::char_traits<char>, std::allocator<char> > >"
    save_stacks(box, {(f"company::storage::engine::Table<{vector}>::insert_row({vector} const&)",
                       "<alloc::collections::btree::map::BTreeMap<K, V, A> as core::ops::drop::Drop>::drop_all",
                       f"company::storage::engine::Table<{vector}>::operator<<({vector}&)"): 1})
    screen = report().shows(r"\[.\] .*::insert_row", r"\[.\] .*::drop_all$", r"\[.\] .*::operator<<")
    screen.press("g").shows(FLAME, "::insert_row", "::drop_all", "::operator<<")


def test_wide_characters(box, report):
    save_stacks(box, {("main", "計算"): 2, ("main", "長" * 60): 1}, comm="世界")
    screen = report().selects("世界     app +\\[.\\] 計算$").shows(r"\[.\] 長+…$")
    screen.press("/", "計長", "BSpace", "Enter").shows("Filter: 計 ", but_not="長").selects("計算")


def test_ascii_locale(box, loop, report, terminal):
    save_stacks(box, {("計算",): 2, ("x" * 90,): 1})
    assert report(env={"LC_ALL": "C"}).shows(r"\[.\] \?\?$", r"\[.\] x+~$").text().isascii()
    loop()
    screen = terminal("annotate", env={"LC_ALL": "C"}).shows(CODE).press("BTab").shows(",-> *6:", r"`-- *10: \^ jne")
    assert screen.text().isascii()


def test_no_color(loop, terminal):
    loop()
    assert re.search(COLOUR, terminal("report").shows(LIST).text("-e"))
    screen = terminal("report", env={"NO_COLOR": "1"}).shows(LIST)
    for key, view, row in ("H", LIST, "hot$"), ("g", FLAME, "^hot"), ("a", CODE, "imul"):
        assert not re.search(COLOUR, screen.press(key).shows(view).selects(row).text("-e"))


def test_escape_codes_in_names_stay_text(box, report):
    save_stacks(box, {("a\x1b]2;title\x07b", b"c\x1b[2J\n\xff\xc2\x9bd"): 1}, comm="e\x1b[31m\rf")
    screen = report(size=(120, 24))
    for keys, view in (["E"], LIST), (["t", "Enter"], "Exit"), (["Escape", "g"], FLAME):
        screen.press(*keys).shows(view, r"a.+\]2;title.+b", r"c.+\[2J.+d", r"e.+\[31m.+f")
    screen.press("q", "q").ends()
    assert screen.state("pane_title") != "title"


@pytest.mark.parametrize("keys, view, row", [("H", LIST, "hot$"), ("a", CODE, "imul"), ("g", FLAME, "^hot"),
                                             (["Enter"], LIST, "Annotate hot")], ids=["list", "code", "flame", "menu"])
def test_resizing(loop, terminal, keys, view, row):
    loop()
    screen = terminal("report").shows(LIST).press(*keys).selects(row)
    for size in (20, 4), (1, 1), (130, 40):
        screen.resize(*size)
    screen.until(lambda text: re.match(view, text.split("\n")[39]), "the keys in the last row")
    screen.selects(row)


def test_ctrl_c(report):
    report().press("g").shows(FLAME).press("C-c").ends(128 + signal.SIGINT)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP], ids=["TERM", "HUP"])
def test_signals_restore_the_terminal(report, number):
    screen = report()
    assert screen.state("alternate_on") == "1"
    os.kill(screen.pid, number)
    screen.ends(128 + number)


def test_ends_with_its_terminal_though_hangups_are_ignored(report):
    screen = report(perf=("sh", "-c", 'trap "" HUP; exec "$@"', "sh", PERF))
    screen.tmux("kill-server")
    try:
        eventually(lambda: not is_running(screen.pid))
    finally:
        if is_running(screen.pid):
            os.kill(screen.pid, signal.SIGKILL)


def test_recording_from_a_pipe(box, terminal):
    need_sampling()
    recorder = [PERF, "record", "-q", "-e", "cpu-clock:u", "-g", "-o", "-", box.build("chain.c")]
    screen = terminal("report", "-i", "-", feed=recorder).selects("leaf$").shows("%  mid")
    screen.press("a").shows("^leaf +chain", "SPIN").press("q", "q").ends()


@pytest.mark.parametrize("seed", range(3))
def test_random_keys(loop, report, terminal, seed):
    if seed:
        loop()
    (terminal("report").shows(LIST) if seed else report()).press_at_random(seed, 4, "fz").press("q").ends()
