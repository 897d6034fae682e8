"""Source lines and instructions of modules, wherever their files are."""

import re

import pytest

from answers import HOT_MOD, LOOPS, REBUILT_MOD, assert_loops_named, build_id, calls, instructions, line_of
from harness import share

SECTIONS = {".text": "hot_text", ".text.unlikely": "hot_unlikely", ".text.own": "hot_own"}

each_section = pytest.mark.parametrize("function", SECTIONS.values(), ids=SECTIONS)


@pytest.fixture
def recorded(guest, fileless):
    """A box with that recording and its cache. The module is no longer loaded."""
    guest.run("cp", "-a", fileless / "perf.data", fileless.home, ".")
    return guest


def assert_annotated(box, *functions):
    for function in functions or SECTIONS.values():
        result = box.perf("annotate", function)
        found, loop = instructions(result.stdout), f"the loop of {function}"
        assert sum(each.percent for each in found if each.line == line_of(loop) and loop in each.source) > 95, result
        assert calls(found) == ["__fentry__", "ktime_get", "hot_note"], result.stdout
        assert result.stderr == ""


def assert_no_source(listing):
    assert all(each.source is None for each in instructions(listing)), listing


def install(guest, kernel, file, name):
    """Loads our module and installs `file` as its file. Records it without adding that to the cache."""
    folder = f"/lib/modules/{kernel.release}"
    guest.shell(f"mkdir {folder}/extra && cp {file} {folder}/extra/{name} && echo extra/{name}: >>{folder}/modules.dep")
    guest.run("insmod", HOT_MOD)
    guest.record("-N", "spin", "hot")


@each_section
def test_module_in_the_current_folder(recorded, function):
    recorded.shell(f"cp {HOT_MOD} . && insmod hot-mod.ko")
    recorded.record("spin", "hot")
    assert_annotated(recorded, function)


def test_after_rmmod(recorded):
    recorded.run("cp", HOT_MOD, ".")
    assert_annotated(recorded)


def test_file_is_kept_in_the_cache(guest):
    guest.shell(f"mkdir driver && cp {HOT_MOD} driver && insmod driver/hot-mod.ko")
    guest.record("spin", "hot")
    guest.shell(f"rmmod hot_mod && cp {REBUILT_MOD} driver && insmod driver/hot-mod.ko")
    assert_annotated(guest)


def test_loaded_while_recording(guest):
    guest.run("cp", HOT_MOD, ".")
    guest.record("sh", "-c", "sleep 0.1; insmod hot-mod.ko; spin hot")
    assert_annotated(guest)


@pytest.mark.parametrize("suffix", ["", ".gz", ".xz", ".zst"])
def test_installed_module(recorded, kernel, suffix):
    install(recorded, kernel, f"/modules/packed/hot-mod.ko{suffix}" if suffix else HOT_MOD, f"hot-mod.ko{suffix}")
    assert_annotated(recorded)
    recorded.run("rmmod", "hot_mod")
    assert_annotated(recorded, "hot_own")


def test_names_come_from_the_file_alone(guest, kernel):
    install(guest, kernel, "/modules/packed/hot-mod.ko.xz", "hot-mod.ko.xz")
    guest.run("rmmod", "hot_mod")
    assert_loops_named(guest)


@pytest.mark.parametrize("place", ["lib/modules/{release}/extra/hot-mod.ko",
                                   "lib/modules/{release}/extra/hot-mod.ko.debug", ".build-id/{id:.2}/{rest}.debug"],
                         ids=["Debian", "Fedora", "build-id"])
def test_separate_debug_file(recorded, kernel, built, place):
    identity = build_id(built / "hot/hot-mod.ko")
    path = "/usr/lib/debug/" + place.format(release=kernel.release, id=identity, rest=identity[2:])
    install(recorded, kernel, "/modules/packed/stripped.ko.xz", "hot-mod.ko.xz")
    assert_no_source(recorded.perf("annotate", "hot_own").stdout)
    recorded.run("mkdir", "-p", path.rpartition("/")[0])
    recorded.run("cp", "/modules/packed/hot-mod.ko.debug", path)
    assert_annotated(recorded)


def test_user_who_cannot_read_the_section_addresses(guest, user):
    guest.sysctl(perf_event_paranoid=1)
    guest.run("insmod", HOT_MOD)
    user.run("cp", HOT_MOD, ".")
    user.record("spin", "hot")
    guest.run("rmmod", "hot_mod")
    assert_annotated(user)


def test_calls_into_other_sections_are_named(recorded):
    """The fifth loop is in hot_write(), which calls the others."""
    recorded.shell(f"cp {HOT_MOD} . && insmod hot-mod.ko")
    recorded.record("dd", "if=/dev/zero", "of=/proc/spin", "bs=5", "count=1")
    found = instructions(recorded.perf("annotate", "hot_write").stdout)
    assert set(calls(found)) == {"__fentry__", *(f"hot_{loop}" for loop in LOOPS)}


