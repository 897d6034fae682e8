"""perf record: its options, targets, exit status and summary, and the limits that it has to live within."""

import errno
import os
import re
import resource
import signal
import time
from pathlib import Path
from subprocess import PIPE

import pytest

from harness import NOBODY, PERF, TIMEOUT, need, need_root, need_sampling, paranoid, share

CPUS = sorted(os.sched_getaffinity(0))
UNUSED_UID = 61000 + os.getpid() % 4000


def wait_until(condition):
    deadline = time.monotonic() + TIMEOUT / 4
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.005)


def start_rounds(box, *command, **options):
    """Starts a program that works like rounds.c, and waits for the end of its first round."""
    process = box.start(*command, stdin=PIPE, stdout=PIPE, bufsize=0, **options)
    assert process.stdout.readline() == b"\n"
    return process


def another_round(process):
    process.stdin.write(b"\n")
    assert process.stdout.readline() == b"\n"


def start_recorder(box, *arguments, perf=(PERF,), **options):
    """Starts perf record, and waits until it samples: the file appears no sooner."""
    need_sampling()
    event = [] if "-e" in arguments else ["-e", "cpu-clock"]
    recorder = box.start(*perf, "record", *event, *arguments, stderr=PIPE, text=True, **options)
    wait_until(lambda: (box / "perf.data").exists() or recorder.poll() is not None)
    assert (box / "perf.data").exists(), recorder.stderr.read()
    return recorder


def finish(recorder, status=0):
    """Waits for a recorder, and returns its messages."""
    recorder.wait(TIMEOUT)
    messages = recorder.stderr.read()
    assert recorder.returncode == status, messages
    return messages


def start_crowd(box, *arguments, prefix=()):
    """Returns the process, and its threads' ids by the name of their function."""
    process = box.start(*prefix, box.build("crowd.c"), *arguments, stdin=PIPE, stdout=PIPE, text=True)
    return process, dict(process.stdout.readline().split() for _ in range(2))


def record_crowd(box, crowd, *arguments, **options):
    """Lets the crowd run to its end, and returns which of its spinning functions were sampled."""
    recorder = start_recorder(box, *arguments, **options)
    crowd.stdin.close()
    finish(recorder)
    return {"first", "second", "latecomer"} & set(box.counts("sym"))


def events(box):
    return [line for line in box.perf("evlist", "-f").stdout.splitlines() if not line.startswith("#")]


def attributes(box):
    return box.perf("evlist", "-f", "-v").stdout


def other_kernel(box, **settings):
    """The environment in which perf meets the kernel that other-kernel.c makes up."""
    need_sampling()
    shim = box.build("other-kernel.c", "-D_GNU_SOURCE", "-shared", "-fPIC", "-ldl")
    return {"LD_PRELOAD": str(shim), "ASAN_OPTIONS": box.env["ASAN_OPTIONS"] + ":verify_asan_link_order=0",
            **{f"KERNEL_{name.upper()}": str(value) for name, value in settings.items()}}


def need_two_cpus():
    if len(CPUS) < 2:
        pytest.skip("needs two CPUs")


def need_paranoid_above(level):
    if paranoid() <= level:
        pytest.skip("kernel.perf_event_paranoid allows this to everyone")


def limited(*limits):
    """The words that run a command under prlimit's options."""
    need("prlimit")
    return ["prlimit", *limits]


# Events and options


@pytest.mark.parametrize("arguments, names", [
    (["-e", "task-clock"], ["task-clock"]),
    (["-e", "cpu-clock:u,page-faults:u"], ["cpu-clock:u", "page-faults:u"]),
    (["-e", "faults:u", "-e", "cs:u"], ["faults:u", "cs:u"]),
    (["-e", "{cpu-clock,page-faults}:u"], ["cpu-clock:u", "page-faults:u"]),
])
def test_events_keep_the_names_that_were_given(box, arguments, names):
    box.record(*arguments, "true")
    assert events(box) in (names, [f"{name}:u" for name in names])


