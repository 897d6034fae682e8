"""perf probe on programs. Every probe has a group of its test's own, since probes belong to the whole machine."""

import functools
import os
import platform
import random
import re
import signal
import subprocess
import time
import uuid

import pytest

from harness import PERF, PROGRAMS, TIMEOUT, UPSTREAMS, need, need_root
from hits import parse_hits

ROUNDS = list(range(5))
BUILDS = ["gcc -O0", "gcc -O2", "clang -O0", "clang -O2", "gcc -O2 -gdwarf-4 -gz -no-pie", "gcc -O2 -flto",
          "gcc -O0 -fstack-protector-all -gsplit-dwarf"]
x86_only = pytest.mark.skipif(platform.machine() != "x86_64", reason="needs an x86-64 machine")


def line_of(comment):
    lines = (PROGRAMS / "probed.c").read_text().splitlines()
    number, = (number for number, line in enumerate(lines, 1) if comment in line)
    return number


def build(box, how="gcc -O2", source="probed.c", **options):
    compiler, *flags = how.split()
    # sys/sdt.h serves every processor, but is installed for this one.
    flags.append(f"-idirafter/usr/include/{platform.machine()}-linux-gnu")
    return box.build(source, *flags, compiler=compiler, **options)


@functools.lru_cache(maxsize=None)
def why_no_uprobes():
    if not os.path.exists("/sys/bus/event_source/devices/uprobe"):
        return "the kernel has no uprobes"
    message = subprocess.run([PERF, "probe", "-l", "none:none"], capture_output=True, text=True).stderr
    return message if "sudo" in message else None


class Probes:
    def __init__(self, box):
        self.box, self.group = box, f"test_{uuid.uuid4().hex[:12]}"

    def add(self, program, *options, status=0, **specs):
        words = [word for name, spec in specs.items() for word in ("-a", f"{self.group}:{name}={spec}")]
        return self.box.perf("probe", "-x", program, *options, *words, status=status)

    def listed(self):
        return self.box.perf("probe", "-l", f"{self.group}:*").stdout

    def record(self, program):
        self.box.record("-e", f"{self.group}:*", program)
        return parse_hits(self.box.perf("script", "-F", "event,trace").stdout)

    def hits(self, program, **specs):
        self.add(program, **specs)
        return self.record(program)


@pytest.fixture
def probes(box):
    need_root()
    if why_no_uprobes():
        pytest.skip(why_no_uprobes())
    ours = Probes(box)
    yield ours
    box.stop_processes()
    box.perf("probe", "-d", f"{ours.group}:*", status=None)


def define(box, program, spec, *options):
    return box.perf("probe", "-x", program, *options, "-D", spec).stdout


def refusal(box, program, spec):
    result = box.perf("probe", "-x", program, "-D", spec, status=1)
    assert not result.stdout
    return result.stderr


@pytest.mark.parametrize("how", BUILDS)
def test_counts_and_values(probes, box, how):
    hits = probes.hits(
        build(box, how), entry="scale count factor total", result="scale%return value=$retval",
        line=f"probed.c:{line_of('the sum')} product",
        relative=f"scale:{line_of('the sum') - line_of('int scale(')} product",
        members="visit item->id item->low item->high item->number item->name:string item->tag:string item->grid[1][2] "
                "item->pair.second other=item->next->id item->next[0].name:string numbers[1] before=numbers[-1] "
                "item->sign:u global=first_item.name:string",
        by_value="by_value pair.first pair.second after", many="many a f g i", addressed="addressed kept",
        overwrites="overwrites $params", loops="loops left", body=f"probed.c:{line_of('the body of the loop')} left",
        inlined="note mark", inlined_line=f"probed.c:{line_of('the body of note')} mark")
    assert hits["entry"] == [{"count": n, "factor": -3, "total": 100 - 3 * sum(range(n))} for n in ROUNDS]
    assert hits["result__return"] == [{"value": 3 * n} for n in ROUNDS]
    assert hits["line"] == hits["relative"] == [{"product": -3 * n} for n in ROUNDS]
    assert hits["members"] == 5 * [{"id": 1, "low": 5, "high": 100, "number": 42, "name": "first", "tag": "tag",
                                    "grid": 6, "second": 8, "other": -2, "name_2": "last", "numbers": 5,
                                    "before": 3, "sign": 15, "global": "global"}]
    assert hits["by_value"] == [{"first": n, "second": 20, "after": 30} for n in ROUNDS]
    assert hits["many"] == [{"a": 1, "f": 6, "g": 7, "i": n} for n in ROUNDS]
    assert hits["addressed"] == [{"kept": n} for n in ROUNDS]
    if how != "clang -O2":  # which passes nothing for a parameter that is never read
        assert hits["overwrites"] == [{"target": n, "source": 77} for n in ROUNDS]
    assert hits["loops"] == 5 * [{"left": 3}]
    assert hits["body"] == 5 * [{"left": 3}, {"left": 2}, {"left": 1}]
    assert hits["inlined"] == hits["inlined_line"] == [{"mark": n + more} for n in ROUNDS for more in (0, 10)]


