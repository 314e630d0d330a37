"""ptool report against the faster perf on a small file, where symbols are most of the work."""
import os
import sys
import tempfile

from bench.report import best, record, show
from harness import PTOOL
from harness.measure import peer_perf, peers, verdict

SAMPLES = 350_000


def compare(title: str, perfs: dict[str, object]) -> bool:
    print(title)
    ours = best(PTOOL, "report", "-i", "small")
    show("ptool report", ours)
    theirs = {name: best(perf, "report", "-i", "small", "--stdio", "--no-children", "-g", "none")
              for name, perf in perfs.items()}
    for name, cost in theirs.items():
        show(f"{name} report", cost)
    fastest = min(cost.wall_s for cost in theirs.values())
    return verdict("time, ptool / the faster perf", ours.wall_s / fastest, 0.35)


def main() -> int:
    perfs: dict[str, object] = {"perf 6.12": peer_perf(), "newest perf": peers() / "perf"}
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ["HOME"] = folder
        count = record("small", SAMPLES)
        met = compare(f"{count} samples, with the build-id cache that perf record filled", perfs)
        os.environ["HOME"] = f"{folder}/nobody"
        return 0 if compare("the same with no cache", perfs) and met else 1


if __name__ == "__main__":
    sys.exit(main())
