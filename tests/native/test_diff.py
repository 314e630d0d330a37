"""ptool diff, on results with chosen figures."""
import json
import os
import subprocess
from pathlib import Path

from harness import PTOOL, ROOT, between, case, equal, ptool, refused
from harness.results import intervals, measured, save, series

STORED = ROOT / "tests" / "output" / "version-1.json"
STEADY = (1000, 1010, 990, 1005, 995)


def runs(durations, **keys):
    """A run per duration, each of ten equal calls."""
    return [measured(series("f", [ns] * 10), **keys) for ns in durations]


def diff(old, new, *options, status=0):
    save("old.json", *old), save("new.json", *new)
    return json.loads(ptool("diff", "old.json", "new.json", "--format", "json", *options,
                            status=status).stdout)


def gate(old, new, rule, status):
    outcome = diff(old, new, "--fail-if", rule, status=status)["gate"]
    equal(outcome["passed"], status == 0)
    return "\n".join(outcome["failures"])


def scaled(factor):
    return runs(round(ns * factor) for ns in STEADY)


def test_interval_is_welchs():
    # Means 1000 and 1300, both variances 10000: 300 +- 2.776 * sqrt(20000 / 3) = 226.7.
    figures = diff(runs([900, 1000, 1100]), runs([1200, 1300, 1400]))["series"][0]["figures"]
    average = figures["avg_ns"]
    equal([average[key] for key in ("old", "new", "change_percent", "verdict")],
          [1000, 1300, 30, "slower"])
    between(average["low_percent"], 7.2, 7.5)
    between(average["high_percent"], 52.5, 52.8)
    equal(figures["count"]["verdict"], "inconclusive")
    line, = [line for line in ptool("diff", "new.json", "old.json").stdout.splitlines()
             if line.startswith("  avg")]
    equal(line.split(), "avg 1.30 us 1.00 us -23.1% -40.5% to -5.6% faster".split())


def test_a_percentile_in_the_next_bucket_is_inconclusive():
    def at(ns):
        return [measured(series("f", [1, ns, ns, 9000]))] * 3
    equal(diff(at(1039), at(1040))["series"][0]["figures"]["p50_ns"]["verdict"], "inconclusive")


def test_gate_needs_both_the_bound_and_more_than_noise():
    old = runs(STEADY)
    gate(old, runs(reversed(STEADY)), "p99>+10%", 0)
    assert "f: p99 changed by +30.0%" in gate(old, scaled(1.3), "p99>+10%", 1)
    gate(old, scaled(1.05), "p99>+10%", 0)
    gate(old, scaled(0.5), "p99>+10%", 0)
    gate(old, runs([500, 3000, 600, 2000, 900]), "p99>+10%", 0)


def test_rules():
    for rule, factor, status in (
            (" P99 > 10 % ", 1.3, 1), ("p999_ns>+29.5%", 1.3, 1), ("p99.9>+30.5%", 1.3, 0),
            ("mean>+200ns", 1.3, 1), ("avg>+0.4us", 1.3, 0), ("avg<-10%", 0.8, 1),
            ("avg<-10%", 1.3, 0), ("max>+50%,min>+20%", 1.3, 1), ("count>+0", 1.3, 0),
            ("avg>+20%", 1.2, 0), ("avg>=+20%", 1.2, 1), ("avg>-10%", 1, 1), ("avg>-10%", 0.8, 0)):
        gate(runs(STEADY), scaled(factor), rule, status)
    for rule, says in (("p99", "quoted"), ("p98>+1%", "p99.9"), ("p99>", "+10%"),
                       ("p99>+10", "+5us"), ("p99>+1.2.3%", "+10%"), ("p99>5ms", "+ or -"),
                       ("p99<10%", "+ or -"), ("p99>+-5%", "+10%"), ("p99>+5%,", "quoted"),
                       ("self>+1%", "no self")):
        refused("diff", "old.json", "new.json", "--fail-if", rule, says=[rule, says])


def test_single_runs_cannot_judge_noise():
    outcome = diff(runs([1000]), scaled(2))
    assert not outcome["noise_judged"]
    equal(outcome["series"][0]["figures"]["p50_ns"], {
        "old": 1000, "new": 2000, "change_percent": 100, "low_percent": None, "high_percent": None,
        "verdict": "inconclusive"})
    assert "can't judge noise" in ptool("diff", "old.json", "new.json").stdout
    gate(runs([1000]), runs([2000]), "p50>+10%", 1)
    gate(runs([1000]), runs([1050]), "p50>+10%", 0)


