"""Many kernel functions at once, where their returns share one pool."""
import re

from harness import case, equal
from harness.latency import KERNEL_CALLS, by_name, calls, latency

NEEDS = "bpf"


@case(kernels=["6.12"])
def test_shared_pool_holds_many_sleeping_calls():
    """By itself the kernel would make room for 4 calls a function on two CPUs."""
    found = latency("kprobe", "-v", "-T", "vfs_*", KERNEL_CALLS, "sleepers", 600)
    series = by_name(found)
    assert 4 * len(series) < 600, len(series)
    assert re.search(r"kprobe.multi to \d+ returns", found["stderr"]), found["stderr"]
    equal(calls(series["vfs_readv"]), (600, 0, 0))
