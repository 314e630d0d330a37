"""Functions of programs and libraries: right counts, and a target that behaves as it does alone."""
import os
import shutil
from pathlib import Path

from harness import BUILD, case, equal, refused, workload
from harness.latency import Live, by_name, calls, latency, release, timed, timing, waiting

NEEDS = "bpf"
USER_CALLS = workload("user_calls")
THROWS = workload("user_throws")
LIBC = os.path.realpath(f"/lib/{os.uname().machine}-linux-gnu/libc.so.6")


@case(also=["6.1", "arm64"])
def test_every_shape_of_function():
    """The program runs twice, the second time on a stack of its own making.

    Nothing shows that the last call which a longjmp leaves there is not just suspended.
    """
    shapes = "empty tail branch import pointer loop locked cold table ifunc entered".split()
    _, counts = timed(USER_CALLS, ["timed_*", "data_inside"],
                      "sh", "-c", f"{USER_CALLS}; {USER_CALLS} elsewhere")
    equal(counts, {
        **{f"timed_{shape}": (20, 0, 0) for shape in shapes}, "data_inside": (20, 0, 0),
        "timed_split": (40, 0, 0), "timed_deep": (2000, 0, 0), "timed_longjmp": (10, 9, 1),
        "timed_shared": (160, 0, 0)})


@case(also=["arm64"])
def test_exceptions_are_still_caught():
    output, counts = timed(THROWS, ["shop::buy", "shop::haggle", "shop::weigh<int>"], THROWS)
    equal(output, "caught 10\n")
    equal(counts, {"shop::buy(int)": (10, 10, 0), "shop::buy(char const*)": (3, 0, 0),
                   "shop::haggle": (20, 0, 0), "shop::weigh<int>": (3, 0, 0)})


@case(also=["arm64"])
def test_coroutines():
    program = workload("coroutines")
    output, counts = timed(program, ["work", "outer", "stays"], "sh", "-c",
                           f"for stacks in heap arrays threads; do {program} $stacks; done")
    equal(output, "26500\n" * 3)
    equal(counts, {"work": (3000, 0, 0), "outer": (3000, 0, 0), "stays": (0, 0, 3)})


def test_why_says_that_it_cannot_follow_a_coroutine():
    program = workload("coroutines")
    found = latency(None, "--why", "-T", f"{program}:work", program)
    series, = found["series"]
    assert "cannot attribute the time of 1000 calls" in found["stderr"], found["stderr"]
    equal(series["why"]["all"]["causes"]["sleep"], series["total_ns"])


def test_slow_calls_show_inlined_callers():
    program = workload("stacks")
    found = latency(None, "-T", f"{program}:spin", "--slowest", 100, program, 1, 2)
    stacks = [";".join(call["user_stack"]) for call in found["series"][0]["slowest"]]
    assert any("inner (inlined);outer (inlined);inlining;" in stack for stack in stacks), stacks


def test_a_tail_call_is_part_of_the_call():
    series = by_name(latency(None, "-T", f"{USER_CALLS}:slow_*", USER_CALLS, "naps"))
    for name, ms in (("slow_tail", 20), ("slow_import", 30), ("slow_pointer", 40)):
        one = series[f"{USER_CALLS}:{name}"]
        equal(calls(one), (3, 0, 0))
        assert one["min_ns"] >= ms * 10**6, one


def test_the_libraries_of_another_mount_namespace():
    """The target's program and libc exist only in its own namespace, and libc is deleted."""
    os.mkdir("own")
    target = waiting("unshare", "-m", "sh", "-ec",
                     f"mount -t tmpfs none own; cp {USER_CALLS} own/app; cp {LIBC} own/libc.so.6;"
                     "LD_LIBRARY_PATH=$PWD/own exec own/app library")
    os.unlink(f"/proc/{target.pid}/root{os.getcwd()}/own/libc.so.6")
    live = Live(None, "-p", target.pid, "--slowest", 1,
                *timing("libc:malloc", "libc:strlen", f"{os.getcwd()}/own/app:timed_import",
                        f"/proc/{target.pid}/exe:timed_tail"))
    release(target)
    found = live.finish()["series"]
    equal([calls(series) for series in found], [(100, 0, 0)] * 4)
    equal(found[-1]["slowest"][0]["stack"][0], "library")


def test_a_process_whose_main_thread_has_exited():
    target = waiting(USER_CALLS, "headless")
    live = Live(None, "-p", target.pid, "-T", "libc:malloc", "--slowest", 1)
    print(file=target.stdin, flush=True)
    equal(target.stdout.readline(), "done\n")
    series, = live.finish()["series"]
    release(target)
    equal((calls(series), series["slowest"][0]["stack"][0]), ((100, 0, 0), "library"))


def test_the_library_that_the_command_loads():
    os.mkdir("lib")
    shutil.copy(LIBC, "lib/libc.so.6")
    measured = latency(None, "-T", "libc:labs", USER_CALLS,
                       env={**os.environ, "LD_LIBRARY_PATH": "lib"})
    equal(calls(measured["series"][0]), (10, 0, 0))


def test_a_caller_in_a_library_is_named_after_the_command_has_exited():
    measured = latency(None, "-T", f"{THROWS}:main", "--slowest", 1, THROWS)
    assert "libc" in measured["series"][0]["slowest"][0]["stack"][0], measured


def test_a_program_that_is_replaced_between_runs_is_timed_in_each():
    shutil.copy(USER_CALLS, "app")
    measured = latency(None, "-T", "./app:timed_empty", "--repeat", 2,
                       "sh", "-c", "./app; cp app next; mv next app")
    equal([calls(each["series"][0]) for each in measured["runs"]], [(10, 0, 0)] * 2)
    equal(measured["stderr"].count("./app was replaced or moved during the run"), 2)


def test_what_is_unsafe_is_refused_before_the_start():
    for spec, why in [("libc:gettimeofday", "vDSO"), (f"{USER_CALLS}:unsafe_entry", "first"),
                      (f"{BUILD}/tests/go/stripped:*", "the limit is 4096")]:
        refused("latency", "-T", spec, "touch", "started", says=[spec, why])
    assert not Path("started").exists()
