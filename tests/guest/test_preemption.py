"""No call is lost to preemption or to racing CPUs, and what the kernel does skip is counted."""
import json
import re
import time
from pathlib import Path

from harness import KERNEL, between, case, equal, preempts, ptool
from harness.latency import (CALLS, GETPGID, KERNEL_CALLS, Live, by_name, calls, latency,
                             lossy_latency, release, timing, waiting)
from harness.programs import Programs, Watch

NEEDS = "bpf"
THREADS, CALLS_EACH = 8, 50_000
ALL_CALLS = THREADS * CALLS_EACH
LOOPS = (CALLS, "threads", THREADS, CALLS_EACH)
PAIR = ("-e", "syscalls:sys_enter_getpgid,syscalls:sys_exit_getpgid")
# On one CPU the threads preempt each other, and on the other machine they race.
CONTENDED = ["icount", "parallel"]
# A thread's last call may lose its return. It is unfinished until the kernel has freed the thread.
FREEING_S = 0.5
FREED_LOOPS = ("sh", "-c", f'"$@"; sleep {FREEING_S}', "sh", *LOOPS)


def default_probe():
    if not preempts():
        return "fentry"
    return "kprobe session" if KERNEL >= (6, 14) else "kprobe"


@case(CONTENDED, everywhere=True)
def test_kernel_function():
    found = latency(None, "-b", "-v", "-T", GETPGID, *LOOPS)
    equal(found["engine"], default_probe().split()[0])
    equal(calls(found["series"][0]), (ALL_CALLS, 0, 0))
    assert f"attached {default_probe()} to" in found["stderr"], found["stderr"]
    assert re.search(f"{default_probe()}, since .*preempt", found["stderr"]), found["stderr"]


@case(CONTENDED, everywhere=True)
def test_function_and_event_pair_by_thread():
    found = latency("mixed", "--by", "tid", "-T", GETPGID, *PAIR, *LOOPS)
    equal([calls(series) for series in found["series"]], [(CALLS_EACH, 0, 0)] * 2 * THREADS)


@case(CONTENDED, needs="x86", seconds=600)
def test_user_function_and_its_slowest_calls():
    found = latency("uprobe", "-T", "libc:syscall", "--slowest", 20, *LOOPS, timeout=600)
    series = found["series"][0]
    equal(calls(series), (ALL_CALLS, 0, 0))
    slowest = [call["duration_ns"] for call in series["slowest"]]
    equal((len(slowest), slowest[0]), (20, series["max_ns"]))
    # No slower call than the last of them is left out.
    assert sum(count for low, _, count in series["buckets"] if low > slowest[-1]) < 20, series
    between(series["min_ns"], series["buckets"][0][0], series["buckets"][0][1])


@case(CONTENDED)
def test_intervals_lose_nothing():
    """Reading the tallies must not make the kernel skip a probe."""
    ptool("latency", "--by", "tid", "-i", "10ms", "-T", GETPGID, "-o", "all.json", *LOOPS)
    intervals = [json.loads(line) for line in Path("all.json").read_text().splitlines()]
    figures = [(*calls(series), 0) for each in intervals for series in each["series"]]
    figures += [(0, 0, 0, each["lost_events"]) for each in intervals]
    equal([sum(column) for column in zip(*figures)], [ALL_CALLS, 0, 0, 0])


@case(CONTENDED)
def test_every_child_of_racing_forks_is_watched():
    found = latency(None, "-b", "-T", GETPGID, KERNEL_CALLS, "forkers", 8, 250)
    equal(calls(found["series"][0]), (2000, 0, 0))


@case("icount", needs="preemption", also=["6.12-full"])
def test_calls_that_fentry_skips_are_counted():
    """They are known to be the target's only if every task is."""
    own = lossy_latency("fentry", "-T", GETPGID, *FREED_LOOPS)
    series = own["series"][0]
    assert series["missed"] and own["lost_events"], own
    equal((series["count"] + series["missed"] + own["lost_events"], series["unfinished"]),
          (ALL_CALLS, 0))
    assert f"lost {own['lost_events']} events" in own["stderr"], own["stderr"]
    series = latency("fentry", "-a", "-T", GETPGID, *FREED_LOOPS)["series"][0]
    equal((series["count"] + series["missed"], series["unfinished"]), (ALL_CALLS, 0))


@case("icount", needs="preemption", also=["6.12-full"])
def test_no_duration_is_made_from_two_calls():
    """A real-time thread rests for 1 ms after each call, and wakes to preempt one that is in a
    probe. Its own calls are never preempted, so one that took long would span a rest."""
    found = lossy_latency("fentry", "-T", GETPGID, "--by", "comm", KERNEL_CALLS, "resting", 1000)
    resting, = (series for series in found["series"] if series["group"]["comm"] == "resting")
    assert resting["count"] and resting["missed"], resting
    between(resting["max_ns"], 1, 200_000)


@case("icount", needs="preemption", also=["6.12-full"])
def test_runs_of_a_bpf_program_that_the_kernel_skips_are_missed():
    with Programs("faulting") as programs, Watch("latency", "--prog", "faulting") as watch:
        runs = programs.order("crowd", 20_000)
        time.sleep(FREEING_S)
    series = watch.series["faulting"]
    assert series["missed"], series
    equal((series["count"] + series["missed"], watch.result["lost_events"]), (runs, 0))


@case("icount", needs="preemption", also=["6.12-full"])
def test_calls_that_are_skipped_for_another_tasks_map_are_counted_once():
    """Only a tick within the map's system call has that effect, so a round may meet none."""
    for _ in range(8):
        with Programs("bare") as programs:
            live = Live("kprobe", "-a", "-T", GETPGID)
            made = programs.order("maps", 100_000)
        time.sleep(FREEING_S)
        timed, missed, unfinished = calls(live.finish()["series"][0])
        equal((timed + missed, unfinished), (made, 0))
        if missed:
            break
    assert timed and missed, (timed, missed)


def timer_interrupts():
    return int(re.search(r"LOC: *(\d+)", Path("/proc/interrupts").read_text())[1])


@case("icount", needs="x86", each=("fentry", "kprobe"), also=["6.1", "6.12-full"])
def test_interrupts_that_land_in_a_probe_are_counted(engine):
    """Few fall between the readings of the kernel's own count and the ends of the run."""
    loop = waiting(CALLS, "await", "uneven", 1_000_000)
    live = Live(engine, "-a", *timing(GETPGID, "hrtimer_interrupt"))
    before = timer_interrupts()
    release(loop)
    interrupts = timer_interrupts() - before
    found = by_name(live.finish())
    equal(sum(calls(found[GETPGID])), 1_000_000)
    assert found["hrtimer_interrupt"]["missed"] > interrupts // 20, found
    between(sum(calls(found["hrtimer_interrupt"])), interrupts, interrupts + 20)
