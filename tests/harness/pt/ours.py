"""What ptool makes of a trace, in the terms of the oracle."""
import collections
from pathlib import Path

from harness import result
from harness.pt import oracle
from harness.pt.steps import place


def report(letters, sort, path="perf.data"):
    return result("report", "-i", path, f"--itrace={letters}", "--sort", sort)


def periods(outcome, key):
    """{event: {key(row): period}} for the synthesised events of a report."""
    events = {"cycles": collections.Counter(), "instructions": collections.Counter()}
    for event in outcome["events"]:
        for row in event["rows"]:
            events[event["name"]][key(row)] += row["period"]
    return events


def profile(letters, path="perf.data"):
    """The report, with {event: {(tid, file, offset): period}} for files without symbols."""
    outcome = report(letters, "pid,dso,sym", path)
    return {**outcome, **periods(outcome, lambda row: (row["pid"], Path(row["dso"]).name,
                                                       int(row["sym"], 16)))}


def placed(periods_by_ip, programs):
    """From {(tid, ip): period} to the keys of profile(). programs is by tid."""
    return {(tid, *place(programs[tid].mappings, ip)): period
            for (tid, ip), period in periods_by_ip.items()}


def executed(tid, program, first=0, end=None):
    """How often each instruction really ran, by the keys of profile()."""
    counts = collections.Counter((tid, step.ip) for step in program.steps[first:end])
    return collections.Counter(placed(counts, {tid: program}))


def assert_same(got, expected, what):
    wrong = {key: (got.get(key), expected.get(key)) for key in got.keys() | expected.keys()
             if got.get(key) != expected.get(key)}
    assert not wrong, (f"{what}: {len(wrong)} of {len(expected)} differ; (got, expected) are "
                       f"{sorted(wrong.items())[:5]}")


def as_perf(programs, interval, errors=0):
    """The profile of perf.data with both events, once it has proved equal to perf's."""
    got = profile(f"iy{interval}")
    for event, theirs in oracle.profile("perf.data", interval, errors).items():
        assert_same(got[event], placed(theirs, programs), f"{event} with {interval}")
    return got
