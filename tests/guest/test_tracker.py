"""The limits of the BPF call tracker: depth, lost returns, filters, room and memory."""
import re
from pathlib import Path

from harness import (KERNEL, TRACEFS, between, case, equal, run, start,
                     syscall_function, wait_for)
from harness.latency import (GETPGID, KERNEL_CALLS, Live, by_name, calls, latency, lossy_latency,
                             timing)

NEEDS = "bpf"
LAYERS = 50
SESSION_DEPTH_MIN = 64
DISK_MAJOR = 1


@case("icount", live_lists=True, needs="x86")
def test_a_hundred_nested_calls_are_timed_or_counted():
    """A read of a RAM disk completes through each of the devices that are stacked on it."""
    run("modprobe", "-a", "dm-mod", "brd")
    major = re.search(r"(\d+) device-mapper", Path("/proc/devices").read_text())[1]
    below = [f"{DISK_MAJOR}:0"] + [f"{major}:{n}" for n in range(LAYERS)]
    devices = ";".join(f"layer{n},,{n},ro,0 8 linear {below[n]} 0" for n in range(LAYERS))
    # Newer kernels do not count the calls that are too deep for function_graph.
    engines = ("ftrace", "kprobe") if KERNEL <= (6, 12) else ("kprobe",)
    try:
        run("dmsetup", "--noudevsync", "create", "--concise", devices)
        results = [lossy_latency(engine, *timing("bio_endio", "clone_endio"), "dd", "count=1",
                                 f"if=/dev/dm-{LAYERS - 1}", "of=/dev/null", "iflag=direct")
                   for engine in engines]
    finally:
        run("dmsetup", "--noudevsync", "remove_all")
        run("rmmod", "dm-mod", "brd")
    for found in results:
        timed, missed, unfinished = map(sum, zip(*map(calls, found["series"])))
        equal((timed + found["lost_events"], missed, unfinished), (2 * LAYERS + 1, 0, 0))
    # Sessions lie on the kernel's own return stack, which has less room.
    assert timed >= (SESSION_DEPTH_MIN if KERNEL >= (6, 14) else 2 * LAYERS + 1), found


@case(kernels=["6.12"])
def test_nested_calls_that_lose_their_returns_are_each_missed_once():
    """They lose them when a second run forces its fexit programs on the same functions."""
    def read_a_line():
        print(file=reader.stdin, flush=True)
        reader.stdout.readline()
        wait_for(lambda: Path(f"/proc/{reader.pid}/syscall").read_text()[:2] == "0 ", "a read", 10)

    nested = timing("__x64_sys_read", "ksys_read", "vfs_read", "pipe_read", "schedule")
    reader = start("cat")
    read_a_line()
    live = Live("fentry", "-p", reader.pid, *nested)
    read_a_line()
    latency("fentry", *nested, "true")
    read_a_line()
    reader.communicate()
    found = by_name(live.finish(end_command=False))
    equal(calls(found.pop("schedule"))[1:], (1, 0))
    equal([calls(series) for series in found.values()], [(1, 1, 0)] * 4)


@case("icount")
def test_calls_that_find_the_table_of_groups_full_are_still_timed():
    """The workload outranks ptool, so nothing empties the table."""
    found = latency(None, "-T", GETPGID, "--by", "comm", "chrt", "-f", 1, KERNEL_CALLS, "names",
                    40_000)
    equal([sum(column) for column in zip(*map(calls, found["series"]))], [40_000, 0, 0])


def test_the_command_counts_from_its_execve():
    """Until then it waits for the start in a poll of ptool's."""
    found = latency(None, "-b", *timing("poll_freewait", syscall_function("execve")), "true")
    equal([calls(series) for series in found["series"]], [(0, 0, 0), (1, 0, 0)])


def kernel_megabytes():
    fields = re.findall(r"(?:SUnreclaim|VmallocUsed|Percpu): *(\d+)",
                        Path("/proc/meminfo").read_text())
    return sum(map(int, fields)) / 1024


@case("wide", also=["6.12-full"], needs="multi")
def test_kernel_memory_for_256_functions_on_40_cpus():
    names = (TRACEFS / "available_filter_functions").read_text().split("\n")
    functions = [name for name in names if re.fullmatch(r"tcp_\w+", name)][:256]
    before = kernel_megabytes()
    live = Live(None, "-b", *timing(*functions))
    used = kernel_megabytes() - before
    equal(len(live.finish()["series"]), 256)
    between(used, 10, 64)
