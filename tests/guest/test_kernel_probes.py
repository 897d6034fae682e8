"""perf probe on the kernel and on modules."""

import re
from collections import Counter

import pytest

from answers import HOT_MOD, REBUILT_MOD
from hits import parse_hits
from machine import HERE

MODULE = "/modules/probed/probed-mod.ko"
WRITES = "for bytes in a ab abc; do echo -n $bytes >/proc/probed; done"
SIZES = (1, 2, 3)
AFTER_THE_CALL = (HERE / "module/probed-mod.c").read_text().split("/* after the call")[0].count("\n") + 1


@pytest.fixture
def probing(guest):
    yield guest
    guest.shell("$PERF probe -d '*'; rmmod probed_mod", status=None)


def add(guest, *options, status=0, **specs):
    return guest.perf("probe", *options, *(f"--add={name}={spec}" for name, spec in specs.items()), status=status)


def hits_of(guest, script, *options):
    guest.perf("record", *(options or ["-e", "probe:*"]), "sh", "-c", script)
    return parse_hits(guest.perf("script", "-F", "event,trace").stdout)


def test_schedule(probing):
    assert "probe:schedule       (on schedule)" in probing.perf("probe", "schedule").stderr
    probing.perf("record", "-e", "probe:schedule", "-a", "sleep", "0.1")
    assert {sample.frames[0].symbol for sample in probing.samples()} == {"schedule"}
    assert probing.perf("probe", "-l").stdout == "  probe:schedule       (on schedule)\n"
    probing.perf("probe", "-d", "schedule")
    assert not probing.perf("probe", "-l").stdout


@pytest.mark.parametrize("restriction", [0, 2])
def test_kernel_without_debug_information(probing, restriction):
    probing.sysctl(kptr_restrict=restriction)
    probing.run("insmod", MODULE)
    add(probing, write="vfs_write size=%dx:u64", done="vfs_write%return $retval:s64", found="probed_own size=%di:s32")
    assert hits_of(probing, WRITES) == {"write": [{"size": n} for n in SIZES], "found": [{"size": n} for n in SIZES],
                                        "done__return": [{"arg1": n} for n in SIZES]}
    assert "debug package" in add(probing, named="vfs_write count", status=1).stderr
    assert "vfs_write" in probing.perf("probe", "-F", "vfs_*").stdout.split()


@pytest.mark.parametrize("how", ["probed-mod", "probed_mod", "path", "path, before loading"])
def test_module_counts_and_values(probing, how):
    probing.run("cp", MODULE, ".")
    if "before" not in how:
        probing.run("insmod", MODULE)
    add(probing, "-m", MODULE if "path" in how else how,
        text="probed_text size order->name:string next=order->next->size probed_total",
        result="probed_text%return $retval", unlikely="probed_unlikely size", own="probed_own $params",
        note="probed_note mark", line=f"probed-mod.c:{AFTER_THE_CALL} first.size last.name:string",
        write="probed_write first=bytes[0]@user")
    if "before" in how:
        probing.run("insmod", MODULE)
    assert hits_of(probing, WRITES) == {
        "text": [{"size": n, "name": "first", "next": n + 100, "probed_total": sum(range(n))} for n in SIZES],
        "result__return": [{"arg1": -n} for n in SIZES], "unlikely": [{"size": n} for n in SIZES],
        "own": [{"size": n} for n in SIZES], "note": [{"mark": n + more} for n in SIZES for more in (10, 0)],
        "line": [{"size": n, "name": "last"} for n in SIZES], "write": 3 * [{"first": ord("a")}]}
    assert re.search(r"probe:line +\(on probed_own:5@\S+/probed-mod.c in probed_mod with size name\)",
                     probing.perf("probe", "-l").stdout)


def test_init_code_only_before_loading(probing):
    add(probing, "-m", MODULE, init="probed_init")
    assert hits_of(probing, f"insmod {MODULE}") == {"init": [{}]}
    assert "freed" in add(probing, "-m", MODULE, late="probed_init", status=1).stderr