def test_each_event_of_a_group_gets_its_own_samples(box):
    box.record("-e", "{cpu-clock:u,page-faults:u}", box.build("rounds.c"))
    assert "{cpu-clock:u,page-faults:u}" in box.perf("report", "--header-only").stdout
    assert {sample.event for sample in box.samples()} == {"cpu-clock:u", "page-faults:u"}


@pytest.mark.parametrize("event, kind, config", [
    ("cycles", 0, 0), ("instructions", 0, 1), ("branch-misses", 0, 5),
    ("L1-dcache-load-misses", 3, 0x10000), ("LLC-stores", 3, 0x102), ("dTLB-load-misses", 3, 0x10003),
    ("r1a8", 4, 0x1a8),
])
def test_hardware_events_reach_the_kernel_in_its_encoding(box, event, kind, config):
    env = {**other_kernel(box, pmu="opened"), **made_up_sysfs(box, cpu=(4, None))}
    box.record("-e", f"{event}:u", "true", env=env)
    assert {opened[:2] for opened in opened_events(box)} == {(kind, config)}


@pytest.mark.parametrize("modifier, in_kernel", [("u", False), ("k", True)])
def test_modifiers_choose_user_or_kernel(box, modifier, in_kernel):
    need_root()
    box.record("-e", f"cpu-clock:{modifier}", box.build("page-toucher.c"), 20000)
    assert {sample.frames[0].address >= 1 << 63 for sample in box.samples()} == {in_kernel}


@pytest.mark.parametrize("arguments, period", [([], 250000), (["-F", "1000"], 1000000), (["-c", "500000"], 500000)])
def test_the_rate_sets_the_period_and_the_number_of_samples(box, arguments, period):
    box.record(*arguments, box.build("rounds.c"), 100)
    samples = box.samples()
    assert {sample.period for sample in samples} == {period}
    assert 0.06 < len(samples) * period / 1e9 < 0.2


def test_a_period_counts_events(box):
    box.record("-e", "page-faults", "-c", 10, box.build("page-toucher.c"), 10000)
    assert box.counts("sym")["touch"] == pytest.approx(1000, abs=len(CPUS) + 1)


def test_too_high_a_frequency_is_lowered_with_a_warning(box):
    assert "sysctl kernel.perf_event_max_sample_rate=" in box.record("-F", 10 ** 9, "true").stderr


@pytest.mark.parametrize("arguments, clock", [
    ([], time.CLOCK_MONOTONIC), (["-k", "realtime"], time.CLOCK_REALTIME),
    (["-k", "CLOCK_MONOTONIC_RAW"], time.CLOCK_MONOTONIC_RAW),
])
def test_times_are_on_the_chosen_clock(box, arguments, clock):
    program = box.build("rounds.c")
    before = time.clock_gettime(clock)
    box.record(*arguments, program)
    times = [before, *(sample.time for sample in box.samples()), time.clock_gettime(clock)]
    assert len(times) > 2 and times == sorted(times)


def test_a_delay_skips_the_start_but_not_its_mappings(box):
    program = box.build("rounds.c")
    before = time.monotonic()
    box.record("-D", 150, program, 500)
    assert box.samples()[0].time >= before + 0.15
    assert share(box.counts("sym"), "hot") > 0.8


def test_a_delay_longer_than_the_command_gives_no_samples(box):
    assert "(0 samples)" in box.record("-D", 1000000, box.build("rounds.c")).stderr


@pytest.mark.parametrize("arguments, sampled", [([], True), (["-i"], False)])
def test_children_are_sampled_unless_told_otherwise(box, arguments, sampled):
    box.record(*arguments, "sh", "-c", f"{box.build('rounds.c')}; true")
    assert any(sample.comm == "rounds" for sample in box.samples()) == sampled


def test_frame_pointer_chains(box):
    box.record("--call-graph", "fp", box.build("chain.c", "-fno-omit-frame-pointer"), 80)
    stacks = [tuple(frame.symbol for frame in sample.frames[:3]) for sample in box.samples()]
    assert stacks.count(("leaf", "mid", "main")) > 0.6 * len(stacks)


