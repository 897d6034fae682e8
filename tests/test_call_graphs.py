"""Call graphs and branch stacks in reports, on recordings whose right answers are known."""

import random
import re
import struct
import subprocess
from collections import Counter, defaultdict, namedtuple

import pytest

import perfdata as data
from harness import need_sampling
from perfdata import APP, CHAIN, IN_KERNEL, IN_USER, MAIN, NAMES, SCHEDULE, SECOND, USUAL

FUNCTIONS = ["main", "parse", "render", "copy", "even", "odd", "walk"]
PIDS = {"app": 100, "tool": 200}
TRUNCATED = "[truncated]"
BRANCH_STACK, BRANCH_FEATURE = 1 << 11, 15
USER_BRANCHES, ANY_BRANCH, CALL_STACK = 1, 1 << 3, 1 << 11

# `stack` is outermost first.
Sample = namedtuple("Sample", "stack period comm event", defaults=("app", 0))
SMALL = [Sample(tuple(stack.split()), period) for stack, period in [
    ("main parse copy", 2000), ("main parse copy", 2000), ("main render copy", 2500), ("main parse", 600),
    ("main parse", 600), ("main parse", 600), ("main parse parse copy", 1000), ("main", 700)]]


def address(name):
    return {TRUNCATED: 0x100, "schedule": SCHEDULE}.get(name) or MAIN + 0x100 * FUNCTIONS.index(name)


def save(box, samples, **options):
    recording = data.started(box, fields=USUAL | CHAIN, **options)
    data.install(box, "/bin/app", data.elf(FUNCTIONS, build_id=data.APP_ID))
    for index, sample in enumerate(samples):
        chain = [address(name) for name in reversed(sample.stack)]
        marked = [IN_KERNEL, chain[0], IN_USER, *chain[1:]] if chain[0] == SCHEDULE else [IN_USER, *chain]
        recording.sample(SECOND + index, chain[0], PIDS[sample.comm], period=sample.period, chain=marked,
                         event=sample.event)
    return recording.save(box)


def report(box, arguments="", perf=None, **options):
    """Without comments, spaces at the ends of lines, or empty lines at the end."""
    words = ["report", "--stdio", "--no-inline", *NAMES, *arguments.split()]
    text = (box.run(perf, *words, **options) if perf else box.perf(*words, **options)).stdout
    return "\n".join(line.rstrip() for line in text.split("\n") if not line.startswith("#")).strip("\n") + "\n"


def rows(box, arguments=""):
    return [" ".join(line.split()) for line in report(box, arguments).splitlines() if line]


@pytest.fixture
def small(box):
    save(box, SMALL)
    return box


def test_default_layout(small):
    assert "# Children      Self  Command" in small.perf("report", "--stdio", "--no-inline", *NAMES).stdout
    assert report(small, "--percent-limit 20") == """\
   100.00%     7.00%  app      app            [.] main
            |
            ---main
               |
               |--68.00%--parse
               |          |
               |           --40.00%--copy
               |
                --25.00%--render
                          copy

    75.00%    75.00%  app      app            [.] copy
            |
            ---main
               |
               |--50.00%--parse
               |          |
               |           --40.00%--copy
               |
                --25.00%--render
                          copy

    68.00%    18.00%  app      app            [.] parse
            |
             --50.00%--parse
                       |
                        --40.00%--copy

    25.00%     0.00%  app      app            [.] render
            |
            ---render
               copy
"""


@pytest.mark.parametrize("settings, expected", [
    ("graph", """\
            |
            ---copy
               |
               |--50.00%--parse
               |          |
               |          |--40.00%--main
               |          |
               |           --10.00%--parse
               |                     main
               |
                --25.00%--render
                          main
"""),
    ("fractal,25,caller", """\
            |
            ---main
               |
               |--66.67%--parse
               |          |
               |          |--80.00%--copy
               |           --20.00%--[...]
               |
                --33.33%--render
                          copy
"""),
    ("flat,20,period", """\
           4000
                copy
                parse
                main

           2500
                copy
                render
                main
"""),
    ("folded,0,2,caller,count", "2 main;parse;copy\n1 main;render;copy\n"),
    ("none", ""),
], ids=lambda value: "" if "\n" in value else value)
def test_styles(small, settings, expected):
    line, graph = report(small, f"--no-children -S copy -g {settings}").split("\n", 1)
    assert line.split()[0] == "75.00%"
    assert graph == expected


