"""Samples in modules get the right module and function, whenever those are loaded and unloaded."""

import pytest

from answers import (ALT_MOD, HOT_MOD, KERNEL, LOOPS, MODULE_SPACE, REBUILT_MOD, Kallsyms, assert_loops_named, build_id,
                     is_address, label)
from harness import share

# Until the recorder has the module's names. Reading /proc/kallsyms takes the guest most of a second each time.
LINGER = "for try in $(seq 100); do [ -e $HOME/.debug/?hot_mod?/*/kallsyms ] && break; sleep 0.1; done"


def test_stock_module_is_labelled(guest):
    guest.record("digest", "sha512-generic")
    assert share(guest.counts("dso,symbol"), ("[sha512_generic]", "sha512_transform")) > 0.7


def test_names_agree_with_kallsyms(guest):
    guest.run("insmod", HOT_MOD)
    guest.record("-a", "-g", "-F", "1000", "sh", "-c", "digest sha512-generic sha256-generic; spin hot")
    samples = guest.samples()
    assert {KERNEL, "[sha512_generic]", "[hot_mod]"} <= {label(sample.frames[0].dso) for sample in samples}
    Kallsyms(guest).assert_agrees(samples)


def test_stock_module_has_its_build_id_listed(guest, kernel):
    file = kernel.module_files("sha512_generic")[0]
    guest.record("digest", "sha512-generic")
    assert f"{build_id(file)} /{file.relative_to(kernel.root)}\n" in guest.perf("buildid-list").stdout


def test_own_module_has_its_build_id_listed(guest, built):
    guest.run("insmod", HOT_MOD)
    guest.record("spin", "hot")
    assert build_id(built / "hot/hot-mod.ko") in guest.perf("buildid-list").stdout


@pytest.mark.parametrize("options", [[], ["-N"], ["-B"]], ids=" ".join)
def test_each_section_is_named(guest, options):
    guest.run("insmod", HOT_MOD)
    guest.record(*options, "spin", "hot")
    assert_loops_named(guest)


def test_stream(guest):
    guest.run("insmod", HOT_MOD)
    guest.shell("$PERF record -e cpu-clock -o - spin hot >perf.data")
    assert_loops_named(guest)


def test_after_rmmod(guest):
    guest.run("insmod", HOT_MOD)
    guest.record("spin", "hot")
    guest.run("rmmod", "hot_mod")
    assert_loops_named(guest)
    assert guest.perf("report", "--stdio").stderr == ""


def test_saved_kallsyms_after_rmmod(guest):
    guest.run("insmod", HOT_MOD)
    guest.record("-N", "spin", "hot")
    guest.shell("cat /proc/kallsyms >saved; rmmod hot_mod")
    assert_loops_named(guest, "--kallsyms", "saved")


def test_loaded_while_recording(guest):
    guest.record("sh", "-c", f"sleep 0.1; insmod {HOT_MOD}; spin hot")
    assert_loops_named(guest)


def test_loaded_and_unloaded_while_recording(guest):
    guest.record("sh", "-c", f"insmod {HOT_MOD}; spin hot; {LINGER}; rmmod hot_mod")
    assert_loops_named(guest)


def test_unloaded_while_recording(guest):
    guest.run("insmod", HOT_MOD)
    guest.record("sh", "-c", f"spin hot; {LINGER}; rmmod hot_mod")
    assert_loops_named(guest)


def test_unloaded_at_once_is_named_from_its_file(guest):
    guest.shell(f"cp {HOT_MOD} . && insmod hot-mod.ko")
    guest.record("sh", "-c", "spin hot; rmmod hot_mod")
    assert_loops_named(guest)


each_successor = pytest.mark.parametrize("successor, name", [(ALT_MOD, "[alt_mod]"), (REBUILT_MOD, "[hot_mod]")],
                                         ids=["another module", "another build"])


def replacement(successor):
    """A script that loads `successor` in place of hot_mod, noting both addresses."""
    note = "grep '^..._mod ' /proc/modules | grep -o '0x[0-9a-f]*' >>addresses"
    return f"{note}; rmmod hot_mod; insmod {successor}; {note}"


def need_same_address(guest):
    first, second = guest.run("cat", "addresses").stdout.split()
    if first != second:
        pytest.skip("the kernel did not reuse the module's address")


@each_successor
def test_replaced_while_recording(guest, successor, name):
    guest.run("insmod", HOT_MOD)
    guest.record("sh", "-c", f"spin hot; {LINGER}; {replacement(successor)}; spin alt")
    need_same_address(guest)
    assert_loops_named(guest)
    assert_loops_named(guest, prefix="alt", module=name)


@each_successor
def test_replaced_after_recording(guest, successor, name):
    guest.run("insmod", HOT_MOD)
    guest.record("spin", "hot")
    guest.shell(replacement(successor))
    need_same_address(guest)
    assert_loops_named(guest)


@each_successor
@pytest.mark.parametrize("option", ["-N", "-B"])
def test_successor_lends_no_names(guest, option, successor, name):
    guest.run("insmod", HOT_MOD)
    guest.record(option, "spin", "hot")
    guest.shell(replacement(successor))
    need_same_address(guest)
    names = guest.counts("symbol", "-d", "[hot_mod]")
    assert names and all(is_address(name) or name.startswith("hot_") for name in names), names


def test_init_code_gets_no_other_name(guest):
    """It is freed after loading, and the next module may be put there."""
    guest.record("sh", "-c", f"insmod {HOT_MOD} spin_at_load=1; rmmod hot_mod; insmod {ALT_MOD}; spin alt")
    names = [sample.frames[0].symbol for sample in guest.samples("-c", "insmod,sh")
             if sample.frames[0].address >= MODULE_SPACE]
    assert len(names) > 100
    assert {name for name in names if not is_address(name)} <= {"hot_init", "alt_init", "init_module"}


def test_stacks_join_module_kernel_and_program(guest):
    guest.run("insmod", HOT_MOD)
    guest.record("-g", "-F", "1000", "spin", "hot")
    samples = guest.samples()
    for function in (f"hot_{loop}" for loop in LOOPS):
        stacks = [[(frame.symbol, label(frame.dso)) for frame in sample.frames] for sample in samples
                  if sample.frames[0].symbol == function]
        expected = [(function, "[hot_mod]"), ("hot_write", "[hot_mod]"), ("vfs_write", KERNEL),
                    ("do_syscall_64", KERNEL), ("write", "[libc]"), ("enter_module", "[spin]"), ("main", "[spin]"),
                    ("_start", "[spin]")]
        assert len(stacks) > 20
        for stack in stacks:
            assert [frame for frame in stack if frame in expected] == expected


def test_kernel_filter_includes_modules(guest):
    guest.run("insmod", HOT_MOD)
    guest.record("spin", "hot")
    everything, chosen = guest.counts("dso"), guest.counts("dso", "-m", "-d", "[kernel]")
    assert everything["spin"]
    assert chosen == {dso: everything[dso] for dso in (KERNEL, "[hot_mod]")}
