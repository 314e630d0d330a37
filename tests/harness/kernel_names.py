"""Kernel functions whose names differ between the kernels under test."""
from harness import TRACEFS


def first_traceable(*names):
    listed = set((TRACEFS / "available_filter_functions").read_text().splitlines())
    return next(name for name in names if name in listed)


def file_opener():
    """What do_sys_openat2() calls once to look a path up and open it."""
    return first_traceable("do_filp_open", "do_file_open")
