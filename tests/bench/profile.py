"""The CPU time that "profile" itself takes per event, beside perf's, its memory, and what it loses
when 8 CPUs are busy.

For the time, the guest has one CPU, and a nanosecond on its clock is one instruction. An event is
the entry or the return of a call that the tool counted, so perf is not charged for those it drops.
"""
import os
import subprocess
import sys
import time
from pathlib import Path

from harness import PTOOL, result, workload
from harness.measure import cost_of, in_guest, peer_perf, verdict

ROOT_FUNCTION = "__x64_sys_getpgid"
SIZES = (30_000, 300_000)
CPUCLOCK_SCHED = 2
BUSY_CPUS = 8
BLOCKS = 20_000


def command(tool: list[str], calls: int) -> list[str]:
    return [*tool, "-G", ROOT_FUNCTION, workload("calls"), "loop", str(calls)]


def own_cpu_ns(argv: list[str], output: Path) -> int:
    """User and system time of the program's own threads, without the workload's."""
    with output.open("w") as file, subprocess.Popen(argv, stdout=file) as tool:
        os.waitid(os.P_PID, tool.pid, os.WEXITED | os.WNOWAIT)
        spent = time.clock_gettime_ns(~tool.pid << 3 | CPUCLOCK_SCHED)
    if tool.returncode:
        sys.exit(f"{' '.join(argv)} exited {tool.returncode}")
    return spent


def measure_run(tool: list[str], calls: int) -> dict[str, int]:
    table = Path("table.txt")
    cpu_ns = own_cpu_ns(command(tool, calls), table)
    rows = [line.split() for line in table.read_text().splitlines() if not line.startswith("#")]
    return {"cpu_ns": cpu_ns, "events": 2 * sum(int(row[3]) for row in rows),
            "counted": sum(int(row[3]) for row in rows if row[4] == ROOT_FUNCTION)}


def measure() -> dict[str, list[dict[str, int]]]:
    tools = {"ptool": [PTOOL, "profile"], "perf": [os.environ["PEER_PERF"], "ftrace", "profile"]}
    runs = {name: [measure_run(tool, calls) for calls in SIZES] for name, tool in tools.items()}
    for run, calls in zip(runs["ptool"], SIZES):
        run["peak_kb"] = cost_of(*command(tools["ptool"], calls)).peak_kb
    return runs


def measure_busy_cpus() -> dict[str, int]:
    copy = f"dd if=/dev/zero of=/dev/null bs=512 count={BLOCKS} status=none"
    found = result("profile", "sh", "-c", f"{copy} & " * BUSY_CPUS + "wait")
    counts = {series["name"]: series["count"] for series in found["series"]}
    return {"events": 2 * sum(counts.values()), "lost": found["lost_events"],
            "reads": counts["read_zero"]}


def judge_busy_cpus() -> bool:
    busy = in_guest("bench.profile", "measure_busy_cpus", ("-c", str(BUSY_CPUS), "-p"))
    print(f"{BUSY_CPUS} dd on {BUSY_CPUS} CPUs: {busy['events']} events counted")
    return all([verdict("events lost", busy["lost"], 0),
                verdict("reads that were not counted", BUSY_CPUS * BLOCKS - busy["reads"], 0)])


def main() -> bool:
    peer_perf()
    runs = in_guest("bench.profile", "measure")
    print(f"profile -G {ROOT_FUNCTION}; instructions of the tool itself, set-up included")
    print(f"{'':6}{'calls':>10}{'counted':>10}{'events':>11}{'millions':>10}{'per event':>11}")
    for name, sized in runs.items():
        for run, calls in zip(sized, SIZES):
            print(f"{name:6}{calls:10}{run['counted']:10}{run['events']:11}"
                  f"{run['cpu_ns'] / 1e6:10.0f}{run['cpu_ns'] / run['events']:11.0f}")
    whole = {name: large["cpu_ns"] / large["events"] for name, (_, large) in runs.items()}
    further = {name: (large["cpu_ns"] - small["cpu_ns"]) / (large["events"] - small["events"])
               for name, (small, large) in runs.items()}
    small, large = runs["ptool"]
    print(f"each further event: ptool {further['ptool']:.0f}, perf {further['perf']:.0f}")
    print(f"ptool's peak memory: {small['peak_kb']} KB, then {large['peak_kb']} KB")
    return all([
        verdict("CPU time per event, against perf's", whole["ptool"] / whole["perf"], 0.25),
        verdict("the same without set-up", further["ptool"] / further["perf"], 0.25),
        verdict("memory at ten times the events", large["peak_kb"] / small["peak_kb"], 1.1),
        verdict("share of the calls that ptool did not count", 1 - large["counted"] / SIZES[1], 0),
        judge_busy_cpus(),
    ])


if __name__ == "__main__":
    sys.exit(not main())