def test_a_limit_keeps_the_heaviest_branches_of_each_fork(small):
    assert re.findall(r"--([\d.]+%--\w+)", report(small, "--no-children -S copy -g graph,0,1")) == [
        "50.00%--parse", "40.00%--main"]


@pytest.mark.parametrize("one, other", [
    ("", "--children -g graph,0.5,caller,percent"), ("--no-children", "--no-children -g callee"),
    ("--no-children -G", "--no-children -g caller"), ("-g count,callee,folded", "-g folded,callee,count"),
])
def test_defaults_and_synonyms(small, one, other):
    assert report(small, one) == report(small, other)


@pytest.mark.parametrize("arguments", ["-g sideways", "--max-stack many", "-p ("])
def test_bad_settings_are_refused(small, arguments):
    result = small.perf("report", "--stdio", "--no-inline", *arguments.split(), status=None)
    assert result.returncode > 0 and result.stderr and not result.stdout


def test_parents(small):
    arguments = "-g none --no-children -s parent -p ^(parse|render)$"
    assert rows(small, arguments) == ["68.00% parse", "25.00% render", "7.00% [other]"]
    assert rows(small, arguments + " -x") == ["68.00% parse", "25.00% render"]
    assert sorted(rows(small, "-g none -s sym -p render -x")) == [
        "25.00% 0.00% [.] main render", "25.00% 0.00% [.] render render", "25.00% 25.00% [.] copy render"]


def test_truncated_stacks_have_a_root_of_their_own(box):
    save(box, [Sample(("main", "copy"), 70), Sample((TRUNCATED, "parse", "copy"), 30)])
    assert rows(box, "-S copy -g folded")[1:] == ["70.00% main;copy", "30.00% [truncated];parse;copy"]
    assert "30.00% 0.00% [.] [truncated]" in rows(box, "-s sym -g none")


def test_a_very_deep_stack(box):
    stack = ("main", *["even", "odd"] * 3800, "copy")
    save(box, [Sample(stack, 1)])
    assert rows(box, "-S copy -g folded")[1:] == ["100.00% " + ";".join(stack)]
    assert rows(box, "-S copy")[3:] == list(stack[1:])


# Random recordings, against a naive model and against upstream.

CALLEES = {"main": "parse render walk even", "parse": "parse copy walk", "render": "copy odd schedule", "copy": "",
           "even": "odd copy", "odd": "even render", "walk": "walk walk parse", "schedule": "", TRUNCATED: "walk odd"}


def random_samples(seed, roots=("main", "main", "main", TRUNCATED), events=1, callees=CALLEES):
    chance, samples = random.Random(seed), []
    for _ in range(120):
        stack = [chance.choice(roots)]
        while stack == [TRUNCATED] or callees[stack[-1]] and chance.random() < 0.8:
            stack.append(chance.choice(callees[stack[-1]].split()))
        samples.append(Sample(tuple(stack), chance.randrange(1, 10 ** 6), chance.choice(list(PIDS)),
                              chance.randrange(events)))
    return samples


def percent(part, whole):
    return f"{100 * part / whole:.2f}%"


def model_paths(samples, children, order):
    """For each (comm, function), the samples of each path in its graph."""
    lines = defaultdict(lambda: defaultdict(list))
    for sample in samples:
        stack = sample.stack
        for name in set(stack) if children else stack[-1:]:
            if order == "callee":
                path = stack[::-1][stack[::-1].index(name):]
            else:
                path = stack if name == stack[-1] else stack[stack.index(name):]
            lines[sample.comm, name][path].append(sample)
    return lines


def period(samples):
    return sum(sample.period for sample in samples)


