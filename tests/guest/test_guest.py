"""The guests and the runner are what the other cases take them for."""
import json
import os
import re
from pathlib import Path
from unittest import mock

from harness import (ARCH, BUILD, HAS_BPF, HAS_GRAPH_INSTANCES, HAS_KPROBE_MULTI, KERNEL, TRACEFS,
                     between, case, cases, driver, equal, matrix, preempts, run, syscall_function,
                     workload)


@case(everywhere=True)
def test_kernel_has_the_features_that_the_matrix_says():
    assert "function_graph" in (TRACEFS / "available_tracers").read_text()
    assert syscall_function("getpgid") in (TRACEFS / "available_filter_functions").read_text()
    name = os.environ["PTOOL_KERNEL"]
    has = {ARCH: True, "bpf": HAS_BPF, "preemption": preempts(), "voluntary": not preempts(),
           "instances": HAS_GRAPH_INSTANCES, "multi": HAS_KPROBE_MULTI,
           "non-rt": "PREEMPT_RT" not in os.uname().version,
           "pmu": any(Path("/sys/bus/event_source/devices").glob("*/events/cpu_cycles"))}
    equal({feature for feature in has if has[feature]}, set(matrix.KERNELS[name].features.split()))
    assert KERNEL > (6, 12) or not name.startswith("newest")


@case(machine="icount")
def test_counted_clock_is_exact():
    for line in run(workload("calls"), "sleeps", 3, 40).stdout.split():
        between(int(line), 40_000_000, 40_400_000)


@case(machine="parallel", kernels=["6.12"])
def test_parallel_machine_has_all_its_cpus():
    equal(os.sched_getaffinity(0), {0, 1, 2, 3})


@case(machine="wide", kernels=["6.12"])
def test_wide_machine_has_offline_cpus():
    equal((Path("/sys/devices/system/cpu/possible").read_text(), os.cpu_count()), ("0-39\n", 1))


def reports_on(*names):
    """What the runner says of those cases of tests/faulty, without their times."""
    known = {found.name.removeprefix("runner."): found for found in cases.find("faulty")}
    lines = []
    driver.run("faulty", [known[name] for name in names], driver.environment(BUILD), lines.append)
    return [re.sub(r" \(\S+ s\)$", "", line) for line in lines]


@case(kernels=["6.12"], live_lists=True)
def test_runner_stops_a_case_at_its_limit_and_leaves_no_process():
    equal(reports_on("leaves_processes", "finds_none", "hangs", "finds_none"),
          ["ok runner.leaves_processes", "ok runner.finds_none",
           "FAIL runner.hangs ran past its limit of 5 s", "ok runner.finds_none"])


@case(kernels=["6.12"], live_lists=True)
def test_runner_fails_a_case_that_warns_or_leaves_a_setting():
    depth = TRACEFS / "max_graph_depth"
    try:
        said = "\n".join(reports_on("warns", "shows_its_environment", "leaves_a_setting"))
    finally:
        depth.write_text("0")
    assert re.fullmatch(r"(?s)FAIL runner.warns\n.*the kernel warned:\n.*made_up.*"
                        r"\nok runner.shows_its_environment\n"
                        r"FAIL runner.leaves_a_setting\n.*max_graph_depth.*", said), said


@case(kernels=["6.12"], live_lists=True)
def test_runner_hides_the_callers_environment():
    with mock.patch.dict(os.environ, NO_COLOR="1"):
        seen = json.loads(reports_on("shows_its_environment")[0])
    equal(set(seen), {"HOME", *driver.environment(BUILD)})
