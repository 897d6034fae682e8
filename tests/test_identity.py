"""Never a wrong name: processes change over time, and so do the files that they ran."""

import os
import re
import shutil
from collections import defaultdict
from subprocess import PIPE

import pytest

from harness import PERF, need, need_root, need_sampling, share
from test_durability import need_mounts
from test_record import another_round, finish, other_kernel, start_recorder, start_rounds, wait_until
from test_symbols import build_id, hottest, names_in, place, record_second_round, warnings

CHANGES = {"rebuilt": "rm app; cp next app", "renamed over": "cp next new; mv new app",
           "overwritten": "cp next app", "deleted": "rm app"}

each_change = pytest.mark.parametrize("change", CHANGES.values(), ids=CHANGES)


@pytest.fixture(params=["sha1", "none"], ids=["build-id", "no build-id"])
def builds(box, request):
    """Makes "app" and "next", which have old_code() and new_code() at the same address."""
    for output, name in (("app", "old_code"), ("next", "new_code")):
        box.build("rounds.c", f"-DHOT={name}", f"-Wl,--build-id={request.param}", output=output)


def owners(box, *names):
    """Which of these functions each command was seen in."""
    return {key for key in box.counts("comm,sym") if key[1] in names}


def functions_in_order(samples, *names):
    """The order in which these functions ran."""
    seen = [sample.frames[0].symbol for sample in samples if sample.frames[0].symbol in names]
    return [name for before, name in zip([None, *seen], seen) if name != before]


def assert_unnamed_with_one_warning(box, *arguments):
    names = names_in(box, "app", *arguments)
    assert names and all("0x" in name for name in names), names
    assert len([line for line in warnings(box, *arguments).splitlines() if str(box / "app") in line]) == 1


# Processes


def test_a_child_is_its_parent_until_it_executes_another_program(box):
    first, second = (box.build("relay.c", "-D_GNU_SOURCE", "-no-pie", f"-DHOT=in_{name}", output=name) for name in "ab")
    box.record(first, second, 200)
    assert owners(box, "in_a", "in_b") == {("a", "in_a"), ("b", "in_b")}
    processes = defaultdict(list)
    for sample in box.samples():
        processes[sample.pid].append(sample)
    orders = [functions_in_order(samples, "in_a", "in_b") for samples in processes.values()]
    assert orders.count(["in_a", "in_b"]) > 180 and all(order == sorted(order) for order in orders)


def test_a_reused_pid_is_a_new_process(box):
    need_mounts(box)
    for name in "ab":
        box.build("rounds.c", "-no-pie", f"-DHOT=in_{name}", output=name)
    # The counter belongs to the new pid namespace alone.
    script = "./a & wait; echo $!; echo $(($! - 1)) > /proc/sys/kernel/ns_last_pid; ./b & wait; echo $!"
    result = box.run("unshare", "-pf", "--mount-proc", PERF, "record", "-e", "cpu-clock", "sh", "-c", script)
    if len(set(result.stdout.split())) > 1:
        pytest.skip("cannot choose the next pid")
    assert owners(box, "in_a", "in_b") == {("a", "in_a"), ("b", "in_b")}


def test_samples_carry_the_name_that_their_thread_had_then(box):
    box.record(box.build("renamer.c", "-D_GNU_SOURCE"))
    assert owners(box, "phase1", "phase2", "steady") == {("phase1", "phase1"), ("phase2", "phase2"),
                                                         ("renamer", "steady")}
    counts = box.counts("comm")
    assert 0.15 < share(counts, "phase1") < 0.35 and 0.15 < share(counts, "phase2") < 0.35


def test_a_program_started_through_the_loader(box):
    program = box.build("rounds.c")
    box.record(re.search(r"interpreter: (.*)\]", box.run("readelf", "-l", program).stdout)[1], program)
    assert share(box.counts("dso,sym"), ("rounds", "hot")) > 0.8


@pytest.mark.parametrize("style", ["sha1", "none"])
def test_libraries_that_take_turns_at_one_address(box, style):
    a, b = (box.build("plugin.c", "-shared", "-fPIC", f"-DHOT=in_{name}", f"-Wl,--build-id={style}",
                      output=f"{name}.so") for name in "ab")
    addresses = box.record(box.build("plugin-loader.c", "-ldl"), a, b, a).stdout.split()
    if len(set(addresses)) > 1:
        pytest.skip("the loader did not reuse the address")
    assert functions_in_order(box.samples(), "in_a", "in_b") == ["in_a", "in_b", "in_a"]
    assert {key for key in box.counts("dso,sym") if key[1] in ("in_a", "in_b")} == {("a.so", "in_a"), ("b.so", "in_b")}


