"""Stacks unwound from copies of their bytes, and callers in text, with perf as the judge."""
import collections
import contextlib
import os
import re
import shutil
import socket
from pathlib import Path

from harness import PTOOL, Skip, case, equal, ptool, run, start, wait_for, workload
from harness.reports import perf, perf_record
from harness.stacks import assert_same, graph_lines, our_stacks, perf_stacks, time_within

PERIOD = 500_000
SAMPLING = ("-e", "cpu-clock:u", "-c", PERIOD)
RECORDERS = ("ptool", "perf")
STACKS = workload("stacks")


def record(recorder, *arguments, method="dwarf"):
    os.environ["LD_BIND_NOW"] = "1"  # so that the loader runs only before main and after it
    if recorder == "perf":
        return perf_record(*SAMPLING, "--call-graph", method, "--user-callchains", *arguments)
    perf_record(*SAMPLING, "true", path="probe.data")
    ptool("record", *SAMPLING, "--call-graph", method, *arguments)
    return "perf.data"


def after_main(stacks):
    return {";".join(stack[stack.index("main"):]) for stack in stacks if "main" in stack}


@case(each=RECORDERS)
def test_stacks_without_frame_pointers(recorder):
    path = record(recorder, STACKS, 40)
    options = "--no-inline", *time_within(path, "repeat")
    plain = our_stacks(path, PERIOD, *options)
    assert_same(plain, perf_stacks(path, *options))
    assert all(stack[1] == "_start" for stack in plain if "spin" in stack), plain
    found = after_main(our_stacks(path, PERIOD))
    for pattern in ("recursing;descend;descend;descend;descend;spin",
                    r"inlining;outer \(inlined\);inner \(inlined\);spin",
                    "sorting;.*qsort.*;compare;spin", "signalling;.*raise.*;on_signal;spin",
                    "timing;.*clock_gettime.*;(__vdso_.*|.unnamed.)"):
        assert any(re.fullmatch("main;repeat;" + pattern, stack) for stack in found), found
    inlined = {stack for stack in found if ";inlining" in stack}
    equal(inlined, {stack for stack in after_main(perf_stacks(path)) if ";inlining" in stack})


def test_stacks_of_a_compressed_recording_and_of_a_cut_one():
    path = record("perf", "-z", STACKS, 10)
    options = "--no-inline", *time_within(path, "repeat")
    assert_same(our_stacks(path, PERIOD, *options), perf_stacks(path, *options))
    # With several CPUs, the first half could hold samples without the records of their mappings.
    cpus = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cpus)})
    try:
        whole = our_stacks(record("ptool", STACKS, 10), PERIOD)
    finally:
        os.sched_setaffinity(0, cpus)
    os.truncate(path, os.path.getsize(path) // 2)
    half = our_stacks(path, PERIOD)
    assert half and half < whole, half


@case(each=("perf.data", "bare"))
def test_a_file_that_is_cut_during_the_report(victim):
    """The report waits for a debuginfod, which is the case itself, until the file is cut."""
    run("objcopy", "--strip-all", STACKS, "bare")
    record("ptool", "-N", "-D", 20, "./bare", 100, 1)
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(30)
        os.environ.update(HOME=os.getcwd(), no_proxy="*", DEBUGINFOD_CACHE_PATH="cache",
                          DEBUGINFOD_URLS=f"http://127.0.0.1:{server.getsockname()[1]}")
        with start(PTOOL, "report", "-i", "perf.data", "-o", "out.folded") as reporter:
            connection, _ = server.accept()
            os.truncate(victim, 0)
            server.close()
            connection.close()
            said = reporter.communicate()[1]
    equal(reporter.returncode, 125)
    what = "the recording" if victim == "perf.data" else "a binary or its debug file"
    assert f"{what} was cut short" in said and not Path("out.folded").exists(), said


def test_debug_frame_in_a_compressed_debug_file():
    program = workload("stacks-debug-frame")
    run("objcopy", "--only-keep-debug", "--compress-debug-sections", program, "bare.debug")
    run("objcopy", "--strip-debug", "--add-gnu-debuglink=bare.debug", program, "bare")
    path = record("ptool", "./bare", 20, 2)
    whole = {"main;repeat;recursing;descend;descend;spin",
             "main;repeat;inlining;outer (inlined);inner (inlined);spin"}
    assert whole <= after_main(our_stacks(path, PERIOD))
    Path("bare.debug").unlink()
    assert not after_main(our_stacks(path, PERIOD)) & whole


def test_frame_pointers_lead_through_code_without_cfi():
    run("objcopy", "--strip-debug", "-R", ".eh_frame", "-R", ".eh_frame_hdr", workload("hotspots"),
        "bare")
    stacks = our_stacks(record("ptool", "./bare", 10), PERIOD)
    assert any(stack[1] == "_start" and stack[-3:] == ("main", "hot_caller", "hot_leaf")
               for stack in stacks), stacks


def test_a_short_copy_gives_the_innermost_frames():
    stacks = our_stacks(record("ptool", STACKS, 20, 1, method=" DWARF, 41 "), PERIOD)
    spins = {stack[1:] for stack in stacks if stack[-1] == "spin"}
    assert spins and all(stack[-3:] == ("descend", "descend", "spin") and "main" not in stack
                         for stack in spins), spins


@contextlib.contextmanager
def redis():
    """A server of its own, on a socket in the case's folder."""
    if not shutil.which("redis-server"):
        raise Skip("redis-server is not here; scripts/test fetches it")
    with start("redis-server", "--port", 0, "--unixsocket", "socket", "--save", "",
               "--logfile", "log") as server:
        try:
            wait_for(lambda: Path("socket").exists() or server.poll(), "redis to listen")
            yield server
        finally:
            server.kill()


def named_rows(text):
    """An address is no name: perf has a row for it in each process, and as a caller another."""
    return collections.Counter({row: count for row, count in graph_lines(text).items()
                                if "ADDRESS" not in row})


@case(each=RECORDERS)
def test_stacks_of_redis(recorder):
    with redis() as server:
        path = record(recorder, "-p", server.pid, "--", "redis-benchmark", "-s", "socket", "-q",
                      "-n", 30000, "-P", 16, "-t", "set,get,lpush,zadd,lrange_100")
    ours = our_stacks(path, PERIOD, "--no-inline")
    assert_same(ours, perf_stacks(path, "--no-inline"))
    whole = sum(count for stack, count in ours.items()
                if stack[1] == "_start" and "aeMain" in stack and "processCommand" in stack)
    assert whole > ours.total() // 4 > 10, ours
    options = "--stdio", "--no-inline", "--children", "-g", "none"
    assert_same(named_rows(ptool("report", *options).stdout),
                named_rows(perf("report", "-i", path, *options).stdout))


@case(each=RECORDERS)
def test_callers_are_perfs(recorder):
    # Without signals: perf makes two functions of the code that a handler returns to.
    path = record(recorder, STACKS, 30, 4)
    common = "--no-inline", *time_within(path, "repeat")
    for options in (["--children"], ["-g", "callee"], ["--no-children", "-g", "caller"],
                    ["--no-children", "-g", "graph,5,callee", "--sort", "sym"],
                    ["--children", "-n", "--sort", "dso"]):
        theirs = perf("report", "-i", path, "--stdio", *common, *options).stdout
        ours = ptool("report", *common, *options).stdout
        assert_same(graph_lines(ours), graph_lines(theirs))
