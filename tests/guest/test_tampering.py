"""When someone else silences an engine, the result keeps what it had, and says what happened.

To keep the suite short, a case that is the same on every kernel names just one or two.
"""
import contextlib
import ctypes
import json
import os
import re
import signal
from pathlib import Path

from harness import (ENGINES, PTOOL, TIMEOUT, TRACEFS, case, equal, kernel_state, ptool, refused,
                     run, start, wait_for)
from harness.latency import CALLS, GETPGID, Live, calls, latency
from harness.tracefs import put, settings

FTRACE_ENABLED = "/proc/sys/kernel/ftrace_enabled"
KPROBES_ENABLED = "/sys/kernel/debug/kprobes/enabled"
BPF_LINK_GET_FD_BY_ID, BPF_LINK_DETACH = 30, 34
SMALL = ("-m", "1M")


def own_folder():
    return next(TRACEFS.glob("instances/ptool_*"), TRACEFS)


def waiting_and_read(stats):
    figures = dict(line.split(":") for line in stats.read_text().splitlines())
    return int(figures["entries"]), int(figures["read events"])


def wait_until_read(stats):
    """ptool's own task switches keep coming, so a CPU's buffer need never be empty."""
    written = sum(waiting_and_read(stats))

    def caught_up():
        waiting, read = waiting_and_read(stats)
        return not waiting or read >= written
    wait_for(caught_up, "the first calls to be read")


def halfway(*arguments):
    """A run whose command has made 100 calls. It makes 100 more when it gets a line."""
    process = start(PTOOL, *arguments, "-T", GETPGID, "sh", "-c",
                    f"{CALLS} loop 100; {CALLS} await loop 100; echo done")
    equal(process.stdout.readline(), "ready\n")
    if "-m" in arguments:
        for stats in own_folder().glob("per_cpu/*/stats"):
            wait_until_read(stats)
    return process


def second_half(process):
    print(file=process.stdin, flush=True)
    equal(process.stdout.readline(), "done\n")


@contextlib.contextmanager
def unseen_by(process):
    """What happens in the block is over before ptool can look."""
    process.send_signal(signal.SIGSTOP)
    os.waitid(os.P_PID, process.pid, os.WSTOPPED)
    yield
    process.send_signal(signal.SIGCONT)


def assert_cut_short(process, cause):
    said = process.communicate(timeout=TIMEOUT)[1]
    equal(process.returncode, 125)
    assert "cut short" in said and cause in said.splitlines()[-1], said


def assert_kept_first_half(process, cause):
    assert_cut_short(process, cause)
    found = json.loads(Path("cut.json").read_text())
    assert cause in found["cut_short"], found["cut_short"]
    equal(calls(found["series"][0]), (100, 0, 0))
    return found


def take_records():
    pipe = os.open(own_folder() / "trace_pipe", os.O_RDONLY | os.O_NONBLOCK)
    with contextlib.suppress(BlockingIOError):
        while os.read(pipe, 1 << 16):
            pass
    os.close(pipe)


@case(kernels=["6.1", "6.12"], each=("trace_pipe", "trace", "per_cpu"))
def test_records_are_taken_away(how):
    process = halfway("latency", *SMALL, "-o", "cut.json")
    with unseen_by(process):
        second_half(process)
        if how == "trace_pipe":
            take_records()
        else:
            for trace in own_folder().glob("trace" if how == "trace" else "per_cpu/*/trace"):
                trace.write_text("")
    assert_kept_first_half(process, f"/{how}")


@case(kernels=["newest"], each=("tracing_on", "tracing_cpumask", "set_ftrace_filter",
                                "set_ftrace_pid", "set_graph_function"))
def test_setting_is_changed_and_changed_back(name):
    process = halfway("latency", *SMALL, "-o", "cut.json")
    path = (TRACEFS if name == "set_graph_function" else own_folder()) / name
    usual = " ".join(line for line in path.read_text().splitlines() if line[0] != "#")
    silencing = {"set_ftrace_filter": "ksys_sync", "set_ftrace_pid": 1,
                 "set_graph_function": "vfs_write"}.get(name, 0)
    with unseen_by(process), settings((path, silencing, usual)):
        second_half(process)
    assert_kept_first_half(process, name)


def test_run_stops_at_once_and_its_command_goes_on():
    process = halfway("latency", *SMALL, "--repeat", 3, "-o", "cut.json")
    with settings(("max_graph_depth", 1, 0)):
        assert "runs on" in process.stderr.readline()
        equal(own_folder(), TRACEFS)
    second_half(process)
    found = assert_kept_first_half(process, "max_graph_depth")
    equal([each["cut_short"] for each in found["runs"]], [found["cut_short"]])
    gate = ptool("diff", "--fail-if", "p99>+900%", "cut.json", "cut.json", status=1)
    assert "cut.json was cut short" in gate.stdout + gate.stderr