def test_sample_cpu(box):
    need("taskset")
    box.record("--sample-cpu", "taskset", "-c", CPUS[-1], box.build("rounds.c"))
    assert [int(cpu) for cpu in box.counts("cpu", "--comms", "rounds")] == [CPUS[-1]]


def test_switch_events(box):
    box.record("--switch-events", "sleep", "0.05")
    text = box.perf("script", "--show-switch-events").stdout
    assert re.search(r"sleep .*PERF_RECORD_SWITCH OUT.*sleep .*PERF_RECORD_SWITCH IN", text, re.S)


@pytest.mark.parametrize("options", ["-m 8", "-m 3", "-m 1M", "-z", "--compression-level=9", "--buildid-mmap",
                                     "--no-bpf-event", "-N", "-B", "-d"])
def test_options_that_leave_the_profile_as_it_is(box, options):
    box.record(*options.split(), box.build("rounds.c"))
    assert share(box.counts("sym"), "hot") > 0.8


def test_compression_shrinks_the_file(box):
    program = box.build("page-toucher.c")
    box.record("-e", "page-faults", "-c", 1, "-o", "plain", program, 10000)
    box.record("-e", "page-faults", "-c", 1, "-z", program, 10000)
    assert (box / "perf.data").stat().st_size < (box / "plain").stat().st_size / 3
    assert box.counts("sym")["touch"] == box.counts("sym", "-i", "plain")["touch"] == 10000


def test_no_bpf_event_asks_for_none(box):
    box.record("--no-bpf-event", "true")
    assert "bpf_event" not in attributes(box)


def test_only_a_dash_streams(box):
    box.record("-o", "-", "echo", "hello", stdout=(box / "stream").open("w"))
    assert b"hello\n" not in (box / "stream").read_bytes() and not (box / "perf.data").exists()
    assert box.record("echo", "hello").stdout == "hello\n"


@pytest.mark.parametrize("arguments, message", [
    ("-e cpu-clok", "did you mean 'cpu-clock'"), ("-e cpu-clock:z", "modifier 'z'"), ("-e {cpu-clock", "{cpu-clock"),
    ("-F 0", "'0'"), ("-c many", "'many'"), ("-m 0", "'0'"), ("-k sundial", "'sundial'"), ("-D soon", "'soon'"),
    ("--call-graph guess", "'guess'"), ("--compression-level=99", "'99'"), ("-p 1x", "'1x'"),
    ("-p 99999999", "no process 99999999"), ("-t 99999999", "no thread 99999999"), ("-u no-such-user", "no-such-user"),
    ("-C 1-0", "'1-0'"), ("-C 4000", "CPU 4000"), ("-o missing/file", "missing/file"), ("-o home", "folder"),
])
def test_a_bad_option_is_named_and_nothing_runs(box, arguments, message):
    result = box.record(*arguments.split(), "touch", "ran", status=None)
    assert result.returncode > 0 and message in result.stderr
    assert os.listdir(box.folder) == ["home"]


# Targets


@pytest.mark.parametrize("options, expected", [([], {"first", "second", "latecomer"}), (["-i"], {"first", "second"})])
def test_a_process_is_sampled_until_it_exits(box, options, expected):
    crowd, _ = start_crowd(box)
    assert record_crowd(box, crowd, *options, "-p", crowd.pid) == expected


@pytest.mark.parametrize("names", [["first"], ["second"], ["first", "second"]], ids=",".join)
def test_only_the_named_threads_are_sampled(box, names):
    crowd, threads = start_crowd(box)
    assert record_crowd(box, crowd, "-t", ",".join(threads[name] for name in names)) == set(names)


def test_a_process_whose_main_thread_has_exited(box):
    crowd, _ = start_crowd(box, "orphans")
    wait_until(lambda: "zombie" in Path(f"/proc/{crowd.pid}/status").read_text())
    assert record_crowd(box, crowd, "-p", crowd.pid) == {"first", "second", "latecomer"}


