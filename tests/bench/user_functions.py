"""What timing a user function costs beside funclatency and bpftrace, and how quick a wide run is.

In the guests a nanosecond is one instruction. The peers are Debian's newest, and use uretprobes.
"""
import signal
import subprocess
import sys
import time
from pathlib import Path

from bench.latency import Figures, Runner, around, counted, number, system_wide
from harness import PTOOL, workload
from harness.measure import cost_of, in_guest, leave_host_files, peers, verdict

LOOP = workload("user_loop")
FUNCTIONS = ("tiny", "leaf", "prologue")
CALLS = 5000
BPFTRACE = ("uprobe:{0} {{ @start[tid] = nsecs; }}"
            "uretprobe:{0} /@start[tid]/ {{ @ns = hist(nsecs - @start[tid]);"
            "$_ = delete(@start, tid); }}")
LIBRARY_CACHE = Path("/etc/ld.so.cache")
WIDE = [PTOOL, "latency", "-T", "libc:str*"]


def runners(probe: str) -> dict[str, Runner]:
    return {"ptool": around(PTOOL, "latency", "-T", probe),
            "ptool -a": around(PTOOL, "latency", "-a", "-T", probe),
            "funclatency": system_wide(peers() / "funclatency", probe),
            "bpftrace": system_wide(peers() / "bpftrace", "-q", "--no-warnings",
                                    "-e", BPFTRACE.format(probe))}


def measure_calls() -> dict[str, Figures]:
    tools: dict[str, Figures] = {}
    for function in FUNCTIONS:
        command = [LOOP, function, str(CALLS)]
        untraced = number(r"took (\d+)", cost_of(*command).stdout)
        for name, run in runners(f"{LOOP}:{function}").items():
            took, output = run(command)
            if counted(output) != CALLS:
                sys.exit(f"{name} did not count {CALLS} calls of {function}:\n{output}")
            added = (number(r"took (\d+)", took) - untraced) / (CALLS - 1)
            tools.setdefault(name, {})[function] = added
    return tools


def seconds_from_kill_to_clean() -> float:
    with subprocess.Popen([*WIDE, "/usr/bin/cat"], stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE, stderr=subprocess.PIPE) as run:
        assert run.stdin and run.stdout and run.stderr
        run.stdin.write(b"started\n")
        run.stdin.flush()
        run.stdout.readline()
        began = time.monotonic()
        run.send_signal(signal.SIGKILL)
        # ptool-uprobes keeps stderr open until it has removed them.
        run.stdin.close()
        run.stderr.read()
        return time.monotonic() - began


def leave_host_files_for_uprobes(*programs: str) -> None:
    """ptool loads its disassembler when it needs it, and finds libraries in the cache."""
    capstone = subprocess.check_output("ldconfig -p | grep -o '/.*libcapstone.so.[0-9]*$'",
                                       shell=True, text=True).split()
    libraries = LIBRARY_CACHE.read_bytes()
    leave_host_files(PTOOL, *programs, *capstone)
    LIBRARY_CACHE.parent.mkdir(exist_ok=True)
    LIBRARY_CACHE.write_bytes(libraries)


def measure_wide() -> Figures:
    leave_host_files_for_uprobes("/usr/bin/true", "/usr/bin/cat")
    return {"run": cost_of(*WIDE, "true").wall_s, "run -a": cost_of(*WIDE, "-a", "true").wall_s,
            "kill": seconds_from_kill_to_clean()}


def measure_in_guest() -> tuple[dict[str, Figures], Figures]:
    return measure_calls(), measure_wide()


def show(tools: dict[str, Figures]) -> None:
    print(f"{'instructions added':20}{''.join(f'{name:>10}' for name in FUNCTIONS)}")
    for name, added in tools.items():
        print(f"{name:20}{''.join(f'{added[function]:10.0f}' for function in FUNCTIONS)}")


if __name__ == "__main__":
    peers()
    met = True
    for kernel in "6.12", "newest":
        print(f"\nKernel: {kernel}")
        costs, wide = in_guest("bench.user_functions", "measure_in_guest", ("-k", kernel, "-i"))
        show(costs)
        for function in "leaf", "prologue":
            ratio = costs["ptool"][function] / costs["funclatency"][function]
            met &= verdict(f"a call of {function}, over funclatency", ratio, 1.2, aim=1)
        met &= all([verdict("'libc:str*' true, seconds from start to exit", wide["run"], 5),
                    verdict("the same with -a", wide["run -a"], 5),
                    verdict("seconds from kill -9 until its uprobes are gone", wide["kill"], 2)])
    sys.exit(0 if met else 1)
