"""Measured results, taken through the gate, a browser's data and Prometheus's format."""
import json
import re
from pathlib import Path

from harness import between, case, equal, ptool, wait_for
from harness.latency import CALLS, GETPGID, NANOSLEEP, Live, release, waiting
from harness.prometheus import samples

NEEDS = "bpf"


@case(machine="icount")
def test_gate_passes_the_same_work_and_trips_on_slower():
    for name, milliseconds in (("old", 100), ("same", 100), ("slower", 130)):
        ptool("latency", "-b", "-T", NANOSLEEP, "--repeat", 3, "-o", f"{name}.json",
              CALLS, "sleeps", 5, milliseconds)
    for name, status, verdict, change in (("same", 0, "inconclusive", 0),
                                          ("slower", 1, "slower", 30)):
        outcome = json.loads(ptool("diff", "old.json", f"{name}.json", "--fail-if", "p99>+10%",
                                   "--format", "json", status=status).stdout)
        p99 = outcome["series"][0]["figures"]["p99_ns"]
        equal((outcome["noise_judged"], p99["verdict"]), (True, verdict))
        between(p99["change_percent"], change - 1, change + 1)


def test_prometheus_file_is_kept_up_to_date():
    def count():
        path = Path("ptool.prom")
        return path.exists() and samples(path.read_text())[
            f'ptool_latency_seconds_count{{function="{GETPGID}"}}']

    targets = [waiting(CALLS, "await", "loop", calls) for calls in (1000, 500)]
    live = Live(None, "-b", "-T", GETPGID, "-i", "100ms", "-p",
                ",".join(str(target.pid) for target in targets), output="ptool.prom")
    release(targets[0])
    wait_for(lambda: count() == 1000, "the first calls")
    release(targets[1])
    live.process.communicate("\n")
    equal((live.process.returncode, count()), (0, 1500))


def test_page_and_diff_add_intervals_up():
    """An interval can last as long as the CPUs are busy, so the work has pauses."""
    script = f"for part in 1 2 3 4; do {CALLS} threads 4 5000; sleep 0.2; done"
    arguments = ("-T", GETPGID, "-i", "50ms", "--slowest", 3, "sh", "-c", script)
    ptool("latency", "-o", "page.html", *arguments)
    data = json.loads(re.search('id="data">(.*?)</script>', Path("page.html").read_text())[1])
    series, = data["series"]
    equal((series["count"], sum(count for _, _, count in series["heat"])), (80000, 80000))
    equal((len(series["slowest"]), series["slowest"][0]["duration_ns"]), (3, series["max_ns"]))
    assert len(data["axes"]["times"]) > 2

    ptool("latency", "-o", "intervals.json", *arguments)
    outcome = json.loads(ptool("diff", "intervals.json", "intervals.json", "--format",
                               "json").stdout)
    equal(outcome["series"][0]["figures"]["count"]["new"], 80000)
