"""What the decoder of ftrace's records has to work out for itself, on every kernel."""
import collections
import json
import re
from pathlib import Path

from harness import TRACEFS, between, case, equal, ptool, result, syscall_function, workload
from harness.latency import CALLS, KERNEL_CALLS, NANOSLEEP, by_name, calls, latency
from harness.tracefs import settings

EVERYWHERE = True
GETPGID = syscall_function("getpgid")
THREADS = 8


def test_call_that_returns_under_another_id():
    """A thread that calls execve takes the id of its process on the way."""
    found = latency("ftrace", "-T", syscall_function("execve"), KERNEL_CALLS, "thread-exec", 1)
    equal(calls(found["series"][0]), (2, 0, 0))
    assert "a thread called execve" in found["stderr"], found["stderr"]


@case(everywhere=False)
def test_wait_for_the_start_is_not_the_commands():
    """ptool holds the command in poll. This one never polls."""
    found = latency("ftrace", "-T", "poll_freewait", "-T", GETPGID, CALLS, "loop", 5)
    equal({name: calls(series) for name, series in by_name(found).items()},
          {"poll_freewait": (0, 0, 0), GETPGID: (5, 0, 0)})
    equal(found["stderr"].count("execve"), 0)


@case("icount", everywhere=False)
def test_skewed_local_clocks_are_not_used():
    """The kernel makes "global" the default where they are skewed. 6.1 has no instance."""
    clocks = f"cat {TRACEFS}/trace_clock {TRACEFS}/instances/*/trace_clock"
    with settings(("trace_clock", "global", "local")):
        done = ptool("latency", "-T", NANOSLEEP, "-o", "x.json", "sh", "-c",
                     f"{clocks}; {workload('steps')} sleep 40")
    series, = json.loads(Path("x.json").read_text())["series"]
    equal((calls(series), "[mono]" in done.stdout), ((1, 0, 0), True))
    between(series["total_ns"], 40_000_000, 40_400_000)


def test_latency_times_every_call_of_eight_threads():
    found = latency("ftrace", "-T", GETPGID, CALLS, "threads", THREADS, 50000)
    equal(calls(found["series"][0]), (THREADS * 50000, 0, 0))


@case(everywhere=False)
def test_each_record_that_a_small_buffer_drops_is_counted():
    """A timed call has two records and a missed one has one. Records of new tasks are lost too."""
    found = result("latency", "-m", "8K", "-T", GETPGID, CALLS, "threads", THREADS, 10000)
    timed, missed, unfinished = calls(found["series"][0])
    records = 2 * THREADS * 10000
    between(2 * timed + missed + unfinished + found["lost_events"], records, records + 100)
    equal("give -m more" in found["stderr"], found["lost_events"] > 0)


@case(everywhere=False)
def test_profile_of_eight_threads_accounts_for_every_nanosecond():
    found = result("profile", "-G", GETPGID, CALLS, "threads", THREADS, 3000)
    root = by_name(found)[GETPGID]
    equal((calls(root), found["lost_events"]), ((THREADS * 3000, 0, 0), 0))
    # The kernel drops this return if its interrupt came while two records were being written.
    equal({series["name"] for series in found["series"] if series["missed"]} - {"irq_exit_rcu"},
          set())
    equal(sum(series["self_ns"] for series in found["series"]), root["total_ns"])


@case(each=("function", "function_graph"), everywhere=False)
def test_trace_prints_every_call_of_eight_threads(tracer):
    options = ["--graph-opts", "verbose"] if tracer == "function_graph" else []
    done = ptool("trace", "-t", tracer, *options, "-T", GETPGID, "-o", "trace.txt",
                 CALLS, "threads", THREADS, 3000)
    tids = re.findall(rf"calls-(\d+) .* {GETPGID}(?:\(| <-)", Path("trace.txt").read_text())
    equal((list(collections.Counter(tids).values()), done.stderr), ([3000] * THREADS, ""))