def test_colour_only_on_a_terminal_that_allows_it():
    save("old.json", *runs(STEADY))
    save("new.json", *scaled(2))

    def on_terminal(**environment):
        screen, terminal = os.openpty()
        with open(screen, "rb", buffering=0) as screen, open(terminal, "w") as terminal:
            subprocess.run([PTOOL, "diff", "old.json", "new.json"], stdout=terminal, check=True,
                           env={"TERM": "xterm", **environment})
            print("the end", file=terminal, flush=True)
            return b"".join(iter(screen.readline, b"the end\r\n"))
    assert b"\033[" in on_terminal()
    assert b"\033[" not in on_terminal(NO_COLOR="1")
    assert "\033[" not in ptool("diff", "old.json", "new.json").stdout


def test_a_profile_whose_self_time_was_zero():
    old, new = ([measured(series("f", [1000], self_ns=ns), command="profile")] for ns in (0, 700))
    equal(gate(old, new, "self>+5%", 1), "f: self went from 0 to 700 ns, which trips self>+5%")
    text = ptool("diff", "old.json", "new.json").stdout
    assert "with cat" in text and "--repeat" not in text, text


def test_no_calls_or_lost_ones_never_pass():
    good = runs(STEADY)
    for bad, says in (([measured()], "no calls"), ([measured(series("f"))], "no calls"),
                      (good + [measured(series("f"))], "no calls in run 6"),
                      (runs(STEADY, lost_events=1), "5 lost events"),
                      ([measured(series("f", STEADY * 10), runs=good, lost_events=7)], "7 lost"),
                      (good + runs([1000], cut_short="x was set"), "was cut short: x was set"),
                      ([measured(series("f", STEADY * 10), runs=good, cut_short="x")], "short: x"),
                      (good + [measured(series("f", [1000], missed=2))], "2 missed")):
        assert says in gate(good, bad, "p99>+900%", 1)
        assert says in gate(bad, good, "p99>+900%", 1)
        diff(good, bad)
    both = [measured(series("f", [1000]), series("g", [1000]))]
    equal(gate(both, runs([1000]), "p99>+10%", 1), "g: no calls in new.json")
    gate(runs([1000]), both, "p99>+10%", 0)
    assert "in both" in gate([measured(series("f", [1]), command="profile")],
                             [measured(series("g", [1]), command="profile")], "self>+1%", 1)


def test_series_pair_up_across_runs():
    def paired(old, new):
        return [(each["name"], each.get("group"), each["figures"].get("count", {}).get("new"))
                for each in diff([measured(*old)], [measured(*new)])["series"]]

    def by(key, *values):
        return [series("f", [1000], group={key: value}) for value in values]
    equal(paired(by("pid", 1), by("pid", 2, 3)), [("f", None, 2)])
    equal(paired([series("f", [1])], by("cpu", 0, 1)), [("f", None, 2)])
    equal(paired(by("comm", "a", "b"), by("comm", "b")),
          [("f", {"comm": "b"}, 1), ("f", {"comm": "a"}, None)])
    equal(paired([series("p", [1], id=4)], [series("p", [1], id=9)]), [("p", None, 1)])
    equal(paired([series("a/x:f", [1])], [series("b/x:f", [1])]), [("a/x:f", None, 1)])
    equal(len(paired([series("f", [1])], [series("g", [1])])), 2)

    def build(path, *functions):
        return [series(f"{path}:{name}", [1], group={"cpu": cpu})
                for name in functions for cpu in (0, 1)]
    equal(paired(build("old/x", "f", "g"), build("new/x", "f", "g")),
          [(f"old/x:{name}", {"cpu": cpu}, 1) for name in "fg" for cpu in (0, 1)])
    equal(len(paired(build("x", "f") + build("y", "f"), build("z", "f"))), 6)


def test_intervals_add_up_to_their_run():
    outcome = diff(intervals(runs([1000, 3000])), 2 * intervals(runs([2000] * 3)))
    equal((outcome["old"]["runs"], outcome["new"]["runs"]), (1, 2))
    figures = outcome["series"][0]["figures"]
    equal((figures["count"]["old"], figures["count"]["new"], figures["max_ns"]["old"]),
          (20, 30, 3000))


