"""What "ptool latency" costs, beside perf 6.12, libbpf-tools' funclatency and bpftrace.

In the guest a nanosecond is one instruction. Where this machine can trace, the same is then
measured on it in real time.
"""
import contextlib
import os
import re
import signal
import statistics
import subprocess
import sys
import time
from typing import Iterator, Sequence

from harness import PTOOL, TRACEFS, wait_for, workload
from harness.kernel_state import BPF_NEXT_ID, bpf_ids
from harness.measure import cost_of, in_guest, leave_host_files, peer_perf, verdict

FUNCTION = "__x64_sys_getpgid"
CALLS = 100_000
FTRACE_CALLS = 500_000
STARTS = 21
THREADS = (10, 100, 1000)
BPFTRACE = (f"kfunc:{FUNCTION} {{ @start[tid] = nsecs; }}"
            f"kretfunc:{FUNCTION} /@start[tid]/ {{ $ns = nsecs - @start[tid]; @ns = hist($ns);"
            "@count = count(); @avg = avg($ns); delete(@start[tid]); }")

Figures = dict[str, float]


def loop(threads: int = 1, calls: int = CALLS) -> list[str]:
    return [workload("calls"), "timed", str(threads), str(calls // threads)]


def number(pattern: str, text: str) -> float:
    found = re.search(pattern, text)
    if not found:
        sys.exit(f"no {pattern!r} in:\n{text}")
    return float(found[1])


def per_call(text: str, threads: int = 1) -> float:
    return number(r"took (\d+)", text) / (CALLS - threads)


def counted(text: str) -> int:
    """The sum of a histogram's rows, in any of the tools' layouts."""
    rows = re.findall(r"\| +(\d+) \||: (\d+) +\||[)\]] +(\d+) \|", text)
    return sum(int("".join(row)) for row in rows)


def links() -> int:
    return len(bpf_ids(BPF_NEXT_ID["BPF links"]))


@contextlib.contextmanager
def beside(*argv: object) -> Iterator[list[str]]:
    """Run a tool that traces until it is interrupted. The list then holds its output."""
    output: list[str] = []
    before = links()
    tool = subprocess.Popen(list(map(str, argv)), stdout=subprocess.PIPE, text=True)
    wait_for(lambda: links() >= before + 2, f"{argv[0]} to attach")
    time.sleep(1)
    yield output
    tool.send_signal(signal.SIGINT)
    output.append(tool.communicate()[0])


def measure_calls() -> dict[str, Figures]:
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    ptool, perf = [PTOOL, "latency", "-T", FUNCTION], [peer_perf(), "ftrace", "latency"]
    untraced = {n: per_call(cost_of(*loop(n)).stdout, n) for n in (1, *THREADS)}
    tools: dict[str, Figures] = {"untraced": {"added": untraced[1]}}

    def in_kernel(name: str, tool: Sequence[str], threads: int = 1) -> str:
        text = cost_of(*tool, *loop(threads)).stdout
        tools[name] = {"added": per_call(text, threads) - untraced[threads],
                       "counted": counted(text), "calls": CALLS}
        return text

    def with_reader(name: str, tool: Sequence[str]) -> None:
        """The loop's own clock misses what a reader does after it, and perf's CPU time leaves out
        its command. So this takes the larger."""
        full, empty = (cost_of(*tool, *loop(1, calls)) for calls in (FTRACE_CALLS, 1))
        took = max(number(r"took (\d+)", full.stdout), (full.cpu_s - empty.cpu_s) * 1e9)
        tools[name] = {"added": took / FTRACE_CALLS - untraced[1],
                       "counted": counted(full.stdout + full.stderr), "calls": FTRACE_CALLS}

    def system_wide(name: str, *tool: object) -> str:
        with beside(*tool) as output:
            took = per_call(cost_of(*loop()).stdout)
        tools[name] = {"added": took - untraced[1], "counted": counted(output[0]),
                       "calls": CALLS}
        return output[0]

    text = in_kernel("ptool -b", [*ptool, "-b", "-n"])
    tools["ptool -b"]["mean"] = number(r"avg time: +([\d.]+)", text)
    for threads in THREADS:
        in_kernel(f"ptool -b, {threads} threads", [*ptool, "-b"], threads)
    for options in ("--attach kprobe", "-b -i 1h", "--slowest 10", "--by pid"):
        in_kernel(f"ptool {options}", [*ptool, *options.split()])
    in_kernel("perf -b", [*perf, "-b", "-T", FUNCTION])
    system_wide("funclatency", "funclatency", FUNCTION)
    text = system_wide("bpftrace", "bpftrace", "-e", BPFTRACE)
    tools["bpftrace"]["mean"] = number(r"@avg: (\d+)", text)
    in_kernel("ptool -b, other task", [*ptool, "-b", "-p", str(os.getpid())])
    system_wide("funclatency, other task", "funclatency", "-p", os.getpid(), FUNCTION)
    tools["ptool -b, other task"]["calls"] = tools["funclatency, other task"]["calls"] = 0
    with_reader("ptool, ftrace", [*ptool, "-m", "8M"])
    with_reader("perf, ftrace", [*perf, "-T", FUNCTION])
    return tools


def measure_starts() -> dict[str, Figures]:
    tools = {}
    for name, tool in (("ptool", [PTOOL, "latency"]), ("perf", [peer_perf(), "ftrace", "latency"])):
        runs = [cost_of(*tool, "-b", "-T", "vfs_read", "true") for _ in range(STARTS)]
        tools[f"{name} start"] = {"ms": statistics.median(run.wall_s for run in runs) * 1000,
                                  "cpu": statistics.median(run.cpu_s for run in runs) * 1000,
                                  "kb": statistics.median(run.peak_kb for run in runs)}
    return tools


def measure_in_guest() -> dict[str, Figures]:
    tools = measure_calls()
    leave_host_files(PTOOL, peer_perf(), "/usr/bin/true")
    return tools | measure_starts()


def judge(tools: dict[str, Figures], unit: str) -> bool:
    print(f"\n{'':28}{unit + ' added':>20}{'counted':>10}{'of':>10}{'mean':>8}")
    for name, figures in tools.items():
        if "added" in figures:
            cells = (f"{figures[key]:{width}.0f}" if key in figures else " " * width
                     for key, width in (("added", 20), ("counted", 10), ("calls", 10), ("mean", 8)))
            print(f"{name:28}{''.join(cells)}".rstrip())
        else:
            print(f"{name:28}{figures['ms']:17.0f} ms, {figures['cpu']:.0f} of them on the CPU,"
                  f" {figures['kb']:.0f} KB")

    def ratio(ours: str, theirs: str, key: str = "added") -> float:
        return tools[ours][key] / tools[theirs][key]

    uncounted = max(abs(figures["calls"] - figures["counted"]) for name, figures in tools.items()
                    if name.startswith("ptool") and "calls" in figures)
    print()
    return all([
        verdict("-b, over funclatency", ratio("ptool -b", "funclatency"), 0.45),
        verdict("ftrace, over perf", ratio("ptool, ftrace", "perf, ftrace"), 0.7),
        verdict("a task that is left out, over funclatency -p",
                ratio("ptool -b, other task", "funclatency, other task"), 0.45),
        verdict("mean of a near-empty function, over bpftrace",
                ratio("ptool -b", "bpftrace", "mean"), 0.3),
        verdict("start to exit, over perf", ratio("ptool start", "perf start", "ms"), 1),
        verdict("peak memory, over perf", ratio("ptool start", "perf start", "kb"), 1),
        verdict("1000 threads, over 1", ratio("ptool -b, 1000 threads", "ptool -b"), 1.1),
        verdict("calls that ptool did not count", uncounted, 0)])


def can_trace_here() -> bool:
    tracers = TRACEFS / "available_tracers"
    return os.access(tracers, os.R_OK) and "function_graph" in tracers.read_text()


if __name__ == "__main__":
    met = judge(in_guest("bench.latency", "measure_in_guest"), "instructions")
    if can_trace_here():
        print("\nOn this machine, in real time. The targets are for the guest's figures.")
        judge(measure_calls() | measure_starts(), "ns")
    sys.exit(0 if met else 1)
