"""Pairs by key, USDT probes, and what is said of pairs that do not fit."""
import shutil
from pathlib import Path

from harness import ARCH, between, case, equal, ptool, refused, workload
from harness.latency import CALLS, Live, by_name, calls, latency, release, waiting

NEEDS = "bpf"
USDT = workload("usdt")
WAITS = workload("waits")
ORDER, PAID, SHIPPED = (f"{USDT}:{name}" for name in ("order", "shop:paid", "shipped"))
MS = 1_000_000


def ends(measured):
    return [(pair["beginnings"], pair["without_end"], pair["without_beginning"])
            for pair in measured["pairs"]]


@case(also=["6.1", "arm64"])
def test_usdt_probes_by_thread_and_by_key():
    """Order 1 is placed twice, and another thread ships 5 that were never placed."""
    found = latency("uprobe", "-e", f"{ORDER},{PAID}", "-e", f"{ORDER},{SHIPPED}",
                    "--key", "arg1,arg2", "--by", "str(arg2),arg3,arg4", "--slowest", 1,
                    USDT, "orders", 100, 5)
    # For arm64, GCC finds that variable by a label that the file does not keep.
    stock = -7 if ARCH == "x86" else "(unreadable)"
    tea, cake = ("tea", stock, 5), ("cake", -3, "(unreadable)")
    equal({(series["name"].split(":")[-1], *series["group"].values()): calls(series)
           for series in found["series"]},
          {("paid", *tea): (75, 0, 1), ("paid", *cake): (25, 0, 0),
           ("shipped", *tea): (75, 1, 0), ("shipped", *cake): (25, 0, 0)})
    equal(ends(found), [(101, 1, 0), (101, 1, 5)])
    shipped, = (call for series in found["series"] for call in series.get("slowest", [])
                if series["name"].endswith("shipped") and not call.get("unfinished"))
    equal((shipped["tid"], shipped["user_stack"][:2]), (shipped["pid"], ["order", "orders"]))


def test_usdt_probes_of_two_files_with_one_name():
    targets = [waiting(program, "await", "orders", count, 0)
               for program, count in ((USDT, 10), (shutil.copy(USDT, Path.cwd()), 200))]
    live = Live("uprobe", "-e", "usdt:order,usdt:shop:paid",
                "-p", ",".join(str(target.pid) for target in targets))
    for target in targets:
        release(target)
    equal(calls(live.finish(end_command=False)["series"][0]), (210, 0, 2))


def test_keys_past_the_table_are_missed():
    found = latency("uprobe", "-e", f"{PAID},{SHIPPED}", "--key", "arg1,arg2",
                    USDT, "orders", 70_000, 0)
    timed, missed, unfinished = calls(found["series"][0])
    between(timed, 60_000, 65_552)
    equal((timed + missed, unfinished, ends(found)), (70_000, 0, [(70_000, missed, missed)]))


@case("icount")
def test_tracepoints_of_two_tasks_are_paired_by_key():
    """Every other starvation begins with a wake-up by the hog."""
    found = latency("tracepoint", "-e", "sched_wakeup,sched_switch", "--key", "arg.pid,next_pid",
                    "--by", "comm,end.next_comm", WAITS, "starve", 4, 20)
    series, = (series for series in found["series"]
               if list(series["group"].values()) == ["hog", "victim"])
    equal(sum(count for low, _, count in series["buckets"] if 19 * MS < low < 21 * MS), 2)


def test_the_collections_of_python():
    script = "import gc; gc.disable(); [gc.collect(1) for _ in range(20)]"
    found = latency("uprobe", "-e", "python3:gc__start,python3:gc__done", "--if", "arg1 == 1",
                    "/usr/bin/python3", "-IS", "-c", script)
    equal(calls(by_name(found)["python3:gc__start,python3:gc__done"]), (20, 0, 0))


def test_pairs_that_do_not_fit():
    for pair, says in (("sched_wakeup,sched_switch", "-e runqueue"),
                       ("block_rq_issue,block_rq_complete", "-e block"),
                       (f"{USDT}:paid,{ORDER}", f"{USDT}:bank:paid"),
                       (f"{USDT}:ordre,{ORDER}", "did you mean order?"),
                       ("sched:sched_swich,sys_exit", "did you mean sched:sched_switch?"),
                       ("syscall", "did you mean syscalls?")):
        refused("latency", "-e", pair, "touch", "ran", says=[says])
    refused("latency", "-e", "block", "--key", "sector", "touch", "ran", says=["leave out --key"])
    refused("latency", "-e", "block", "--why", "touch", "ran", says=["--why"])
    assert not Path("ran").exists()
    text = ptool("latency", "-e", "sys_enter_getpgid,sys_exit_getsid", CALLS, "loop", 9).stdout
    assert "9 of 9 beginnings found no end" in text.splitlines()[0], text


def test_beginnings_that_are_filtered_out_do_not_hide_a_misfit():
    found = latency(None, "-e", "sys_enter_getpgid,sys_exit_getsid", "--if", 'comm == "calls"',
                    "sh", "-c", f"{WAITS} getpgids 100 0; {CALLS} loop 9")
    equal(ends(found), [(9, 9, 0)])
    assert "warning" in found["pairs"][0], found["pairs"]


def test_the_probes_of_a_binary_are_listed():
    listed = ptool("list", "--events", USDT).stdout.split()
    assert {f"{USDT}:shop:paid", f"{USDT}:bank:paid"} < set(listed), listed
