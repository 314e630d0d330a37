"""What the ready-made pairs of "ptool latency" cost, beside Debian's newest libbpf-tools.

In the guest a nanosecond is one instruction. It runs Linux 6.12.
"""
import subprocess
import sys
from typing import Callable, Sequence

from bench.latency import around, loop, number, per_call, system_wide
from bench.why import VOLLEYS, per_switch
from harness import PTOOL, workload
from harness.measure import cost_of, in_guest, peers, verdict

REQUESTS = 20_000
READS = [workload("waits"), "disk", str(REQUESTS)]


def per_request(text: str) -> float:
    return number(r"took (\d+)", text) / REQUESTS


# A pair, its peer, the most that it may cost beside that, a workload, and its time for each step.
ROWS: list[tuple[str, str, float, Sequence[str], Callable[[str], float]]] = [
    ("syscalls", "syscount -L", 0.5, loop(), per_call),
    ("runqueue", "runqlat", 0.5, VOLLEYS, per_switch),
    ("block", "biolatency", 1, READS, per_request),
]


def measure() -> dict[str, float]:
    subprocess.run(["modprobe", "null_blk"], check=True)
    added = {}
    for pair, peer, _, command, per_step in ROWS:
        program, *options = peer.split()
        cost_of(*command)  # the clock leaps while the guest reads a file of the host's
        untraced = per_step(cost_of(*command).stdout)
        for name, run in ((pair, around(PTOOL, "latency", "-e", pair)),
                          (peer, system_wide(peers() / program, *options))):
            added[name] = per_step(run(command)[0]) - untraced
    return added


if __name__ == "__main__":
    peers()
    figures = in_guest("bench.pairs", "measure", ("-k", "6.12", "-i"))
    for tool, instructions in figures.items():
        print(f"{tool:20}{instructions:8.0f} instructions added")
    sys.exit(not all([verdict(f"-e {pair}, over {peer}", figures[pair] / figures[peer], limit)
                      for pair, peer, limit, _, _ in ROWS]))
