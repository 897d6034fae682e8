"""Source lines and inlined functions, in report and script."""

import os
import random
import re
import socket
import time
import urllib.request
from collections import Counter

import pytest

import perfdata
from harness import PERF, ROOT, need, share
from sources import INNER_PLACES, OWN_PLACES, build_id, copy_sources, place_of

BUILDS = {
    "gcc": ("gcc", []),
    "gcc -O0": ("gcc", ["-O0"]),
    "gcc dwarf 4": ("gcc", ["-gdwarf-4"]),
    "gcc 64-bit dwarf": ("gcc", ["-gdwarf64"]),
    "gcc lto": ("gcc", ["-flto"]),
    "gcc split": ("gcc", ["-gsplit-dwarf"]),
    "gcc split dwarf 4": ("gcc", ["-gsplit-dwarf", "-gdwarf-4"]),
    "zlib": ("gcc", ["-Wl,--compress-debug-sections=zlib"]),
    "zlib-gnu": ("gcc", ["-Wl,--compress-debug-sections=zlib-gnu"]),
    "zstd": ("gcc", ["-Wl,--compress-debug-sections=zstd"]),
    "clang": ("clang", []),
    "clang dwarf 4": ("clang", ["-gdwarf-4"]),
    "clang split": ("clang", ["-gsplit-dwarf", "-save-temps=obj"]),
    "clang lto": ("clang", ["-flto=thin", "-fuse-ld=lld"]),
    "mold": ("gcc", ["-fuse-ld=mold"]),
}


def chains(box, *arguments):
    """Counts stacks of (function, place), innermost first, up to main."""
    text = box.perf("script", "-F", "ip,sym,srcline", *arguments).stdout
    stacks = [re.findall(r"^\t *\w+ (.*)\n  (\S+)", sample, re.M) for sample in text.split("\n\n")]
    return Counter(tuple(stack[:[name for name, _ in stack].index("main") + 1])
                   for stack in stacks if "main" in dict(stack))


def assert_inlined_chains(box, *arguments):
    counts = chains(box, *arguments)
    callers = (("outer", place_of("calls inner")), ("work", place_of("calls outer")), ("main", place_of("calls work")))
    inlined = [(("inner", place), *callers) for place in INNER_PLACES]
    own = [(("work", place), callers[-1]) for place in OWN_PLACES]
    assert share(counts, *inlined) > 0.4 and share(counts, *inlined, *own) > 0.9, counts


@pytest.mark.parametrize("build", BUILDS)
def test_lines_and_inlined_calls_of_every_kind_of_build(box, build):
    compiler, flags = BUILDS[build]
    box.record("-g", "-e", "cpu-clock:u", box.build("inlined.c", *flags, compiler=compiler))
    assert_inlined_chains(box)
    assert share(box.counts("srcline"), *INNER_PLACES, *OWN_PLACES) > 0.9
    assert share(box.counts("srcfile"), "inlined.h") > 0.4


def test_self_time_goes_to_the_innermost_function(box):
    box.record("-g", "-e", "cpu-clock:u", box.build("inlined.c"))
    report = box.perf("report", "--stdio", "-s", "sym", "-g", "none").stdout
    rows = {name: (float(children), float(own))
            for children, own, name in re.findall(r"([\d.]+)% +([\d.]+)% +\[.\] (.*)", report)}
    assert rows["inner (inlined)"][1] > 40 and rows["outer (inlined)"][1] < 5 and rows["work"][0] > 90
    assert rows["outer (inlined)"][0] >= rows["inner (inlined)"][0]
    assert re.search(r"work\n.*\n.*outer \(inlined\)\n +inner \(inlined\)", box.perf("report", "--stdio").stdout)
    assert re.search(r"^\t +\w+ inner\+0x\w+ \(inlined\)$", box.perf("script").stdout, re.M)
    for command in "report", "script":
        assert "(inlined)" not in box.perf(command, "--no-inline").stdout


