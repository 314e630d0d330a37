"""ptool trace as people use it: behind a pager, and with several kinds of filter at once."""
import re

from harness import (PTOOL, TIMEOUT, case, equal, kernel_state, start, syscall_function, wait_for,
                     workload)
from harness.kernel_names import file_opener
from harness.tracefs import journals

OPENAT = syscall_function("openat")
OPENS = 4000


@case("icount")
def test_combined_filters_behind_a_paused_pager():
    """The kernel is given back before anything is read. -G and -g act though -T omits them."""
    before = kernel_state.snapshot()
    with start(PTOOL, "trace", "-m", "1M", "-G", OPENAT, "-g", file_opener(),
               "-T", "fd_install", "-T", "path_openat", "-T", syscall_function("close"),
               workload("steps"), "await", "waiting", "opens", OPENS) as tool:
        wait_for(journals, "the run to begin")
        print(file=tool.stdin, flush=True)
        wait_for(lambda: not journals(), "the run to end")
        kernel_state.assert_restored(before)
        equal(tool.poll(), None)
        text, said = tool.communicate(timeout=TIMEOUT)
    equal((tool.returncode, said), (0, ""))
    equal(re.findall(r"\|  (\w+)\(", text), ["fd_install"] * OPENS)
