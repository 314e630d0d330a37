"""Completion of what only root can list."""
from harness import equal, shells

NEEDS = "x86"  # native_sched_clock is one of its functions


def test_kernel_functions_and_tracepoints():
    with shells.completer("bash") as complete:
        equal(complete("ptool latency -T ksys_pwr"), "ptool latency -T ksys_pwrite64")
        # kallsyms has native_sched_clock, but it can't be traced.
        equal(complete("ptool latency -T native_sched_c"), "ptool latency -T native_sched_c")
        equal(complete("ptool latency -e sched:sched_waking,sched:sched_swi"),
              "ptool latency -e sched:sched_waking,sched:sched_switch")