def test_inlined_functions_without_mangled_names_keep_their_scopes(box):
    need("g++")
    (box / "private.cc").write_text("""volatile long sum;
#define LOOP for (long i = 0; i < 50000000; i++) sum = sum + i
namespace { struct A { [[gnu::always_inline]] static void step() { LOOP; } };
            struct B { [[gnu::always_inline]] static void step() { LOOP; } }; }
template <class F> [[gnu::noipa]] void run(F f) { f(); }
int main() {
    run([] { LOOP; });
    run([] { LOOP; });
    A::step(); B::step();
}""")
    box.record("-e", "cpu-clock:u", box.build("private.cc", "-O2", compiler="g++"))
    assert {f"{name} (inlined)" for name in (
        "(anonymous namespace)::A::step", "(anonymous namespace)::B::step", "main::{lambda at 7}::operator()",
        "main::{lambda at 8}::operator()")} <= {re.sub(r":\d+}", "}", name) for name in box.counts("sym", "--inline")}


def test_a_flat_report_shows_inlined_functions_on_request(box):
    box.record("-e", "cpu-clock:u", box.build("inlined.c"))
    assert "(inlined)" not in box.perf("report").stdout
    assert share(box.counts("sym", "--inline"), "inner (inlined)") > 0.4


def test_graphs_can_go_by_line(box):
    box.record("-g", "-e", "cpu-clock:u", box.build("inlined.c"))
    report = box.perf("report", "--no-children", "-g", "folded,caller,srcline").stdout
    assert f"main {place_of('calls work')};work {place_of('calls outer')};outer (inlined) " in report


@pytest.mark.parametrize("flags", [[], ["-5"]])
def test_dwz_and_its_missing_common_file(box, flags):
    need("dwz")
    box.build("inlined.c", output="a")
    box.build("inlined.c", "-DOTHER", "-O1", output="b")
    box.run("dwz", *flags, "-m", "common.debug", "-M", "common.debug", "a", "b")
    box.record("-g", "-e", "cpu-clock:u", "./a")
    box.shell("mkdir elsewhere && mv perf.data elsewhere")
    assert "inner (inlined)" in box.perf("report", cwd=box / "elsewhere").stdout
    assert_inlined_chains(box, "-i", "elsewhere/perf.data")
    (box / "common.debug").unlink()
    result = box.perf("report", cwd=box / "elsewhere")
    assert "common.debug" in result.stderr and "inner" not in result.stdout and "work" in result.stdout


def test_a_missing_dwo_file_is_named(box):
    box.record("-g", "-e", "cpu-clock:u", box.build("inlined.c", "-gsplit-dwarf"))
    dwo, = box.folder.glob("*.dwo")
    dwo.unlink()
    os.mkfifo(dwo)
    assert dwo.name in box.perf("report").stderr
    assert share(box.counts("srcline"), *INNER_PLACES) > 0.4


def test_a_damaged_compressed_section_is_reported(box):
    program = box.build("inlined.c", "-Wl,--compress-debug-sections=zstd")
    offset = int(re.search(r"\.debug_info +\w+ +\w+ (\w+)", box.run("readelf", "-SW", program).stdout).group(1), 16)
    image = bytearray(program.read_bytes())
    image[offset + 24:offset + 32] = bytes(8)
    program.write_bytes(image)
    box.record("-e", "cpu-clock:u", program)
    result = box.perf("report", "-s", "srcline")
    assert ".debug_info" in result.stderr and "cannot be expanded" in result.stderr and "work+" in result.stdout


@pytest.mark.parametrize("linker", ["bfd", "gold", "lld"])
def test_a_discarded_function_does_not_lend_its_lines(box, linker):
    need(f"ld.{linker}")
    copy_sources(box)
    with open(box / "inlined.c", "a") as source:
        source.write("void discarded(void)\n{\n" + "".join(f"\ttotal += {i};\n" for i in range(3000)) + "}\n")
    program = box.build("inlined.c", "-ffunction-sections", "-Wl,--gc-sections", f"-fuse-ld={linker}")
    box.record("-g", "-e", "cpu-clock:u", program)
    assert_inlined_chains(box)


def test_files_of_one_name_are_told_apart(box):
    for folder in "left", "right":
        (box / folder).mkdir()
        (box / folder / "util.c").write_text(f'#include "spin.h"\nvoid {folder}(void) {{ SPIN(60); }}\n')
    (box / "main.c").write_text("void left(void), right(void);\nint main(void) { left(); right(); }\n")
    box.record("-e", "cpu-clock:u", box.build("main.c", "left/util.c", "right/util.c"))
    counts = box.counts("srcline")
    assert share(counts, "left/util.c:2") > 0.3 and share(counts, "right/util.c:2") > 0.3
    assert share(box.counts("srcfile", "--full-source-path"), f"{box.folder}/left/util.c") > 0.3
    assert {"util.c:2", "right/util.c:2"} <= set(box.perf("script", "-F", "ip,srcline").stdout.split())