def graphs(box, arguments):
    """For each (comm, function), the lines of its graph."""
    parts = re.split(r"^ +[\d.% ]+ (app|tool) +\[.\] (\S+)$", report(box, "-s comm,sym " + arguments), flags=re.M)
    return {(comm, name): list(filter(None, graph.split("\n")))
            for comm, name, graph in zip(parts[1::3], parts[2::3], parts[3::3])}


def read_tree(lines):
    """The value at each path of a drawn tree, or None for one that has no fork before it."""
    tree, above = {}, []
    for line in lines:
        if match := re.search(r"(?:--([\d.%]+)--)?([\w\[\].]+)$", line):
            column = match.start() + 10 if match[1] else match.start()
            above = [(at, name) for at, name in above if at < column + (not match[1])] + [(column, match[2])]
            tree[tuple(name for _, name in above)] = match[1]
    return tree


seeds = pytest.mark.parametrize("seed", range(3))
views = pytest.mark.parametrize("children, order", [(True, "caller"), (True, "callee"), (False, "caller"),
                                                    (False, "callee")])


@seeds
@pytest.mark.parametrize("arguments, depth, keeps", [
    ("", 999, lambda comm, name: True),
    ("-g none,callee", 999, lambda comm, name: True),
    ("--max-stack 1", 1, lambda comm, name: True),
    ("--max-stack 3", 3, lambda comm, name: True),
    ("-c tool,other", 999, lambda comm, name: comm == "tool"),
    ("--pid 100", 999, lambda comm, name: comm == "app"),
    ("-S main,odd", 999, lambda comm, name: name in ("main", "odd")),
    ("-d app", 999, lambda comm, name: name in FUNCTIONS),
], ids=lambda value: value if isinstance(value, str) else "")
def test_children_and_self(box, seed, arguments, depth, keeps):
    samples, children, own = random_samples(seed), Counter(), Counter()
    save(box, samples)
    for sample in samples:
        own[sample.comm, sample.stack[-1]] += sample.period
        children.update({(sample.comm, name): sample.period for name in sample.stack[-depth:]})
    lines = [line.split() for line in rows(box, "-s comm,sym -g none " + arguments)]
    assert {(comm, name): (first, second) for first, second, comm, _, name in lines} == {
        key: (percent(children[key], period(samples)), percent(own[key], period(samples)))
        for key in children if keeps(*key)}
    shares = [float(line[0][:-1]) for line in lines]
    assert shares == sorted(shares, reverse=True)


@seeds
def test_recursion_through_a_file_or_a_command_counts_once(box, seed):
    samples = random_samples(seed)
    save(box, samples)
    assert rows(box, "-s dso -g none")[0].split()[::2] == ["100.00%", "app"]
    for children, own, comm in map(str.split, rows(box, "-s comm -g none")):
        assert children == own == percent(period(each for each in samples if each.comm == comm), period(samples))


@seeds
def test_each_event_of_a_group_has_its_own_columns(box, seed):
    samples = random_samples(seed, events=2)
    recording = save(box, samples, events=(data.CPU_CLOCK, data.PAGE_FAULTS))
    recording.group()
    recording.save(box)
    events = [[sample for sample in samples if sample.event == event] for event in (0, 1)]
    assert {line.split()[-1]: line.split()[:4] for line in rows(box, "-s sym -g none")} == {
        name: [percent(period(sample for sample in event if name in sample.stack[start:]), period(event))
               for start in (0, -1) for event in events] for name in CALLEES}


@seeds
@views
def test_folded_and_flat_paths(box, seed, children, order):
    samples = random_samples(seed)
    save(box, samples)
    total, view = period(samples), f"--{'' if children else 'no-'}children -g {order}"
    for value, threshold, limit, show in [("period", 0, 0, period), ("count", 1, 0, len),
                                          ("percent", 0, 2, lambda some: percent(period(some), total))]:
        expected = {line: [f"{show(paths[path])} {';'.join(path)}"
                           for path in sorted(paths, key=lambda path: -period(paths[path]))
                           if period(paths[path]) >= total * threshold / 100][:limit or None]
                    for line, paths in model_paths(samples, children, order).items()}
        assert graphs(box, f"{view},folded,{threshold},{limit},{value}") == expected
        flat = graphs(box, f"{view},flat,{threshold},{limit},{value}")
        assert {line: " ".join(text).split() for line, text in flat.items()} == {
            line: re.findall("[^ ;]+", " ".join(text)) for line, text in expected.items()}