def test_a_user_is_sampled_and_no_one_else(box):
    need_root()
    need("setpriv")
    box.folder.chmod(0o755)
    box.start(box.build("rounds.c"), 100000)
    crowd, _ = start_crowd(box, prefix=["setpriv", f"--reuid={UNUSED_UID}"])
    assert record_crowd(box, crowd, "-u", UNUSED_UID) == {"first", "second", "latecomer"}
    assert set(box.counts("comm")) == {"crowd"}


def test_a_command_sets_how_long_another_process_is_sampled(box):
    target = start_rounds(box, box.build("rounds.c"))
    recorder = start_recorder(box, "-p", target.pid, "cat", stdin=PIPE)
    another_round(target)
    recorder.stdin.close()
    finish(recorder)
    assert target.poll() is None and set(box.counts("comm")) == {"rounds"}


def test_the_whole_machine(box):
    need_root()
    target = start_rounds(box, box.build("rounds.c"))
    recorder = start_recorder(box, "-a")
    another_round(target)
    recorder.send_signal(signal.SIGINT)
    finish(recorder, -signal.SIGINT)
    assert share(box.counts("comm,sym", "--pid", target.pid), ("rounds", "hot")) > 0.8


def test_chosen_cpus(box):
    need_root()
    need_two_cpus()
    need("taskset")
    here, there = (box.build("rounds.c", f"-DHOT={name}", output=name) for name in ("sampled_here", "missed_there"))
    box.record("-C", CPUS[1], "sh", "-c", f"taskset -c {CPUS[0]} {there}; taskset -c {CPUS[1]} {here}")
    counts = box.counts("sym")
    assert counts["sampled_here"] > 100 and not counts["missed_there"]
    assert [int(cpu) for cpu in box.counts("cpu")] == [CPUS[1]]


@pytest.fixture
def cgroup():
    need_root()
    mounts = [line.split() for line in Path("/proc/mounts").read_text().splitlines()]
    roots = [mount[1] for mount in mounts if mount[2] == "cgroup" and "perf_event" in mount[3]]
    roots += [mount[1] for mount in mounts if mount[2] == "cgroup2"]
    if not roots or not os.access(roots[0], os.W_OK):
        pytest.skip("cannot make a cgroup")
    folder = Path(roots[0]) / f"perf-test-{os.getpid()}"
    folder.mkdir()
    yield folder
    wait_until(lambda: not (folder / "cgroup.procs").read_text())
    folder.rmdir()


def test_a_cgroup(cgroup, box):
    inside, outside = (box.build("rounds.c", output=name) for name in ("inside", "outside"))
    box.record("-G", cgroup.name, "sh", "-c", f"{outside}; echo $$ > {cgroup}/cgroup.procs; exec {inside}")
    counts = box.counts("comm,sym")
    assert counts["inside", "hot"] > 100 and not counts["outside", "hot"]


def test_a_missing_cgroup_is_named(cgroup, box):
    assert f"cannot open cgroup {cgroup}/missing" in box.record("-G", f"{cgroup.name}/missing", "true", status=1).stderr


# Endings


@pytest.mark.parametrize("script, status", [("exit 0", 0), ("exit 42", 42), ("kill -TERM $$", -signal.SIGTERM),
                                            ("kill -KILL $$", -signal.SIGKILL)])
def test_the_exit_status_is_passed_on(box, script, status):
    assert "Captured and wrote" in box.record("sh", "-c", script, status=status).stderr


def test_the_command_starts_with_the_signals_and_descriptors_it_would_have_had(box):
    for command in (["grep", "^Sig[BI]", "/proc/self/status"], ["ls", "/proc/self/fd"]):
        assert box.record(*command).stdout == box.run(*command).stdout


