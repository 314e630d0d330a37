"""latency --why: each cause gets the time that was planted for it, with its place and culprit."""
import json
from pathlib import Path

from harness import between, case, equal, ptool, workload
from harness.disks import slow_disk, slow_ext4
from harness.latency import CALLS, NANOSLEEP, by_name, calls, checked, latency

NEEDS = "bpf"
SLOW_CAUSES = workload("slow_causes")
BANDS = ("all", "typical", "tail")


def adds_up(series):
    """Checks that no time is lost or made up on the way to the bands, and returns those."""
    why = series["why"]
    equal((why["all"]["count"], why["all"]["total_ns"]), (series["count"], series["total_ns"]))
    for band in map(why.get, BANDS):
        equal(sum(band["causes"].values()), band["total_ns"])
        between(band["total_ns"], band["count"] * band["low_ns"], band["count"] * band["high_ns"])
        for cause, ns in band["causes"].items():
            equal(sum(place["ns"] for place in band["places"] if place["cause"] == cause), ns)
    return why


def planted(*arguments):
    """The series of a run of SLOW_CAUSES by function, and the times that the workload planted."""
    done = ptool("latency", "--why", "-o", "why.json", *arguments)
    measured = checked(json.loads(Path("why.json").read_text()), None)
    times = {name: int(ns) for name, ns in map(str.split, done.stdout.splitlines())}
    return {name.split(":")[-1]: series for name, series in by_name(measured).items()}, times


def has_frame(stack, part):
    return any(part in frame for frame in stack)


# For each cause: part of a kernel frame of its place, and who is to blame.
EXPECTED = {
    "running": (None, {}),
    "irq": (None, {"interrupt": "net_rx softirq"}),
    "runqueue": (None, {"comm": "hog"}),
    "throttled": (None, {"cgroup": "/limited"}),
    "io": ("blkdev_", {}),
    "lock": ("n_tty_read", {"comm": "holder"}),
    "futex": ("futex_wait", {"comm": "locker"}),
    "sleep": ("pipe_read", {"comm": "writer"}),
}


def is_planted(place, cause):
    frame, culprit = EXPECTED[cause]
    equal(place["cause"], cause)
    assert not frame or has_frame(place["stack"], frame), place
    assert culprit.items() <= place.get("by", {}).items(), place
    assert cause == "irq" or f"by_{cause}" in place["user_stack"], place


@case(machine="icount", also=["6.1", "newest-rt", "arm64"])
def test_each_cause():
    with slow_disk("completion_nsec=5000000"):
        series, times = planted("-T", f"{SLOW_CAUSES}:by_*", "--slowest", 1,
                                SLOW_CAUSES, "each", 500)
    first = {}
    for cause in EXPECTED:
        found = series[f"by_{cause}"]
        equal(calls(found), (500, 0, 0))
        why = adds_up(found)
        tail = why["tail"]
        equal(tail["count"], 5)
        assert tail["causes"][cause] >= 0.95 * times[cause], (cause, times[cause], tail["causes"])
        equal(why["typical"]["causes"]["running"], why["typical"]["total_ns"])
        assert not any(has_frame(place.get("user_stack", []), "hot_loop")
                       for place in why["typical"]["places"])
        first[cause] = tail["places"][0]
        is_planted(first[cause], cause)
    assert first["running"]["sampled"] and first["running"]["user_stack"][0] == "hot_loop"
    assert "timer" in first["io"]["by"]["interrupt"], first["io"]
    assert "mutex" in first["lock"]["lock"], first["lock"]
    assert "hold_mutex" in first["futex"]["by"]["user_stack"], first["futex"]
    assert has_frame(first["sleep"]["by"]["stack"], "pipe_write"), first["sleep"]
    for cause in EXPECTED:
        slowest, = series[f"by_{cause}"]["slowest"]
        equal(sum(slowest["causes"].values()), slowest["duration_ns"])
        is_planted(slowest["places"][0], cause)


@case(machine="icount")
def test_three_causes_in_nested_calls():
    series, times = planted("-T", f"{SLOW_CAUSES}:by_three", "-T", f"{SLOW_CAUSES}:by_sleep",
                            "-T", "vfs_read", SLOW_CAUSES, "three", 500)
    tail = adds_up(series["by_three"])["tail"]
    for cause in ("running", "runqueue", "sleep"):
        between(tail["causes"][cause] / times[cause], 0.95, 1.05)
    between(tail["faults"], 5 * 20, 5 * 20 + 5)
    for inner in ("by_sleep", "vfs_read"):
        everything = adds_up(series[inner])["all"]
        between(everything["causes"]["sleep"] / tail["causes"]["sleep"], 0.999, 1)
        place = everything["places"][0]
        assert "by_three" in place["user_stack"] and place["by"]["comm"] == "writer", place


@case(everywhere=True)
def test_groups_and_intervals():
    """Each sleep is in just one interval, with its cause and its place."""
    ptool("latency", "--why", "-T", NANOSLEEP, "--by", "comm", "-i", "100ms", "-o", "why.json",
          CALLS, "sleeps", 20, 20)
    results = map(json.loads, Path("why.json").read_text().splitlines())
    bands = [adds_up(series)["all"] for result in results for series in result["series"]
             if series["count"]]
    equal(sum(band["count"] for band in bands), 20)
    for band in bands:
        asleep = [place for place in band["places"] if place["cause"] == "sleep"]
        assert band["causes"]["sleep"] > 0 and all(place.get("stack") for place in asleep), band
        assert all("interrupt" in place["by"] and "main" in place["user_stack"]
                   for place in asleep), asleep


