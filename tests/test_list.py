"""perf list."""

import json

import pytest

from harness import need_root, need_sampling, paranoid
from test_events import machine
from test_record import made_up_sysfs, other_kernel


def test_layout(box):
    need_sampling()
    assert f"  {'page-faults OR faults':50} [Software event]\n" in box.perf("list", "sw").stdout
    assert box.perf("list", "--raw-dump", "*-CLOCK").stdout.split()[:2] == ["cpu-clock", "task-clock"]


def test_what_cannot_be_opened_is_left_out(box):
    result = box.perf("list", "hw", "cache", env={**made_up_sysfs(box), **other_kernel(box, pmu="absent")})
    assert not result.stdout and "no hardware counters" in result.stderr


def test_json_of_a_hybrid_machine(box):
    need_root()
    listed = json.loads(box.perf("list", "-j", env=machine(box, "intel")).stdout)
    events = {event["EventName"]: event for event in listed}
    assert events["cpu-cycles"]["EventAlias"] == "cycles"
    assert events["uncore_imc/cas_count_read/"]["ScaleUnit"] == "6.103515625e-5MiB"
    assert events["cpu_atom/mem-loads/"]["Encoding"] == "cpu_atom/event=0xcd,umask=0x1,ldlat=3/"
    assert events["inst_retired.any_p"]["Encoding"] == "type=4,config=0xc0"


def test_details_give_the_fields_of_a_tracepoint(box):
    need_root()
    listed = box.perf("list", "--details", "syscalls:sys_enter_write").stdout
    if not listed:
        pytest.skip("the kernel has no tracepoints for system calls")
    assert "unsigned int fd, const char * buf, size_t count" in listed and "common_pid" not in listed


def test_an_ordinary_user_is_told_what_needs_privileges(box):
    from_kernel = box.run(*box.as_nobody(), "list", "context-switches").stdout
    assert ("needs privileges" in from_kernel) == (paranoid() == 2)
    assert "needs privileges" not in box.run(*box.as_nobody(), "list", "task-clock").stdout
