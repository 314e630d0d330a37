"""Finds the kernel's complaints of bugs in its log."""
import ctypes
import re

SYSLOG_ACTION_READ_CLEAR = 4
COMPLAINT = re.compile(r"^.*?\] ((WARNING|BUG|UBSAN): |-+\[ cut here)", re.MULTILINE)


def take():
    """What the kernel has logged since the last call."""
    text = ctypes.create_string_buffer(1 << 18)
    size = ctypes.CDLL(None).klogctl(SYSLOG_ACTION_READ_CLEAR, text, len(text))
    assert size >= 0, "cannot read the kernel's log"
    return text.raw[:size].decode(errors="replace")


def assert_no_warning():
    log = take()
    if complaint := COMPLAINT.search(log):
        lines = log[complaint.start():].splitlines()
        raise AssertionError("\n".join(["the kernel warned:", *lines[:45]]))
