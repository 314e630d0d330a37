"""Holds up the ftrace engine's decoder, while its readers go on."""
import contextlib
import ctypes
import os
from pathlib import Path

from harness import ARCH, equal, wait_for

PTRACE_DETACH, PTRACE_SEIZE, PTRACE_INTERRUPT = 17, 0x4206, 0x4207
PPOLL = 73 if ARCH == "arm64" else 271


@contextlib.contextmanager
def decoder_held(pid):
    """Stop the main thread alone. While it is idle, it holds no lock that a reader needs."""
    def ptrace(request):
        equal(ctypes.CDLL(None).ptrace(request, pid, None, None), 0)

    def system_call():
        """Its number comes first, and the stack pointer last but one."""
        return Path(f"/proc/{pid}/syscall").read_text().split()

    def stop_in_poll():
        before = system_call()
        if before[0] != str(PPOLL):
            return False
        ptrace(PTRACE_SEIZE)
        ptrace(PTRACE_INTERRUPT)
        os.waitpid(pid, 0)
        # arm64 forgets the number of a call that it will restart.
        if system_call()[-2] == before[-2]:
            return True
        ptrace(PTRACE_DETACH)
        return False

    wait_for(stop_in_poll, "the decoder to be idle")
    try:
        yield
    finally:
        ptrace(PTRACE_DETACH)
