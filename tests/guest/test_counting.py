"""Every call is counted, on every engine. One run often answers several questions at once."""
import os
import re
import signal
from pathlib import Path

from harness import (ENGINES, PTOOL, SANITIZED, between, case, equal, ptool, run, start,
                     syscall_function, wait_for)
from harness.latency import (CALLS, GETPGID, KERNEL_CALLS, NANOSLEEP, READV, Live, by_name, calls,
                             latency, release, timing, waiting)

EVERYWHERE = True
SETAFFINITY = syscall_function("sched_setaffinity")

# With the sanitizers the reader can't keep up, so that build gets what its buffer holds.
TIGHT_LOOP = 100_000 if SANITIZED else 1_000_000


@case(each=ENGINES)
def test_command_with_threads_children_and_exec(engine):
    script = (f"{CALLS} loop 1000; {CALLS} threads 8 500; {CALLS} children 8 500;"
              f"{KERNEL_CALLS} thread-exec 50; {KERNEL_CALLS} sleepers 200;"
              f"{KERNEL_CALLS} reads 300")
    with start("sh", "-c", f"while :; do {CALLS} loop 10; sleep 0.2; done") as stranger:
        try:
            measured = latency(engine, *timing(GETPGID, READV, "ksys_read", "vfs_read"),
                               "sh", "-c", script)
        finally:
            stranger.kill()
    found = by_name(measured)
    # The kernel hides a thread from ftrace between its execve and its next switch.
    hidden = 1000 + 4000 + 4000 + 100 - found[GETPGID]["count"]
    between(hidden, 0, 50 if "a thread called execve" in measured["stderr"] else 0)
    equal(calls(found[GETPGID])[1:], (0, 0))
    equal(calls(found[READV]), (200, 0, 0))
    equal(found["vfs_read"]["missed"], 0)
    between(found["ksys_read"]["count"], 300, found["vfs_read"]["count"])


@case(each=ENGINES, everywhere=False)
def test_tight_loop_on_two_cpus(engine):
    found = latency(engine, "-T", GETPGID, CALLS, "threads", 2, TIGHT_LOOP // 2)
    equal(calls(found["series"][0]), (TIGHT_LOOP, 0, 0))


@case(machine="icount", each=ENGINES, everywhere=False)
def test_tight_loop_on_one_cpu(engine):
    found = latency(engine, "-T", GETPGID, CALLS, "loop", TIGHT_LOOP)
    equal(calls(found["series"][0]), (TIGHT_LOOP, 0, 0))


@case(each=ENGINES)
def test_processes_with_later_threads_children_and_nesting(engine):
    watched = [waiting(CALLS, "await", "threads", 8, 500),
               waiting(CALLS, "await", "children", 3, 10), waiting(KERNEL_CALLS, "epolls", 100),
               waiting(KERNEL_CALLS, "await", "reads", 700)]
    stranger = waiting(CALLS, "await", "loop", 77)
    live = Live(engine, "-p", ",".join(str(process.pid) for process in watched),
                *timing(GETPGID, "ep_loop_check_proc", "ksys_read", "vfs_read"))
    for process in [stranger, *watched]:
        release(process)
    found = by_name(live.finish(end_command=False))
    equal(calls(found[GETPGID]), (4030, 0, 0))
    equal(calls(found["ep_loop_check_proc"]), (400, 0, 0))
    # Each of the four may or may not have been inside its read of the line at the start.
    between(found["ksys_read"]["count"], 700, 704)
    equal(calls(found["vfs_read"]), calls(found["ksys_read"]))
    assert found["ksys_read"]["total_ns"] > found["vfs_read"]["total_ns"]


@case(each=ENGINES)
def test_one_thread_and_no_inherit(engine):
    pair = start(KERNEL_CALLS, "two-threads", 300, 41)
    parent = waiting("sh", "-c", f"echo ready; read line; {CALLS} loop 7; "
                                 f"exec {CALLS} threads 2 1000")
    live = Live(engine, "--tid", pair.stdout.readline(), "-p", parent.pid, "--no-inherit",
                "-T", GETPGID)
    release(pair)
    release(parent)
    equal(calls(live.finish(end_command=False)["series"][0]), (2300, 0, 0))


@case(each=[f"{engine},{cpu}" for engine in ENGINES for cpu in (0, 1)], everywhere=False)
def test_call_belongs_to_the_cpu_where_it_began(choice):
    engine, cpu = choice.split(",")
    movers = waiting("taskset", "-c", "0", KERNEL_CALLS, "await", "migrate", 50)
    loops = [waiting("taskset", "-c", n, CALLS, "await", "loop", 100 + n) for n in (0, 1)]
    live = Live(engine, "-C", cpu, *timing(SETAFFINITY, GETPGID))
    for process in [movers, *loops]:
        release(process)
    found = by_name(live.finish())
    equal(calls(found[SETAFFINITY]), (50 if cpu == "0" else 0, 0, 0))
    equal(calls(found[GETPGID]), (100 + int(cpu), 0, 0))


@case(machine="icount", each=ENGINES)
def test_sleeps_land_in_their_row(engine):
    text = ptool("latency", *ENGINES[engine], "-T", NANOSLEEP, CALLS, "sleeps", 5, 40).stdout
    rows = {label.strip(): int(count) for label, count in re.findall(r"(.*?)\| +(\d+) \|", text)}
    equal(len(rows), 22)
    equal({re.sub(" +", " ", label): n for label, n in rows.items() if n}, {"32 - 64 ms": 5})


@case(machine="icount", each=ENGINES, everywhere=False)
def test_median_is_within_one_percent(engine):
    found = latency(engine, "-T", NANOSLEEP, "sh", "-c", f"{CALLS} sleeps 5 40 >took")
    took = sorted(map(int, Path("took").read_text().split()))
    series = found["series"][0]
    between(series["p50_ns"], took[2] * 0.99, took[2] * 1.01)
    between(series["total_ns"], 5 * 40_000_000, sum(took))
    between(series["min_ns"], 40_000_000, took[0])
    between(series["max_ns"], series["min_ns"], took[4])


@case(machine="quad", each=ENGINES, everywhere=False)
def test_idle_tasks_are_apart(engine):
    """All are pid 0. Each is inside schedule_idle for as long as its CPU has work."""
    busy = [waiting("taskset", "-c", cpu, CALLS, "await", "sleeps", 5, 100) for cpu in (1, 2, 3)]
    os.sched_setaffinity(0, {0})
    try:
        live = Live(engine, "-C", "1-3", "-T", "schedule_idle")
        for process in busy:
            process.stdin.write("\n")
            process.stdin.flush()
        for process in busy:
            release(process)
        series = live.finish()["series"][0]
    finally:
        os.sched_setaffinity(0, range(4))
    between(series["count"], 15, 1000)
    equal(series["missed"], 0)
    between(series["unfinished"], 0, 3)


@case(machine="icount", each=ENGINES, needs="x86 non-rt", everywhere=False)
def test_spin_lock_does_not_see_the_probe(engine):
    """A probe that took the lock itself would add or lose a call for each of the target's.

    A tick takes it a few times too, and the kernel skips those calls if the tick is in a probe.
    """
    target = waiting(KERNEL_CALLS, "fcntls", 10_000)
    live = Live(engine, "-p", target.pid, "-T", "_raw_spin_lock")
    release(target)
    found = live.finish(end_command=False, may_lose=engine != "ftrace")
    series = found["series"][0]
    between(series["count"], 10_000, 11_000)
    between(series["missed"] + found["lost_events"], 0, 200)


@case(each=("ftrace", "kprobe", "-b"))
def test_function_that_never_returns(engine):
    text = ptool("latency", *ENGINES.get(engine, [engine]), "-T", "do_exit",
                 CALLS, "children", 30, 0)
    assert "never returned" in text.stdout + text.stderr, text.stdout
    equal(int(re.search(r"unfinished: *(\d+)", text.stdout)[1]), 31)


def processor_ticks(pid):
    return sum(map(int, Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]))