@x86_only
@pytest.mark.parametrize("how", ["gcc -O0 -m32", "gcc -O2 -m32"])
def test_32_bit_program(probes, box, how):
    program = build(box, how)
    hits = probes.hits(program, entry="scale count factor total", result="scale%return $retval")
    assert [(hit["count"], hit["factor"]) for hit in hits["entry"]] == [(n, -3) for n in ROUNDS]
    assert hits["entry"][0]["total"] == 100
    assert hits["result__return"] == [{"arg1": 3 * n} for n in ROUNDS]
    assert "32-bit pointer" in refusal(box, program, "visit item->next->id")


@x86_only
@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_arm64_registers_go_by_the_file(box, level):
    need("ld.lld")
    program = build(box, f"clang {level} --target=aarch64-linux-gnu -fuse-ld=lld -nostdlib -Wl,-e,main "
                         "-fno-builtin -Wl,--unresolved-symbols=ignore-all")
    assert define(box, program, "scale count factor").endswith(" count=%x0:s32 factor=%x1:s64\n")
    assert define(box, program, "visit item->next->id").endswith(" id=+0(+64(%x0)):s16\n")
    assert re.search(r" arg1=\S*%x\d+\)?:s32 arg2=\S*%x\d+\)?:s16 arg3=\\7:s32 ", define(box, program, "%sold"))
    assert "inside an instruction" in refusal(box, program, "scale+2")


@pytest.mark.parametrize("how, spec, reason", [
    ("gcc -O2", f"probed.c:{line_of('after the last use')} early", "used for something else"),
    ("gcc -O2", "scale weight:x", "floating-point or vector register"),
    ("gcc -O0", "scale:5 weight", "floating-point number"),
    ("gcc -O0", "scale product", "no value yet"),
    ("gcc -O0", f"probed.c:{line_of('the first line of scale')} product", "no value yet"),
    ("gcc -O0", "by_value+0 after", "not stored it yet"),
    pytest.param("gcc -O0", "loops_by_value pair.first", "not stored it yet", marks=x86_only),
    ("gcc -O2", "scale own_total", "each thread"),
    ("gcc -O2", "scale%return count", "gone when the function returns"),
    ("gcc -O2", "visit%return $retval", "returns nothing"),
    ("gcc -O2", "scale $retval", "%return"),
    ("gcc -O2", "scale nothing", "no such variable"),
    ("gcc -O2", "visit item->nothing", "item has no member nothing"),
    ("gcc -O2", "visit item.id", "follow ->"),
    ("gcc -O2", "visit item->pair", "name one of its members"),
    ("gcc -O2", "visit item->sign", "sign of a bit field"),
    ("gcc -O2", "visit item->id:string", "only a pointer or an array"),
    ("gcc -O2", "note%return", "always inlined"),
    ("gcc -O2", "scale+9999", "has only"),
    ("gcc -O2", "visit+0:3", "only one of"),
    ("gcc -O2", "many+1", "inside an instruction"),
    ("gcc -O2", "scalo", "similar name:\n +scale"),
    ("gcc -O2", "scale@other.c", "no function 'scale' in other.c"),
    ("gcc -O2", "other.c:3", "no code from a file called other.c"),
    ("gcc -O0", "scale:3", "the next line with some is 4"),
    ("gcc -O2", "scale;total*", "not supported"),
    ("gcc -O2", "%shop:bought", "it has these:\n +%shop:sold"),
    ("gcc -O2 -g0", "scale count", "build it with -g"),
    ("gcc -O2 -g0", "scale:2", "build it with -g"),
])
def test_refusals_give_the_reason(box, how, spec, reason):
    assert re.search(reason, refusal(box, build(box, how), spec))


