"""What "ptool latency" costs, beside perf, libbpf-tools' funclatency and bpftrace.

It runs on Linux 6.12 and on the newest kernel, which preempts. A peer whose name has no version is
Debian's newest. In a guest a nanosecond is one instruction. Where this machine can trace, the same
is then measured on it in real time.
"""
import contextlib
import os
import re
import signal
import subprocess
import sys
import time
from typing import Callable, Iterator, Sequence

from harness import KERNEL, PTOOL, TRACEFS, wait_for, workload
from harness.kernel_state import BPF_NEXT_ID, bpf_ids
from harness.measure import cost_of, in_guest, peer_perf, peers, verdict

FUNCTION = "__x64_sys_getpgid"
CALLS = 100_000
FTRACE_CALLS = 500_000
THREADS = (10, 100, 1000)
CONTENDED = [workload("calls"), "threads", "8", "50000"]
CONTENDED_CALLS = 400_000
BPFTRACE = ("{entry}:" + FUNCTION + " {{ @start[tid] = nsecs; }}"
            "{exit}:" + FUNCTION + " /@start[tid]/ {{ $ns = nsecs - @start[tid]; @ns = hist($ns);"
            "@count = count(); @avg = avg($ns); {delete}; }}")
OLD_BPFTRACE = BPFTRACE.format(entry="kfunc", exit="kretfunc", delete="delete(@start[tid])")
NEW_BPFTRACE = BPFTRACE.format(entry="fentry", exit="fexit", delete="$_ = delete(@start, tid)")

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
    wait_for(lambda: links() > before, f"{argv[0]} to attach")
    time.sleep(1)
    yield output
    tool.send_signal(signal.SIGINT)
    output.append(tool.communicate()[0])


Runner = Callable[[Sequence[str]], tuple[str, str]]


def around(*tool: object) -> Runner:
    """For a tool that runs a command. A runner gives the command's output, and the tool's."""
    def run(command: Sequence[str]) -> tuple[str, str]:
        cost = cost_of(*tool, *command)
        return cost.stdout, cost.stdout + cost.stderr
    return run


def system_wide(*tool: object) -> Runner:
    def run(command: Sequence[str]) -> tuple[str, str]:
        with beside(*tool) as output:
            took = cost_of(*command).stdout
        return took, output[0]
    return run


def measure_calls() -> dict[str, Figures]:
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    ptool = [PTOOL, "latency", "-T", FUNCTION]
    perf = ["ftrace", "latency", "-T", FUNCTION]
    untraced = {n: per_call(cost_of(*loop(n)).stdout, n) for n in (1, *THREADS)}
    tools: dict[str, Figures] = {"untraced": {"added": untraced[1]}}

    def cost(name: str, run: Runner, threads: int = 1, mean: str = "") -> None:
        took, output = run(loop(threads))
        tools[name] = {"added": per_call(took, threads) - untraced[threads],
                       "counted": counted(output), "calls": CALLS}
        if mean:
            tools[name]["mean"] = number(mean, output)

    def perf_contended(*tool: object) -> int:
        """Without -a, perf follows none of a command's later threads."""
        return counted(around(*tool, "-a")(CONTENDED)[1])

    def cost_and_contended(name: str, run: Runner, mean: str = "") -> None:
        cost(name, run, mean=mean)
        tools[name]["contended"] = counted(run(CONTENDED)[1])

    def other_task(name: str, run: Runner) -> None:
        cost(name, run)
        tools[name]["calls"] = 0

    def with_reader(name: str, *tool: object) -> None:
        """The loop's own clock misses what a reader does after it, and perf's CPU time leaves out
        its command. So this takes the larger."""
        full, empty = (cost_of(*tool, *loop(1, calls)) for calls in (FTRACE_CALLS, 1))
        took = max(number(r"took (\d+)", full.stdout), (full.cpu_s - empty.cpu_s) * 1e9)
        tools[name] = {"added": took / FTRACE_CALLS - untraced[1],
                       "counted": counted(full.stdout + full.stderr), "calls": FTRACE_CALLS}
        tools[name]["contended"] = (perf_contended(*tool) if name.startswith("perf")
                                    else counted(around(*tool)(CONTENDED)[1]))

    cost_and_contended("ptool -b", around(*ptool, "-b", "-n"), r"avg time: +([\d.]+)")
    for threads in THREADS:
        cost(f"ptool -b, {threads} threads", around(*ptool, "-b"), threads)
    for options in ("-b -i 1h", "--slowest 10"):
        cost(f"ptool {options}", around(*ptool, *options.split()))
    for options in ("--by pid", "--attach kprobe", "--attach fentry"):
        cost_and_contended(f"ptool {options}", around(*ptool, *options.split()))
    cost_and_contended("funclatency", system_wide(peers() / "funclatency", FUNCTION))
    cost_and_contended("bpftrace", system_wide(peers() / "bpftrace", "-q", "--no-warnings",
                                               "-e", NEW_BPFTRACE), r"@avg: (\d+)")
    cost("perf 6.12 -b", around(peer_perf(), *perf, "-b"))
    tools["perf 6.12 -b"]["contended"] = perf_contended(peer_perf(), *perf, "-b")
    with_reader("ptool, ftrace", *ptool)
    with_reader("perf, ftrace", peers() / "perf", *perf)
    other_task("ptool -b, other task", around(*ptool, "-b", "-p", os.getpid()))
    other_task("funclatency, other task",
               system_wide(peers() / "funclatency", "-p", os.getpid(), FUNCTION))
    if KERNEL <= (6, 12):
        cost_and_contended("funclatency 0.26", system_wide("funclatency", FUNCTION))
        other_task("funclatency 0.26, other task",
                   system_wide("funclatency", "-p", os.getpid(), FUNCTION))
        cost_and_contended("bpftrace 0.17", system_wide("bpftrace", "-e", OLD_BPFTRACE),
                           r"@avg: (\d+)")
        with_reader("perf 6.12, ftrace", peer_perf(), *perf)
    return tools


