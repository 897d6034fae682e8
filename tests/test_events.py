"""The syntax of -e, on made-up machines and on this one."""

import re

import pytest

from harness import need_root
from test_record import made_up_sysfs, other_kernel

X86 = {"format/event": "config:0-7", "format/umask": "config:8-15", "format/inv": "config:23",
       "format/ldlat": "config1:0-15", "events/mem-loads": "event=0xcd,umask=0x1,ldlat=3"}
IMC = {**X86, "cpumask": 0, "events/cas_count_read": "event=0x04,umask=0x03", "events/cas_count_read.unit": "MiB",
       "events/cas_count_read.scale": "6.103515625e-5"}
MACHINES = {
    "intel": {"cpu_core": {"type": 4, "cpus": 0, **X86}, "cpu_atom": {"type": 10, "cpus": 0, **X86},
              "uncore_imc_0": {"type": 20, **IMC}, "uncore_imc_1": {"type": 21, **IMC},
              "uncore_imc_free_running_0": {"type": 22, "cpumask": 0}},
    "amd": {"cpu": {"type": 4, **X86, "format/event": "config:0-7,32-35", "events/asks": "event=1,umask=?"}},
    "arm": {"armv8_pmuv3_0": {"type": 8, "cpus": 0, "format/event": "config:0-15", "format/long": "config1:0",
                              "format/filter": "config3:4-7", "events/inst_retired": "event=0x0008"}},
}


def machine(box, name):
    env = {**made_up_sysfs(box), **other_kernel(box, pmu="opened"), "LIBPFM_FORCE_PMU": "skl"}
    for pmu, files in MACHINES[name].items():
        for file, content in files.items():
            path = box / f"sys/bus/event_source/devices/{pmu}/{file}"
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(f"{content}\n")
    return env


@pytest.mark.parametrize("name, event, expected", [
    ("amd", "cpu/event=0x28f,umask=3,inv/u", ["type: 4,.* config: 0x20080038f,"]),
    ("amd", "cpu/ldlat=30,mem-loads/u", ["config: 0x1cd,.*config1 }: 0x1e"]),
    ("amd", "MEM-LOADS:u", ["config: 0x1cd,.*config1 }: 0x3"]),
    ("amd", "cpu/asks,umask=2/u,cpu/r1a8/u", ["config: 0x201,", "config: 0x1a8,"]),
    ("amd", "cycles/period=1234,name='a,b'/u", ["^a,b: .*sample_freq }: 1234,"]),
    ("amd", "inst_retired.any_p:up,INST_RETIRED:ANY_P:c=1:u", ["config: 0xc0,.*precise_ip: 1", "config: 0x10000c0,"]),
    ("arm", "armv8_pmuv3_0/inst_retired,long,filter=5/u", ["type: 8,.* config: 0x8,.*config1 }: 0x1,.*config3: 0x50"]),
    ("intel", "cpu_atom/cycles/u", ["config: 0xa00000000,"]),
    ("intel", "{cpu_core/mem-loads/,cpu_core/inst_retired.any/}:u", ["type: 4,.*0x1cd,", "type: 4,.* config: 0xc0,"]),
    ("intel", "imc/cas_count_read/", ["^uncore_imc_0/.*type: 20,.*0x304,", "^uncore_imc_1/.*type: 21,"]),
    ("intel", "uncore_*/cas_count_read/", ["type: 20,", "type: 21,"]),
])
def test_encodings(box, name, event, expected):
    need_root()
    box.record("-e", event, "true", env=machine(box, name))
    lines = box.perf("evlist", "-v").stdout.splitlines()
    assert len(lines) == len(expected) and all(map(re.search, expected, lines)), lines


@pytest.mark.parametrize("event, message", [
    ("cpu/event=0x1000/", "the most is 0xfff"), ("cpu/asks/", "needs a value for umask"), ("cpu/inv", "no closing"),
    ("cpu/mem-laods/", "did you mean 'mem-loads'"), ("cpu/colour=1/", "its terms are event, inv"),
    ("cs/period=0/", "above 0"), ("cs/call-graph=guess/", "'guess'"), ("inst_retired.none", "libpfm4 refuses"),
    ("mem:here", "mem:ADDRESS"), ("mem:8:wx", "two events"),
])
def test_mistakes(box, event, message):
    assert message in box.record("-e", event, "true", env=machine(box, "amd"), status=129).stderr


def test_a_breakpoint_samples_every_write(box):
    if "[Hardware breakpoint]\n" not in box.perf("list", "mem:*").stdout:
        pytest.skip("no breakpoints")
    (box / "w.c").write_text("volatile long word; int main(void) { for (int i = 0; i < 100; i++) word = i; }")
    program = box.build("w.c", "-no-pie")
    address = re.search(r"(\w+) B word", box.run("nm", program).stdout)[1]
    box.record("-e", f"mem:0x{address}/8:w:u", program)
    assert len(box.samples()) == 100


def test_tracepoint_wildcards(box):
    for number, name in enumerate(["sched/sched_switch", "sched/sched_waking", "irq/softirq_raise"], 1):
        (box / "tracing/events" / name).mkdir(parents=True)
        (box / "tracing/events" / name / "id").write_text(f"{number}\n")
    env = {"TRACEFS_PATH": str(box / "tracing")}
    assert box.perf("list", "--raw-dump", "sched:*", env=env).stdout == "sched:sched_switch sched:sched_waking \n"
    for typed in "sched:sched_swich", "sched_switch":
        assert "did you mean 'sched:sched_switch'" in box.record("-e", typed, "true", env=env, status=129).stderr


def test_an_events_own_terms_win_over_the_options(box):
    box.record("-e", "cpu-clock/call-graph=dwarf,stack-size=4096,freq=500/", "-e", "page-faults/call-graph=no/",
               "--call-graph", "fp", "--no-unwind", "true")
    clock, faults = box.perf("evlist", "-v").stdout.splitlines()
    assert "sample_stack_user: 4096" in clock and "sample_freq }: 500," in clock and "CALLCHAIN" not in faults


def test_a_tracepoint_that_cannot_be_sampled_is_named(box):
    need_root()
    event = "irq_vectors:irq_work_exit"
    if event not in box.perf("list", event, status=None).stdout:
        pytest.skip(f"this kernel has no {event}")
    assert f"lets {event} be counted, but not sampled" in box.perf("record", "-e", event, "true", status=1).stderr
