"""The HTML pages, used in a browser as a person would."""
from pathlib import Path

from harness import between, equal, ptool, public_data, result, run
from harness.browser import browser
from harness.results import RENDER, intervals, measured, render, save, series, slow_call

TASK = '<b>"'
MARKUP = "</script><!--<script><img src=x>"


def widths(page):
    """The share of the graph's width that the frames of each name take, in percent."""
    shares = {}
    for name, share in page.each(".frame", "[e.textContent, e.offsetWidth / e.parentNode."
                                 "offsetWidth]"):
        shares.setdefault(name, []).append(round(100 * share))
    return shares


def write_flame(stacks, *functions):
    save("profile.json", measured(*functions, command="profile", tracer_cost_ns=140))
    Path("flame.html").write_text(run(RENDER, "--flame", "profile.json", stdin=None,
                                      input=stacks).stdout)


def test_flame_graph():
    write_flame(f"{TASK};read 2000\n{TASK};read;lock 1000\n{TASK};read;lock;lock 1000\n"
                f"{TASK};write;lock 1000\n{MARKUP} 5000\n",
                series("read", [4000], self_ns=2000), series("lock", [1000] * 3, self_ns=3000),
                series("write", [999], self_ns=0))
    with browser() as page:
        page.open("flame.html")
        whole = {"all": [100], TASK: [50], MARKUP: [50], "read": [40], "write": [10],
                 "lock": [20, 10, 10]}
        equal(widths(page), whole)
        equal(page.texts("b, img"), [])
        assert "140 ns" in page.texts("header dd")
        page.hover(".frame", "read")
        equal(page.texts("#tip"), ["read\ntotal 4 µs (40.00%)\nself  2 µs (20.00%)"])

        page.click(".frame", "read")
        equal(widths(page), {"all": [100], TASK: [100], "read": [100], "lock": [50, 25]})
        page.click("#reset")
        equal(widths(page), whole)
        page.click(".frame", "write")
        page.press("Escape")
        equal(widths(page), whole)

        for heading, order in (("self", ["lock", "read", "write"]),
                               ("self", ["write", "read", "lock"]),
                               ("total", ["read", "lock", "write"]),
                               ("function", ["lock", "read", "write"])):
            page.click("th", heading)
            equal([row[0] for row in page.rows("#table")], order)

        page.click("td", "write")
        equal(page.texts(".match"), ["write"])
        for query, matches, share in (("LOCK", ["lock"] * 3, "3 µs (30.00%)"),
                                      ("/^(re|wr)/", ["read", "write"], "5 µs (50.00%)"),
                                      ("/(/", [], "0 ns (0.00%)")):
            page.type("#search", query)
            equal(page.texts(".match"), matches)
            equal(page.texts("#matched"), [f"matched {share}"])
            equal({row[0] for row in page.rows("#table")}, set(matches))

        write_flame("", *(series(f"f{number}", [1]) for number in range(150)))
        page.open("flame.html")
        equal(page.texts("#flame"), ["No stacks."])
        equal(len(page.rows("#table")), 100)
        page.click(".more")
        equal(len(page.rows("#table")), 150)


def test_report_page_has_a_view_per_event():
    recording = public_data("perf-data/perf.data.group_desc-4.14")
    events = result("report", "-i", recording)["events"]
    ptool("report", "-i", recording, "-o", "report.html")
    with browser() as page:
        page.open("report.html")
        equal(page.texts("option"), ["cache-references", "branch-misses"])
        equal(len(events), 2)
        for index, event in enumerate(events):
            page.each("#view", f"(e.selectedIndex = {index}, e.dispatchEvent(new Event('change')))")
            equal(len(page.rows("#table")), len(event["rows"]))
            page.hover(".frame", "all")
            assert f"total {event['period']:,} " in page.texts("#tip")[0], page.texts("#tip")


def test_latency_page():
    render("long.html", intervals(measured(
        series("f", [1000] * 9 + [10**6 if second == 200 else 1000], group={"comm": TASK},
               slowest=[slow_call(10**6 if second == 200 else 1000, TASK, [MARKUP, "outer"])]),
        series("f", [50], group={"comm": "dd"})) for second in range(300)))
    with browser() as page:
        page.open("long.html")
        equal([row[:3] for row in page.rows("#series")],
              [[f"f [comm {TASK}]", "3,000", "4 ms"], ["f [comm dd]", "300", "15 µs"]])
        equal(page.texts("main dd"), ["3,000", "4 ms", "1.33 µs", "1 µs", "1 µs", "1 µs", "1 µs",
                                      "1 µs", "1 ms", "0", "0"])
        equal(page.rows("#slowest"),
              [["1 ms", "12.345679 s", "3", "41", "42", TASK, f"{MARKUP}\nouter"]])
        equal(page.texts("b, img"), [])
        page.hover("#distribution .reach")
        assert "99.97% of the calls, about 2,999" in page.texts("#tip")[0]

        # The 300 intervals have become 75 columns, and the slow call a cell of its own.
        counts = page.each("#heat rect", "Number(e.dataset.count)")
        equal((len(counts), sum(counts)), (76, 3000))
        page.hover('#heat rect[data-count="1"]')
        equal(page.texts("#tip"), ["200 s to 204 s into the run\n1 call of 918 µs to 1.05 ms"])

        heights = "e.getBoundingClientRect().height"
        between(page.each(".column", heights)[-1], 1.5, 3)
        page.click("#log")
        between(page.each(".column", heights)[-1], 10, 30)
        page.click("td", "f [comm dd]")
        equal(page.texts("main dd")[0], "300")

        user = {**slow_call(9, "db", ["handle", "main"]), "user_stack": ["handle", "main"]}
        stuck = {**slow_call(70, "db", ["pipe_read"]), "user_stack": ["read"], "unfinished": True,
                 "values": {"count": 7}}
        render("stuck.html", [measured(series("f", unfinished=1, slowest=[stuck, user]),
                                       already_inside=[{**stuck, "name": "g"}])])
        page.open("stuck.html")
        equal([[*row[:2], *row[-2:]] for row in page.rows("#slowest")],
              [["70 ns", "unfinished", "count = 7", "pipe_read\nread"],
               ["9 ns", "", "", "handle\nmain"]])
        equal(page.rows("#inside")[0][:3], ["g", "70 ns", "unfinished"])

        for small, says in ((measured(), "No calls."), (measured(series("f", [0])), "0 ns"),
                            (measured(series("f", unfinished=3)), "No call returned."),
                            (measured(series("f", [7]), lost_events=5), "Events were lost")):
            render("small.html", [small])
            page.open("small.html")
            assert says in page.each("body", "e.innerText")[0], says
            equal(page.texts("#heat"), [])
