"""ptool trace as people use it: behind a pager, into a file that is tailed, beside other runs."""
import json
import re
from pathlib import Path

from harness import (PTOOL, TIMEOUT, between, case, equal, kernel_state, ptool, refused, start,
                     syscall_function, wait_for, workload)
from harness.kernel_names import file_opener
from harness.tracefs import journals

STEPS = workload("steps")
OPENAT = syscall_function("openat")
NANOSLEEP = syscall_function("nanosleep")
OPENS = 4000


@case("icount")
def test_combined_filters_behind_a_paused_pager():
    """The kernel is given back before anything is read. -G and -g act though -T omits them."""
    before = kernel_state.snapshot()
    with start(PTOOL, "trace", "-m", "1M", "-G", OPENAT, "-g", file_opener(),
               "-T", "fd_install", "-T", "path_openat", "-T", syscall_function("close"),
               STEPS, "await", "waiting", "opens", OPENS) as tool:
        wait_for(journals, "the run to begin")
        print(file=tool.stdin, flush=True)
        wait_for(lambda: not journals(), "the run to end")
        kernel_state.assert_restored(before)
        equal(tool.poll(), None)
        text, said = tool.communicate(timeout=TIMEOUT)
    equal((tool.returncode, said), (0, ""))
    equal(re.findall(r"\|  (\w+)\(", text), ["fd_install"] * OPENS)


def test_file_is_kept_until_the_start_and_then_has_each_tree_at_once():
    path = Path("slow.txt")
    path.write_text("older")
    refused("trace", "-T", "no_such_function", "-o", path, "true", says=["no_such_function"])
    equal(path.read_text(), "older")
    with start(PTOOL, "trace", "-T", NANOSLEEP, "--slower", "10ms", "-o", path,
               STEPS, *["await", "waiting", "sleep", 20] * 3) as tool:
        for trees in (1, 2):
            equal(tool.stdout.readline(), "waiting\n")
            print(file=tool.stdin, flush=True)
            wait_for(lambda: path.read_text().count("/* blocked for") == trees, "a tree", 20)
        tool.kill()
    wait_for(lambda: not journals(), "the guardian to clear up")
    equal(re.findall(r"older|# tracer|took", path.read_text()), ["# tracer", "took", "took"])


@case("icount")
def test_unfinished_sleep_is_off_the_cpu():
    text = ptool("trace", "-T", NANOSLEEP, "--slower", "100ms", "-d", 1,
                 STEPS, "sleep", 5000).stdout
    (took, off_cpu), = re.findall(r"unfinished after (.*), (.*) off the CPU", text)
    equal(off_cpu, took)
    assert re.fullmatch(r"9\d\d ms|1\.0\d s", took), took


@case("icount", needs="bpf instances")
def test_one_call_has_one_start_time_in_every_output():
    """Three runs, each the command of the one before, see a sleep whose start the workload logs."""
    text = ptool("latency", "-b", "-T", NANOSLEEP, "--slowest", 1, "-i", "100s", "-o", "calls.json",
                 PTOOL, "trace", "-t", "function_graph", "-T", NANOSLEEP, "-o", "timeline.json",
                 PTOOL, "trace", "-T", NANOSLEEP, "--slower", "10ms", "--graph-opts", "verbose",
                 STEPS, "time", "warm", "time", "logged", "sleep", 50).stdout
    logged = int(re.search(r"logged (\d+)", text)[1])
    interval = json.loads(Path("calls.json").read_text())
    slice_, = (event for event in json.loads(Path("timeline.json").read_text())["traceEvents"]
               if event["name"] == NANOSLEEP)
    starts = [interval["series"][0]["slowest"][0]["time_ns"], slice_["ts"] * 1e3,
              float(re.search(r" at ([\d.]+): took", text)[1]) * 1e9,
              float(re.search(rf"([\d.]+) \|.*{NANOSLEEP}", text)[1]) * 1e9]
    between(max(starts) - min(starts), 0, 10_000)
    between(min(starts) - logged, 0, 1_000_000)
    between(logged - interval["time_ns"], 0, interval["elapsed_ns"] - 50_000_000)


def test_threshold_holds_for_calls_whose_records_are_far_apart():
    """Without its sleep, each call of do_nanosleep is short."""
    text = ptool("trace", "-T", NANOSLEEP, "-T", "do_nanosleep", "--slower", "1ns",
                 "--graph-opts", "nosleep-time,thresh=200ms", STEPS, "sleep", 300).stdout
    equal(re.findall(r"left out: \d+|\w+\(\)", text), ["left out: 1", f"{NANOSLEEP}()"])
