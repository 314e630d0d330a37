"""profile --prog and latency --prog, on programs whose runs are known."""
import json
import os
import re
from pathlib import Path

from harness import KERNEL, PTOOL, between, case, equal, preempts, refused, start, wait_for
from harness.kernel_state import BPF_NEXT_ID, bpf_ids
from harness.programs import XDP_DROP, XDP_PASS, Programs, Watch, tally

NEEDS = "bpf"
QUICK = "quick_program_with_a_long_name"
STATISTICS = Path("/proc/sys/kernel/bpf_stats_enabled")


def kernel_time_per_run(programs, name):
    STATISTICS.write_text("1")
    programs.run(name, 1000)
    STATISTICS.write_text("0")
    info = programs.info(name)
    return int(info["run_time_ns"]) / int(info["run_cnt"])


@case("icount", needs="x86 non-rt")
def test_times_agree_with_the_kernel():
    """Under PREEMPT_RT the timers' thread preempts some runs, which are then missed."""
    with Programs("xdp_filter") as programs:
        expected = kernel_time_per_run(programs, "xdp_filter")
        between(expected, 11000, 16000)
        with Watch("profile", "--prog", "xdp_filter") as profile:
            equal(programs.run("xdp_filter", 1000), XDP_DROP)
        with Watch("profile", "--prog", "xdp_filter", "-e", "task-clock,msr/tsc/",
                   output="events.json") as events:
            programs.run("xdp_filter", 1000)
        with Watch("latency", "--prog", "xdp_filter", output="latency.json") as latency:
            programs.run("xdp_filter", 1000)
    assert "cpu-clock" in profile.stderr and "no PMU" in profile.stderr, profile.stderr
    counted, read, timed = (watch.series["xdp_filter"] for watch in (profile, events, latency))
    for series in counted, read, timed:
        equal((series["id"], tally(series)), (programs.ids["xdp_filter"], (1000, 0, 0)))
    equal(sum(count for _, _, count in timed["buckets"]), 1000)
    assert timed["min_ns"] * 1000 <= timed["total_ns"] <= timed["max_ns"] * 1000, timed
    # The time-stamp counter ticks once per nanosecond on this machine.
    for per_run in (counted["counters"]["cpu-clock"] / 1000, timed["p50_ns"],
                    read["counters"]["task-clock"] / 1000, read["counters"]["msr/tsc/"] / 1000):
        between(per_run, 0.9 * expected, 1.1 * expected)


@case("icount")
def test_runs_in_interrupts_are_never_paired_wrongly():
    with Programs("nesting") as programs:
        with Watch("latency", "--prog", "nesting") as nested:
            runs = programs.order("nest", 20)
        series = nested.series["nesting"]
        assert runs >= 40 and series["count"] >= 40, series
        equal((series["count"] + series["missed"], series["unfinished"]), (runs, 0))
        # The outer runs wait for a timer that fires every 200 us, and the inner ones don't.
        assert series["min_ns"] < 2000 and series["p90_ns"] > 150_000, series

        with Watch("latency", "--prog", "nesting") as storm:
            runs = programs.order("storm", 50_000)
        series = storm.series["nesting"]
        equal((series["count"] + series["missed"], series["unfinished"]), (runs, 0))
        between(series["missed"], 1, runs - 50_000)
        # The halves of runs in two different interrupts would be 200 us apart.
        assert series["max_ns"] < 190_000, series


@case("icount", needs="x86")
def test_preempted_runs():
    """Debian's arm64 kernels cannot be switched to preempt."""
    model = Path("/sys/kernel/debug/sched/preempt")
    before = re.search(r"\((\w+)\)", model.read_text())[1]
    try:
        model.write_text("full")
        with Programs("meeting") as programs, \
                Watch("profile", "--prog", "meeting", "-e", "cpu-clock,cs") as profile:
            programs.order("meet")
    finally:
        model.write_text(before)
    series = profile.series["meeting"]
    equal(tally(series), (1, 1, 0))
    assert series["counters"]["context-switches"] >= 1, series
    assert series["counters"]["cpu-clock"] < 100_000, series


@case(needs="voluntary")
def test_sleeping_runs():
    with Programs("faulting") as programs:
        with Watch("profile", "--prog", "faulting", "-e", "page-faults,cs") as profile, \
                Watch("latency", "--prog", "faulting", output="latency.json") as latency:
            programs.order("sleep", 200)
            programs.order("fault", 100)
            programs.order("wake")
            programs.order("sleep", 3)
        programs.order("wake")
    equal(tally(latency.series["faulting"]), (300, 0, 3))
    series = profile.series["faulting"]
    equal((series["count"] + series["missed"], series["unfinished"]), (300, 3))
    between(series["count"], 90, 100)
    # Each sleeper faults too, while others are asleep: none of that may be counted.
    equal(series["counters"]["page-faults"], series["count"])
    assert series["counters"]["context-switches"] >= series["missed"], series


