"""What "ptool latency --why" costs, beside Debian's newest libbpf-tools.

In the guest a nanosecond is one instruction. ptool reads its places on the same CPU, so that work
is part of its figures. The targets are for Linux 6.12. On the newest kernel, which preempts, the
peers' fentry probes skip calls and ptool needs dearer ones, so its limits only guard what it takes.
"""
import os
import sys

from bench.latency import FUNCTION, Runner, around, loop, number, per_call, system_wide
from harness import PTOOL, workload
from harness.measure import cost_of, in_guest, peers, verdict

LIMITS = {"6.12": (0.75, 0.25, 0.35), "newest": (1.25, 0.4, 0.55)}
ROUNDS = 100_000
VOLLEYS = [workload("calls"), "volleys", "1", str(ROUNDS)]


def per_switch(text: str) -> float:
    return number(r"took (\d+)", text) / (2 * ROUNDS)


def measure() -> dict[str, float]:
    why = [PTOOL, "latency", "--why", "-T"]
    offcputime = f"exec {peers() / 'offcputime'} 2>/dev/null"
    call, switch = per_call(cost_of(*loop()).stdout), per_switch(cost_of(*VOLLEYS).stdout)

    def to_call(run: Runner) -> float:
        return per_call(run(loop())[0]) - call

    def to_switch(run: Runner) -> float:
        return per_switch(run(VOLLEYS)[0]) - switch

    # The first run reads the files that name its stacks from the host, and the clock leaps.
    to_switch(around(*why, "vfs_read"))
    return {
        "--why, to a call": to_call(around(*why, FUNCTION)),
        "funclatency, to a call": to_call(system_wide(peers() / "funclatency", FUNCTION)),
        "--why, to a call with a short wait": to_switch(around(*why, "vfs_read")),
        "offcputime, to a switch": to_switch(system_wide("sh", "-c", offcputime)),
        "--why, to a switch of other tasks": to_switch(around(*why, FUNCTION, "-p", os.getpid())),
        "runqlat, to a switch": to_switch(system_wide(peers() / "runqlat")),
    }


def judge(kernel: str, limits: tuple[float, ...]) -> bool:
    print(f"\nKernel: {kernel}")
    added = in_guest("bench.why", "measure", ("-k", kernel, "-i"))
    for name, instructions in added.items():
        print(f"{name:40}{instructions:8.0f} instructions added")
    names = list(added)
    return all([verdict(f"{ours}, over {theirs}", added[ours] / added[theirs], limit)
                for ours, theirs, limit in zip(names[::2], names[1::2], limits)])


if __name__ == "__main__":
    peers()
    sys.exit(not all([judge(kernel, limits) for kernel, limits in LIMITS.items()]))
