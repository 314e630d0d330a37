"""What profile --prog decides before it touches BPF."""
import glob
import re
import shutil

from harness import Skip, case, equal, ptool, refused, run

PERF_NAMES = {"cycles": "cycles", "instructions": "instructions", "l1d_loads": "L1-dcache-loads",
              "llc_misses": "LLC-load-misses", "itlb_misses": "iTLB-load-misses",
              "dtlb_misses": "dTLB-load-misses"}
FIELDS = ("type", "config", "exclude_user", "exclude_hv")
NO_PROGRAM = ("--prog", "2147483647")


def fields(text):
    """The first value of each, where both tools leave out or print a zero."""
    found = (re.search(rf"\b{name} +(\w+)", text) for name in FIELDS)
    return [int(match[1], 0) if match else 0 for match in found]


@case(each=PERF_NAMES)
def test_attributes_are_those_of_perf(metric):
    if not shutil.which("perf"):
        raise Skip("perf is not installed")
    log = run("perf", "stat", "-vv", "-e", PERF_NAMES[metric] + ":k", "true", status=None).stderr
    ours = ptool("profile", "-v", *NO_PROGRAM, "-e", metric, status=125).stderr
    equal(fields(ours.split(f"metric {metric}:")[1].splitlines()[0]),
          fields(log.split("perf_event_attr:")[1].split("---")[0]))


def test_a_hardware_metric_without_a_pmu():
    if glob.glob("/sys/bus/event_source/devices/cpu") + glob.glob("/sys/bus/*/devices/*/cpus"):
        raise Skip("this machine has a PMU")
    refused("profile", *NO_PROGRAM, "-e", "cpu-clock,llc_misses",
            says=["llc_misses", "no PMU", "-e cpu-clock"])


def test_bad_usage():
    refused("profile", *NO_PROGRAM, "-e", "cycles,instructions,l1d_loads", "-e", "cs,faults",
            says=["at most 4", "share hardware counters"])
    refused("profile", *NO_PROGRAM, "-e", "cpu-clok", says=["-e", "did you mean cpu-clock"])
    refused("profile", "-e", "cpu-clock", "true", says=["--prog"])
    refused("profile", *NO_PROGRAM, "-o", "page.html", says=["html", "json"])
    refused("profile", *NO_PROGRAM, "-p", "1", says=["whole machine"])
