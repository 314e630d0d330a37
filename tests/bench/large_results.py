"""Comparing and writing large results, on this machine. The times are CPU times.

No peer does the same, so each job runs on two sizes, and its time must grow no faster than that.
"""
import os
import random
import re
import sys
import tempfile

from harness import PTOOL, run
from harness.made_up import CONTEXT_USER, one_event
from harness.measure import cost_of, verdict
from harness.results import measured, save, series

GROWTH = 4
SERIES, STACKS = 2500, 25_000
CALLEES = 4
BASE = 0x1000_0000

JOBS = {
    "diff": "diff old.json new.json -o out.txt",
    "diff as JSON": "diff old.json new.json -o out.json",
    "report --children": "report --children -o out.txt",
    "report as JSON": "report --children -o out.json",
    "report as HTML": "report -o out.html",
    "report for pprof": "report -o out.pb.gz",
    "report as folded stacks": "report -o out.folded",
}


def write_result(path: str, count: int) -> None:
    """As of "latency --by pid" on a busy machine."""
    rng = random.Random(path)
    save(path, measured(*(series("vfs_read", [int(rng.lognormvariate(9, 1)) for _ in range(50)],
                                 group={"pid": pid}) for pid in range(1, count + 1))))


def write_recording(count: int) -> None:
    """Nearly every sample has a stack of its own, a random walk through ptool's functions."""
    rng = random.Random(1)
    functions = [BASE + int(address, 16) + 1
                 for address in re.findall(r"(\w+) [Tt] ", run("nm", PTOOL).stdout)]
    callees = {function: rng.sample(functions, CALLEES) for function in functions}
    file = one_event()
    file.comm(1, "server")
    file.map(1, BASE, os.path.getsize(PTOOL), PTOOL)
    for time in range(1, count + 1):
        chain = [functions[0]]
        for _ in range(rng.randrange(8, 24)):
            chain.insert(0, rng.choice(callees[chain[0]]))
        file.sample(1, chain[0], time, chain=(CONTEXT_USER, *chain))
    file.write()


def measure(scale: int) -> dict[str, float]:
    print(f"{SERIES * scale} series, {STACKS * scale} stacks")
    write_result("old.json", SERIES * scale)
    write_result("new.json", SERIES * scale)
    write_recording(STACKS * scale)
    seconds = {}
    for name, arguments in JOBS.items():
        cost = cost_of(PTOOL, *arguments.split())
        seconds[name] = cost.cpu_s
        print(f"  {name:<26} {cost.cpu_s:6.2f} s {cost.peak_kb:8} kB")
    return seconds


def main() -> int:
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        small, large = measure(1), measure(GROWTH)
    # A larger input misses the CPU's caches more often.
    return not all([verdict(f"{name}, of {GROWTH} times as much", large[name] / small[name],
                            2.5 * GROWTH) for name in JOBS])


if __name__ == "__main__":
    sys.exit(main())
