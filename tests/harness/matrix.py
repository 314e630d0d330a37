"""The guests that cases run in, each a kernel on a machine, and which case runs in which."""
import itertools
import zlib
from typing import NamedTuple


class Kernel(NamedTuple):
    options: str  # of scripts/guest
    features: str  # what a case can ask for with needs=
    runs: str  # unless asked for more: "all" cases, those for "everywhere", or those that "name" it
    slowness: float = 1


KERNELS = {
    "6.12": Kernel("-k 6.12", "x86 bpf instances multi voluntary non-rt", "all"),
    "newest": Kernel("-k newest", "x86 bpf instances multi preemption non-rt", "all"),
    "newest-rt": Kernel("-k newest-rt", "x86 bpf instances multi preemption", "everywhere", 1.5),
    "6.12-full": Kernel("-k 6.12 -b preempt=full", "x86 bpf instances multi preemption non-rt",
                        "everywhere"),
    "6.1": Kernel("-k 6.1", "x86 bpf voluntary non-rt", "everywhere"),
    "5.10": Kernel("-k 5.10", "x86 voluntary non-rt", "everywhere"),
    "arm64": Kernel("-k 6.12-arm64", "arm64 bpf instances pmu voluntary non-rt", "everywhere", 1.5),
    "6.1-arm64": Kernel("-k 6.1-arm64", "arm64 pmu voluntary non-rt", "name", 1.5),
}

# The options of scripts/guest for each machine.
MACHINES = {
    "duo": "-c 2",
    "icount": "-i",
    "quad": "-c 4 -s 2",
    "parallel": "-c 4 -p",
    "wide": "-c 1 -C 40",
    "lockdown": "-c 1 -b lockdown=confidentiality",
}

# On these kernels, the duo's cases for everywhere run a second time on CPUs that really race.
RACED_KERNELS = ("newest",)

# These meet each engine and most of ptool's code. The rest mainly try the kernel's side.
SANITIZED = ("latency_views.", "prog.", "user_functions.", "trace.", "record.", "results.")


def slowness(kernel, machine, sanitized):
    """Roughly how long a case takes in a guest, next to one on 6.12 and the duo."""
    return KERNELS[kernel].slowness * (2 if machine == "icount" else 1) * (2 if sanitized else 1)


def can_run(case, kernel):
    features = KERNELS[kernel].features.split()
    if not all(need in features for need in case.needs):
        return False
    return kernel in case.kernels if case.kernels else KERNELS[kernel].runs != "name"


def possible(cases, kernel, machine, raced=False):
    """All that can run in a guest. With raced, the duo's cases for everywhere run in parallel."""
    return [case for case in cases if can_run(case, kernel)
            and (machine in case.machines or (raced and is_raced_on(case, machine)))]


def is_raced_on(case, machine):
    return machine == "parallel" and case.everywhere and "duo" in case.machines


def function_of(case):
    return case.name.partition(":")[0]


def by_function(cases):
    return [list(variants) for _, variants in itertools.groupby(cases, function_of)]


def one_of(variants, kernel):
    """The choice varies with function and kernel, so that each kernel still meets each engine."""
    turn = zlib.crc32(function_of(variants[0]).encode()) + list(KERNELS).index(kernel)
    return variants[turn % len(variants)]


def by_default(cases, kernel, machine):
    """What scripts/test runs in a guest."""
    def in_full(case):
        return machine in case.machines and (KERNELS[kernel].runs == "all"
                                             or kernel in case.kernels + case.also)

    chosen = []
    for variants in by_function(possible(cases, kernel, machine, kernel in RACED_KERNELS)):
        if in_full(variants[0]):
            chosen += variants
        elif variants[0].everywhere:
            chosen.append(one_of(variants, kernel))
    return chosen


def sanitized(cases, kernel, machine):
    """What CI runs in a guest on the sanitized build."""
    if kernel != "6.12" or machine != "duo":
        return []
    return [one_of(variants, kernel) for variants in by_function(possible(cases, kernel, machine))
            if variants[0].name.startswith(SANITIZED)]
