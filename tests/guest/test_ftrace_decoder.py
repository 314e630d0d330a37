"""What the decoder of ftrace's records has to work out for itself, on every kernel."""
import collections
import re
from pathlib import Path

from harness import between, case, equal, ptool, result, syscall_function
from harness.latency import CALLS, KERNEL_CALLS, by_name, calls, latency

EVERYWHERE = True
GETPGID = syscall_function("getpgid")
THREADS = 8


def test_call_that_returns_under_another_id():
    """A thread that calls execve takes the id of its process on the way."""
    found = latency("ftrace", "-T", syscall_function("execve"), KERNEL_CALLS, "thread-exec", 1)
    equal(calls(found["series"][0]), (2, 0, 0))


def test_latency_times_every_call_of_eight_threads():
    found = latency("ftrace", "-T", GETPGID, CALLS, "threads", THREADS, 50000)
    equal(calls(found["series"][0]), (THREADS * 50000, 0, 0))


def test_each_record_that_a_small_buffer_drops_is_counted():
    """A timed call has two records and a missed one has one. Records of new tasks are lost too."""
    found = result("latency", "-m", "8K", "-T", GETPGID, CALLS, "threads", THREADS, 10000)
    timed, missed, unfinished = calls(found["series"][0])
    records = 2 * THREADS * 10000
    between(2 * timed + missed + unfinished + found["lost_events"], records, records + 100)
    equal("give -m more" in found["stderr"], found["lost_events"] > 0)


def test_profile_of_eight_threads_accounts_for_every_nanosecond():
    found = result("profile", "-G", GETPGID, CALLS, "threads", THREADS, 3000)
    root = by_name(found)[GETPGID]
    equal((calls(root), found["lost_events"]), ((THREADS * 3000, 0, 0), 0))
    # The kernel drops this return if its interrupt came while two records were being written.
    equal({series["name"] for series in found["series"] if series["missed"]} - {"irq_exit_rcu"},
          set())
    equal(sum(series["self_ns"] for series in found["series"]), root["total_ns"])


@case(each=("function", "function_graph"))
def test_trace_prints_every_call_of_eight_threads(tracer):
    options = ["--graph-opts", "verbose"] if tracer == "function_graph" else []
    done = ptool("trace", "-t", tracer, *options, "-T", GETPGID, "-o", "trace.txt",
                 CALLS, "threads", THREADS, 3000)
    tids = re.findall(rf"calls-(\d+) .* {GETPGID}(?:\(| <-)", Path("trace.txt").read_text())
    equal((list(collections.Counter(tids).values()), done.stderr), ([3000] * THREADS, ""))
