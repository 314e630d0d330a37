"""What "ptool record" costs its workload beside "perf record", in instructions in a guest."""
import os
import sys

from harness import PTOOL, run, workload
from harness.measure import in_guest, verdict

FAULTS = workload("faults")
WORK = [FAULTS, "work=50"]
SCENES = {
    "4000 Hz": ["-e", "cpu-clock"],
    "4000 Hz with call chains": ["-e", "cpu-clock", "-g"],
    "4000 Hz, whole machine": ["-e", "cpu-clock", "-a"],
    "20,000 Hz with call chains": ["-e", "cpu-clock", "-g", "-F", "20000"],
}


def took(*argv: object) -> int:
    return int(run(*argv, *WORK).stdout)


def added() -> dict[str, tuple[int, int]]:
    """With one CPU, the workload's own clock also takes in all that the recorder does meanwhile."""
    perf = [os.environ["PEER_PERF"], "record", "--no-buildid", "--no-buildid-cache"]
    alone = took()
    return {scene: (took(PTOOL, "record", *options) - alone, took(*perf, *options) - alone)
            for scene, options in SCENES.items()}


def main() -> int:
    met = True
    for scene, (ours, theirs) in in_guest("bench.record", "added").items():
        print(f"{scene}: instructions added by ptool {ours:,}, by perf {theirs:,}")
        met &= verdict(f"record over perf record, {scene}", ours / theirs, 1)
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