@seeds
@views
@pytest.mark.parametrize("threshold", [0, 2])
def test_trees(box, seed, children, order, threshold):
    samples = random_samples(seed)
    save(box, samples)
    drawn = graphs(box, f"--{'' if children else 'no-'}children -g graph,{threshold},{order},period")
    for line, paths in model_paths(samples, children, order).items():
        tree = Counter()
        for path, some in paths.items():
            tree.update({path[:end + 1]: period(some) for end in range(len(path))})
        tree[()] = sum(map(period, paths.values()))
        assert read_tree(drawn[line]) == {
            path: None if weight == tree[path[:-1]] else str(weight)
            for path, weight in tree.items() if path and weight >= period(samples) * threshold / 100}


@pytest.mark.parametrize("arguments", ["", "--no-children -g fractal", "-g folded,callee -p odd"])
def test_a_pipe_gives_the_same_report_as_a_file(box, arguments):
    (box / "stream").write_bytes(save(box, random_samples(0)).pipe())
    with box.start("cat", "stream", stdout=subprocess.PIPE).stdout as pipe:
        assert report(box, "-i - " + arguments, stdin=pipe) == report(box, arguments)


@seeds
@pytest.mark.parametrize("arguments", [
    "", "-g callee", "-g graph,3", "-g graph,0,caller,period", "-g graph,0.5,callee,count", "-g fractal",
    "-g fractal,10,callee", "-g folded", "-g none -n", "--no-children", "--no-children -G", "--no-children -g fractal",
    "--no-children -g folded,0,count", "--no-children --max-stack 3", "--no-children -p odd -x", "-c tool",
    "--percent-limit 10",
])
def test_the_text_is_that_of_upstream_6_1(box, upstream, seed, arguments):
    if " 6.1." not in box.run(upstream, "--version").stdout:
        pytest.skip("the layout is that of upstream 6.1")
    # With a sample in each function, no two lines tie.
    samples = random_samples(seed, roots=["main"], callees={**CALLEES, "render": "copy odd"})
    save(box, samples + [Sample(("main", name), 1000 + 99 * index, comm)
                         for index, name in enumerate(FUNCTIONS) for comm in PIDS])
    # Upstream may mark its stand-in for the remaining branches as inlined.
    assert report(box, arguments) == report(box, arguments, upstream).replace("[...] (inlined)", "[...]")


# Branch stacks.

class Branches(data.Recording):
    def __init__(self, box, kinds, fields=USUAL):
        self.kinds = kinds
        super().__init__(fields=fields | BRANCH_STACK)
        data.started(box)
        data.install(box, "/bin/app", data.elf(FUNCTIONS, build_id=data.APP_ID))
        self.list_build_id("/bin/app", data.APP_ID)
        self.comm("app")
        self.mmap("/bin/app", APP, 0x2000)

    def attr(self, event):
        attr = super().attr(event)
        return attr[:72] + self.words(self.kinds) + attr[80:]

    def branch_sample(self, name, *branches):
        """Each branch is (from, to, mispredicted, cycles), the latest first."""
        self.sample(SECOND, address(name), chain=[IN_USER, address(name)])
        words = [word for source, target, missed, cycles in branches
                 for word in (address(source) + 8, address(target), (1 if missed else 2) | cycles << 4)]
        self.add(data.SAMPLE, self.records.pop()[8:] + self.words(len(branches), *words), data.USER)


@pytest.fixture
def branches(box):
    recording = Branches(box, ANY_BRANCH)
    recording.features[BRANCH_FEATURE] = b""
    recording.branch_sample("copy", ("parse", "copy", True, 7), ("main", "parse", False, 3))
    recording.branch_sample("parse", *[("main", "parse", False, 3)] * 3)
    recording.save(box)
    return box


