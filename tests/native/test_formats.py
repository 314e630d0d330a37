"""The text and JSON of "latency", from results with chosen figures."""
import contextlib
import json
import os
import re
import tty

from harness import equal, run
from harness.results import RENDER, intervals, lines, measured, render, series, slow_call

US, MS = 1000, 1000_000


def histogram(text):
    return [(" ".join(label.split()), int(count)) for label, count in
            re.findall(r"^ +(\d+ - \S+ +\w+) \| +(\d+) \|", text, re.M)]


def statistics(text):
    block = text.partition("# statistics")[2]
    assert "|" not in block
    return dict(re.findall(r"^ *([\w .]+): +([\d.]+)$", block, re.M))


def test_histogram_has_the_rows_of_perf():
    text = render("-", [measured(series("f", [999, US, 2 * US - 1, 2 * US, 1024 * US - 1,
                                              1024 * US, 40 * MS, 2**20 * US - 1, 2**20 * US,
                                              100_000 * MS]))])
    lines = text.splitlines()
    equal(lines[0], "#   DURATION     |      COUNT | GRAPH" + " " * 42 + "|")
    equal(lines[2], "     1 - 2    us |          2 | #########" + " " * 38 + "|")
    equal(lines[22], "     1 - ...   s |          2 | #########" + " " * 38 + "|")
    equal([len(line) for line in lines[:24]], [80] * 23 + [0])
    equal([row for row in histogram(text) if row[1]],
          [("0 - 1 us", 1), ("1 - 2 us", 2), ("2 - 4 us", 1), ("512 - 1024 us", 1),
           ("1 - 2 ms", 1), ("32 - 64 ms", 1), ("512 - 1024 ms", 1), ("1 - ... s", 2)])


def test_nanosecond_rows_and_hiding_the_empty():
    text = render("-", [measured(series("f", [0, 1, 1023, 1024, 2**20]))], "-n", "--hide-empty")
    equal(histogram(text), [("0 - 1 ns", 1), ("1 - 2 ns", 1), ("512 - 1024 ns", 1),
                            ("1 - 2 us", 1), ("1 - ... ms", 1)])
    assert "(in nsec)" in text
    equal(statistics(text)["max time"], "1048576")


def test_statistics():
    text = render("-", [measured(series("f", range(1, 101), missed=2, unfinished=3),
                                 lost_events=4)])
    equal(statistics(text), {
        "total time": "5.050", "avg time": "0.050", "max time": "0.100", "min time": "0.001",
        "count": "100", "p50": "0.050", "p90": "0.090", "p99": "0.099", "p99.9": "0.100",
        "missed": "2", "unfinished": "3", "lost events": "4"})


def test_many_series_get_a_table_and_harmless_names():
    text = render("-", [measured(
        series("f", [US], group={"pid": 7}, comm="a\033[2Jb",
               slowest=[slow_call(US, "x\ny", ["inner", "outer"])]),
        series("f", [MS, MS], group={"pid": "(overflow)", "overflow": True}),
        series("idle"), skipped=[{"name": "g", "reason": "not traceable"}])])
    equal([line.split() for line in text.splitlines()[:4]], [
        "# COUNT TOTAL P50 P99 MAX NAME".split(),
        "2 2.00 ms 1.00 ms 1.00 ms 1.00 ms f [pid (overflow)]".split(),
        "1 1.00 us 1.00 us 1.00 us 1.00 us f [pid 7 a?[2Jb]".split(),
        "# 1 more had no calls".split()])
    equal(len(histogram(text)), 44)
    assert re.search(r"1.00 us +12.345678 +3 +41 +42  x\?y\n +inner\n +outer\n", text), text
    assert "g: not traceable" in text and "\033" not in text


def test_intervals_and_runs_are_headed():
    runs = [measured(series("f", [US])), measured(series("f", [MS]))]
    equal(re.findall("# interval.*", render("out.txt", intervals(runs))),
          ["# interval 1: 0.000 s to 1.000 s", "# interval 2: 1.000 s to 2.000 s"])
    text = render("-", [measured(series("f", [US, MS]), runs=runs)])
    equal([line.split()[:4] for line in text.splitlines()[-3:]],
          [["#", "RUN", "COUNT", "TOTAL"], ["1", "1", "1.00", "us"], ["2", "1", "1.00", "ms"]])


def test_never_returned_is_said_only_when_no_call_did():
    stuck = series("f", unfinished=30, group={"cpu": 0})
    assert "f never returned: 30 calls" in render("-", [measured(stuck)])
    returned = series("f", [US], group={"cpu": 1})
    assert "never" not in render("-", [measured(stuck, returned)])
    left_out = series("f", filtered=5, group={"cpu": "(filtered)"})
    assert "never" not in render("-", [measured(stuck, left_out)])
    assert "never" not in render("-", intervals([measured(returned), measured(stuck)]))


def test_no_distribution_is_made_up_from_sums():
    sums = {"name": "p", "id": 9, "count": 4, "missed": 0, "unfinished": 0, "total_ns": 8 * US,
            "buckets": []}
    text = render("-", [measured(sums)])
    equal(histogram(text), [])
    assert statistics(text)["avg time"] == "2.000" and "p50" not in text and "min" not in text
    equal(json.loads(render("out.json", [measured(sums)]))["series"], [{**sums, "avg_ns": 2 * US}])
    equal(re.findall('le="(.*)"', render("out.prom", [measured(sums)])), ["+Inf"])


def test_json_is_a_line_per_interval_and_keeps_groups_and_slow_calls():
    results = intervals([measured(
        series("f", [5, 1003], group=group, slowest=[slow_call(1003, '<b>"\\é', ["g"])]),
        skipped=[{"name": "g", "reason": "why"}])
        for group in ({"comm": '<b>"'}, {"tid": 5}, {"cgroup": "(overflow)", "overflow": True})])
    written = [json.loads(line) for line in render("out.json", results).splitlines()]
    equal([result["series"][0].pop("avg_ns") for result in written], [504] * 3)
    equal(written, results)


def test_a_terminal_gets_the_top_few_histograms():
    found = [measured(*(series(f"f{number}", [1000 * number]) for number in range(2, 7)),
                      series("f1", [5], slowest=[slow_call(5, "dd", ["outer"])]))]

    def shown(text):
        assert all(f"  f{number}\n" in text for number in range(1, 7)), text
        assert "outer" in text
        return re.findall(r"# (f\d)\S*\n# +DURATION +\|", text)

    def on_terminal(*flags):
        screen, terminal = os.openpty()
        tty.setraw(terminal)
        run(RENDER, "-", "--hide-empty", *flags, stdin=None, input=lines(found), stdout=terminal)
        os.close(terminal)
        text = b""
        with contextlib.suppress(OSError), open(screen, "rb", buffering=0) as file:
            while True:
                text += file.read(4096)
        return text.decode()

    equal(shown(render("-", found)), ["f6", "f5", "f4", "f3", "f2", "f1"])
    equal(shown(render("-", found, "--top=1")), ["f6"])
    equal(shown(on_terminal()), ["f6", "f5", "f4"])
    assert "top 3 of 6 series; --top N" in on_terminal()
    equal(shown(on_terminal("--top=0")), [])
