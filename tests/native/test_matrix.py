"""The default choice of guest cases leaves out no case, and no engine of any kernel."""
from harness import ENGINES, cases, equal, matrix


def by_default(kernel):
    return [case for machine in matrix.MACHINES
            for case in matrix.by_default(cases.find("guest"), kernel, machine)]


def test_every_case_runs_somewhere():
    run = {case.name for kernel in matrix.KERNELS for case in by_default(kernel)}
    equal({case.name for case in cases.find("guest")} - run, set())


def test_each_kernel_gets_each_counting_case_and_each_engine():
    for name, kernel in matrix.KERNELS.items():
        if kernel.runs == "name":
            continue
        chosen = by_default(name)
        due = {matrix.function_of(case) for case in cases.find("guest")
               if case.everywhere and matrix.can_run(case, name)}
        equal(due - {matrix.function_of(case) for case in chosen}, set())
        engines = {case.name.partition(":")[2] for case in chosen} & set(ENGINES)
        expected = set(ENGINES) if "bpf" in kernel.features else {"ftrace"}
        equal(engines, expected if "voluntary" in kernel.features else expected - {"fentry"})
