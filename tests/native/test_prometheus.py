"""The .prom file, read by Prometheus's own programs."""
import os
import re

from harness import between, equal, wait_for
from harness.prometheus import lint, samples, scraping
from harness.results import intervals, measured, render, series

NAME = 'a"\\\n<b>é'


def test_histogram_is_cumulative_and_exact():
    durations = [1, 124, 125, 999, 1000, 1407, 1408, 40_000_000, 10**11]
    text = render("ptool.prom", intervals([
        measured(series("f", durations, missed=1), series("idle"), lost_events=2),
        measured(series("f", durations, missed=1, unfinished=3), lost_events=2)]))
    lint(text)
    found, bounds = samples(text), re.findall(r'"f",le="([\d.]+)"', text)
    equal((len(bounds), bounds[0], bounds[-1]), (59, "0.000000125", "67.108864"))
    for bound in bounds:
        equal(found[f'ptool_latency_seconds_bucket{{function="f",le="{bound}"}}'],
              2 * sum(ns < round(float(bound) * 1e9) for ns in durations))
    equal([found[f'ptool_latency_{name}{{function="f"}}'] for name in
           ("seconds_count", "seconds_sum", "missed_total", "unfinished", "lost_events_total")],
          [18, 2 * sum(durations) / 1e9, 2, 3, 4])
    equal(found['ptool_latency_seconds_count{function="idle"}'], 0)
    equal(os.listdir("."), ["ptool.prom"])


def test_quantile_through_node_exporter_and_prometheus():
    os.mkdir("textfiles")
    render("textfiles/other.prom", [measured(series("g", [1], group={"comm": NAME}))])
    with scraping("textfiles") as query:
        for count in (1, 2):
            render("textfiles/ptool.prom", intervals(
                count * [measured(series("f", [3000] * 90 + [40_000_000] * 10))]))
            wait_for(lambda: query(f'ptool_latency_seconds_count{{function="f"}} == {count}00'),
                     "a scrape")
        for quantile, low, high in ((0.5, 2.816e-6, 4e-6), (0.99, 0.032768, 0.046137344)):
            (_, value), = query(f"histogram_quantile({quantile}, "
                                'sum by (le) (ptool_latency_seconds_bucket{function="f"}))')
            between(value, low, high)
        (labels, _), = query('ptool_latency_seconds_count{function="g"}')
        equal(labels["comm"], NAME.replace("\n", "\\x0a"))
        equal([value for _, value in query("node_textfile_scrape_error")], [0])