# Files


@each_change
def test_a_change_after_the_recording_changes_nothing(box, builds, change):
    box.record("./app")
    before = box.counts("sym")
    box.shell(change)
    assert box.counts("sym") == before and hottest(before) == "old_code"
    assert warnings(box) == ""


@each_change
def test_without_a_cached_copy_a_changed_file_gives_no_names(box, builds, change):
    box.record("--no-symbols", "-N", "./app")
    assert hottest(box.counts("sym")) == "old_code" and not os.listdir(box.home)
    box.shell(change)
    assert_unnamed_with_one_warning(box)


@each_change
def test_without_any_identity_a_changed_file_gives_no_names(box, builds, change):
    box.record("-B", "./app")
    wait_until(lambda: box.shell("touch now; test now -nt perf.data", status=None).returncode == 0)
    box.shell(change)
    assert_unnamed_with_one_warning(box)


@each_change
@pytest.mark.parametrize("kernel", [{}, {"version": 418}], ids=["this kernel", "4.18"])
def test_a_change_during_the_recording_gives_each_run_its_own_names(box, builds, change, kernel):
    box.record("sh", "-c", f"./app 100; {change}; test ! -e app || ./app; rm -f app next",
               env=other_kernel(box, **kernel) if kernel else None)
    expected = ["old_code", "new_code"] if "next" in change else ["old_code"]
    assert functions_in_order(box.samples(), "old_code", "new_code") == expected
    assert warnings(box) == ""


def test_without_any_identity_a_program_overwritten_while_recording_is_not_misnamed(box, builds):
    box.record("-B", "sh", "-c", "./app; cp next app")
    assert_unnamed_with_one_warning(box)


def test_an_ordinary_user_keeps_the_names_of_an_overwritten_program(box, builds):
    perf = box.as_nobody()
    box.run(*perf, "record", "sh", "-c", "./app 100; cp next app; ./app; rm app next")
    assert functions_in_order(box.samples(), "old_code", "new_code") == ["old_code", "new_code"]


def test_programs_too_brief_to_catch_are_never_misnamed(box, builds):
    box.shell("mv app old; ln -s app was_old; ln -s app was_new")
    box.record("sh", "-c", "for turn in $(seq 30); do cp old app; ./was_old 1; cp next app; ./was_new 1; done")
    assert owners(box, "old_code", "new_code") <= {("was_old", "old_code"), ("was_new", "new_code")}


@pytest.mark.parametrize("change", [CHANGES["renamed over"], CHANGES["deleted"]])
@pytest.mark.parametrize("ordinary", [False, True], ids=["as is", "ordinary user"])
def test_attaching_to_a_program_whose_file_is_gone(box, builds, change, ordinary):
    perf = box.as_nobody() if ordinary else [PERF]
    target = start_rounds(box, *perf[:-1], "./app")
    box.shell(change)
    recorder = start_recorder(box, "-p", target.pid, perf=perf)
    another_round(target)
    target.stdin.close()
    finish(recorder)
    assert share(box.counts("sym"), "old_code") > 0.8


def test_a_program_overwritten_between_its_exit_and_the_end_of_an_attached_recording(box, builds):
    target = start_rounds(box, "sh", "-c", "./app; cp next app; echo; exec sleep 1000")
    child = int(box.run("cat", f"/proc/{target.pid}/task/{target.pid}/children").stdout)
    recorder = start_recorder(box, "-p", f"{target.pid},{child}", "cat", stdin=PIPE)
    another_round(target)
    target.stdin.close()
    target.stdout.readline()
    recorder.stdin.close()
    finish(recorder)
    assert hottest(names_in(box, "app")) == "old_code"


def test_a_container_has_its_own_file_at_the_same_path(box, builds):
    need_mounts(box)
    place(box / "next", box / "bin/app")
    inside = "mount -t tmpfs none bin; cp app bin; bin/app 100"
    box.record("sh", "-c", f"unshare -m sh -c '{inside}'; bin/app; rm app")
    assert functions_in_order(box.samples(), "old_code", "new_code") == ["old_code", "new_code"]


def test_a_program_that_never_had_a_path(box, builds):
    with open(os.memfd_create("app"), "wb", buffering=0) as memory:
        memory.write((box / "app").read_bytes())
        box.record(f"/proc/self/fd/{memory.fileno()}", 100, pass_fds=[memory.fileno()])
    assert hottest(box.counts("sym")) == "old_code"