def test_a_long_run_with_ever_new_processes():
    save("long.json", *intervals(
        measured(*(series("f", [1000], group={"pid": 2 * second + child}) for child in (1, 2)))
        for second in range(6000)))
    done = ptool("diff", "long.json", "long.json", "--format", "json", timeout=15)
    equal(json.loads(done.stdout)["series"][0]["figures"]["count"]["new"], 12000)


def test_files_as_people_save_them():
    def read(**options):
        return ptool("diff", "-", STORED, "--fail-if", "p99>+1%", **options).stdout
    stored = json.loads(STORED.read_text())
    expected = read(stdin=None, input=STORED.read_text())
    for text in ("\ufeff" + json.dumps(stored),
                 "\r\n" + json.dumps(stored, indent="\t", sort_keys=True).replace("\n", "\r\n"),
                 json.dumps(json.loads(STORED.read_text(), parse_int=float)),
                 json.dumps({**stored, "a later key": [1]})):
        equal(read(stdin=None, input=text, encoding="utf-8"), expected)


def test_bad_files_get_the_cause():
    good, = runs([1000])
    text = json.dumps(good)
    save("old.json", good)
    for content, says in (
            ("", "empty"), ("# DURATION", "not a ptool result"), ("[1]", "not a ptool result"),
            ('{"traceEvents": []}', "not a ptool result"), (text[:-20], "cut short"),
            (text + "\n" + text[:40], "line 2: it is cut short"), (text + "\nxx", "text follows"),
            (text.replace('"count"', "count"), "damaged"), ('{"a":' * 5000, "damaged"),
            (f"[{text}]", "unpack one with jq"), ('{"ptool": "1"}', '"ptool" is not the number'),
            ('{"ptool": 2, "other": 1}', "version 2 is newer"),
            ('{"ptool": 1, "command": "report"}', "a result of 'report'"),
            (text.replace('"series"', '"x"'), '"series" is missing'),
            (text.replace('"count": 10', '"count": -1'), 'series[0]: "count" is not'),
            (text.replace('"count": 10', '"count": 11'), "buckets hold 10"),
            (text.replace('"p99_ns": 1000', '"p99_ns": 9'), "buckets give 1000"),
            (text.replace("[1000, 1008", "[1008, 1000"), "buckets[0]"),
            (text.replace('"buckets"', '"counters"'), "counters, not durations"),
            (text.replace("latency", "profile"), "two of a kind"),
            (json.dumps({**good, "runs": [good, good]}), "runs do not add up"),
            (2 * json.dumps({**good, "interval": 2}), "interval 2 follows interval 2")):
        Path("new.json").write_text(content)
        refused("diff", "old.json", "new.json", "--fail-if", "p99>+10%", says=["new.json", says])
    Path("new.json").write_text(text, encoding="utf-16")
    for path, says in (("new.json", "UTF-16"), ("absent", "No such file"), (".", "directory"),
                       ("/dev/zero", "not a ptool result")):
        refused("diff", "old.json", path, says=[says])
    refused("diff", "old.json", says=["two results"])
    refused("diff", "-", "-", says=["only one result can be stdin"])
    refused("diff", "old.json", "old.json", "-o", "./old.json", says=["would replace"])


def test_status_survives_a_closed_pipe_but_not_a_full_disk():
    diff(runs(STEADY), scaled(2))
    arguments = ("diff", "old.json", "new.json", "--fail-if", "p99>+10%")
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer, "w") as closed:
        ptool(*arguments, stdout=closed, status=1)
    refused(*arguments, "-o", "/dev/full", says=["No space"])


@case(each=["whole", "intervals"])
def test_forty_thousand_groups(form):
    """Each group is 25% slower. In intervals it comes twice, far apart, and each has few groups."""
    count, step = 40_000, 10

    def side(ns):
        groups = [series("f", [ns * (250 + i) // 250] * (2 if form == "whole" else 1),
                         group={"comm": f"t{i}"}) for i in range(count)]
        if form == "whole":
            return [measured(*groups)]
        return intervals([measured(*groups[i:i + step]) for i in range(0, count, step)] * 2)

    found = diff(side(1000), side(1250))["series"]
    equal([(pair["group"]["comm"], *(pair["figures"][key][side] for key in ("count", "avg_ns")
                                     for side in ("old", "new"))) for pair in found],
          [(f"t{i}", 2, 2, 1000 + 4 * i, 1250 + 5 * i) for i in reversed(range(count))])
