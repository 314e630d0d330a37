"""The kernel forms and splits huge pages at times of its own, which would disturb some cases."""
import contextlib
import ctypes
from pathlib import Path
from typing import Iterator

from harness import equal

PR_SET_THP_DISABLE = 41
KHUGEPAGED_SLEEP = Path("/sys/kernel/mm/transparent_hugepage/khugepaged/scan_sleep_millisecs")
DAY_MS = 24 * 3600 * 1000


def stop_collapsing() -> None:
    """khugepaged takes a CPU for milliseconds, in which a probe cannot read the pages it moves."""
    if KHUGEPAGED_SLEEP.exists():  # not under PREEMPT_RT
        KHUGEPAGED_SLEEP.write_text(str(DAY_MS))


def set_disabled(value: bool) -> None:
    arguments = map(ctypes.c_ulong, (value, 0, 0, 0))
    equal(ctypes.CDLL(None).prctl(PR_SET_THP_DISABLE, *arguments), 0)


@contextlib.contextmanager
def disabled() -> Iterator[None]:
    """The processes that the block or the decorated function starts never get any."""
    set_disabled(True)
    try:
        yield
    finally:
        set_disabled(False)