def test_slowest_call_of_each_interval_has_its_place():
    """Some sleeps end while ptool reads the interval before theirs."""
    ptool("latency", "--why", "-T", NANOSLEEP, "--slowest", 1, "-i", "30ms", "-o", "why.json",
          CALLS, "sleeps", 400, 6)
    results = map(json.loads, Path("why.json").read_text().splitlines())
    ended = [call for result in results for series in result["series"]
             for call in series.get("slowest", []) if not call.get("unfinished")]
    assert len(ended) > 5, ended
    for call in ended:
        assert any(has_frame(place.get("stack", []), "nanosleep") for place in call["places"]), call


@case(machine="icount")
def test_pairs_and_repeats():
    found = latency(None, "--why", "-e", "syscalls:sys_enter_nanosleep,syscalls:sys_exit_nanosleep",
                    "--repeat", 2, CALLS, "sleeps", 5, 10)
    everything = adds_up(found["series"][0])["all"]
    equal(everything["count"], 10)
    between(everything["causes"]["sleep"], 100e6, 102e6)
    equal(everything["places"][0]["ns"], everything["causes"]["sleep"])
    for one in found["runs"]:
        between(adds_up(one["series"][0])["all"]["causes"]["sleep"], 50e6, 51e6)


@case(machine="icount")
def test_system_calls_and_lock_waits():
    with slow_disk("completion_nsec=5000000"):
        series, times = planted("-e", "syscalls", "-e", "locks", SLOW_CAUSES, "each", 100)
    waits, = (found for name, found in series.items() if "n_tty_read" in name)
    assert adds_up(waits)["all"]["causes"]["lock"] > 0.95 * times["lock"], waits
    is_planted(adds_up(series["pread64"])["tail"]["places"][0], "io")


@case(machine="icount")
def test_a_stuck_call_has_its_causes_so_far():
    done = ptool("latency", "--why", "-T", NANOSLEEP, "--slowest", 1, "-d", "300ms",
                 "-o", "why.json", CALLS, "sleeps", 1, 3000, status=None)
    stuck, = json.loads(Path("why.json").read_text())["series"][0]["slowest"]
    assert stuck["unfinished"], done.stderr
    equal(sum(stuck["causes"].values()), stuck["duration_ns"])
    assert stuck["causes"]["sleep"] > 0.95 * stuck["duration_ns"], stuck
    place = stuck["places"][0]
    assert has_frame(place["stack"], "hrtimer_nanosleep") and "sleeps" in place["user_stack"], place
    assert "by" not in place and place["ns"] > 0.95 * stuck["duration_ns"], place


@case(machine="icount", live_lists=True, also=["6.1"])
def test_a_call_that_is_stuck_on_a_lock_names_its_holder():
    """The holder sleeps in its own read, with the mutex that the waiter's needs."""
    ptool("latency", "--why", "-T", "vfs_read", "--slowest", 2, "-d", "3s", "-o", "why.json",
          workload("waits"), "mutex", 1, 2000, status=None)
    stuck = {call["comm"]: call
             for call in json.loads(Path("why.json").read_text())["series"][0]["slowest"]}
    place = stuck["waiter"]["places"][0]
    equal((place["cause"], place["by"]["comm"]), ("lock", "holder"))
    assert place["lock"].endswith("mutex in n_tty_read") and place["ns"] > 500e6, place
    equal(stuck["holder"]["places"][0]["cause"], "sleep")


@case(machine="icount")
def test_printed_slow_calls_have_their_values_and_causes():
    text = ptool("latency", "--why", "-T", "vfs_read", "--slower", "10ms", "--show", "count,ret",
                 workload("server")).stdout
    printed = text[:text.index("DURATION")]
    equal([printed.count(words) for words in ("ret=1", "asleep in", "woken by server")], [10] * 3)


@case(machine="parallel")
def test_many_waits_on_parallel_cpus():
    """There are far more waits than places can be sent for, and the samples stand for them."""
    found = latency(None, "--why", "-T", "vfs_read", "--by", "comm", CALLS, "volleys", 4, 1500)
    series = max(found["series"], key=lambda series: series["count"])
    between(series["count"], 12000, 12010)
    equal((series["missed"], series["unfinished"]), (0, 0))
    everything = adds_up(series)["all"]
    in_pipe = sum(place["ns"] for place in everything["places"]
                  if place["cause"] == "sleep" and has_frame(place.get("stack", []), "pipe_read"))
    assert in_pipe > 0.9 * everything["causes"]["sleep"] > 0, everything


@case(machine="icount", live_lists=True, needs="x86")
def test_sqlite_commits_lead_to_the_journal():
    commits = "create table log (entry);" + "insert into log values (1);" * 20
    with slow_ext4("disk"):
        text = ptool("latency", "--why", "-T", "ext4_sync_file",
                     "sqlite3", "disk/log.db", commits).stdout
    first, second = text.split("# the tail's time, by place\n")[1].splitlines()[:2]
    assert "asleep in jbd2_log_wait_commit < ext4_sync_file" in first, text
    assert "woken by jbd2/nullb0-8" in second and "jbd2_journal_commit_transaction" in second, text
