"""Groups of several terms, and filtered calls, in each format and in diff."""
import json

from harness import equal, ptool
from harness.browser import browser
from harness.prometheus import lint, samples
from harness.results import intervals, measured, render, save, series

PATH = '/<b>"x"\033'


def grouped(ns=1000):
    def group(*values):
        return dict(zip(("path(file)", "ret", "id", "path( file )"), values))

    return measured(series("f", [ns] * 2, group=group(PATH, "-EISDIR", -5, "a")),
                    series("f", [500], group=group("/y", 7, 2**40, "a")),
                    series("f", filtered=30, group=group(*["(filtered)"] * 4)))


def test_text_and_json():
    text = render("out.txt", [grouped()])
    assert 'f [path(file) /<b>"x"?, ret -EISDIR, id -5, path( file ) a]' in text, text
    equal(text.splitlines()[3], "# calls that --if left out: 30")
    ungrouped = render("two.txt", [measured(series("f", [1]), series("g", filtered=30))])
    assert ungrouped.splitlines()[0].endswith("FILTERED  NAME"), ungrouped
    equal(ungrouped.splitlines()[2].split()[-2:], ["30", "g"])
    equal(text.count("# statistics"), 2)
    assert "    filtered:                   30\n" in render(
        "one.txt", [measured(series("f", [1], filtered=30))])
    equal([each["group"] for each in json.loads(render("out.json", [grouped()]))["series"]],
          [each["group"] for each in grouped()["series"]])


def test_prometheus_labels_are_valid_and_distinct():
    text = render("ptool.prom", intervals([grouped(), grouped()]))
    lint(text)
    labels = 'function="f",path_file="{}",ret="{}",by3_id="{}",by4_path_file="{}"'
    found = samples(text)
    equal(found["ptool_latency_seconds_count{" + labels.format("/y", 7, 2**40, "a") + "}"], 2)
    equal({name: value for name, value in found.items() if "(filtered)" in name},
          {"ptool_latency_filtered_total{" + labels.format(*["(filtered)"] * 4) + "}": 60})


def test_page():
    render("out.html", [grouped()])
    with browser() as page:
        page.open("out.html")
        equal([(row[1], row[-1]) for row in page.rows("#series")],
              [("2", "0"), ("1", "0"), ("0", "30")])
        equal(page.texts("b"), [])


def test_diff_pairs_groups_by_their_values():
    save("old.json", grouped())
    save("new.json", grouped(2000))
    found = json.loads(ptool("diff", "old.json", "new.json", "--format", "json",
                             "--fail-if", "max>+50%", status=1).stdout)
    equal([(each["group"]["ret"], each["figures"]["max_ns"]["new"]) for each in found["series"]],
          [("-EISDIR", 2000), (7, 500)])
    equal(len(found["gate"]["failures"]), 1)
