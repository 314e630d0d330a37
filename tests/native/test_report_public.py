"""ptool report on files that perf wrote on other machines."""
from harness import case, equal, public_data
from harness.reports import assert_same_as_perf, report, table

# The samples and the period of all events together.
TOTALS = {
    "perf.data.numatopology-3.2": (175, 525386269),
    "perf.data.callgraph-3.8": (1768, 291177942),
    "perf.data.group_desc-4.14": (13, 189722),
    "perf.data.lost_samples-4.4": (191, 3820573),
    "perf.data.hybrid_topology": (7, 7048948),
    "perf.data.piped.header_features_aligned-6.12": (9, 780008),
    "perf.data.true.v2": (1, 250000),
    "sleep.data": (7, 668601),
    "sleep.compressed.data": (8, 2201546),
}


def public(name, *arguments):
    found = report(public_data(f"perf-data/{name}"), *arguments)
    assert not {"damage", "unfinished"} & set(found), found["stderr"]
    return found


@case(each=TOTALS)
def test_totals(name):
    events = public(name)["events"]
    equal((sum(e["samples"] for e in events), sum(e["period"] for e in events)), TOTALS[name])
    for event in events:
        equal(table(event), {(): (event["samples"], event["period"])})
        periods = [row["period"] for row in event["rows"]]
        equal(periods, sorted(periods, reverse=True))
        # No binary of theirs is here, whatever has the same path.
        assert all(row["sym"].startswith("0x") for row in event["rows"])


@case(each=[name for name in TOTALS if name.startswith("perf") and
            "piped" not in name and "true" not in name] +
      ["perf.data.i686-3.4"])
def test_rows_equal_perfs(name):
    path = public_data(f"perf-data/{name}")
    assert_same_as_perf(path, "comm", "dso", "sym")
    assert_same_as_perf(path, "pid", "cpu")


def test_sockets_come_from_sibling_lists():
    event, = public("perf.data.numatopology-3.2", "--socket")["events"]
    equal(table(event, "socket"), {(0,): (160, 484854980), (1,): (15, 40531289)})


def test_six_events_of_a_32_bit_machine():
    events = public("perf.data.i686-3.4")["events"]
    equal(len(events), 6)
    equal([events[0][key] for key in ("name", "samples", "period")], ["cycles", 147, 264438523])


def test_short_mappings_of_centos_7():
    """perf reads each path from its ninth byte."""
    event, = public("perf.data.true.v2")["events"]
    equal(table(event, "comm", "dso"), {("true", "ld-2.17.so"): (1, 250000)})


def test_lost_samples():
    equal(public("perf.data.lost_samples-4.4")["lost_events"], 2)


def test_newer_compressed_record():
    """perf 6.12 cannot read it. The figures are those of its records, unpacked with zstd(1)."""
    event, = public("sleep.compressed2.data")["events"]
    equal(table(event, "comm"), {("sleep",): (7, 692634)})