@pytest.mark.parametrize("flags", ["", "-gdwarf-4", "-flto"])
def test_statements_that_share_an_address_have_their_own_values(probes, box, flags):
    line = line_of("a statement with no code")
    hits = probes.hits(build(box, f"gcc -O2 {flags}"), first=f"probed.c:{line - 1} target source",
                       second=f"probed.c:{line} target source", third=f"probed.c:{line + 1} target source")
    assert hits == {"first": [{"target": n, "source": 77} for n in ROUNDS],
                    "second": 5 * [{"target": 77, "source": 77}], "third": 5 * [{"target": 77, "source": 5}]}


@x86_only
def test_a_function_that_starts_with_a_loop_gets_a_warning(box):
    program = build(box)
    assert "each turn" in box.perf("probe", "-x", program, "-D", "loops_by_value").stderr
    assert not box.perf("probe", "-x", program, "-D", "loops").stderr


def test_all_variables_leave_out_what_cannot_be_read(box):
    result = box.perf("probe", "-x", build(box), "-D", "scale $params")
    assert re.findall(r"(\w+)=", result.stdout) == ["count", "factor"]
    assert "weight is left out" in result.stderr


@pytest.mark.parametrize("how", ["gcc -O0", "gcc -O2", "clang -O2", pytest.param("gcc -O0 -m32", marks=x86_only)])
def test_marker_with_a_semaphore(probes, box, how):
    program = build(box, f"{how} -Wl,--strip-debug")
    assert probes.hits(program, sold="%shop:sold")["sold"] == [
        {"arg1": -n, "arg2": 1, "arg3": 7, "arg4": 100 - 3 * sum(range(n + 1))} for n in ROUNDS]
    assert define(box, program, "sdt_shop:sold") == define(box, program, "%s*")
    assert define(box, program, "%sold").startswith("p:sdt_shop/sold ")


@pytest.mark.parametrize("how", ["g++ -O0", "g++ -O2", "clang++ -O2"])
def test_cxx_names(probes, box, how):
    program = build(box, how, "probed.cc")
    hits = probes.hits(program, one="ns::work(int) number ns::level", two="ns::work(char const*, long) text:string",
                       twice="ns::twice<long> value", plus="ns::Box::operator+= more", hidden="ns::hidden",
                       get="ns::Box::get(int const&) const this->own this->inherited extra", mangled="_ZN2ns4workEi",
                       unqualified="get")
    assert hits["one"] == [{"number": n, "ns_level": 4} for n in range(6)]
    assert hits["two"] == 5 * [{"text_string": "text"}]
    assert hits["twice"] == [{"value": n} for n in range(4)]
    assert hits["get"] == [{"own": 12, "inherited": 11, "extra": n} for n in range(3)]
    assert hits["plus"] == [{"more": 0}, {"more": 1}]
    assert [len(hits[name]) for name in ("hidden", "mangled", "unqualified")] == [1, 6, 3]
    assert {"ns::work(int)", "ns::work(char const*, long)"} == {
        line.strip() for line in refusal(box, program, "ns::work").splitlines()[1:]}
    assert define(box, program, "ns::work(int)%return").startswith("r:probe_probed/ns_work__return ")
    for name in box.perf("probe", "-x", program, "-F", "ns::*").stdout.splitlines():
        assert define(box, program, f'"{name}"')


