"""ptool record of tracepoints, with perf as a second reader."""
from pathlib import Path

from harness import KERNEL, PTOOL, equal, ptool, refused, run, workload
from harness.reports import perf, report

NEEDS = "x86"  # for perf
CALLS = workload("calls")


def samples(path):
    return {event["name"]: event["samples"] for event in report(path, "--sort", "comm")["events"]}


def test_each_hit_is_a_sample():
    ptool("record", "-N", "-e", "syscalls:sys_e*_getpgid,sched:sched_process_exec:k",
          "-e", "sched:sched_switch", "sh", "-c", f"{CALLS} loop 50; sleep 0.01")
    found = samples("perf.data")
    assert found.pop("sched:sched_switch") >= 1
    equal(found, {"syscalls:sys_enter_getpgid": 50, "syscalls:sys_exit_getpgid": 50,
                  "sched:sched_process_exec:k": 3})
    script = perf("script", "-F", "event,trace").stdout
    equal(script.count("syscalls:sys_exit_getpgid: 0x"), 50)
    assert "prev_comm=sleep" in script, script
    refused("record", "-e", "sched:sched_swich", "true", says=["no tracepoint", "list --events"])


def test_a_pipe_has_the_formats_too():
    with Path("pipe").open("w") as pipe:
        run(PTOOL, "record", "-o", "-", "-e", "syscalls:sys_enter_getpgid", "-c", 10,
            "taskset", "-c", 0, CALLS, "loop", 55, stdout=pipe)
    equal(list(samples("pipe")), ["syscalls:sys_enter_getpgid"])
    hits = perf("script", "-i", "pipe", "-F", "event,trace").stdout.count("pid: 0x")
    # Linux 5.10 does not start a tracepoint's period, so the first hit gives two samples.
    expected = 5 if KERNEL >= (6, 1) else 7
    equal((hits, samples("pipe")["syscalls:sys_enter_getpgid"]), (expected, expected))