def test_module_listings(probing):
    assert "probed_unlikely" in probing.perf("probe", "-m", MODULE, "-F").stdout.split()
    assert "\t\tstruct order*\torder\n" in probing.perf("probe", "-m", MODULE, "-V", "probed_text").stdout
    assert re.search(r"^ +5 +USE\(&first\)", probing.perf("probe", "-m", MODULE, "-L", "probed_own").stdout, re.M)


def test_wrong_modules_are_refused(probing):
    assert "path of its .ko" in add(probing, "-m", "hot-mod", one="hot_text", status=1).stderr
    probing.run("insmod", HOT_MOD)
    assert "not the build" in add(probing, "-m", REBUILT_MOD, one="alt_text", status=1).stderr


@pytest.mark.parametrize("bad, reason", [("do_int3", "cannot be probed"), ("vfs_read+1", "instruction starts")])
def test_adding_is_all_or_nothing(probing, bad, reason):
    assert reason in add(probing, one="vfs_read", two="vfs_write", three=bad, status=1).stderr
    assert not probing.perf("probe", "-l").stdout


def test_functions_of_one_name_each_get_a_probe(probing):
    rows = [line.split() for line in probing.shell("grep ' t .*_show$' /proc/kallsyms").stdout.splitlines()]
    name, count = Counter(row[2] for row in rows).most_common(1)[0]
    start = int(probing.shell("grep -m1 ' _stext$' /proc/kallsyms").stdout.split()[0], 16)
    assert count > 1 and probing.perf("probe", "-D", name).stdout.splitlines() == [
        f"p:probe/{name} _stext+{int(row[0], 16) - start}" for row in rows if row[2] == name]
    probing.perf("probe", name)


def test_probes_for_one_run(probing):
    probing.run("insmod", MODULE)
    assert hits_of(probing, WRITES, "--probe", f"-m {MODULE} probed_text size", "--filter", "size > 1") == {
        "probed_text": [{"size": 2}, {"size": 3}]}
    counts = probing.perf("stat", "-x,", "--probe", "vfs_write", "--probe", f"{MODULE} probed_note", "sh", "-c", WRITES)
    assert re.findall(r"^(\d+),,\w+:(\w+)", counts.stderr, re.M) == [("3", "vfs_write"), ("6", "probed_note")]
    assert not probing.perf("probe", "-l").stdout


def test_an_ordinary_user_is_told_to_use_sudo(user):
    assert "sudo" in user.perf("probe", "schedule", status=1).stderr


def test_definitions_from_vmlinux(probing, box, kernel):
    """vmlinux is too large for the guest, so the host works out the definitions."""
    if not kernel.vmlinux.exists():
        pytest.skip("no debug package: run 'scripts/fetch-guest-kernel --debug'")
    specs = ["write=vfs_write count name=file->f_path.dentry->d_name.name:string jiffies init=init_task.comm:string",
             "static=proc_reg_write count", "done=proc_reg_write%return $retval", "inlined=pde_write"]
    lines = box.perf("probe", "-k", kernel.vmlinux, *(f"--definition={spec}" for spec in specs)).stdout.splitlines()
    probing.run("insmod", MODULE)
    probing.shell("mkdir t; mount -t tracefs none t; " +
                  "".join(f"echo '{line}' >>t/kprobe_events; " for line in lines) + "umount t")
    hits = hits_of(probing, WRITES)
    assert all(hit.pop("jiffies") > 1 << 31 for hit in hits["write"])
    assert hits == {"write": [{"count": n, "name": "probed", "init": "swapper/0"} for n in SIZES],
                    "static": [{"count": n} for n in SIZES], "inlined": 3 * [{}],
                    "done__return": [{"arg1": n} for n in SIZES]}
    assert "not the kernel that is running" in box.perf("probe", "-k", kernel.vmlinux, "-n", "x", status=1).stderr
