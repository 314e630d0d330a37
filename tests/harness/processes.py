"""Keeps hold of every process that a case starts, so that none outlives the case.

The cases run in the child of a supervisor, which adopts and reaps their orphans. So whatever they
have started is a descendant of one of the two, whichever session or group it has moved to.
"""
import contextlib
import ctypes
import os
import signal
import sys
import time
import traceback

PR_SET_CHILD_SUBREAPER = 36
GUARDIAN_SECONDS = 10


def pids():
    return {int(name) for name in os.listdir("/proc") if name.isdigit()}


def children(parents, candidates):
    """The name of each of the candidates that is a child of one of the parents, by pid."""
    found = {}
    for pid in candidates:
        with contextlib.suppress(OSError), open(f"/proc/{pid}/stat", "rb") as stat:
            name, _, rest = stat.read().partition(b"(")[2].rpartition(b")")
            if int(rest.split()[1]) in parents:
                found[pid] = name
    return found


def kill_descendants(parents, spared=frozenset()):
    """A guardian gets time to put the kernel back, after which it exits by itself."""
    deadline = time.monotonic() + GUARDIAN_SECONDS
    while left := children(parents, pids() - spared):
        for pid, name in left.items():
            with contextlib.suppress(ProcessLookupError, ChildProcessError):
                if name != b"ptool-guardian" or time.monotonic() > deadline:
                    os.kill(pid, signal.SIGKILL)
                os.waitpid(pid, os.WNOHANG)
        time.sleep(0.01)


@contextlib.contextmanager
def none_left():
    """For the supervised process: kills all that the block has started and left."""
    before = pids()
    try:
        yield
    finally:
        kill_descendants({os.getpid(), os.getppid()}, before)


def supervise(work):
    """Call work() in a child, and return its exit status. A signal that ends a job ends it all."""
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, ctypes.c_ulong(1))
    worker = os.fork()
    if worker == 0:
        try:
            work()
        except BaseException:
            traceback.print_exc()
            os._exit(1)
        os._exit(0)
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda received, _: sys.exit(128 + received))
    try:
        while (ended := os.wait())[0] != worker:
            pass
        return os.waitstatus_to_exitcode(ended[1])
    finally:
        kill_descendants({os.getpid()})