@pytest.mark.parametrize("mangling", ["legacy", "v0"])
def test_rust_has_readable_inlined_frames(box, mangling):
    need("rustc")
    (box / "app.rs").write_text("""
        #[inline(always)]
        fn mix(n: u64) -> u64 { (0..n).fold(1, |sum, i| std::hint::black_box(sum ^ i)) }
        #[inline(never)]
        fn work() -> u64 { mix(std::hint::black_box(200_000_000)) }
        fn main() { println!("{}", work()); }
    """)
    box.run("rustc", "-O", "-g", *(["-C", "symbol-mangling-version=v0"] if mangling == "v0" else []), "app.rs")
    box.record("-g", "-e", "cpu-clock:u", "./app")
    text = box.perf("script", "-F", "ip,sym,srcline").stdout
    assert re.search(r" app::mix\n  app.rs:3 \(inlined\)\n\t +\w+ app::work\n  app.rs:5\n", text)
    assert not re.search(r" _R| _ZN|\$LT\$|\.llvm\.", text)


def record_addresses(box, path, addresses):
    """Makes up a recording with a sample at each link-time address."""
    offset, start = (int(number, 16) for number in
                     re.search(r"LOAD +(\w+) (\w+) .* R E", box.run("readelf", "-lW", path).stdout).groups())
    recording = perfdata.Recording(fields=perfdata.USUAL | perfdata.CHAIN)
    recording.mmap2(str(path), perfdata.LIBRARY, 1 << 32, build_id=bytes.fromhex(build_id(box, path)))
    for index, address in enumerate(addresses):
        ip = perfdata.LIBRARY + address - start + offset
        recording.sample(index + 1, ip, chain=(perfdata.IN_USER, ip))
    recording.save(box)


def places_by_perf(box, path, addresses):
    """For each address, (file, line) of each inlined call and of the function, innermost first."""
    record_addresses(box, path, addresses)
    text = box.perf("script", "-F", "ip,srcline", "--full-source-path").stdout
    return [[(file, int(line)) for file, line in re.findall(r"^  (.*):(\d+)", sample, re.M)]
            for sample in text.split("\n\n")[:-1]]


def places_by_llvm(box, path, addresses):
    text = box.run("llvm-symbolizer", "--functions=none", f"--obj={path}",
                   input="".join(f"{address:#x}\n" for address in addresses)).stdout
    return [[(os.path.normpath(file), int(line)) for file, line in re.findall(r"^([^?\n].*):(\d+):\d+$", block, re.M)]
            for block in text.split("\n\n")[:-1]]


def random_addresses(box, path, count):
    symbols = re.findall(r"^(\w+) (\w+) [tTwW] ", box.run("nm", "-S", path).stdout, re.M)
    functions = [(int(start, 16), int(size, 16)) for start, size in symbols]
    generator = random.Random(4)
    chosen = generator.choices(functions, [size for _, size in functions], k=count)
    return [start + generator.randrange(size) for start, size in chosen]


@pytest.mark.parametrize("binary", ["perf", "g++", "clang++", *os.environ.get("MORE_BINARIES", "").split()])
def test_random_addresses_agree_with_llvm(box, binary):
    need("llvm-symbolizer")
    path = PERF if binary == "perf" else binary
    if binary.endswith("++"):
        path = box.build(ROOT / "bench/programs/templates.cc", "-O1", "-shared", "-fPIC", compiler=binary)
    addresses = random_addresses(box, path, 20000)
    pairs = list(zip(addresses, places_by_perf(box, path, addresses), places_by_llvm(box, path, addresses)))
    assert len(pairs) == len(addresses) and sum(bool(ours) for _, ours, _ in pairs) > 2000
    assert [(hex(address), ours, theirs) for address, ours, theirs in pairs if ours != theirs][:3] == []


