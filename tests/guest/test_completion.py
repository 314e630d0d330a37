"""Completion of what takes a kernel to list."""
import shutil
from pathlib import Path

from harness import PTOOL, case, equal, shells

NEEDS = "x86"  # native_sched_clock is one of its functions

# A bar is where Tab is pressed. kallsyms has native_sched_clock, but it can't be traced.
LINES = """
ptool latency -T ksys_pwr|ite64
ptool latency -T native_sched_c|
ptool latency -e sched:sched_waking,sched:sched_swi|tch
ptool latency -T vfs_read --if 'count > 1 && file->f_inode->i_siz|e
ptool latency -e sched_waking,sched_switch --by end.prev_st|ate
"""


@case(kernels=["6.12"])
def test_in_a_shell():
    """zsh takes a minute to set itself up in a guest, so only the native cases use it."""
    with shells.completer("bash") as complete:
        for line in LINES.strip().splitlines():
            equal(complete(line.partition("|")[0]), line.replace("|", ""))


@case(kernels=["newest"])
def test_fields_and_enumerators():
    pair = "-e", "sched:sched_waking,sched:sched_switch"
    assert shells.offered("latency", *pair, "--by", "") >= {"target_cpu", "next_pid", "arg.pid"}
    equal(shells.offered("latency", *pair, "--key", "arg.pid,t"), {"tid"})
    assert "REQ_OP_WRITE" in shells.offered("latency", "-e", "block", "--if", "op == ")


@case(kernels=["newest"])
def test_before_sudo():
    nobody = {"user": 65534, "group": 65534, "extra_groups": [],
              "program": shutil.copy(PTOOL, Path.cwd())}
    assert shells.offered("latency", "-T", "vfs_read", "--if", "", **nobody) >= {
        "file", "buf", "count", "pos", "ret", "comm"}
    equal(shells.offered("latency", "-e", "sched_waki", **nobody), {"sched_waking,"})
    equal(shells.offered("latency", "-e", "a,sched:sched_waki", **nobody), {"sched_waking"})
