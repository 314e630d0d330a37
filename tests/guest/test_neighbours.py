"""Beside other users of ftrace, and their leftovers, ptool is right or refuses. It harms none."""
import contextlib
import re
from pathlib import Path

from harness import (ENGINES, HAS_GRAPH_INSTANCES, TRACEFS, between, case, equal, kernel_state,
                     refused, result, run)
from harness.latency import CALLS, GETPGID, NANOSLEEP, Live, calls, latency, release, waiting
from harness.tracefs import put, settings


def moved_to_bpf(found, cause):
    assert found["engine"] != "ftrace"
    assert re.fullmatch(f"ptool: .*{cause}.*BPF.*\n", found["stderr"]), found["stderr"]


@case(needs="bpf", also=["6.1"])
def test_someone_elses_graph_is_live():
    with settings(("set_ftrace_filter", GETPGID, ""), ("current_tracer", "function_graph", "nop")):
        before = kernel_state.snapshot()
        found = [latency(engine, "-T", GETPGID, CALLS, "loop", 10)
                 for engine in (None, "fentry", "kprobe")]
        equal([calls(each["series"][0]) for each in found], [(10, 0, 0)] * 3)
        if HAS_GRAPH_INSTANCES:
            equal((found[0]["engine"], found[0]["stderr"]), ("ftrace", ""))
        else:
            moved_to_bpf(found[0], "current_tracer")
        refused("trace", "--graph-opts", "noirqs", "true", says=["in use", "function_graph"])
        # The kernel marks a function there for good once fentry has been on it.
        kernel_state.assert_restored(
            {**before, "enabled_functions": kernel_state.snapshot()["enabled_functions"]})
        equal((TRACEFS / "trace").read_text().count(GETPGID + "("), 30)


@case(kernels=["5.10", "6.1"])
def test_top_level_in_use():
    with settings(("events/sched/sched_process_exec/enable", 1, 0)):
        refused("profile", "true", says=["in use", "sched_process_exec"])
    with settings(("tracing_on", 0, 1)):
        refused("trace", "true", says=["in use", "stopped trace"])
        assert "sched_process_exec" in (TRACEFS / "trace").read_text()
    put("trace", "")
    with open(TRACEFS / "trace_pipe"):
        refused("trace", "-m", "64K", "true", says=["in use", "trace_pipe"])


@case(needs="bpf")
def test_kernel_without_function_graph():
    tracers = TRACEFS / "available_tracers"
    Path("tracers").write_text("function nop\n")
    run("mount", "--bind", "tracers", tracers)
    try:
        found = latency(None, "-T", GETPGID, CALLS, "loop", 10)
        refused("trace", "true", says=["function_graph"])
    finally:
        run("umount", tracers)
    moved_to_bpf(found, "function_graph")
    equal(calls(found["series"][0]), (10, 0, 0))


@case(each=ENGINES, needs="bpf", also=["6.1"])
def test_two_runs_at_once(engine):
    target = waiting(CALLS, "await", "loop", 300)
    flags = ENGINES[engine] + ["-p", target.pid, "-T", GETPGID]
    runs = [Live(engine, *flags[-4:], output="first.json"), Live(None, *flags)]
    if engine == "ftrace":
        refused("trace", "--graph-opts", "noirqs", "true", says=["in use by another ptool run"])
    release(target)
    first, second = (live.finish(end_command=False) for live in runs)
    equal([calls(found["series"][0]) for found in (first, second)], [(300, 0, 0)] * 2)
    if engine == "ftrace" and not HAS_GRAPH_INSTANCES:
        moved_to_bpf(second, "another ptool run")
    else:
        equal(second["engine"], engine)


@case(needs="bpf", also=["6.1"])
def test_leftover_settings():
    leftovers = [("set_graph_function", "vfs_write", ""), ("set_graph_notrace", NANOSLEEP, ""),
                 ("max_graph_depth", 1, 0), ("tracing_thresh", 900_000, 0),
                 ("options/sleep-time", 0, 1), ("options/funcgraph-irqs", 0, 1)]
    with contextlib.ExitStack() as stack:
        for leftover in reversed(leftovers):
            stack.enter_context(settings(leftover))
            refused("profile", "true", says=[f"{leftover[0]} is '{leftover[1]}'", "echo"])
        found = [latency(engine, "-T", NANOSLEEP, CALLS, "sleeps", 3, 20)
                 for engine in (None, "kprobe")]
    moved_to_bpf(found[0], "set_graph_function")
    for each in found:
        equal(calls(each["series"][0]), (3, 0, 0))
        assert each["series"][0]["min_ns"] >= 20_000_000


@case(kernels=["6.1", "6.12"])
def test_ftrace_is_switched_off():
    """The newest kernels no longer let it be."""
    sysctl = Path("/proc/sys/kernel/ftrace_enabled")
    sysctl.write_text("0")
    try:
        refused("trace", "true", says=["kernel.ftrace_enabled"])
        for flags in ENGINES.values():
            refused("latency", *flags, "-T", GETPGID, "true", says=["kernel.ftrace_enabled"])
    finally:
        sysctl.write_text("1")


@case(machine="icount")
def test_buffer_too_small():
    """The workload outranks the reader. A duration from two different calls would be far longer."""
    found = result("latency", "-m", "8K", "-T", GETPGID, "chrt", "-f", 1, "sh", "-c",
                   f"for i in 1 2 3 4 5; do {CALLS} loop 5000; sleep 0.05; done")
    series = found["series"][0]
    assert re.search(r"lost \d+ events.*-m", found["stderr"]), found["stderr"]
    between(series["count"], 1, 24_000)
    between(2 * series["count"] + series["missed"] + found["lost_events"], 50_000 - 20, 50_000 + 50)
    between(series["max_ns"], 1, 100_000)