@pytest.mark.parametrize("send, number", [(os.killpg, signal.SIGINT), (os.kill, signal.SIGINT),
                                          (os.kill, signal.SIGTERM), (os.killpg, signal.SIGHUP)])
def test_a_signal_finishes_the_file_and_ends_the_command(box, send, number):
    recorder = start_recorder(box, box.build("rounds.c"), stdin=PIPE, stdout=PIPE,
                              preexec_fn=lambda: signal.signal(number, signal.SIG_DFL))
    recorder.stdout.readline()
    send(recorder.pid, number)
    assert "Captured and wrote" in finish(recorder, -number)
    assert recorder.stdout.read() == ""
    assert box.perf("report", "--stdio").stderr == ""
    assert box.counts("sym")["hot"] > 100


def test_the_summary_tells_samples_size_and_times(box):
    summary = box.record("sh", "-c", f"{box.build('rounds.c')} 200; sleep 0.2").stderr
    size, samples = re.search(r"wrote ([\d.]+) MB perf.data \((\d+) samples\)", summary).groups()
    wall, cpu = map(float, re.search(r"([\d.]+) s wall, ([\d.]+) s CPU", summary).groups())
    assert int(samples) == len(box.samples())
    assert float(size) == pytest.approx((box / "perf.data").stat().st_size / 2 ** 20, abs=0.001)
    assert 0.19 < cpu < 0.35 and wall > cpu + 0.15
    assert " 0 samples lost" in summary


def test_quiet_prints_nothing(box):
    assert box.record("-q", "true").stderr == ""


# An ordinary user


def test_an_ordinary_user_gets_user_space_and_is_told_what_is_missing(box):
    need_paranoid_above(1)
    program = box.build("rounds.c")
    summary = box.run(*box.as_nobody(), "record", program).stderr
    assert re.search(r"kernel time was not sampled.*sysctl kernel.perf_event_paranoid=1", summary)
    assert share(box.counts("sym"), "hot") > 0.8
    assert (box / "perf.data").stat().st_uid == NOBODY


@pytest.mark.parametrize("arguments, level", [("-a", 0), ("-C 0", 0), ("-e cpu-clock:k", 1), ("--all-kernel", 1)])
def test_a_refusal_names_the_setting_and_the_command(box, arguments, level):
    need_paranoid_above(level)
    message = box.run(*box.as_nobody(), "record", *arguments.split(), "true", status=1).stderr
    assert f"kernel.perf_event_paranoid is {paranoid()}" in message
    assert f"sysctl kernel.perf_event_paranoid={level}" in message


def test_another_users_process_is_refused(box):
    target = box.start("sleep", TIMEOUT)
    message = box.run(*box.as_nobody(), "record", "-p", target.pid, status=1).stderr
    assert f"process {target.pid} belongs to another user" in message


def test_an_ordinary_user_attaches_to_their_own_process(box):
    perf = box.as_nobody()
    crowd, _ = start_crowd(box, prefix=perf[:-1])
    assert record_crowd(box, crowd, "-p", crowd.pid, perf=perf) == {"first", "second", "latecomer"}


# Limits

THREE_EVENTS = ["-e", "cpu-clock,cs,page-faults"]