def show(tools: dict[str, Figures], unit: str) -> None:
    columns = (("added", 20), ("counted", 10), ("calls", 10), ("mean", 8), ("contended", 20))
    print(f"\n{'':30}{unit + ' added':>20}{'counted':>10}{'of':>10}{'mean':>8}"
          f"{'of 8 x 50,000':>20}")
    for name, figures in tools.items():
        cells = (f"{figures[key]:{width}.0f}" if key in figures else " " * width
                 for key, width in columns)
        print(f"{name:30}{''.join(cells)}".rstrip())
    print()


def ratio(tools: dict[str, Figures], ours: str, theirs: str, key: str = "added") -> float:
    return tools[ours][key] / tools[theirs][key]


def judge_any_kernel(tools: dict[str, Figures]) -> bool:
    """--attach fentry is not a default, and loses calls where the kernel preempts."""
    uncounted = max(abs(figures["calls"] - figures["counted"])
                    + abs(CONTENDED_CALLS - figures.get("contended", CONTENDED_CALLS))
                    for name, figures in tools.items()
                    if name.startswith("ptool") and "calls" in figures and "fentry" not in name)
    return all([
        verdict("1000 threads, over 1", ratio(tools, "ptool -b, 1000 threads", "ptool -b"), 1.1),
        verdict("calls that ptool did not time", uncounted, 0)])


def judge_6_12(tools: dict[str, Figures]) -> bool:
    return all([
        verdict("-b, over funclatency 0.26", ratio(tools, "ptool -b", "funclatency 0.26"), 0.45),
        verdict("--by pid, over funclatency", ratio(tools, "ptool --by pid", "funclatency"), 0.65,
                aim=0.5),
        verdict("ftrace, over perf 6.12", ratio(tools, "ptool, ftrace", "perf 6.12, ftrace"), 0.6,
                aim=0.5),
        verdict("a task that is left out, over funclatency 0.26 -p",
                ratio(tools, "ptool -b, other task", "funclatency 0.26, other task"), 0.473),
        verdict("mean of a near-empty function, over bpftrace 0.17",
                ratio(tools, "ptool -b", "bpftrace 0.17", "mean"), 0.327),
        judge_any_kernel(tools)])


def judge_newest(tools: dict[str, Figures]) -> bool:
    return all([verdict("-b, over funclatency", ratio(tools, "ptool -b", "funclatency"), 0.85),
                judge_any_kernel(tools)])


def can_trace_here() -> bool:
    tracers = TRACEFS / "available_tracers"
    return os.access(tracers, os.R_OK) and "function_graph" in tracers.read_text()


if __name__ == "__main__":
    peers()
    met = True
    for kernel, judge in (("6.12", judge_6_12), ("newest", judge_newest)):
        print(f"\nKernel: {kernel}")
        measured = in_guest("bench.latency", "measure_calls", ("-k", kernel, "-i"))
        show(measured, "instructions")
        met &= judge(measured)
    if can_trace_here():
        print("\nOn this machine, in real time. The targets are for the guests' figures.")
        show(measure_calls(), "ns")
    sys.exit(0 if met else 1)
