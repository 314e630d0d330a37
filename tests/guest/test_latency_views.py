"""What else, who, when and which calls: the options of latency beyond one histogram."""
import json
import re
from pathlib import Path

from harness import (ENGINES, HAS_KPROBE_MULTI, KERNEL, PTOOL, between, case, equal, preempts,
                     ptool, refused, result, start, wait_for)
from harness.cgroups import CGROUPS
from harness.latency import (CALLS, GETPGID, KERNEL_CALLS, NANOSLEEP, READV, Live, by_name,
                             calls, latency, lossless_probe, release, timing, waiting)

GROUPS_MAX = 4096


def groups(measured, key):
    return {series["group"][key]: calls(series) for series in measured["series"]}


@case(needs="bpf")
def test_wide_glob():
    found = latency(None, "-b", "-v", "-T", "vfs_*", KERNEL_CALLS, "reads", 300)
    series = by_name(found)
    assert len(series) > 50 and all(name.startswith("vfs_") for name in series), list(series)
    between(series["vfs_read"]["count"], 300, 310)
    equal({(one["missed"], one["unfinished"]) for one in series.values()}, {(0, 0)})
    equal("kprobe.multi" in found["stderr"], HAS_KPROBE_MULTI and KERNEL < (6, 14))
    equal("attached kprobe session" in found["stderr"], KERNEL >= (6, 14))
    refused("latency", "-b", "-T", "*", "touch", "ran", says=["1024"])
    assert not Path("ran").exists()


@case(needs="bpf")
def test_event_pair_and_function_by_thread():
    found = latency("mixed", "-e", "syscalls:sys_enter_getpgid,sys_exit_getpgid", "-T", GETPGID,
                    "--by", "tid", CALLS, "threads", 3, 200)
    equal([calls(series) for series in found["series"]], [(200, 0, 0)] * 6)
    inner, outer = ({series["group"]["tid"]: series["total_ns"] for series in half}
                    for half in (found["series"][:3], found["series"][3:]))
    assert len(inner) == 3 and all(outer[tid] > inner[tid] for tid in inner), found