def test_thousands_of_threads_under_a_low_soft_limit(box):
    threads = min(3000, (resource.getrlimit(resource.RLIMIT_NOFILE)[1] - 500) // (4 * os.cpu_count()))
    if threads < 300:
        pytest.skip("the hard limit on descriptors is too low")
    crowd, _ = start_crowd(box, threads)
    perf = [*limited("--nofile=1024:"), PERF]
    assert record_crowd(box, crowd, *THREE_EVENTS, "-p", crowd.pid, perf=perf) >= {"first", "second"}


def test_a_low_hard_limit_is_stated_with_a_number_that_is_enough(box):
    need_sampling()
    crowd, _ = start_crowd(box, 100)
    command = [PERF, "record", *THREE_EVENTS, "-p", crowd.pid, "true"]
    message = box.run(*limited("--nofile=128"), *command, status=1).stderr
    assert "limit is 128" in message
    needed = int(re.search(r"ulimit -n (\d+)", message)[1])
    if needed <= resource.getrlimit(resource.RLIMIT_NOFILE)[1]:
        box.run(*limited(f"--nofile={needed}"), *command)


def test_the_command_keeps_its_own_limits(box):
    need_sampling()
    result = box.run(*limited("--nofile=100:", "--memlock=32768:"), PERF, "record", "sh", "-c", "ulimit -n; ulimit -l")
    assert result.stdout.split() == ["100", "32"]


@pytest.mark.parametrize("limit", [0, 65536])
def test_rings_shrink_to_fit_locked_memory(box, limit):
    program = box.build("rounds.c")
    box.run(*limited(f"--memlock={limit}"), *box.as_nobody(), "record", "-e", "cpu-clock,page-faults", program)
    assert box.counts("sym")["hot"] > 100


def test_a_ring_too_large_to_lock_is_refused(box):
    need_paranoid_above(-1)
    message = box.run(*limited("--memlock=65536"), *box.as_nobody(), "record", "-m", "256M", "true", status=1).stderr
    assert all(cure in message for cure in ("'ulimit -l' 64 KiB", "smaller -m", "sysctl kernel.perf_event_mlock_kb="))


# Other machines


@pytest.mark.parametrize("version, absent", [(418, ["LOST", "build_id", "ksymbol"]), (504, ["LOST", "build_id"]),
                                             (515, ["LOST"])])
def test_an_old_kernel_still_gives_names_that_outlive_the_program(box, version, absent):
    program = box.build("rounds.c")
    box.record(program, env=other_kernel(box, version=version))
    program.unlink()
    assert not [feature for feature in absent if feature in attributes(box)]
    assert share(box.counts("sym"), "hot") > 0.8
    assert str(program) in box.perf("buildid-list").stdout


def test_an_old_kernel_samples_a_group_through_its_leader(box):
    box.record("-e", "{cpu-clock,task-clock}:S", box.build("rounds.c"), env=other_kernel(box, version=418))
    assert {sample.event.split(":")[0] for sample in box.samples()} == {"cpu-clock", "task-clock"}


@pytest.mark.parametrize("cause, message", [(errno.ENOSYS, "CONFIG_PERF_EVENTS"), (errno.EPERM, "seccomp")])
def test_a_machine_that_allows_no_events_says_why(box, cause, message):
    assert message in box.record("true", env=other_kernel(box, errno=cause), status=1).stderr


def test_without_a_pmu_the_default_is_cpu_clock_and_other_hardware_events_are_refused(box):
    env = other_kernel(box, pmu="absent")
    box.perf("record", "true", env=env)
    assert events(box) in (["cpu-clock"], ["cpu-clock:u"])
    assert "use -e cpu-clock" in box.record("-e", "instructions", "true", env=env, status=1).stderr


@pytest.mark.parametrize("asked, used", [
    ("cycles", "cpu-clock"), ("cycles:u", "cpu-clock:u"), ("cycles:k", "cpu-clock:k"), ("cycles:p", "cpu-clock"),
    ("cpu-cycles:uP", "cpu-clock:u")])
def test_without_a_pmu_cycles_becomes_cpu_clock(box, asked, used):
    need_root()
    warning = box.record("-e", asked, "true", env=other_kernel(box, pmu="absent")).stderr
    assert f"sample {asked}," in warning and f"sampling {used} instead" in warning
    assert events(box) == [used]


def test_without_a_pmu_top_also_takes_cpu_clock_for_cycles(box):
    need_sampling()
    watched = box.start("sleep", "1000")
    top = box.start(PERF, "top", "--stdio", "-e", "cycles:u", "-p", watched.pid, env=other_kernel(box, pmu="absent"),
                    stdout=PIPE, stderr=PIPE, text=True)
    assert "sampling cpu-clock:u instead" in top.stderr.readline()
    assert any("PerfTop" in line for line in top.stdout)


def made_up_sysfs(box, **pmus):
    """The environment for a machine with these PMUs, each a type and a list of CPUs."""
    files = {"devices/system/cpu/online": Path("/sys/devices/system/cpu/online").read_text().strip()}
    for name, (kind, cpus) in pmus.items():
        files[f"bus/event_source/devices/{name}/type"] = kind
        if cpus is not None:
            files[f"bus/event_source/devices/{name}/cpus"] = cpus
    for name, content in files.items():
        (box / "sys" / name).parent.mkdir(parents=True, exist_ok=True)
        (box / "sys" / name).write_text(f"{content}\n")
    return {"SYSFS_PATH": str(box / "sys")}


def opened_events(box):
    """The type, config and CPU of each hardware event that was opened on a CPU."""
    opened = {tuple(map(int, line.split())) for line in (box / "opened").read_text().splitlines()}
    return {event for event in opened if event[2] >= 0}


@pytest.fixture
def hybrid(box):
    need_two_cpus()
    return {**other_kernel(box, pmu="opened"), **made_up_sysfs(box, cpu_core=(4, CPUS[0]), cpu_atom=(10, CPUS[1]))}


def test_with_a_pmu_the_default_is_cycles(box):
    box.perf("record", "true", env={**other_kernel(box, pmu="opened"), **made_up_sysfs(box, cpu=(4, None))})
    assert [name.split(":")[0] for name in events(box)] == ["cycles"]


def test_a_hybrid_cpu_counts_cycles_on_each_core_type_and_shows_one_profile(box, hybrid):
    need("taskset")
    program = box.build("rounds.c")
    box.perf("record", "sh", "-c", f"taskset -c {CPUS[0]} {program}; taskset -c {CPUS[1]} {program}", env=hybrid)
    assert opened_events(box) == {(0, 4 << 32, CPUS[0]), (0, 10 << 32, CPUS[1])}
    assert {sample.event.rpartition("/")[0] for sample in box.samples()} == {"cpu_core/cycles", "cpu_atom/cycles"}
    report = box.perf("report", "--stdio").stdout
    assert report.count("# Samples:") == report.count("[.] hot") == 1


def test_a_hybrid_cpu_gets_a_whole_group_for_each_core_type(box, hybrid):
    box.record("-e", "{instructions,r1a8}:u", "true", env=hybrid)
    assert events(box) == [f"{pmu}/{name}/u" for pmu in ("cpu_core", "cpu_atom") for name in ("instructions", "r1a8")]
    assert opened_events(box) == {(0, 4 << 32 | 1, CPUS[0]), (4, 0x1a8, CPUS[0]),
                                  (0, 10 << 32 | 1, CPUS[1]), (10, 0x1a8, CPUS[1])}


def test_a_core_type_outside_the_chosen_cpus_is_left_out(box, hybrid):
    need_root()
    box.record("-e", "cycles", "-C", CPUS[1], "true", env=hybrid)
    assert events(box) == ["cpu_atom/cycles/"]


def test_periods_on_request_never_change_how_often_it_samples(box):
    box.record("-e", "cpu-clock,page-faults", "-c", 1000000, "-P", "true")
    clock, faults = box.perf("evlist", "-v").stdout.splitlines()[:2]
    assert "PERIOD" in clock and "PERIOD" not in faults
    box.record("--no-period", "true", status=129)


@pytest.mark.parametrize("method", ["dwarf", "fp"])
@pytest.mark.parametrize("part", ["user", "kernel"])
def test_one_part_of_call_chains(box, method, part):
    need_root()
    box.record("--call-graph", method, f"--{part}-callchains", "-e", "context-switches", "-c", 1, "sleep", "0.01")
    frames = [frame for sample in box.samples() for frame in sample.frames]
    assert {frame.address >= 2 ** 63 for frame in frames if frame.dso != "[unknown]"} == {part == "kernel"}
    assert "add -g" in box.record(f"--{part}-callchains", "true", status=1).stderr
