"""What --if and --by add to a call, beside bpftrace's histogram by the same value.

In a guest a nanosecond is one instruction.
"""
import os
import sys

from bench.latency import (CALLS, FUNCTION, Figures, around, counted, loop, per_call, ratio, show,
                           system_wide)
from harness import PTOOL
from harness.measure import cost_of, in_guest, peers, verdict

BPFTRACE = ("fentry:" + FUNCTION + " { @start[tid] = nsecs; }"
            "fexit:" + FUNCTION + " /@start[tid]/ { @ns[retval] = hist(nsecs - @start[tid]);"
            "$_ = delete(@start, tid); }")
PASSES = "--if regs->di==0"
REJECTS = "--if regs->di!=0"
OPTIONS = ["-b", "--by pid", "--by ret", "--by ret,caller", "--by comm,ret",
           "--by path(current->mm->exe_file)", PASSES, REJECTS, "--if arg1==0", "--if ret<0"]


def measure() -> dict[str, Figures]:
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    untraced = per_call(cost_of(*loop()).stdout)
    runners = {options: around(PTOOL, "latency", "-T", FUNCTION, *options.split())
               for options in OPTIONS}
    runners["bpftrace"] = system_wide(peers() / "bpftrace", "-q", "--no-warnings", "-e", BPFTRACE)
    tools = {}
    for name, run in runners.items():
        took, output = run(loop())
        tools[name] = {"added": per_call(took) - untraced, "counted": counted(output),
                       "calls": CALLS}
    return tools


def judge(tools: dict[str, Figures]) -> bool:
    return all([
        verdict("--by ret, over bpftrace", ratio(tools, "--by ret", "bpftrace"), 0.5),
        verdict("a call that --if rejects at its entry, over one that it lets be timed",
                ratio(tools, REJECTS, PASSES), 1),
        verdict("one that it rejects by a parameter, over one that is timed without --if",
                ratio(tools, "--if arg1==0", "-b"), 1),
        verdict("calls that --by ret did not time", CALLS - tools["--by ret"]["counted"], 0)])


if __name__ == "__main__":
    peers()
    measured = in_guest("bench.expressions", "measure", ("-k", "6.12", "-i"))
    show(measured, "instructions")
    sys.exit(0 if judge(measured) else 1)