@pytest.mark.parametrize("arguments, expected", [
    ("", ["80.00% app app [.] main [.] parse 3", "20.00% app app [.] parse [.] copy 7"]),
    ("-b -n -s symbol_to", ["80.00% 4 [.] parse", "20.00% 1 [.] copy"]),
    ("-b -s dso_from,dso_to", ["100.00% app app"]),
    ("-b -s mispredict", ["80.00% N", "20.00% Y"]),
    ("--no-branch-stack -s dso -n", ["100.00% 2 app"]),
])
def test_report_counts_branches(branches, arguments, expected):
    assert rows(branches, arguments) == expected


def test_script_prints_branches(branches):
    def first_line(field):
        return branches.perf("script", "--no-inline", *NAMES, "-F", field).stdout.split("\n")[0].split()

    assert first_line("brstack") == ["0x401118/0x401310/M/-/-/7/", "0x401018/0x401110/P/-/-/3/"]
    assert first_line("brstacksym") == ["parse+0x18/copy+0x10/M/-/-/7/", "main+0x18/parse+0x10/P/-/-/3/"]


@pytest.mark.parametrize("command", ["script -F brstack", "script -F ip,brstacksym", "report --stdio -q"])
def test_branches_look_as_in_upstream_6_1(branches, upstream, command):
    if " 6.1." not in branches.run(upstream, "--version").stdout:
        pytest.skip("the layout is that of upstream 6.1")
    words = [*command.split(), "--no-inline", *NAMES]
    assert branches.perf(*words).stdout.rstrip() == branches.run(upstream, *words).stdout.rstrip()


@pytest.mark.parametrize("command", ["report --stdio -b", "report --stdio -s symbol_from", "script -F brstack"])
def test_asking_for_branches_that_were_not_recorded(small, command):
    result = small.perf(*command.split(), "--no-inline", status=None)
    assert result.returncode > 0 and re.search("branch|brstack", result.stderr)


def test_recorded_calls_are_a_call_chain(box):
    recording = Branches(box, USER_BRANCHES | CALL_STACK, USUAL | CHAIN)
    recording.branch_sample("copy", ("parse", "copy", False, 0), ("main", "parse", False, 0))
    recording.branch_sample("main")
    recording.save(box)
    assert [[frame.symbol for frame in sample.frames] for sample in box.samples(*NAMES)] == [
        ["copy", "parse", "main"], ["main"]]
    assert rows(box, "-s sym -S parse -g folded") == ["50.00% 0.00% [.] parse", "50.00% parse;copy"]


@pytest.mark.parametrize("arguments, kinds", [
    ("-b", ANY_BRANCH), ("-j u", ANY_BRANCH | USER_BRANCHES), ("-j any_call,any_ret,k", 0x32),
    ("-j cond,ind_jmp,save_type", 0x11400), ("--call-graph lbr", CALL_STACK | USER_BRANCHES | 0xc000),
])
def test_record_asks_the_kernel_for_branches(box, arguments, kinds):
    need_sampling()
    shim = box.build("no-branches.c", "-D_GNU_SOURCE", "-shared", "-fPIC", "-ldl")
    env = {"LD_PRELOAD": str(shim), "ASAN_OPTIONS": box.env["ASAN_OPTIONS"] + ":verify_asan_link_order=0"}
    result = box.record("-e", "cycles", *arguments.split(), "true", env=env, status=None)
    assert set(struct.iter_unpack("Q", (box / "asked").read_bytes())) == {(kinds,)}
    assert result.returncode > 0 and "cannot record branches" in result.stderr
    assert not (box / "perf.data").exists()


@pytest.mark.parametrize("arguments, message", [
    ("-b", "cannot record branches"), ("--call-graph lbr", "cannot record branches"), ("-j any,sideways", "sideways"),
])
def test_record_refuses_branches_that_it_cannot_have(box, arguments, message):
    result = box.record(*arguments.split(), "true", status=None)
    assert result.returncode > 0 and message in result.stderr