@pytest.mark.parametrize("name", ["two words", "not utf-8 \udcff", "line\nbreak", "app (deleted)"], ids=ascii)
def test_awkward_file_names(box, name):
    program = box.build("rounds.c").rename(box / name)
    record_second_round(box, program)
    program.unlink()
    assert hottest(box.counts("sym")) == "hot"


def test_a_file_that_was_only_touched_or_copied_back_is_still_the_same(box, builds):
    box.record("-N", "./app")
    box.shell("cp app copy; mv copy app; touch -d tomorrow app")
    assert hottest(box.counts("sym")) == "old_code"


def test_symfs_is_checked_like_any_other_source(box, builds):
    box.record("--no-symbols", "-N", "./app")
    place(box / "next", box / f"root{box / 'app'}")
    assert_unnamed_with_one_warning(box, "--symfs", "root")
    place(box / "app", box / f"root{box / 'app'}")
    assert hottest(box.counts("sym", "--symfs", "root")) == "old_code"


# The cache


def test_a_cached_copy_is_checked_like_any_other_source(box, builds):
    box.record("--no-symbols", "./app")
    (copy,) = box.home.glob(".debug/**/app/*/elf")
    shutil.copyfile(box / "next", copy)
    (box / "app").unlink()
    assert_unnamed_with_one_warning(box)


def test_recording_again_mends_a_damaged_copy(box, builds):
    box.record("--no-symbols", "./app")
    (copy,) = box.home.glob(".debug/**/app/*/elf")
    shutil.copyfile(box / "next", copy)
    box.record("--no-symbols", "./app")
    (box / "app").unlink()
    assert hottest(box.counts("sym")) == "old_code"


def test_recorders_share_a_cache_at_the_same_time(box, builds):
    need_sampling()
    result = box.shell("for n in 1 2 3; do $PERF record -q -o $n.data ./app & done; wait; rm app")
    assert result.stderr == ""
    assert [hottest(box.counts("sym", "-i", f"{n}.data")) for n in (1, 2, 3)] == ["old_code"] * 3


def test_build_ids_are_listed_for_files_with_samples(box):
    program = box.build("rounds.c", "-Wl,--build-id")
    box.record(program)
    assert f"{build_id(box, program)} {program}\n" in box.perf("buildid-list").stdout


def test_a_stripped_copy_in_the_cache_gives_way_to_one_with_symbols(box):
    need("strip")
    program = box.build("rounds.c", "-Wl,--build-id")
    box.run("strip", program, "-o", "stripped")
    box.record("./stripped")
    box.record(program)
    program.unlink()
    assert hottest(box.counts("sym")) == "hot"


def test_upstream_finds_what_we_cached(box, upstream):
    program = box.build("rounds.c", "-Wl,--build-id")
    box.record(program)
    program.unlink()
    assert hottest(box.counts("sym", perf=upstream)) == "hot"


def record_with_upstream(box, upstream, *command):
    need_root()
    box.run(upstream, "record", "-o", "perf.data", "-e", "cpu-clock:u", "--no-bpf-event", *command)


def test_we_find_what_upstream_cached(box, upstream):
    program = box.build("rounds.c", "-Wl,--build-id")
    record_with_upstream(box, upstream, program)
    program.unlink()
    assert hottest(box.counts("sym")) == "hot"


@pytest.mark.parametrize("when", ["during", "long before the end", "after"])
def test_upstreams_recording_of_an_overwritten_program_is_never_misnamed(box, builds, upstream, when):
    # Upstream's file tells the time of day only to within the time that it took to finish.
    # At this period only the program is sampled, so the last sample is long before the end.
    script = {"during": "./app; sleep 1; cp next app", "long before the end": "./app; sleep .5; cp next app; sleep 4"}
    record_with_upstream(box, upstream, "-c", "5000000", "sh", "-c", script.get(when, "./app"))
    wait_until(lambda: box.shell("touch now; test now -nt perf.data", status=None).returncode == 0)
    if when == "after":
        box.shell("cp next app")
    if hottest(names_in(box, "app")) != "old_code":
        assert_unnamed_with_one_warning(box)


def test_a_program_that_is_written_and_run_within_upstreams_recording_is_named(box, builds, upstream):
    record_with_upstream(box, upstream, "-c", "5000000", "sh", "-c", "cp next app; ./app; sleep .2")
    assert hottest(names_in(box, "app")) == "new_code"