@pytest.mark.parametrize("level", "02")
def test_rust_paths(probes, box, level):
    need("rustc")
    (box / "shop.rs").write_text("""
        mod till {
            pub trait Ring { fn ring(&self, price: i64) -> i64; }
            pub struct Till { pub sum: i64 }
            impl Ring for Till {
                #[inline(never)]
                fn ring(&self, price: i64) -> i64 {
                    std::hint::black_box(self).sum + price
                }
            }
            #[inline(never)]
            pub fn add(price: i32) -> i32 {
                std::hint::black_box(price) + 1
            }
        }
        fn main() {
            for n in 0..3 {
                std::hint::black_box(till::add(std::hint::black_box(n)));
                std::hint::black_box(till::Ring::ring(&till::Till { sum: 8 }, std::hint::black_box(n as i64)));
            }
        }""")
    box.run("rustc", "-g", f"-Copt-level={level}", "shop.rs")
    hits = probes.hits(box / "shop", add="shop::till::add price",
                       ring="<shop::till::Till as shop::till::Ring>::ring price")
    assert hits["add"] == hits["ring"] == [{"price": n} for n in range(3)]


def test_a_function_that_the_compiler_split_counts_once(probes, box):
    (box / "split.c").write_text("""
        #include <stdio.h>
        volatile int rounds = 10;
        int check(int n)
        {
            if (__builtin_expect(n % 2, 1))
                return 0;
            for (int i = 0; i < n; i++)
                printf("%d %d %d", n, i, rounds), puts("a"), printf("%d", i), puts("b"), printf("%d", n), puts("c");
            return n;
        }
        int (*volatile pointer)(int) = check;
        int main(void)
        {
            for (int n = 0; n < rounds; n++)
                check(n), pointer(n), check(n + 1);
        }""")
    assert len(probes.hits(box.build("split.c"), check="check")["check"]) == 30


def test_ifunc_is_refused_with_its_implementations(probes, box):
    (box / "chosen.c").write_text("""
        #include <stdlib.h>
        int slow; static int move_slow(int n) { return n + 1; } static int move_fast(int n) { return n + 2; }
        static void *choose(void) { return slow ? move_slow : move_fast; }
        int move(int) __attribute__((ifunc("choose")));""")
    (box / "user.c").write_text("int move(int); int main(void) { for (int i = 0; i < 1000; i++) move(i); }")
    library = box.build("chosen.c", "-shared", "-fPIC", output="libchosen.so")
    message = refusal(box, library, "move")
    assert "ifunc" in message
    if platform.machine() == "x86_64":
        assert "move_fast" in message and "move_slow" in message
    probes.add(library, fast="move_fast n")
    assert probes.record(box.build("user.c", library)) == {"fast": [{"n": n} for n in range(1000)]}


@x86_only
def test_libc_memmove_names_the_implementation_in_use(probes, box):
    (box / "mover.c").write_text("#include <string.h>\nchar b[99];\n"
                                 "int main(void) { for (int i = 0; i < 1000; i++) memmove(b, b + 1, 77); }")
    program = box.build("mover.c", "-fno-builtin")
    libc = re.search(r"(/\S*/libc\.so\S*)", box.run("ldd", program).stdout)[1]
    chosen = re.search(r"(\S+) +\(the one for this machine", refusal(box, libc, "memmove"))[1]
    probes.add(libc, move=f"{chosen} size=%dx:u64")
    assert probes.record(program)["move"].count({"size": 77}) == 1000


def test_stripped_program_with_a_debug_file_and_without(probes, box):
    program = build(box, output="a b")
    address = re.search(r"0*(\w+) T scale", box.run("nm", program).stdout)[1]
    box.shell("objcopy --only-keep-debug 'a b' a.debug && objcopy --strip-all --add-gnu-debuglink=a.debug 'a b'")
    probes.add(program, named="scale count")
    (box / "a.debug").unlink()
    hits = probes.hits(program, address=f"0x{address}", as_reported=f'"a b"+0x{address}')
    assert hits == {"named": [{"count": n} for n in ROUNDS], "address": 5 * [{}], "as_reported": 5 * [{}]}


