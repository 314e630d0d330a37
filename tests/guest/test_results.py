"""Measured results, taken through the gate, a browser's data and Prometheus's format."""
import json
import re
from pathlib import Path

from harness import between, case, equal, ptool
from harness.latency import CALLS, GETPGID, NANOSLEEP, Live, release, waiting
from harness.prometheus import samples


@case(machine="icount", kernels=["6.12"])
def test_gate_passes_the_same_work_and_trips_on_slower():
    for name, milliseconds in (("old", 10), ("same", 10), ("slower", 13)):
        ptool("latency", "-b", "-T", NANOSLEEP, "--repeat", 3, "-o", f"{name}.json",
              CALLS, "sleeps", 5, milliseconds)
    for name, status, verdict, change in (("same", 0, "inconclusive", 0),
                                          ("slower", 1, "slower", 30)):
        outcome = json.loads(ptool("diff", "old.json", f"{name}.json", "--fail-if", "p99>+10%",
                                   "--format", "json", status=status).stdout)
        p99 = outcome["series"][0]["figures"]["p99_ns"]
        equal((outcome["noise_judged"], p99["verdict"]), (True, verdict))
        between(p99["change_percent"], change - 1, change + 1)
