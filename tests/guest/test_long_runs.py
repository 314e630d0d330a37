"""Runs of latency that go on for long, are repeated, or are in an unusual place."""
import re
import signal
from pathlib import Path

from harness import PTOOL, SANITIZED, Skip, between, case, equal, huge_pages, run, start, wait_for
from harness.latency import CALLS, GETPGID, Live, calls, latency

NEEDS = "bpf"


@case(machine="icount")
@huge_pages.disabled()
def test_memory_stays_flat_over_many_intervals():
    """Each interval has processes, and slowest calls, that none before it had.

    Processes are remembered for some seconds after their exit, so the first reading comes later.
    A huge page would make the heap's untouched gaps count as growth.
    """
    def anonymous_kb_after(intervals):
        wait_for(lambda: live.output.exists() and live.output.read_text().count("\n") >= intervals,
                 f"{intervals} intervals")
        return int(re.findall(r"RssAnon:\s+(\d+)",
                              Path(f"/proc/{live.process.pid}/status").read_text())[0])

    if SANITIZED:
        raise Skip("AddressSanitizer holds on to freed memory")
    live = Live(None, "-a", "-T", GETPGID, "--by", "pid", "--slowest", 5, "-i", "40ms")
    churn = start("sh", "-c", f"while :; do {CALLS} children 3 20; sleep 0.08; done")
    try:
        early, late = anonymous_kb_after(130), anonymous_kb_after(300)
    finally:
        churn.kill()
        churn.communicate()
    live.finish()
    assert sum(len(interval["series"]) for interval in live.intervals) > 100
    between(late - early, -1024, 64)


def test_signal_between_repeats_adds_no_empty_run():
    """The command sends it when -d has ended the first run, and ptool only waits for its exit."""
    script = "trap 'kill -TERM $PPID; exit 0' TERM; sleep 1000 & wait"
    found = latency("fentry", "-T", GETPGID, "--repeat", 3, "-d", "2s", "sh", "-c", script,
                    status=128 + signal.SIGTERM)
    equal(len(found["runs"]), 1)
    assert "1 of 3 runs" in found["stderr"], found["stderr"]


def test_event_paired_with_itself():
    found = latency("tracepoint", "-e", "sys_enter_getpgid,sys_enter_getpgid", CALLS, "loop", 100)
    equal(calls(found["series"][0]), (99, 0, 1))


def test_pid_namespace_under_the_outer_proc():
    """There, /proc/PID is another task than PID, so ptool must neither watch nor signal by it."""
    inside = ("unshare", "-pf", PTOOL, "latency", "-b", "-T", GETPGID)
    assert "--mount-proc" in run(*inside, "-p", 1, status=125).stderr
    assert re.search(r"count: *200\b", run(*inside, CALLS, "children", 2, 100).stdout)