def test_a_dotted_name_is_a_function_unless_it_ends_like_a_source_file(box):
    (box / "dotted.c").write_text('int run(void) __asm__("main.run");\nint run(void) { return 0; }\n'
                                  "int main(void) { return run(); }\n")
    assert len(define(box, box.build("dotted.c", "-O0"), "named=main.run").splitlines()) == 1


def test_default_names_and_patterns(box):
    program = build(box, output="my-app")
    names = {spec: re.findall(r"^(\S+) ", define(box, program, spec), re.M)
             for spec in ("scale", "scale:5", "scale%return", f"probed.c:{line_of('the sum')}", "notes_*", "n=note")}
    assert list(names.values()) == [
        ["p:probe_my/scale"], ["p:probe_my/scale_L5"], ["r:probe_my/scale__return"], ["p:probe_my/scale"],
        ["p:probe_my/notes_once", "p:probe_my/notes_again"], 2 * ["p:probe_my/n"]]
    assert "no function" in box.perf("probe", "-x", program, "--no-inlines", "-D", "note", status=1).stderr
    assert "2 places" in box.perf("probe", "-x", program, "--max-probes", "1", "-D", "note", status=1).stderr


@x86_only
def test_definitions_are_upstreams(box, upstream):
    program = build(box)
    for spec in ("scale count factor:u", "visit item->next->name:string item->pair.second numbers[1]", "scale:5"):
        theirs = box.run(upstream, "probe", "-x", program, "-D", spec, status=None)
        if theirs.returncode:
            pytest.skip(f"upstream cannot: {theirs.stderr}")
        assert define(box, program, spec) == theirs.stdout


def test_adding_listing_and_removing(probes, box):
    program, group = build(box), probes.group
    assert "Would add" in probes.add(program, "-n", one="scale").stderr and not probes.listed()
    added = box.perf("probe", program, f"{group}:one=scale:5", "product").stderr
    assert f"{group}:one (on scale:5 in {program} with product)" in added
    assert "already" in probes.add(program, one="visit", status=1).stderr
    probes.add(program, "-f", one="visit", two="scale%return")
    source = PROGRAMS / "probed.c"
    assert [" ".join(line.split()) for line in probes.listed().splitlines()] == [
        f"{group}:one (on scale:5@{source} in {program} with product)",
        f"{group}:one_1 (on visit@{source} in {program})",
        f"{group}:two__return (on scale%return@{source} in {program})"]
    box.perf("probe", "-n", "-d", f"{group}:*")
    assert box.perf("probe", "-d", f"{group}:one* & !*_1").stderr == f"Removed event: {group}:one\n"
    program.unlink()
    assert len(probes.listed().splitlines()) == 2
    box.perf("probe", "-d", f"{group}:*")
    assert "no probe matches" in box.perf("probe", "-d", f"{group}:*", status=1).stderr


@pytest.mark.parametrize("bad, reason", [("nothing", "no function"), ("visit %nothing", "kernel refuses")])
def test_adding_is_all_or_nothing(probes, box, bad, reason):
    assert reason in probes.add(build(box), one="scale", two="note", three=bad, status=1).stderr
    assert not probes.listed()


def test_lines(box):
    (box / "app.c").write_text((PROGRAMS / "probed.c").read_text())
    program, start = build(box, "gcc -O0", "app.c"), line_of("int scale(")
    listing = box.perf("probe", "-x", program, "-L", "scale").stdout.splitlines()
    assert listing[0] == f"<scale@{box / 'app.c'}:0>" and listing[-1] == "      8  }"
    assert [int(line[:7]) for line in listing[1:] if line[:7].strip()] == [0, 1, 2, 4, 5, 6, 7, 8]
    assert box.perf("probe", "-x", program, "-L", "scale:4+2").stdout.splitlines()[1:] == listing[5:7]
    (box / "moved").mkdir()
    (box / "app.c").rename(box / "moved/app.c")
    assert "-s" in box.perf("probe", "-x", program, "-L", "scale", status=1).stderr
    part = box.perf("probe", "-x", program, "-s", "moved", "-L", f"app.c:{start + 2}-{start + 4}").stdout
    assert [line[:7].strip() for line in part.splitlines()[1:]] == [str(start + 2), "", str(start + 4)]


