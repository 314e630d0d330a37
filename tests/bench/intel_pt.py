"""report --itrace=y0ns on 50 million instructions, against perf 6.12; and its memory."""
import collections
import json
import os
import re
import sys
import tempfile
from pathlib import Path

from harness import PTOOL, Skip
from harness.measure import Cost, cost_of, peer_perf, verdict
from harness.pt import oracle, ours, perfdata, processor, steps

INSTRUCTIONS = 50_000_000
ROUNDS = 300
RUNS = 3
CHUNK_BYTES = 2 << 20


def repeated(cpu: processor.Processor, times: int) -> list[bytes]:
    """The stream again and again, each time with later TSC packets."""
    lap = cpu.tsc - processor.START_TSC + 10_007
    data, laps = bytearray(cpu.data), []
    for _ in range(times):
        laps.append(bytes(data))
        for at in cpu.tsc_offsets:
            data[at:at + 7] = (int.from_bytes(data[at:at + 7], "little") + lap).to_bytes(
                7, "little")
    return laps


def write_trace(path: str, program: steps.Program, laps: list[bytes], threads: int = 1) -> str:
    file = perfdata.PerfData()
    file.execute(perfdata.PID, program)
    per_chunk = CHUNK_BYTES // len(laps[0]) + 1
    for ring in range(threads):
        if ring:
            file.clone(perfdata.PID, perfdata.PID + ring)
        share = laps[ring::threads]
        for first in range(0, len(share), per_chunk):
            file.trace(b"".join(share[first:first + per_chunk]), first * len(laps[0]), ring,
                       perfdata.PID + ring)
    file.write(path)
    return path


def best(what: str, *argv: object) -> Cost:
    cost = min((cost_of(*argv) for _ in range(RUNS)), key=lambda run: run.wall_s)
    print(f"{what:<44} {cost.wall_s:6.2f} s {cost.cpu_s:6.2f} s of CPU "
          f"{cost.peak_kb / 1024:6.1f} MB")
    return cost


def ptool_cost(what: str, path: str, letters: str = "y0ns") -> Cost:
    return best(what, PTOOL, "report", "-i", path, f"--itrace={letters}", "--sort", "sym",
                "--format", "json")


def check_addresses(program: steps.Program, laps: list[bytes]) -> None:
    """The cycles event of perf 6.12 itself, which the tests' older perf lacks."""
    program = steps.nameless(program)
    short = write_trace("short.data", program, laps[:2])
    whole = write_trace("whole.data", program, laps)  # 100 us needs that to find an exact count
    intervals = {"0ns": short, "0nsA": short, "100i": short, "100iA": short, "1us": short,
                 "A": whole, "": whole}
    for interval, path in intervals.items():
        theirs: collections.Counter = oracle.cycles(path, interval, peer_perf())
        ours.assert_same(ours.profile(f"y{interval}", path)["cycles"],
                         ours.placed(theirs, {perfdata.PID: program}), interval)
    print("the same cycles per address as perf with", ", ".join(f"y{i}" for i in intervals))


def main() -> bool:
    program = steps.stepped("dynamic", ROUNDS)
    cpu = processor.Processor().run(program.steps)
    times = -(-INSTRUCTIONS // len(program.steps))
    laps = repeated(cpu, 4 * times)
    check_addresses(program, laps[:times])

    path = write_trace("one.data", program, laps[:times])
    print(f"{times * len(program.steps):,} instructions in {Path(path).stat().st_size:,} bytes")
    mine = ptool_cost("ptool", path)
    peer = best("perf 6.12", peer_perf(), "report", "-f", "-i", path, "--itrace=y0ns", "--stdio",
                "--sort", "sym")
    total = json.loads(mine.stdout)["events"][0]["period"]
    assert re.findall(r"Event count \(approx.\): (\d+)", peer.stdout)[-1] == str(total)
    assert not mine.stderr, mine.stderr

    ptool_cost("ptool, instructions too", path, "iy0ns")
    ptool_cost("ptool, 2 streams", write_trace("two.data", program, laps[:times], threads=2))
    longer = ptool_cost("ptool, a trace 4 times as long", write_trace("long.data", program, laps))
    return all([verdict("time, over perf's", mine.wall_s / peer.wall_s, 0.5),
                verdict("memory for 4 times the trace", longer.peak_kb / mine.peak_kb, 1.1)])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        try:
            sys.exit(not main())
        except Skip as reason:
            print(f"skip: {reason}")
