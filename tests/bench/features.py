"""Each feature through the command line, on Linux 6.12: from start to exit, and for each event.

In the guest a nanosecond is one instruction. The programs and their libraries are in memory. No
peer does just the same, so each limit is about a quarter above what the feature takes.
"""
import sys
import time

from bench.latency import FUNCTION
from bench.user_functions import leave_host_files_for_uprobes
from harness import BUILD, PTOOL, workload
from harness.measure import cost_of, in_guest, verdict

CALLS, USDT, WAITS, COROUTINES = map(workload, ("calls", "usdt", "waits", "coroutines"))
GO = str(BUILD / "tests" / "go" / "stripped")
USDT_PAIR = f"-e {USDT}:order,{USDT}:shop:paid"
EVENT_PAIR = "-e sys_enter_getpgid,sys_exit_getpgid"
LOOP = f"{CALLS} loop {{}}"

# ptool's arguments, and the most seconds that it may take.
STARTS = {
    "--why": ("latency --why -T vfs_read true", 1.3),
    "--if, --by": ("latency -T vfs_read --if count>1 --by comm,path(file) true", 0.7),
    "--slower, --show": ("latency -T vfs_read --slower 1ns --show path(file),ret true", 1.4),
    "--slowest": ("latency -T vfs_read --slowest 10 true", 1.2),
    "-e block": ("latency -e block true", 0.4),
    "-e runqueue": ("latency -e runqueue true", 0.4),
    "-e syscalls": ("latency -e syscalls true", 0.3),
    "-e locks": ("latency -e locks true", 1),
    "two tracepoints": (f"latency {EVENT_PAIR} true", 0.35),
    "USDT": (f"latency {USDT_PAIR} true", 0.5),
    "a function of libc": ("latency -T libc:malloc true", 0.8),
    "a function of Go": (f"latency -T {GO}:main.choose true", 1.5),
    "trace": ("trace -G vfs_read true", 2.2),
    "profile": ("profile -G vfs_read true", 2.5),
    "list": ("list vfs_*", 1.1),
    "list -v": ("list -v vfs_read", 1.2),
    "check": ("check", 1.3),
    "Tab after -T vfs_re": ("--complete 2 latency -T vfs_re", 1.1),
    "Tab after -e sched:": ("--complete 2 latency -e sched:", 0.02),
}

# The options of latency, a workload with a place for its count, that count, and the most
# instructions that may be added to each.
EVENTS = {
    "--show": (f"-T {FUNCTION} --slower 1s --show comm,ret", LOOP, 200_000, 1500),
    "two tracepoints": (EVENT_PAIR, LOOP, 200_000, 1300),
    "--key": (f"{EVENT_PAIR} --key tid", LOOP, 200_000, 2300),
    "USDT": (USDT_PAIR, f"{USDT} orders {{}} 0", 20_000, 3300),
    "Go": (f"-T {GO}:main.(*counter).add", f"{GO} loop {{}}", 20_000, 9500),
    "coroutines": (f"-T {COROUTINES}:work", f"{COROUTINES} heap {{}}", 20_000, 7700),
    "-e locks": ("-e locks", f"{WAITS} mutex {{}} 1", 2000, 7800),
}


def start_to_exit(arguments: str) -> float:
    time.sleep(1)
    return cost_of(PTOOL, *arguments.split()).wall_s


def added(options: str, command: str, count: int) -> float:
    """By the CPU time of ptool and its command, less that of a run with one event."""
    def per_event(*tool: object) -> float:
        many, one = (cost_of(*tool, *command.format(n).split()).cpu_s for n in (count + 1, 1))
        return (many - one) * 1e9 / count

    return per_event(PTOOL, "latency", *options.split()) - per_event()


def measure() -> tuple[dict[str, float], dict[str, float]]:
    leave_host_files_for_uprobes("/usr/bin/true", CALLS, USDT, GO, WAITS, COROUTINES)
    return ({name: start_to_exit(arguments) for name, (arguments, _) in STARTS.items()},
            {name: added(*row[:3]) for name, row in EVENTS.items()})


if __name__ == "__main__":
    seconds, instructions = in_guest("bench.features", "measure", ("-k", "6.12", "-i"))
    met = [verdict(f"{name}: seconds from start to exit", seconds[name], limit)
           for name, (_, limit) in STARTS.items()]
    met += [verdict(f"{name}: instructions added to each", instructions[name], limit)
            for name, (*_, limit) in EVENTS.items()]
    sys.exit(not all(met))