@pytest.mark.parametrize("build", ["gcc", "gcc lto", "gcc split", "zlib", "clang", "dwz"])
def test_units_that_are_decoded_on_several_threads(box, build):
    cpus = os.sched_getaffinity(0)
    if len(cpus) < 2:
        pytest.skip("needs two CPUs")
    compiler, flags = BUILDS.get(build, BUILDS["gcc"])
    (box / "shared.h").write_text("static inline void shared(volatile int *at)\n{\n\t*at *= 3;\n}\n")
    for n in range(40):
        (box / f"unit{n}.c").write_text(f'#include "shared.h"\nstatic inline void own{n}(volatile int *at)\n'
                                        f"{{\n\tshared(at);\n\t*at += {n + 1};\n}}\n"
                                        f"void outer{n}(volatile int *at)\n{{\n\town{n}(at);\n}}\n")
    partitions = ["-flto-partition=1to1"] if "-flto" in flags else []
    path = box.build("unit0.c", *(f"unit{n}.c" for n in range(1, 40)), "-shared", "-fPIC", *flags, *partitions,
                     compiler=compiler)
    if build == "dwz":
        need("dwz")
        box.shell("cp unit0 twin && dwz -m common.debug -M common.debug unit0 twin")
        # libdw refuses such a file as it stands.
        assert re.findall(r"\.debug_\w+", box.run("readelf", "-SW", "common.debug").stdout) == [".debug_str"]
    record_addresses(box, path, random_addresses(box, path, 4000))
    report = ["report", "--no-children", "-s", "sym,srcline", "-g", "folded,0,caller,srcline"]
    text = box.perf(*report).stdout
    for n in range(40):
        assert f" outer{n} unit{n}.c:9;own{n} (inlined) unit{n}.c:4;shared (inlined) shared.h:3\n" in text
    assert box.run("taskset", "-c", str(min(cpus)), PERF, *report).stdout == text
    box.perf("export", "-o", "export.data")
    path.unlink()
    assert box.perf(*report, "-i", "export.data").stdout == text


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@pytest.fixture
def stripped(box):
    """A recording of a stripped program whose debug file is in server/, and a second one that has no samples."""
    copy_sources(box)
    box.build("inlined.c")
    box.build("chain.c")
    box.shell("mkdir server && cp inlined chain server && strip inlined chain")
    box.record("-g", "-e", "cpu-clock:u", "sh", "-c", "./inlined; ./chain 0")
    box.env["no_proxy"] = "127.0.0.1"


def start_debuginfod(box):
    need("debuginfod")
    port = free_port()
    server = box.start("debuginfod", "-F", "-p", port, "-d", ":memory:", "-t", 0, "-g", 0, box / "server",
                       stdout=open(box / "server.log", "w"), stderr=open(box / "server.log", "a"))
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    for _ in range(200):
        try:
            opener.open(f"http://127.0.0.1:{port}/buildid/{build_id(box, 'inlined')}/debuginfo").close()
            return server, f"http://127.0.0.1:{port}"
        except OSError:
            time.sleep(0.05)
    pytest.fail((box / "server.log").read_text())


def test_debug_files_come_from_debuginfod(box, stripped):
    assert "work" not in box.counts("sym")
    server, box.env["DEBUGINFOD_URLS"] = start_debuginfod(box)
    assert_inlined_chains(box)
    assert share(box.counts("sym"), "work") > 0.9
    assert "total += i;" in box.perf("annotate", "work").stdout
    if "chain" not in box.perf("buildid-list").stdout:
        assert build_id(box, "chain") not in (box / "server.log").read_text()
    server.kill()
    server.wait()
    assert share(box.counts("sym"), "work") > 0.9


def test_a_server_that_never_answers_costs_one_wait(box, stripped):
    with socket.create_server(("127.0.0.1", 0), backlog=64) as silent:
        env = {"DEBUGINFOD_URLS": f"http://127.0.0.1:{silent.getsockname()[1]}", "DEBUGINFOD_TIMEOUT": "1"}
        result = box.perf("report", env=env)
        silent.setblocking(False)
        asked = []
        try:
            while True:
                asked.append(silent.accept()[0].recv(4096))
        except BlockingIOError:
            pass
    assert result.stderr.count("no debug files from") == 1 and "inlined+0x" in result.stdout
    assert asked and len(asked) == len(set(asked))


def test_the_recorder_never_asks_a_server(box):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"http://127.0.0.1:{silent.getsockname()[1]}"
        box.record("-g", box.build("chain.c", "-s"), 50, env={"DEBUGINFOD_URLS": url})
        silent.setblocking(False)
        with pytest.raises(BlockingIOError):
            silent.accept()
