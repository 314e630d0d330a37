"""What "ptool latency --slower" costs a call, on Linux 6.12.

In the guest a nanosecond is one instruction. ptool names and prints calls on the same CPU, so that
work is part of the figure for a flood.
"""
import sys

from bench.latency import FUNCTION, around, loop, per_call
from harness import PTOOL
from harness.measure import cost_of, in_guest, verdict

OPTIONS = ["-b", "--slowest 10", "--slower 1s", "--slower 1ns"]


def measure() -> dict[str, float]:
    def timed(options: str) -> float:
        run = around(PTOOL, "latency", "-T", FUNCTION, "-o", "/dev/null", *options.split())
        return per_call(run(loop())[0])

    # The first run reads the files that name its stacks from the host, and the clock leaps.
    timed(OPTIONS[-1])
    untraced = per_call(cost_of(*loop()).stdout)
    return {options: timed(options) - untraced for options in OPTIONS}


if __name__ == "__main__":
    added = in_guest("bench.slow_calls", "measure", ("-k", "6.12", "-i"))
    for name, instructions in added.items():
        print(f"{name:16}{instructions:8.0f} instructions added to a call")
    sys.exit(not verdict("--slower on calls that are not slow, over -b",
                         added["--slower 1s"] / added["-b"], 1.25))
