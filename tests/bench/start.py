"""How long "ptool latency" takes to start and to end, on the instruction clock.

It runs on Linux 6.12 and on the newest kernel, with the programs and their libraries in memory.
"""
import signal
import statistics
import subprocess
import sys
import time

from harness import PTOOL, kernel_state, workload
from harness.measure import cost_of, in_guest, leave_host_files, peer_perf, verdict

RUNS = 5
# Freeing a run's trampolines takes the kernel another grace period, and a run that follows at once
# waits for that. It then takes 360 ms, however little it has to do.
SETTLE_S = 1
WIDE = [PTOOL, "latency", "-b", "-T", "tcp_*"]

Figures = dict[str, float]


def start_to_exit(*argv: object, runs: int = RUNS, pause_s: float = SETTLE_S) -> Figures:
    costs = []
    for _ in range(runs):
        time.sleep(pause_s)
        costs.append(cost_of(*argv, "true"))
    return {"ms": statistics.median(cost.wall_s for cost in costs) * 1000,
            "cpu": statistics.median(cost.cpu_s for cost in costs) * 1000,
            "kb": statistics.median(cost.peak_kb for cost in costs)}


def until_probes_are_gone(ending: signal.Signals) -> Figures:
    """From a signal to a run of many functions, until the kernel is as it was before."""
    time.sleep(SETTLE_S)
    before = kernel_state.snapshot()
    with subprocess.Popen([*WIDE, "-o", "/dev/null", workload("calls"), "await", "loop", "0"],
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE) as run:
        assert run.stdout and run.stdout.readline() == b"ready\n"
        began = time.monotonic()
        run.send_signal(ending)
        run.wait()
        kernel_state.assert_restored(before, seconds=60)
        return {"ms": (time.monotonic() - began) * 1000}


def measure_in_guest() -> dict[str, Figures]:
    leave_host_files(PTOOL, peer_perf(), "/usr/bin/true", workload("calls"))
    ptool, perf = [PTOOL, "latency"], [peer_perf(), "ftrace", "latency"]
    return {"ptool -b": start_to_exit(*ptool, "-b", "-T", "vfs_read"),
            "ptool -b, back to back": start_to_exit(*ptool, "-b", "-T", "vfs_read", pause_s=0),
            "perf -b": start_to_exit(*perf, "-b", "-T", "vfs_read"),
            "perf -b, back to back": start_to_exit(*perf, "-b", "-T", "vfs_read", pause_s=0),
            "ptool": start_to_exit(*ptool, "-T", "vfs_read"),
            "perf": start_to_exit(*perf, "-T", "vfs_read"),
            "tcp_*": start_to_exit(*WIDE, runs=1),
            "tcp_*, gone after SIGINT": until_probes_are_gone(signal.SIGINT),
            "tcp_*, gone after SIGKILL": until_probes_are_gone(signal.SIGKILL)}


def show(runs: dict[str, Figures]) -> None:
    for name, figures in runs.items():
        line = f"{name:30}{figures['ms']:8.0f} ms"
        if "cpu" in figures:
            line += f", {figures['cpu']:.0f} of them on the CPU, {figures['kb']:.0f} KB"
        print(line)


def judge_6_12(runs: dict[str, Figures]) -> bool:
    def over_perf(options: str, key: str) -> float:
        return runs["ptool" + options][key] / runs["perf" + options][key]

    gone_s = max(figures["ms"] for name, figures in runs.items() if "gone" in name) / 1000
    return all([
        verdict("start to exit with -b, over perf 6.12", over_perf(" -b", "ms"), 2, aim=1),
        verdict("the same back to back", over_perf(" -b, back to back", "ms"), 2.1, aim=2),
        verdict("start to exit on ftrace, over perf 6.12", over_perf("", "ms"), 1, aim=0.5),
        verdict("peak memory with -b, over perf 6.12", over_perf(" -b", "kb"), 1),
        verdict("seconds until the probes of tcp_* are gone", gone_s, 8, aim=2)])


def judge_newest(runs: dict[str, Figures]) -> bool:
    return verdict("seconds from start to exit of tcp_*", runs["tcp_*"]["ms"] / 1000, 3, aim=1)


if __name__ == "__main__":
    met = True
    for kernel, judge in (("6.12", judge_6_12), ("newest", judge_newest)):
        print(f"\nKernel: {kernel}")
        measured = in_guest("bench.start", "measure_in_guest", ("-k", kernel, "-i"))
        show(measured)
        met &= judge(measured)
    sys.exit(0 if met else 1)