@case(machine="icount", each=ENGINES, everywhere=False)
def test_idle_machine_stays_idle(engine):
    live = Live(engine, "-a", "-T", "vfs_read")
    before = processor_ticks(live.process.pid)
    run("sleep", 2)
    between(processor_ticks(live.process.pid) - before, 0, 2)
    between(live.finish()["series"][0]["count"], 1, 30)


@case(each=ENGINES, everywhere=False)
def test_inside_a_pid_namespace(engine):
    run("unshare", "-pf", "--mount-proc", PTOOL, "latency", *ENGINES[engine], "-o", "inside.txt",
        "-T", GETPGID, "sh", "-c", f"{CALLS} threads 2 100; {CALLS} children 2 400")
    assert re.search(r"count: *1000\b", Path("inside.txt").read_text())


@case(each=ENGINES, everywhere=False)
def test_late_start_stopped_target_and_cpu_hotplug(engine):
    """The calls before -D are left out. Tasks and CPUs that pause meanwhile lose nothing."""
    online = Path("/sys/devices/system/cpu/cpu1/online")
    os.mkfifo("cue")
    script = (f"{CALLS} loop 5; read line <cue;"
              f"taskset -c 1 {CALLS} await threads 2 500")
    online.write_text("0")
    try:
        process = start(PTOOL, "latency", *ENGINES[engine], "-D", 1500, "-i", "100ms", "-o",
                        "late.json", *timing(GETPGID), "sh", "-c", script)
        wait_for(Path("late.json").exists, "the first interval")
    finally:
        online.write_text("1")
    Path("cue").write_text("")
    equal(process.stdout.readline(), "ready\n")
    process.send_signal(signal.SIGSTOP)
    process.send_signal(signal.SIGCONT)
    release(process)
    counts = re.findall(r'"count": ?(\d+)', Path("late.json").read_text())
    equal(sum(map(int, counts)), 1000)


@case(needs="bpf", everywhere=False)
def test_inherit_undoes_no_inherit():
    found = latency(None, "-b", "--no-inherit", "--inherit", "-T", GETPGID, CALLS, "children", 2, 5)
    equal(calls(found["series"][0]), (10, 0, 0))
