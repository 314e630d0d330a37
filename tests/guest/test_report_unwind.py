"""Unwound stacks below the kernel's, and on arm64."""
import re

from harness import case, ptool, workload
from harness.reports import folded


@case(kernels=["6.12", "newest", "arm64"])
def test_user_frames_lead_into_the_kernel():
    ptool("record", "-e", "cpu-clock", "-F", 1000, "--call-graph", "dwarf", workload("stacks"), 150)
    stacks = folded(ptool("report", "--format", "folded").stdout)
    for pattern in ("recursing;descend;descend;descend;descend;spin",
                    r"inlining;outer \(inlined\);inner \(inlined\);spin",
                    "sorting;.*qsort.*;compare;spin",
                    "timing;.*clock_gettime.*;(.vdso.|__vdso_.*|__kernel_.*)",
                    "signalling;.*(raise|gsignal).*;on_signal;spin",
                    "signalling;.*(raise|gsignal).*;(do_syscall_64|el0_svc);.*"):
        assert any(re.fullmatch("stacks;_start;.*;main;repeat;" + pattern, stack)
                   for stack in stacks), (pattern, stacks)
    # On arm64 neither the PLT nor the vDSO has CFI, and neither makes a frame.
    for stack in stacks:
        if re.search(r"clock_gettime@plt|__(vdso|kernel)_clock_gettime", stack):
            assert re.match(r"stacks;_start;.*;main;repeat;(timing|_*clock);.*clock_gettime",
                            stack), stack
            assert not re.search(r";(timing|_*clock);__(vdso|kernel)", stack), stack