def test_inlined_helper(recorded):
    recorded.run("cp", HOT_MOD, ".")
    listing = recorded.perf("annotate", "hot_inliner").stdout
    assert sum(each.percent for each in instructions(listing) if each.line == line_of("the loop of hot_helper")) > 95
    assert f"inlined into hot_inliner() at hot-mod.c:{line_of('the call of hot_helper')}" in listing


def test_inlined_helper_in_stacks(recorded):
    recorded.shell(f"cp {HOT_MOD} . && insmod hot-mod.ko")
    recorded.record("-g", "-F", "1000", "spin", "hot")
    stacks = recorded.perf("script", "-c", "hot_inliner", "-F", "ip,sym").stdout
    assert len(re.findall(r"hot_helper.*\n.* hot_inliner.*\n.* hot_write", stacks)) > 20, stacks


def test_sort_by_line(recorded):
    recorded.run("cp", HOT_MOD, ".")
    counts = recorded.counts("comm,srcline", "-d", "[hot_mod]")
    for comm, function in (*((function, function) for function in SECTIONS.values()), ("hot_inliner", "hot_helper")):
        assert 0.2 < share(counts, (comm, f"hot-mod.c:{line_of(f'the loop of {function}')}")) < 0.3, counts


@pytest.mark.parametrize("function", [*SECTIONS.values(), "hot_inliner"])
def test_by_line(recorded, function):
    recorded.run("cp", HOT_MOD, ".")
    comment = "the call of hot_helper" if function == "hot_inliner" else f"the loop of {function}"
    listing = recorded.perf("annotate", "--by-line", function).stdout
    hot = re.search(rf"^ *([\d.]+)\D+{line_of(comment)}\b.*{comment}", listing, re.M)
    assert hot and float(hot[1]) > 95, listing


def test_another_build_is_not_shown(recorded):
    """Neither its file nor, through /proc/kcore, its loaded code."""
    recorded.shell(f"cp {REBUILT_MOD} . && insmod hot-mod.ko")
    result = recorded.perf("annotate", "hot_own", status=None)
    assert result.returncode and "call" not in result.stdout
    assert re.search("hot.mod", result.stderr)


def test_stock_module_without_source(recorded):
    recorded.record("digest", "sha512-generic")
    listing = recorded.perf("annotate", "sha512_transform").stdout
    assert_no_source(listing)
    assert "__fentry__" in calls(instructions(listing))
    assert sum(each.text.startswith(("ror", "rol")) for each in instructions(listing)) > 20


def test_kcore_serves_a_module_with_no_file(recorded):
    recorded.run("insmod", HOT_MOD)
    recorded.record("spin", "hot")
    for function in SECTIONS.values():
        listing = recorded.perf("annotate", function).stdout
        assert_no_source(listing)
        # The kernel has turned the call of __fentry__ into a no-op.
        assert calls(instructions(listing)) == ["ktime_get", "hot_note"], listing


def test_missing_file_is_not_blamed_on_the_build(recorded):
    """The module was built with -g. The cure is to run perf where its file is."""
    recorded.run("insmod", HOT_MOD)
    warning = recorded.perf("annotate", "hot_own").stderr
    assert "folder" in warning and "build it with -g" not in warning


def test_kcore_serves_the_kernel(recorded):
    recorded.record("digest", "sha256-generic")
    (function, _), = recorded.counts("symbol").most_common(1)
    found = instructions(recorded.perf("annotate", function).stdout)
    assert "sha256" in function and sum(each.text.startswith(("ror", "rol")) for each in found) > 20


def test_user_is_told_what_kcore_takes(guest, user):
    guest.sysctl(perf_event_paranoid=1)
    guest.run("insmod", HOT_MOD)
    user.record("spin", "hot")
    result = user.perf("annotate", "hot_own", status=None)
    assert result.returncode and re.search("hot.mod", result.stderr) and re.search("root|sudo", result.stderr)


def test_export_from_the_guest_is_annotated_on_the_host(guest, box, built):
    guest.shell(f"cp {HOT_MOD} . && insmod hot-mod.ko")
    guest.record("spin", "hot")
    assert "hot-mod.c" in guest.perf("export", "-k", "-o", "module.data").stderr
    guest.fetch(box.folder, "module.data")
    (box / "module.data").rename(box / "perf.data")
    # The module was built on the host, which must not be what supplies its source.
    (built / "hot").rename(built / "hidden")
    try:
        assert_annotated(box)
    finally:
        (built / "hidden").rename(built / "hot")
