"""The ready-made pairs: block requests, the run queue, system calls and kernel locks."""
import contextlib
import os
import signal
from pathlib import Path

from harness import ARCH, between, case, equal, run, wait_for, workload
from harness.cgroups import cgroup
from harness.latency import GETPGID, Live, by_name, calls, latency, release, waiting

NEEDS = "bpf"
WAITS = workload("waits")
MS = 1_000_000


@contextlib.contextmanager
def module(name, *parameters):
    run("modprobe", name, *parameters)
    try:
        yield
    finally:
        run("modprobe", "-r", name)


def disk_counts(disk):
    """The requests that the disk has completed, and those that were merged into others."""
    line, = (words for words in map(str.split, Path("/proc/diskstats").read_text().splitlines())
             if words[2] == disk)
    reads, writes, discards, flushes = (int(line[field]) for field in (3, 7, 14, 18))
    return reads + writes + discards + flushes, int(line[4]) + int(line[8])


def direct_reads(disk, count, size=4096):
    return "dd", f"if=/dev/{disk}", "of=/dev/null", "iflag=direct", f"bs={size}", f"count={count}"


def waits_within(series, low, high):
    return sum(count for edge, _, count in series["buckets"] if low <= edge < high)


@case("icount", live_lists=True)
def test_reads_of_a_slow_disk_and_starvations():
    with module("null_blk", "irqmode=2", f"completion_nsec={2 * MS}"):
        disk, = latency("tracepoint", "-e", "block", *direct_reads("nullb0", 100))["series"]
    equal((disk["name"], calls(disk)), ("nullb0", (100, 0, 0)))
    between(disk["p50_ns"], 1.9 * MS, 2.1 * MS)

    found = latency("tracepoint", "-e", "runqueue", "--by", "comm,prev_comm", "--slowest", 40,
                    WAITS, "starve", 10, 20)
    victim, = (series for series in found["series"]
               if series["group"] == {"comm": "victim", "prev_comm": "hog"})
    assert (waits_within(victim, 19 * MS, 21 * MS), victim["missed"]) == (10, 0), [
        (series["group"], series["count"], series["max_ns"]) for series in found["series"]]
    equal(waits_within(victim, 5 * MS, 1000 * MS), 10)
    planted = [call for call in victim["slowest"] if call["duration_ns"] > 19 * MS]
    equal(sorted(call["values"]["preempted"] for call in planted), [0] * 5 + [1] * 5)
    for call in planted:
        assert call["values"]["preempted"] or "pipe_read" in " ".join(call["stack"]), call


@contextlib.contextmanager
def null_disk(name, **settings):
    folder = Path("/sys/kernel/config/nullb") / name
    if not folder.parent.exists():
        run("mount", "-t", "configfs", "none", "/sys/kernel/config")
    folder.mkdir()
    try:
        for setting, value in {**settings, "power": 1}.items():
            (folder / setting).write_text(str(value))
        yield
    finally:
        folder.rmdir()


@case("parallel", seconds=600, needs="x86")
def test_requests_of_a_real_load_are_those_of_the_disk():
    """One disk completes in timer interrupts, and the other in the tasks that issue."""
    disks = ("nullb0", "inline")
    with module("null_blk", "irqmode=2", "completion_nsec=200000", "submit_queues=4"), \
            null_disk("inline", irqmode=0, submit_queues=4, hw_queue_depth=16):
        for disk in disks:
            Path(f"/sys/block/{disk}/queue/scheduler").write_text("mq-deadline")
        before = {disk: disk_counts(disk)[0] for disk in disks}
        jobs = [word for disk in disks for word in (f"--name={disk}", f"--filename=/dev/{disk}")]
        found = by_name(latency("tracepoint", "-e", "block", "fio", "--direct=1", "--thread",
                                "--ioengine=libaio", "--rw=readwrite", "--iodepth=32",
                                "--iodepth_batch=8", "--iodepth_batch_complete_min=8",
                                "--numjobs=4", "--size=4m", *jobs))
        for disk in disks:
            completed, merged = disk_counts(disk)
            assert merged > 100, merged
            equal(calls(found[disk]), (completed - before[disk], 0, 0))