@case(machine="icount", needs="bpf")
def test_all_system_calls_and_their_slowest():
    target = waiting(KERNEL_CALLS, "await", "tail", 300, 3)
    live = Live("tracepoint", "-p", target.pid, "-e", "sys_enter, sys_exit", "--slowest", 3)
    release(target)
    series = live.finish(end_command=False)["series"][0]
    between(series["count"], 300, 301)
    equal(calls(series)[1:], (0, 1))  # exit_group
    equal([call["duration_ns"] // 10_000_000 for call in series["slowest"]], [3, 2, 1])


@case(machine="icount", each=("fentry", "kprobe"), live_lists=True)
def test_slowest_calls_with_task_and_stack(engine):
    found = latency(engine, "-T", "hrtimer_nanosleep", "--slowest", 4, KERNEL_CALLS, "tail", 500, 5)
    series = found["series"][0]
    equal([call["duration_ns"] // 10_000_000 for call in series["slowest"]], [5, 4, 3, 2])
    equal(series["slowest"][0]["duration_ns"], series["max_ns"])
    for call in series["slowest"]:
        equal((call["comm"], call["cpu"], call["tid"]), ("kernel_calls", 0, call["pid"]))
        equal(call["stack"][0], NANOSLEEP)
    times = [call["time_ns"] for call in series["slowest"]]
    equal(times, sorted(times, reverse=True))


@case(machine="icount", each=("", "-b", "--by=cpu"))
def test_linear_rows(option):
    text = ptool("latency", *option.split(), "-T", NANOSLEEP, "--bucket-range", "10 MS",
                 "--min-latency", 15000, "--max-latency", "45ms", "--hide-empty",
                 KERNEL_CALLS, "tail", 50, 5).stdout
    equal([int(count) for count in re.findall(r"\| +(\d+) \|", text)], [46, 1, 1, 1, 1])


@case(needs="bpf")
def test_by_comm_with_a_hostile_name():
    found = latency(lossless_probe(), "-T", GETPGID, "--by", "comm",
                    KERNEL_CALLS, "named", 30, 12)
    counts = groups(found, "comm")
    equal(counts.pop("kernel_calls"), (30, 0, 0))
    equal([(name[:5], count) for name, count in counts.items()], [('<b>"\x1b', (12, 0, 0))])


@case(needs="bpf")
def test_by_cpu():
    found = latency(lossless_probe(), "-T", GETPGID, "--by", "cpu", "sh", "-c",
                    f"taskset -c 0 {CALLS} loop 10; taskset -c 1 {CALLS} loop 25")
    equal(groups(found, "cpu"), {0: (10, 0, 0), 1: (25, 0, 0)})


@case(needs="bpf")
def test_cgroup_filter_and_paths_of_removed_cgroups():
    for name in ("web/a", "web/gone", "other"):
        (CGROUPS / name).mkdir(parents=True)
    script = "".join(f"echo $$ >{CGROUPS}/{name}/cgroup.procs; {CALLS} loop {count};"
                     for name, count in (("web/gone", 3), ("web/a", 40), ("other", 500)))
    try:
        found = latency(lossless_probe(), "-a", "-T", GETPGID, "--cgroup", "/web",
                        "--by", "cgroup", "sh", "-c", f"{script} rmdir {CGROUPS}/web/gone")
        # A line of /proc/PID/cgroup passes, so the mistake after it is the one named.
        refused("latency", "--cgroup", "0::/web", "--attach", "user", says=["--attach 'user'"])
    finally:
        for name in ("web/a", "web", "other"):
            (CGROUPS / name).rmdir()
    equal(groups(found, "cgroup"), {"/web/a": (40, 0, 0), "/web/gone": (3, 0, 0)})


@case(needs="bpf")
def test_processes_past_the_limit_share_one_series():
    found = latency(lossless_probe(), "-T", GETPGID, "--by", "pid",
                    KERNEL_CALLS, "processes", 10_000)
    equal([calls(series) for series in found["series"]],
          [(1, 0, 0)] * GROUPS_MAX + [(10_000 - GROUPS_MAX, 0, 0)])


@case(needs="bpf")
def test_more_threads_than_slots():
    found = latency(lossless_probe(), "-T", READV, KERNEL_CALLS, "sleepers", 4500)
    # Where the kernel preempts and has no sessions yet, a kretprobe's room is the limit.
    timed = 4096 if preempts() and KERNEL < (6, 14) else 4500
    equal(calls(found["series"][0]), (timed, 4500 - timed, 0))


@case(each=("", "-b", "--by=pid"))
def test_intervals_add_up(option):
    """The loop runs across many boundaries, and the sleepers are open across all of them."""
    loop = waiting(CALLS, "await", "threads", 2, 100_000)
    live = Live(None, *option.split(), "-a", "-i", "50ms", *timing(GETPGID, READV))
    sleepers = waiting(KERNEL_CALLS, "sleepers", 3, 1)
    release(loop)
    wait_for(lambda: live.output.exists() and live.output.stat().st_size, "an interval")
    live.finish()
    release(sleepers)
    totals = {}
    for interval in live.intervals:
        for series in interval["series"]:
            totals[series["name"]] = tuple(map(sum, zip(totals.get(series["name"], (0, 0, 0)),
                                                        calls(series))))
            assert interval is live.intervals[-1] or not series["unfinished"]
            assert series["min_ns"] * series["count"] <= series["total_ns"], series
    equal(totals, {GETPGID: (200_000, 0, 0), READV: (0, 0, 3)})
    assert len(live.intervals) > 1


@case(needs="bpf")
def test_repeat_keeps_each_run():
    found = result("latency", "-b", "--repeat", 2, "-T", GETPGID, "sh", "-c",
                   f"echo >>runs; {CALLS} loop $(wc -l <runs)00; exit 7", status=7)
    equal([calls(run["series"][0]) for run in found["runs"]], [(100, 0, 0), (200, 0, 0)])
    equal(calls(found["series"][0]), (300, 0, 0))


@case(needs="bpf voluntary")
def test_second_bpf_run_spares_the_calls_in_flight():
    """A second fexit program would make the first lose them."""
    first = Live("fentry", "-a", "-T", READV)
    sleepers = waiting(KERNEL_CALLS, "sleepers", 5, 1)
    second = latency(None, "-b", "-T", READV, KERNEL_CALLS, "sleepers", 2)
    release(sleepers)
    equal((second["engine"], calls(second["series"][0])), ("kprobe", (2, 0, 0)))
    equal(calls(first.finish()["series"][0]), (7, 0, 0))


@case(machine="icount", needs="bpf x86")
def test_calls_in_interrupts_add_up():
    """Timer interrupts land inside the probes of a tight loop. A second run counts them too."""
    arguments = [*timing(GETPGID, "hrtimer_interrupt"), CALLS, "uneven", 300_000]
    outer = Live(None, "-a", "--by", "comm", "-e", "local_timer_entry,local_timer_exit")
    found = by_name(latency("fentry", *arguments))
    interrupts = sum(groups(outer.finish(), "comm")["calls"])
    equal(calls(found[GETPGID]), (300_000, 0, 0))
    assert found["hrtimer_interrupt"]["missed"] > 0 == found["hrtimer_interrupt"]["unfinished"]
    between(sum(calls(found["hrtimer_interrupt"])), interrupts - 3, interrupts + 1)


@case(each=("ftrace", "fentry"))
def test_duration_ends_the_run_and_the_command(engine):
    process = start(PTOOL, "latency", *ENGINES[engine], "-d", "3000 MS", "--format", "JSON",
                    "-T", GETPGID, "sh", "-c", "sleep 1000 & echo $! >pid; wait")
    measured = json.loads(process.communicate(timeout=100)[0])
    equal(process.returncode, 0)
    assert measured["elapsed_ns"] >= 3_000_000_000
    child = Path("pid").read_text().strip()
    wait_for(lambda: not Path(f"/proc/{child}/cwd").exists(), "the command's child to end")
