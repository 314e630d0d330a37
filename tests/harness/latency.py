"""Runs of "ptool latency" whose counts a case checks."""
import json
from pathlib import Path

from harness import (ENGINES, PTOOL, TIMEOUT, equal, preempts, ptool, result, run, start,
                     syscall_function, workload)

CALLS = workload("calls")
KERNEL_CALLS = workload("kernel_calls")
GETPGID = syscall_function("getpgid")
NANOSLEEP = syscall_function("nanosleep")
READV = syscall_function("readv")


def checked(measured, engine, may_lose=False):
    if engine:
        equal(measured["engine"], engine)
    assert may_lose or measured["lost_events"] == 0, f"lost {measured['lost_events']} events"
    for series in measured["series"]:
        equal(sum(count for _, _, count in series["buckets"]), series["count"])
    return measured


def lossless_probe():
    return "kprobe" if preempts() else "fentry"


def latency(engine, *arguments, **options):
    """The result of a run on that engine, or on the one that ptool picks for None."""
    return checked(result("latency", *ENGINES.get(engine, []), *arguments, **options), engine)


def lossy_latency(engine, *arguments):
    """The same, for a run in which the kernel skips calls and does not say whose."""
    return checked(result("latency", *ENGINES[engine], *arguments), engine, may_lose=True)


def timing(*functions):
    return [word for function in functions for word in ("-T", function)]


def by_name(measured):
    return {series["name"]: series for series in measured["series"]}


def calls(series):
    return series["count"], series["missed"], series["unfinished"]


def timed(program, functions, *command):
    """A command's output, which must be what it is without ptool, and each function's calls."""
    done = ptool("latency", "-o", "out.json", *timing(*(f"{program}:{f}" for f in functions)),
                 *command)
    equal(done.stdout, run(*command).stdout)
    measured = checked(json.loads(Path("out.json").read_text()), "uprobe")
    return done.stdout, {name.removeprefix(f"{program}:"): calls(series)
                         for name, series in by_name(measured).items()}


class Live:
    """A run that measures from when it is made until finish(). Its command marks the start."""

    def __init__(self, engine, *arguments, output="live.json"):
        self.engine, self.output = engine, Path(output)
        self.process = start(PTOOL, "latency", *ENGINES.get(engine, []), "-o", output, *arguments,
                             CALLS, "await", "loop", 0)
        line = self.process.stdout.readline()
        assert line == "ready\n", line + self.process.stderr.read()

    def finish(self, end_command=True, may_lose=False):
        if not end_command:
            self.process.wait(TIMEOUT)
        _, errors = self.process.communicate("\n" if end_command else None, TIMEOUT)
        assert self.process.returncode == 0, errors
        lines = self.output.read_text().splitlines()
        self.intervals = [checked(json.loads(line), self.engine, may_lose) for line in lines]
        return {**self.intervals[-1], "stderr": errors}


def waiting(*argv):
    """Start a workload that awaits a line, and return once it does."""
    process = start(*argv)
    equal(process.stdout.readline(), "ready\n")
    return process


def release(process):
    process.communicate("\n", TIMEOUT)
    equal(process.returncode, 0)