@case(also=["6.1"], live_lists=True, needs="x86")
def test_requests_that_are_requeued_or_complete_in_parts():
    """Every third command finds the host busy, or moves only half of its bytes."""
    driver = Path("/sys/bus/pseudo/drivers/scsi_debug")
    run("modprobe", "sd_mod")
    with module("scsi_debug", "ndelay=100000"):
        disk = wait_for(lambda: list(driver.glob("adapter0/host*/target*/*/block/*")), "a disk")[0]
        wait_for(Path(f"/dev/{disk.name}").exists, "the disk's file")
        run(*direct_reads(disk.name, 1))
        live = Live("tracepoint", "-e", "block", "--by", "comm,op,bytes", "--slowest", 3)
        for fault in ("0x8000", "0x100"):
            (driver / "opts").write_text(fault)
            (driver / "every_nth").write_text("3")
            run(*direct_reads(disk.name, 30, 65536))
        found, = live.finish()["series"]
    equal((found["name"], calls(found)), (disk.name, (60, 0, 0)))
    equal(found["group"], {"comm": "dd", "op": "REQ_OP_READ", "bytes": 65536})
    equal([(call["comm"], "vfs_read" in call["stack"], "read" in call["user_stack"][0])
           for call in found["slowest"]], [("dd", True, True)] * 3)


@case(everywhere=True)
def test_system_calls_beside_other_pairs_and_a_function():
    pair = "sys_enter_getpgid,sys_exit_getpgid"
    found = by_name(latency("mixed", "-e", "syscalls", "-e", pair, "-e", "sys_enter,sys_exit",
                            "-e", "locks", "-e", "runqueue", "-e", "block", "-T", GETPGID,
                            WAITS, "getpgids", 1000, 50))
    equal(calls(found["getpgid"]), (1050 if ARCH == "x86" else 1000, 0, 0))
    equal([calls(found[name]) for name in (pair, GETPGID)], [(1000, 0, 0)] * 2)
    equal((calls(found["execve"]), calls(found["exit_group"])), ((1, 0, 0), (0, 0, 1)))
    between(found["sys_enter,sys_exit"]["count"], found["getpgid"]["count"], 1100)


@case(needs="x86", also=["6.1"])
def test_arguments_and_results_of_system_calls():
    found = latency("tracepoint", "-e", "syscalls", "--if", 'syscall == "getpgid" && arg1',
                    "--by", "comm,arg1,ret", WAITS, "getpgids", 100, 7)
    series, = (series for series in found["series"] if series["count"])
    equal((series["name"], series["count"]), ("getpgid", 7))
    equal(series["group"], {"comm": "waits", "arg1": 0x7ffffff0, "ret": "-ESRCH"})


def test_a_negative_int_in_a_system_call():
    """AT_FDCWD is passed in the low half of a register."""
    found = latency("tracepoint", "-e", "syscalls", "--if", 'syscall == "openat" && arg1 < 0',
                    "--by", "arg1,str(arg2)", workload("values"), "opens")
    equal([(series["group"]["arg1"], series["count"]) for series in found["series"]
           if series["group"].get("str(arg2)") == "/no/such/file"], [(-100, 2)])


@case(each=("-p", "-C", "--cgroup"))
def test_requests_are_chosen_by_their_submitter(option):
    """One reader has a cgroup and a CPU to itself, and the other makes 50 reads elsewhere."""
    with cgroup("reader") as folder, module("null_blk"):
        reader = waiting("taskset", "-c", 1, "sh", "-c",
                         f"echo $$ >{folder}/cgroup.procs; echo ready; read line;"
                         f"exec {' '.join(direct_reads('nullb0', 20))}")
        chosen = {"-p": reader.pid, "-C": 1, "--cgroup": "/reader"}[option]
        live = Live("tracepoint", "-e", "block", option, chosen)
        run("taskset", "-c", 0, *direct_reads("nullb0", 50))
        release(reader)
        found = by_name(live.finish(end_command=option != "-p"))
    equal(calls(found["nullb0"]), (20, 0, 0))


def test_system_calls_that_find_the_tallies_full_are_counted():
    """While ptool is stopped, more groups come than the kernel's table has room for."""
    ids = range(1 << 24, (1 << 24) + 34_000)
    live = Live("tracepoint", "-e", "syscalls", "-p", os.getpid(), "--by", "arg1",
                "--if", f'syscall == "getpgid" && arg1 >= {ids.start}')
    live.process.send_signal(signal.SIGSTOP)
    for pid in ids:
        try:
            os.getpgid(pid)
        except ProcessLookupError:
            pass
    live.process.send_signal(signal.SIGCONT)
    timed = [series for series in live.finish()["series"] if series["count"]]
    equal({series["name"] for series in timed}, {"getpgid", "(other syscalls)"})
    equal(sum(series["count"] for series in timed), len(ids))


@case(live_lists=True)
def test_locks_are_named():
    found = by_name(latency("tracepoint", "-e", "locks", "--by", "holder_comm", "sh", "-c",
                            f"{WAITS} mutex 3 200; {WAITS} rtnl 4 10"))
    kind = "rt-mutex" if "PREEMPT_RT" in os.uname().version else "mutex"
    equal(calls(found[f"{kind} in n_tty_read"]), (3, 0, 0))
    equal(found[f"{kind} in n_tty_read"]["group"], {"holder_comm": "holder"})
    assert found["rtnl_mutex"]["count"], found
