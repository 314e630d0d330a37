"""The guest itself is what the other cases take it for."""
from harness import TRACEFS, between, case, run, workload


def test_has_function_graph():
    assert "function_graph" in (TRACEFS / "available_tracers").read_text()


@case(machine="icount")
def test_counted_clock_is_exact():
    for line in run(workload("calls"), "sleeps", 3, 40).stdout.split():
        between(int(line), 40_000_000, 40_400_000)