def test_ways_to_pick_programs():
    pin = Path("/sys/fs/bpf/pinned program")
    with Programs("xdp_filter", QUICK, "jumping", "bare", "hook", "faulting") as programs:
        programs.order("pin", programs.fds["jumping"], pin)
        programs.order("hook", 0)
        with Watch("profile", "-e", "CPU_clock, cpu-migrations",
                   "--prog", f"{programs.ids['xdp_filter']}, {QUICK},{QUICK[:15]}", "--prog", pin,
                   "--prog", f"tag:{programs.info('bare')['prog_tag'].upper()},ho*") as profile:
            pin.unlink()
            verdicts = [programs.run(name, times) for name, times in
                        {"xdp_filter": 700, QUICK: 20, "jumping": 30, "bare": 40}.items()]
            equal(programs.order("hook", 50), 50)
        refused("latency", "--prog", "bare", says=["without BTF", "ptool profile --prog"])
        refused("profile", "--prog", "xdp_filtre", "touch", "ran", says=["did you mean xdp_filter"])
        refused("profile", "--prog", "999999", says=["id 999999", "--prog all"])
        refused("profile", "--prog", "tag:12", says=["tag:12", "16 hexadecimal"])
        refused("profile", "--prog", "/etc/passwd", says=["/etc/passwd", "nothing is pinned"])
    assert not Path("ran").exists()
    equal(verdicts, [XDP_DROP, XDP_PASS, XDP_DROP, XDP_PASS])
    runs = {"xdp_filter": 700, QUICK: 20, "jumping": 30, "bare": 40, "hook": 50}
    equal(set(profile.series), set(runs))
    for name, series in profile.series.items():
        # A run that is preempted is missed: see test_preempted_runs.
        missed = series["missed"] if preempts() else 0
        between(missed, 0, runs[name] // 4)
        equal((name, tally(series)), (name, (runs[name] - missed, missed, 0)))
    equal(profile.result["engine"], "mixed")
    by_statistics = {name for name, series in profile.series.items()
                     if list(series["counters"]) == ["cpu-clock"]}
    equal(by_statistics, {"bare", "hook"} if KERNEL == (6, 1) else {"bare"})
    equal(set(re.findall(r"(\w+) \(id \d+\) has only runs", profile.stderr)), by_statistics)


def test_all_with_programs_that_come_and_go():
    with Programs("xdp_filter", "bare") as programs:
        kernel_time_per_run(programs, "xdp_filter")
        with Watch("profile", "--prog", "all") as profile, \
                Watch("profile", "--prog", "all", output="table.txt") as table:
            programs.run("xdp_filter", 5000)
            with Programs(QUICK) as visitor:
                visitor.run(QUICK, 7)
                for watch in profile, table:
                    wait_for(lambda: watch.holds(visitor.ids[QUICK]), "the new program to be seen")
                visitor.run(QUICK, 4)
            table.process.communicate()
            wait_for(lambda: visitor.ids[QUICK] not in bpf_ids(BPF_NEXT_ID["BPF programs"]),
                     "ptool to let the program go")
        programs.run("bare", 10)
        equal(programs.info("bare")["run_cnt"], "0")
    equal([(series["name"], series["count"]) for series in profile.result["series"][:3]],
          [("xdp_filter", 5000), (QUICK, 11), ("bare", 0)])
    equal(profile.result["engine"], "bpf-stats")
    first = table.output.read_text().splitlines()[2].split()
    equal((first[:2], first[-1]), ([str(programs.ids["xdp_filter"]), "5000"], "xdp_filter"))


def test_a_reloaded_program_is_followed_and_intervals_add_up():
    with Programs("xdp_filter") as old, \
            Watch("latency", "--prog", "xdp_filter", "-i", "100ms") as latency:
        rounds = 0
        while not latency.output.exists() or latency.output.read_text().count("\n") < 4:
            old.run("xdp_filter", 500)
            rounds += 1
        old.__exit__()
        with Programs("xdp_filter") as new:
            latency.wait_for_note(f"(id {new.ids['xdp_filter']}) is new")
            new.run("xdp_filter", 123)
    counts = {}
    for line in latency.output.read_text().splitlines():
        for series in json.loads(line)["series"]:
            equal(tally(series), (sum(count for _, _, count in series["buckets"]), 0, 0))
            counts[series["id"]] = counts.get(series["id"], 0) + series["count"]
    equal(counts, {old.ids["xdp_filter"]: 500 * rounds, new.ids["xdp_filter"]: 123})


def test_cpus_that_are_offline_or_left_out():
    online = Path("/sys/devices/system/cpu/cpu1/online")

    def perf_events(watch):
        return sum("perf_event" in os.path.realpath(path)
                   for path in Path(f"/proc/{watch.process.pid}/fd").iterdir())

    with Programs("xdp_filter") as programs:
        online.write_text("0")
        try:
            with Watch("profile", "--prog", "xdp_filter", "-e", "task-clock") as profile, \
                    Watch("latency", "--prog", "xdp_filter", "-C", "0", "--bucket-range", "100",
                          output="latency.json") as latency:
                programs.run("xdp_filter", 100)
                online.write_text("1")
                wait_for(lambda: perf_events(profile) == 2, "an event on the new CPU")
                os.sched_setaffinity(programs.process.pid, {1})
                programs.run("xdp_filter", 200)
        finally:
            online.write_text("1")
    series = profile.series["xdp_filter"]
    equal(series["count"] + series["missed"], 300)
    assert series["count"] > 100, series
    between(series["counters"]["task-clock"] / series["total_ns"], 0.2, 5)
    series = latency.series["xdp_filter"]
    equal((tally(series), sum(series["linear_rows"])), ((100, 0, 0), 100))


def test_sigkill_ends_the_probes_and_the_statistics():
    with Programs("xdp_filter", "bare") as programs:
        with start(PTOOL, "profile", "--prog", "xdp_filter,bare", "sh", "-c", "echo; cat") as ptool:
            ptool.stdout.readline()
            programs.run("bare", 5)
            ptool.kill()
        equal((programs.run("xdp_filter", 5), programs.run("bare", 5)), (XDP_DROP, XDP_PASS))
        equal(programs.info("bare")["run_cnt"], "5")