def test_lines_of_an_inlined_function_run_to_its_end(box):
    listing = box.perf("probe", "-x", build(box), "-L", "note").stdout.splitlines()
    assert [line[:7].strip() for line in listing[1:]] == ["0", "", "2", ""] and listing[-1].endswith("}")


def test_variables_and_functions(box):
    program = build(box, "gcc -O0")
    assert box.perf("probe", "-x", program, "-V", "visit").stdout == (
        "Available variables at visit\n\t@<visit+0>\n\t\tint*\tnumbers\n\t\tstruct item*\titem\n")
    assert "product" not in box.perf("probe", "-x", program, "-V", "scale").stdout
    listing = box.perf("probe", "-x", program, "-V", "scale:5", "--externs", "--filter", "*t*&!count").stdout
    assert re.findall(r"\t(\w+)$", listing, re.M) == ["weight", "product", "factor", "total", "first_item"]
    assert box.perf("probe", "-x", program, "-F", "notes_* | visit").stdout == "notes_again\nnotes_once\nvisit\n"


@pytest.mark.parametrize("arguments, status, reason", [
    ("", 129, "say what to do"), ("-l -F", 129, "neither"), ("-x a -m b f", 129, "one kind"),
    ("--cache f", 129, "no option --cache"), ("-x missing -F", 1, "cannot read missing"),
    ("-m missing -F", 1, "no module missing"), ("-k missing -F", 1, "cannot use -k"), ("-l (a", 1, "pattern"),
    ("-D 1g:e=f", 1, "starts with no digit"), ("-D f(", 1, "not closed"),
])
def test_mistakes(box, arguments, status, reason):
    assert reason in box.perf("probe", *arguments.split(), status=status).stderr


def test_scrambled_probes_are_read_or_refused(box):
    program, generator = build(box), random.Random(7)
    pieces = ["visit", "scale", "probed.c", "item", "->", "next", ".", "[", "]", "1", ":", "+", "@", "%", "return", " ",
              " item", "=", "$vars", "$retval", "\\", '"', "(", "<", "operator", "::", "string", "-", "*", "@user"]
    for _ in range(150):
        spec = generator.choice(["", "visit item"]) + "".join(generator.choices(pieces, k=generator.randint(1, 6)))
        result = box.perf("probe", "-x", program, f"--definition={spec}", status=None)
        assert (result.returncode, bool(result.stdout)) in ((0, True), (1, False)), spec


def test_an_ordinary_user_is_told_to_use_sudo(probes, box):
    program = build(box)
    assert "sudo" in box.run(*box.as_nobody(), "probe", "-x", program, f"{probes.group}:e=scale", status=1).stderr


def probes_of_run(box, pid):
    return box.perf("probe", "-l", f"perf_run_{pid}:* | perf_run_{pid}_*:*").stdout


