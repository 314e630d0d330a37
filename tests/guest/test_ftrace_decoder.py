"""What the decoder of function_graph records has to work out for itself."""
from harness import equal
from harness.latency import KERNEL_CALLS, calls, latency


def test_call_that_returns_under_another_id():
    """A thread that calls execve takes the id of its process on the way."""
    found = latency("ftrace", "-T", "__x64_sys_execve", KERNEL_CALLS, "thread-exec", 1)
    equal(calls(found["series"][0]), (2, 0, 0))
