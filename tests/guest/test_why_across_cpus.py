"""latency --why names the culprit of a wait in which two CPUs have a part."""
import json
from pathlib import Path

from harness import case, equal, ptool, syscall_function, workload
from harness.latency import READV, calls, checked

NEEDS = "bpf"
MS = 1_000_000


def explained(function: str, *mode: object) -> tuple[dict, str]:
    """The function's series, and what the workload printed."""
    done = ptool("latency", "--why", "-T", function, "-o", "why.json",
                 workload("across_cpus"), *mode)
    series, = checked(json.loads(Path("why.json").read_text()), None)["series"]
    return series, done.stdout


def blamed(series: dict, cause: str, comm: str, role: str) -> int:
    return sum(place["ns"] for place in series["why"]["all"]["places"] if place["cause"] == cause
               and {"comm": comm, "role": role}.items() <= place.get("by", {}).items())


@case("parallel")
def test_a_spin_on_a_kernel_lock_names_the_holder() -> None:
    series, off_cpu_ns = explained(syscall_function("ioctl"), "spin", 30)
    equal(calls(series), (30, 0, 0))
    # More than the caller can have slept, so it spun for the rest.
    assert blamed(series, "lock", "holder", "held_lock") > int(off_cpu_ns), series["why"]


@case("parallel")
def test_a_wait_that_migrates_blames_the_first_cpus_task() -> None:
    series, _ = explained(READV, "migrate", 30)
    equal(calls(series), (1, 0, 0))
    assert blamed(series, "runqueue", "hog", "had_cpu") > 25 * MS, series["why"]
