"""What the ftrace engine adds to a call while its decoder is behind, on Linux 6.12.

In the guest a nanosecond is one instruction. The decoder is stopped, so the figures are those of
the kernel and of the reader, which first keeps the pages in memory and then spools them.
"""
import os
import sys

from bench.latency import FUNCTION, loop, number
from harness.decoder import decoder_held
from harness.latency import Live, calls
from harness.measure import cost_of, in_guest, verdict

# The records of two rounds fit in the memory for waiting pages. Those of the third fill it up.
CALLS = 350_000
ROUNDS = 4


def per_call() -> float:
    return number(r"took (\d+)", cost_of(*loop(calls=CALLS)).stdout) / CALLS


def measure() -> list[float]:
    os.environ["TMPDIR"] = "/dev/shm"
    per_call()  # the clock leaps while the guest reads a file of the host's
    untraced = per_call()
    live = Live("ftrace", "-a", "-T", FUNCTION)
    with decoder_held(live.process.pid):
        added = [per_call() - untraced for _ in range(ROUNDS)]
    counted = calls(live.finish()["series"][0])
    if counted != (ROUNDS * CALLS, 0, 0):
        sys.exit(f"ptool counted {counted}")
    return added


if __name__ == "__main__":
    in_memory, *_, spooled = in_guest("bench.spool", "measure", ("-k", "6.12", "-i"))
    print(f"instructions added to a call: {in_memory:.0f} in memory, {spooled:.0f} when spooled")
    sys.exit(not verdict("spooled, over in memory", spooled / in_memory, 1.8))
