"""ptool report against two versions of perf report on 100,000 samples with copies of their stacks.

Times are CPU times, of a tool and the helpers that it starts.
"""
import os
import sys
import tempfile

from harness import PTOOL, run, workload
from harness.measure import Cost, cost_of, peer_perf, peers, verdict
from harness.reports import report

SAMPLES = 100_000
PERIOD_NS = 100_000
PHASES = 5  # of the workload
RUNS = 3

# What each tool is asked for: callers with graphs, as perf shows by default; and its quickest way.
VIEWS = {"callers": ("--children",), "callers, no inlined frames": ("--children", "--no-inline")}


def record(path: str, samples: int) -> int:
    """Record at least that many samples, and return how many."""
    milliseconds = samples * PERIOD_NS // PHASES // 1_000_000
    while True:
        run(peer_perf(), "record", "-o", path, "-e", "cpu-clock:u", "-c", PERIOD_NS, "-m", "8M",
            "--call-graph", "dwarf", workload("stacks"), milliseconds * 11 // 10, timeout=None)
        got = sum(event["samples"] for event in report(path, "--sort", "comm")["events"])
        if got >= samples:
            return got
        milliseconds = milliseconds * samples // got


def measure(name: str, tool: object, path: str, *options: str) -> Cost:
    costs = (cost_of(tool, "report", "-i", path, "--stdio", *options) for _ in range(RUNS))
    cost = min(costs, key=lambda cost: cost.cpu_s)
    if "--recursing" not in cost.stdout:
        sys.exit(f"{name} did not unwind the stacks:\n{cost.stderr}")
    print(f"  {name:<30} {cost.wall_s:6.2f} s {cost.cpu_s:6.2f} s of CPU {cost.peak_kb:8} kB")
    return cost


def compare(view: str, *options: str) -> bool:
    print(view)
    ours = measure("ptool", PTOOL, "large", *options)
    small = measure("ptool, a tenth as many", PTOOL, "small", *options)
    theirs = min(measure("perf 6.12", peer_perf(), "large", *options).cpu_s,
                 measure("newest perf", peers() / "perf", "large", *options).cpu_s)
    return all([verdict("CPU time, ptool / the faster perf", ours.cpu_s / theirs, 0.2),
                verdict("memory for ten times the samples", ours.peak_kb / small.peak_kb, 1.25)])


def main() -> int:
    peer_perf()
    peers()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ["HOME"] = folder  # for perf's cache of binaries
        count = record("large", SAMPLES)
        record("small", SAMPLES // 10)
        print(f"{count} samples, {os.path.getsize('large') >> 20} MiB; best of {RUNS}")
        return 0 if all([compare(view, *options) for view, options in VIEWS.items()]) else 1


if __name__ == "__main__":
    sys.exit(main())