def wait_for(condition):
    deadline = time.monotonic() + TIMEOUT
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def start(box, *arguments):
    return box.start(PERF, *arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def test_probes_for_one_run(probes, box):
    program = build(box)
    runs = [start(box, "stat", "-x,", "--probe", "-x probed scale", "--probe", "./probed note", program),
            start(box, "record", "--probe", "-x probed scale count", "--filter", "count > 2", program)]
    (_, counts), _ = (run.communicate(timeout=TIMEOUT) for run in runs)
    assert [run.returncode for run in runs] == [0, 0]
    assert re.findall(r"^(\d+),,\w+:(\w+)", counts, re.M) == [("5", "scale"), ("10", "note")]
    assert parse_hits(box.perf("script", "-F", "event,trace").stdout) == {"scale": [{"count": 3}, {"count": 4}]}
    assert not any(probes_of_run(box, run.pid) for run in runs)


@pytest.mark.parametrize("command", ["record", "stat"])
@pytest.mark.parametrize("rest", ["--probe ./probed true", "--nonsense", "-e nonsense true", "./missing"])
def test_a_run_that_fails_leaves_no_probe(probes, box, command, rest):
    build(box)
    run = start(box, command, "--probe", "./probed scale", *rest.split())
    run.communicate(timeout=TIMEOUT)
    assert run.returncode and not probes_of_run(box, run.pid)


@pytest.mark.parametrize("command", ["record", "stat"])
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGHUP, signal.SIGKILL])
def test_a_run_that_is_killed_leaves_no_probe(probes, box, command, number):
    build(box)
    run = start(box, command, "--probe", "./probed scale", "sh", "-c", ": >started; exec sleep 600")
    wait_for((box / "started").exists)
    assert "scale" in probes_of_run(box, run.pid)
    assert "in use" in box.perf("probe", "-d", probes_of_run(box, run.pid).split()[0], status=1).stderr
    box.run("bash", "-c", f"kill -{int(number)} -- -{run.pid}")
    run.communicate(timeout=TIMEOUT)
    assert not probes_of_run(box, run.pid)


def test_a_probe_for_one_run_has_the_same_name_in_every_run(probes, box):
    program = build(box)
    for name in "perf.data.old", "perf.data":
        box.perf("record", "-o", name, "--probe", "-x probed scale count", "--probe", "./probed mine:n=note", program)
    assert box.perf("evlist").stdout.split() == ["probe_probed:scale", "mine:n"]
    assert "probe_probed:scale" in box.perf("diff").stdout
    assert ",probe_probed:scale," in box.perf("stat", "-x,", "--probe", "./probed scale", program).stderr
    for event in "scale", "probe_probed:scale":
        box.perf("export", "-e", event, "-o", "out.folded")
        assert (box / "out.folded").read_text().endswith("scale 5\n")
    box.perf("inject", "-b", "-i", "perf.data", "-o", "injected")
    for perf in PERF, *UPSTREAMS:
        script = box.run(perf, "script", "-i", "injected", "-F", "event,trace").stdout
        assert re.findall(r"probe_probed:scale: .* count=(\d)", script) == list("01234")


@pytest.mark.parametrize("command", ["record", "stat"])
def test_a_refused_filter_lists_the_fields_of_the_probe(probes, box, command):
    refused = box.perf(command, "--probe", "./probed scale count", "--filter", "cuont > 2", build(box), status=1)
    assert re.search(r"for probe_probed:scale: .*\nIts fields are: .*32 count, common_pid", refused.stderr)


def test_a_probe_that_never_fired_is_not_blamed_on_the_rate(probes, box):
    build(box)
    box.perf("record", "--probe", "./probed scale", "true")
    assert "no event fired" in box.perf("report").stderr
    assert "no event fired" in box.perf("export", "-o", "out.svg", status=1).stderr


@pytest.mark.parametrize("probe, cure", [
    ("not_in_any_kernel", "'-x ./app FUNCTION'"), ("./probed nonesuch", "'perf probe -F -x /")])
def test_a_probe_for_one_run_on_no_function(probes, box, probe, cure):
    assert cure in box.perf("stat", "--probe", probe, build(box), status=129).stderr


def test_a_run_clears_what_a_dead_one_left(probes, box):
    program = build(box)
    run = start(box, "stat", "--probe", "./probed scale", PERF, "probe", "-l", "perf_run_*:*")
    group = re.search(rf"perf_run_{run.pid}(_\w+)?(?=:)", run.communicate(timeout=TIMEOUT)[0])[0]
    box.perf("probe", "-x", program, f"{group}:left=visit")
    box.perf("stat", "--probe", "./probed scale", program)
    assert not probes_of_run(box, run.pid)
