"""What "ptool record" costs beside "perf record", in instructions in a guest with one CPU."""
import os
import resource
import sys

from harness import PTOOL, run, workload
from harness.measure import cost_of, in_guest, verdict

WORK = [workload("faults"), "work=50"]
SCENES: dict[str, list[str]] = {
    "4000 Hz": [],
    "4000 Hz, whole machine": ["-a"],
    "20,000 Hz, call chains": ["-g", "-F", "20000"],
}

# Both tools have the kernel do the same work, and the count of timer ticks differs from run to run.
NOISE = 0.02


def children_ns() -> int:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return round((usage.ru_utime + usage.ru_stime) * 1e9)


def costs(*argv: object) -> list[int]:
    """The workload's own time, its time on the clock, and all processes' time start to exit."""
    before = children_ns()
    own, elapsed = map(int, run(*argv, *WORK).stdout.split())
    return [own, elapsed, children_ns() - before]


def added() -> dict[str, list[list[int]]]:
    common = ["record", "-o", "perf.data", "-e", "cpu-clock", "--no-buildid-cache"]
    tools = [[PTOOL, *common], [os.environ["PEER_PERF"], *common]]
    # This fills the page cache. It has no time limit: the clock leaps at each wait for the host.
    for tool in tools:
        cost_of(*tool, WORK[0])
    alone = costs()
    return {scene: [[cost - base for cost, base in zip(costs(*tool, *options), alone)]
                    for tool in tools] for scene, options in SCENES.items()}


def main() -> int:
    met = True
    for scene, (ours, theirs) in in_guest("bench.record", "added").items():
        print(f"\n{scene + ': instructions added':<50} {'ptool':>14} {'perf':>14}")
        for what, one, other in zip(["to the workload", "with the recorder's turns on its CPU",
                                     "in all, from start to exit"], ours, theirs):
            print(f"  {what:<48} {one:14,} {other:14,}")
        met &= verdict("added to the workload, over perf's", ours[0] / theirs[0], 1 + NOISE)
        met &= verdict("added in all, over perf's", ours[2] / theirs[2], 1)
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
