"""Copies of the kernel's lists of symbols and functions, for the cases that are not about them.

The kernel formats each list anew for every reader. Under emulation that is half of the time of a
ptool run. A case that loads modules reads the lists themselves, and the copies differ only in BPF
programs' symbols.
"""
import contextlib
import ctypes
import os
import shutil
from pathlib import Path

from harness import TRACEFS

LISTS = (Path("/proc/kallsyms"), TRACEFS / "available_filter_functions")
MS_BIND = 4096
MNT_DETACH = 2
libc = ctypes.CDLL(None, use_errno=True)


def remove_copies():
    """Those of a case that was killed too."""
    for path in LISTS:
        while libc.umount2(bytes(path), MNT_DETACH) == 0:
            pass


@contextlib.contextmanager
def copies_in_place():
    for path in LISTS:
        copy = Path("/dev/shm") / path.name
        if not copy.exists():
            shutil.copyfile(path, copy)
        failed = libc.mount(bytes(copy), bytes(path), None, ctypes.c_ulong(MS_BIND), None)
        assert not failed, os.strerror(ctypes.get_errno())
    try:
        yield
    finally:
        remove_copies()
