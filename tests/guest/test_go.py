"""Functions of Go programs, whose calls move between stacks and threads.

Go's collector splits huge pages, and a call whose probe meets one at that moment is missed.
"""
import time

from harness import BUILD, case, equal, huge_pages
from harness.latency import Live, by_name, calls, latency, release, timed, timing, waiting

NEEDS = "bpf"
STRIPPED, WITH_C = BUILD / "tests/go/stripped", BUILD / "tests/go/with_c"


@huge_pages.disabled()
def check_stripped_program():
    expected = {
        "main.descend": (4000, 0, 0), "main.spin": (8, 0, 0), "main.survive": (10, 0, 0),
        "main.fail": (5, 5, 0), "main.leave": (0, 3, 0), "main.stay": (0, 0, 1),
        "main.choose": (10, 0, 0), "main.(*counter).add": (10, 0, 0),
        "main.coldStart[...]": (20, 0, 0), "main.handle": (100, 0, 0),
        "net/http.HandlerFunc.ServeHTTP": (100, 0, 0)}
    _, counts = timed(STRIPPED, expected, "sh", "-c", f"{STRIPPED} shapes; {STRIPPED} serve")
    equal(counts, expected)


@case(machine="parallel", kernels=["6.12"])
def test_goroutines_on_parallel_cpus():
    check_stripped_program()


@case(kernels=["arm64"])
def test_goroutines_on_arm64():
    check_stripped_program()


@huge_pages.disabled()
def test_go_calls_c_which_calls_go():
    equal(timed(WITH_C, ["fromGo", "main.fromC", "main._Cfunc_fromGo"], WITH_C, "cgo"),
          ("crossed\n", {"fromGo": (40, 0, 0), "main.fromC": (40, 0, 0),
                         "main._Cfunc_fromGo": (40, 0, 0)}))


@case(also=["6.1"])
@huge_pages.disabled()
def test_why_follows_a_goroutine_off_its_thread():
    """Each call waits for 50 ms. While parks() does, another goroutine keeps its thread busy."""
    measured = latency(None, "--why", *timing(f"{WITH_C}:main.parks", f"{WITH_C}:main.blocks"),
                       WITH_C, "waits")
    assert "cannot attribute" not in measured["stderr"], measured["stderr"]
    for series in by_name(measured).values():
        equal(calls(series), (3, 0, 0))
        causes = series["why"]["all"]["causes"]
        equal(sum(causes.values()), series["total_ns"])
        assert causes["sleep"] >= 3 * 45 * 10**6, causes


@huge_pages.disabled()
def test_a_parked_goroutine_is_shown_as_stuck():
    target = waiting(WITH_C, "stuck")
    live = Live(None, "-p", target.pid, "--slowest", 1, "-T", f"{WITH_C}:main.stay")
    print(file=target.stdin, flush=True)
    equal(target.stdout.readline(), "inside\n")
    time.sleep(0.05)  # a call of under 10 ms is not stuck
    series, = live.finish()["series"]
    release(target)
    call, = series["slowest"]
    equal((calls(series), call["unfinished"], call["pid"]), ((0, 0, 1), True, target.pid))
    assert call["stack"][0].startswith("main.stuck"), call
