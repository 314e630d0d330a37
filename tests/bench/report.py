"""ptool report against perf report on a million real samples: time and memory."""
import os
import sys
import tempfile

from harness import PTOOL, run, workload
from harness.measure import Cost, cost_of, peer_perf, verdict
from harness.reports import report

MILLION = 1_000_000
PERIOD_NS = 20_000
PHASES = 5  # of the workload
RUNS = 5


def record(path: str, samples: int, *options: str) -> int:
    """Record at least that many samples, and return how many. The kernel may throttle them."""
    milliseconds = samples * PERIOD_NS // PHASES // MILLION
    while True:
        run(peer_perf(), "record", "-o", path, "-e", "cpu-clock", "-c", PERIOD_NS, *options,
            workload("hotspots"), milliseconds * 11 // 10, timeout=None)
        got = sum(event["samples"] for event in report(path, "--sort", "comm")["events"])
        if got >= samples:
            return got
        milliseconds = milliseconds * samples // got


def best(*argv: object) -> Cost:
    return min((cost_of(*argv) for _ in range(RUNS)), key=lambda cost: cost.wall_s)


def show(name: str, cost: Cost) -> None:
    print(f"  {name:<30} {cost.wall_s:6.3f} s {cost.cpu_s:6.2f} s of CPU {cost.peak_kb:8} kB")


def compare(title: str, *options: str) -> bool:
    count = record("large", MILLION, *options)
    print(f"{count} samples {title}, {os.path.getsize('large') >> 20} MiB; best of {RUNS}")
    ours = best(PTOOL, "report", "-i", "large")
    theirs = best(peer_perf(), "report", "-i", "large", "--stdio", "--no-children", "-g", "none")
    show("ptool report", ours)
    show("ptool report --format folded", best(PTOOL, "report", "-i", "large", "--format", "folded"))
    show("perf 6.12 report", theirs)
    record("small", MILLION // 10, *options)
    small = best(PTOOL, "report", "-i", "small")
    show("ptool report, a tenth as many", small)
    return all([verdict("time, ptool / perf", ours.wall_s / theirs.wall_s, 0.5),
                verdict("memory, ptool / perf", ours.peak_kb / theirs.peak_kb, 0.99),
                verdict("memory for ten times the samples", ours.peak_kb / small.peak_kb, 1.25)])


def main() -> int:
    peer_perf()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ["HOME"] = folder  # for perf's cache of binaries
        return 0 if all([compare("without call chains"), compare("with call chains", "-g")]) else 1


if __name__ == "__main__":
    sys.exit(main())
