"""ptool profile: counts, self times, the tracer's cost, and its formats."""
import json
import os
import re
from pathlib import Path

from harness import (PTOOL, TIMEOUT, TRACEFS, between, case, equal, ptool, result, run, start,
                     syscall_function, wait_for, workload)
from harness.kernel_names import file_opener
from harness.pprof import pprof_stacks

STEPS = workload("steps")
GETPGID = syscall_function("getpgid")
OPENAT = syscall_function("openat")
NANOSLEEP = syscall_function("nanosleep")
EPOLL_CTL = syscall_function("epoll_ctl")


def profile(*arguments):
    """The result, and its series by name. Nothing may have been lost."""
    done = result("profile", *arguments)
    missed = {series["name"]: series["missed"] for series in done["series"] if series["missed"]}
    # The kernel can drop a record at the edge of an interrupt that lands in the tracer.
    between(missed.pop("irq_exit_rcu", 0), 0, 3)
    equal((done["lost_events"], missed), (0, {}))
    return done, {series["name"]: series for series in done["series"]}


def profile_roots(counts, *steps):
    """Check each root's count, and that the self times add up to the roots' totals."""
    done, functions = profile(*(f"-G{root}" for root in counts), STEPS, *steps)
    equal({root: functions[root]["count"] for root in counts}, counts)
    equal(sum(series["self_ns"] for series in done["series"]),
          sum(functions[root]["total_ns"] for root in counts))
    return functions


def test_tight_loop_and_migration_on_two_cpus():
    profile_roots({GETPGID: 20000, syscall_function("sched_setaffinity"): 20},
                  "timed-calls", 20000, "migrations", 20)


@case("icount")
def test_tight_loops_and_recursion_on_one_cpu():
    # The loop would run on while the reader waits for a page of its own from the host.
    ptool("profile", "-G", OPENAT, STEPS, "opens", 300)
    functions = profile_roots({GETPGID: 20000, OPENAT: 5000, EPOLL_CTL: 103},
                              "timed-calls", 20000, "opens", 5000, "recursions", 100)
    for child in ("do_sys_openat2", file_opener(), "path_openat"):
        equal(functions[child]["count"], 5000)
    nested = functions["ep_loop_check_proc"]
    equal(nested["count"], 406)
    assert nested["recursive_ns"] > 0
    between(nested["total_ns"], nested["self_ns"], functions[EPOLL_CTL]["total_ns"])


@case("icount")
def test_every_function_of_a_large_ls():
    for top in range(10):
        for folder in range(20):
            os.makedirs(f"tree/{top}/{folder}")
    done, functions = profile("ls", "-R", "tree")
    # Each folder is read until a call gives no more entries.
    equal(functions[syscall_function("getdents64")]["count"], 2 * 211)
    equal(functions[syscall_function("execve")]["count"], 1)
    equal(functions["do_exit"]["unfinished"], 1)
    assert len(functions) > 500 and "never returned" in done["stderr"], done["stderr"]


@case("icount")
def test_table_and_the_cost_of_tracing():
    """The cost that the run states is what the workload itself sees."""
    untraced = int(run(STEPS, "timed-calls", 2000).stdout)
    done = ptool("profile", "-T", GETPGID, "-T", NANOSLEEP, "-s", "min", "-o", "table.txt",
                 STEPS, "timed-calls", 2000, "sleep", 40, "sleep", 60)
    heading, sleeps, calls = Path("table.txt").read_text().splitlines()
    equal(heading, "# Total (us)   Avg (us)   Max (us)      Count     Min (us)   Function")
    equal((sleeps.split()[3::2], calls.split()[3::2]), (["2", NANOSLEEP], ["2000", GETPGID]))
    for got, expected in zip(sleeps.split(), (100000, 50000, 60000, 2, 40000)):
        between(float(got), expected, expected * 1.01)
    stated = re.search(r"tracing cost about ([\d.]+) us per call", done.stderr)[1]
    between(float(stated) * 1000 / ((int(done.stdout) - untraced) / 2000), 0.85, 1.15)


@case("icount")
def test_folded_stacks_without_sleep_time():
    ptool("profile", "-T", NANOSLEEP, "-T", "do_nanosleep", "--graph-opts", "nosleep-time",
          "-o", "x.folded", STEPS, "name", "a;b", "sleep", 300)
    stacks = dict(line.split() for line in Path("x.folded").read_text().splitlines())
    equal(list(stacks), [f"a:b;{NANOSLEEP}", f"a:b;{NANOSLEEP};do_nanosleep"])
    between(sum(map(int, stacks.values())), 1000, 1000000)


@case(needs="x86")
def test_pprof_has_the_stacks():
    ptool("profile", "-T", NANOSLEEP, "-T", "do_nanosleep", "-o", "x.pb.gz",
          STEPS, "name", "napper", "sleep", 30)
    stacks = pprof_stacks("x.pb.gz")
    equal(sorted(stacks), [f"napper;{NANOSLEEP}", f"napper;{NANOSLEEP};do_nanosleep"])
    assert stacks[f"napper;{NANOSLEEP};do_nanosleep"] > 20_000_000, stacks


@case("icount")
def test_page_has_the_functions_and_escapes_the_task_name():
    ptool("profile", "-T", OPENAT, "-T", file_opener(), "-o", "x.html",
          STEPS, "name", '<b>"', "opens", 7)
    page = Path("x.html").read_text()
    assert OPENAT in page and file_opener() in page and "<b>\"" not in page


@case(live_lists=True, also=["6.1"])
def test_module_that_replaces_another_has_its_own_names():
    """Without a command, the run also says that it slows the machine."""
    def recording():
        return any((folder / "current_tracer").read_text() != "nop\n" and
                   (folder / "tracing_on").read_text() == "1\n"
                   for folder in (TRACEFS, *(TRACEFS / "instances").iterdir()))

    run("modprobe", "dummy", "numdummies=1")
    with start("sh", "-e") as shell, \
            start(PTOOL, "profile", "-G", "dummy_get_stats64", "-G",
                  "blkdev_write_iter", "-o", "x.json", "-p", shell.pid) as tool:
        assert "every kernel function is hooked" in tool.stderr.readline()
        wait_for(recording, "the run to begin")
        equal(shell.communicate("read bytes </sys/class/net/dummy0/statistics/rx_bytes\n"
                                "rmmod dummy; modprobe brd rd_nr=1\n"
                                "dd if=/dev/zero of=/dev/ram0 bs=4k count=7 oflag=direct",
                                TIMEOUT)[0], "")
        said = tool.communicate(timeout=TIMEOUT)[1]
        assert tool.returncode == 0, said
    run("rmmod", "brd")
    found = {series["name"]: (series.get("module"), series["count"])
             for series in json.loads(Path("x.json").read_text())["series"]}
    equal(found["brd_submit_bio"], ("brd", 7))
    equal([name for name in found if found[name][0] == "dummy"], ["dummy_get_stats64"])
    equal([name for name in found if name.startswith("0x")], [])
