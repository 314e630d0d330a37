"""The guests that cases run in, each a kernel on a machine, and which case runs in which."""
from typing import NamedTuple


class Kernel(NamedTuple):
    options: str  # of scripts/guest
    features: str  # what a case can ask for with needs=
    runs: str  # unless asked for more: "all" cases, those for "everywhere", or those that "name" it
    slowness: float = 1


KERNELS = {
    "6.12": Kernel("-k 6.12", "x86 bpf", "all"),
    "newest": Kernel("-k newest", "x86 bpf preemption", "all"),
    "newest-rt": Kernel("-k newest-rt", "x86 bpf preemption", "everywhere", 1.5),
    "6.12-full": Kernel("-k 6.12 -b preempt=full", "x86 bpf preemption", "everywhere"),
    "6.1": Kernel("-k 6.1", "x86 bpf", "everywhere"),
    "5.10": Kernel("-k 5.10", "x86", "everywhere"),
    "arm64": Kernel("-k 6.12-arm64", "arm64 bpf pmu", "everywhere", 1.5),
    "6.1-arm64": Kernel("-k 6.1-arm64", "arm64 pmu", "name", 1.5),
}

# The options of scripts/guest for each machine.
MACHINES = {
    "duo": "-c 2",
    "icount": "-i",
    "quad": "-c 4 -s 2",
    "parallel": "-c 4 -p",
    "wide": "-c 1 -C 40",
}

# On these kernels, the duo's cases for everywhere run a second time on CPUs that really race.
RACED_KERNELS = ("6.12", "newest")


def can_run(case, kernel):
    features = KERNELS[kernel].features.split()
    if not all(need in features for need in case.needs):
        return False
    return kernel in case.kernels if case.kernels else KERNELS[kernel].runs != "name"


def runs_by_default(case, kernel):
    return kernel in case.kernels + case.also or case.everywhere or KERNELS[kernel].runs == "all"


def machines_of(case, raced):
    if raced and case.everywhere and "duo" in case.machines:
        return {*case.machines, "parallel"}
    return set(case.machines)


def runs_sanitized(case, kernel, machine):
    """The cases for everywhere try the kernel's side, and add little for sanitizers to see."""
    return kernel == "6.12" and machine != "parallel" and not case.everywhere