def test_later_run_cannot_start():
    Path("once").write_text(f"#!/bin/sh\n{CALLS} loop 100; rm once\n")
    os.chmod("once", 0o755)
    ptool("latency", *SMALL, "-T", GETPGID, "--repeat", 2, "-o", "cut.json", "./once", status=127)
    found = json.loads(Path("cut.json").read_text())
    equal((calls(found["series"][0]), found["cut_short"][:12]), ((100, 0, 0), "run 2 failed"))


@case(kernels=["newest"], each=("trace,txt", "profile,txt", "latency,prom", "latency,html"))
def test_every_output_is_kept(choice):
    """The clock is one on which ptool cannot even tell the time of the end."""
    command, suffix = choice.split(",")
    process = halfway(command, *SMALL, "-o", f"cut.{suffix}")
    put(own_folder() / "trace_clock", "counter")
    assert "runs on" in process.stderr.readline() or command == "profile"
    second_half(process)
    assert_cut_short(process, "trace_clock")
    text = Path(f"cut.{suffix}").read_text()
    if command == "trace":
        equal(text.count(GETPGID), 100)
        assert re.search(r'(# cut short: |"cut_short":")someone', text), text[-2000:]
    else:
        marks = {"txt": (f" 100   {GETPGID}", "# cut short: someone"),
                 "prom": (f'_count{{function="{GETPGID}"}} 100',
                          f'_cut_short{{function="{GETPGID}"}} 1'),
                 "html": ('"count":100', '"cut_short":"someone')}[suffix]
        assert all(mark in text for mark in marks), text[-2000:]


@case(kernels=["6.1"], each=ENGINES)
def test_ftrace_is_switched_off_and_on(engine):
    process = halfway("latency", *(ENGINES[engine] or SMALL), "-o", "cut.json")
    with unseen_by(process), settings((FTRACE_ENABLED, 0, 1)):
        second_half(process)
    assert_kept_first_half(process, "kernel.ftrace_enabled")


@case(kernels=["6.12"])
def test_ftrace_is_left_switched_off():
    process = halfway("latency", "-b", "-o", "cut.json")
    with settings((FTRACE_ENABLED, 0, 1)):
        second_half(process)
        assert_kept_first_half(process, "kernel.ftrace_enabled")


@case(kernels=["6.12"])
def test_kprobes_are_disarmed():
    process = halfway("latency", *ENGINES["kprobe"], "-o", "cut.json")
    preempting = ("/sys/kernel/debug/sched/preempt", "full", "voluntary")
    with settings((KPROBES_ENABLED, 0, 1), preempting):
        second_half(process)
        assert_kept_first_half(process, KPROBES_ENABLED)
        refused("latency", *ENGINES["kprobe"], "-T", GETPGID, "true", says=[KPROBES_ENABLED])
        found = latency(None, "-b", "-T", GETPGID, CALLS, "loop", 10)
    equal((found["engine"], calls(found["series"][0])), ("fentry", (10, 0, 0)))


@case(kernels=["6.1"], live_lists=True)
def test_module_is_loaded_again():
    run("modprobe", "dummy", "numdummies=0")
    try:
        process = halfway("latency", *SMALL, "-T", "dummy_setup", "-o", "cut.txt")
        run("rmmod", "dummy")
        run("modprobe", "dummy", "numdummies=0")
        second_half(process)
        assert_cut_short(process, "module dummy")
    finally:
        run("rmmod", "dummy")


def try_to_detach(link):
    libc, attribute = ctypes.CDLL(None), (ctypes.c_uint32 * 3)(link)
    attribute[0] = fd = libc.syscall(kernel_state.SYS_BPF, BPF_LINK_GET_FD_BY_ID, attribute, 12)
    assert fd >= 0
    libc.syscall(kernel_state.SYS_BPF, BPF_LINK_DETACH, attribute, 12)
    os.close(fd)


@case(kernels=["6.1", "newest"], each=ENGINES)
def test_what_the_kernel_refuses_or_changes_nothing_is_no_alarm(engine):
    next_link = kernel_state.BPF_NEXT_ID["BPF links"]
    others = set(kernel_state.bpf_ids(next_link))
    live = Live(engine, "-a", "-T", GETPGID)
    for link in set(kernel_state.bpf_ids(next_link)) - others:
        try_to_detach(link)
    for path, value in ((TRACEFS / "dynamic_events", ""), (own_folder() / "current_tracer", "nop"),
                        (TRACEFS / "max_graph_depth", 0), (FTRACE_ENABLED, 1)):
        with contextlib.suppress(OSError):
            put(path, value)
    run(CALLS, "loop", 100)
    found = live.finish()
    equal((calls(found["series"][0]), found.get("cut_short")), ((100, 0, 0), None))
