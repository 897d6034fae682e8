"""Processes in other mount and pid namespaces get their own names from outside, also once they have gone."""

import shutil
from collections import defaultdict
from subprocess import PIPE

import pytest

from harness import need, need_root, share
from test_identity import functions_in_order, owners
from test_jit import dumped, each_format, entry, names_in_order, node, ran
from test_record import another_round, finish, start_recorder, start_rounds

UNSHARE = ["unshare", "--pid", "--fork", "--mount", "--mount-proc"]


@pytest.fixture(autouse=True)
def namespaces(box):
    need_root()
    need("unshare", "mount")
    if box.run(*UNSHARE, "mount", "-t", "tmpfs", "none", box.home, status=None).returncode:
        pytest.skip("cannot make private namespaces")


def container(box, name, files, *command):
    """Writes a script that runs the command as pid 1, in a /tmp of its own that holds only `files`, and returns it."""
    script = box / f"{name}.sh"
    script.write_text(f"""#!/bin/sh
        exec {" ".join(UNSHARE)} sh -ec 'mount -t tmpfs none /tmp; cp {files} /tmp; cd /tmp; exec "$@"' sh \\
            {" ".join(f"'{word}'" for word in command)}
    """)
    script.chmod(0o755)
    return script


def app_container(box, function, *flags):
    """Whatever its function, the program is /tmp/app."""
    (box / function).mkdir()
    box.build("rounds.c", f"-DHOT={function}", *flags, output=f"{function}/app")
    return container(box, function, f"{function}/app", "/tmp/app", 80)


def jit_container(box, name, *steps):
    box.build("mock-jit.c")
    return container(box, name, "mock-jit", "./mock-jit", "page:0", *steps)


def side_by_side(first, second):
    return ["sh", "-c", f"{first} & {second}; wait"]


def remove_all_but_the_recording(box):
    for path in box.folder.iterdir():
        if path.is_dir():
            shutil.rmtree(path)
        elif path.name != "perf.data":
            path.unlink()
    box.home.mkdir()


def by_process(box):
    samples = defaultdict(list)
    for sample in box.samples():
        samples[sample.pid].append(sample)
    return samples.values()


@pytest.mark.parametrize("build_id", ["sha1", "none"])
def test_two_containers_have_different_programs_at_one_path(box, build_id):
    box.record(*side_by_side(*(app_container(box, name, f"-Wl,--build-id={build_id}") for name in ("red", "blue"))))
    remove_all_but_the_recording(box)
    found = [functions_in_order(samples, "red", "blue") for samples in by_process(box)]
    assert sorted(filter(None, found)) == [["blue"], ["red"]]


@pytest.mark.parametrize("options", [[], ["-N"], ["--no-symbols"]], ids=" ".join)
def test_the_hosts_file_at_that_path_is_not_taken_for_the_containers(box, options):
    (box / "bin").mkdir()
    box.build("rounds.c", "-DHOT=outside", output="bin/app")
    box.build("rounds.c", "-DHOT=inside", output="app")
    box.record(*options, *UNSHARE, "sh", "-c", "mount -t tmpfs none bin; mv app bin; exec bin/app 100")
    counts = box.counts("sym")
    assert share(counts, "inside") > 0.6 and not counts["outside"]


def test_callers_and_lines_of_a_container_that_has_gone(box):
    box.build("chain.c", "-fomit-frame-pointer")
    box.record("-g", container(box, "one", "chain", "./chain", 100))
    (box / "chain").unlink()
    stacks = [[frame.symbol for frame in sample.frames[:3]] for sample in box.samples()]
    assert stacks.count(["leaf", "mid", "main"]) > len(stacks) / 3
    assert box.counts("srcline").most_common(1)[0][0].startswith("chain.c:")


def test_a_container_with_a_root_of_its_own(box):
    need("chroot")
    (box / "image/tmp").mkdir(parents=True)
    box.build("mock-jit.c", "-static", output="image/runtime")
    box.record("-g", *UNSHARE, "chroot", "image", "/runtime", "page:0", entry(0, "jailed"), "run:0", "run:0")
    remove_all_but_the_recording(box)
    assert ran(box) == ["jailed"]
    assert any(frame.symbol == "main" for sample in box.samples() for frame in sample.frames)


@pytest.mark.parametrize("whole_host", [False, True], ids=["-p", "-a"])
def test_a_container_that_was_running_before_the_recording(box, whole_host):
    target = start_rounds(box, app_container(box, "earlier"))
    shutil.rmtree(box / "earlier")
    with open(f"/proc/{target.pid}/task/{target.pid}/children") as children:
        pid = children.read().strip()
    recorder = start_recorder(box, *(["-a"] if whole_host else ["-p", pid]), "cat", stdin=PIPE)
    another_round(target)
    target.stdin.close()
    target.wait()
    recorder.stdin.close()
    finish(recorder)
    remove_all_but_the_recording(box)
    assert owners(box, "earlier") == {("app", "earlier")}
    assert share(box.counts("sym", "--pid", pid), "earlier") > 0.8


@each_format
@pytest.mark.parametrize("options", [[], ["-a"]], ids=" ".join)
def test_two_runtimes_that_are_both_pid_1_are_never_mixed(box, log, options):
    scripts = [jit_container(box, name, log(0, name), "run:0", log(0x40, name * 2), "run:40") for name in "ab"]
    box.record(*options, *side_by_side(*scripts))
    remove_all_but_the_recording(box)
    found = [names_in_order(samples) for samples in by_process(box) if samples[-1].comm == "mock-jit"]
    assert ["a", "aa"] in found and ["b", "bb"] in found


@each_format
def test_attaching_to_a_runtime_in_a_container(box, log):
    target = start_rounds(box, jit_container(box, "one", log(0, "early"), "wait", "run:0"))
    with open(f"/proc/{target.pid}/task/{target.pid}/children") as children:
        recorder = start_recorder(box, "-p", children.read().strip())
    target.stdin.close()
    finish(recorder)
    assert ran(box) == ["early"]


def test_a_map_that_is_written_as_the_container_ends(box):
    box.record(jit_container(box, "one", "run:0", "run:0", entry(0, "late")))
    assert ran(box) == ["late"]


def test_code_in_a_container_is_named_by_time(box):
    box.record(jit_container(box, "one", dumped(0, "old"), "run:0", dumped(0, "new"), "run:0"))
    assert ran(box) == ["old", "new"]


@pytest.mark.parametrize("flags", [["--perf-prof", "--perf-basic-prof"], ["--perf-basic-prof"]], ids=" ".join)
def test_two_nodes_seen_from_the_whole_host(box, flags):
    names = {"hot_apples", "hot_pears"}
    scripts = [container(box, name, f"{name}.js", *node(box, *flags, name=name)) for name in names]
    box.record("-a", "-F", 1000, *side_by_side(*scripts))
    remove_all_but_the_recording(box)
    found = defaultdict(set)
    for process, symbol in box.counts("pid,sym"):
        found[process] |= {name for name in names if name in symbol}
    assert sorted(sorted(each) for each in found.values() if each) == [["hot_apples"], ["hot_pears"]]
