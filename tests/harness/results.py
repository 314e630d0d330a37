"""Results with chosen figures, made from the documented format alone, and a way to render them."""
import collections
import json
from pathlib import Path

from harness import BUILD, run

RENDER = BUILD / "tests" / "output" / "render"
PERCENTILES = {"p50_ns": 500, "p90_ns": 900, "p99_ns": 990, "p999_ns": 999}


def series(name, durations=(), **keys):
    ordered = sorted(durations)
    buckets = collections.Counter()
    for ns in ordered:
        width = 1 << max(ns.bit_length() - 7, 0)
        buckets[ns - ns % width, ns - ns % width + width] += 1
    figures = ordered or [0]
    return {"name": name, "count": len(ordered), "missed": 0, "unfinished": 0,
            "total_ns": sum(ordered), "min_ns": figures[0], "max_ns": figures[-1],
            **{key: figures[-(-len(figures) * rank // 1000) - 1]
               for key, rank in PERCENTILES.items()},
            "buckets": [[*edges, count] for edges, count in buckets.items()], **keys}


def place(cause, ns, stack="", user_stack="", **keys):
    """The stacks are names that spaces divide, innermost first."""
    return {"cause": cause, "ns": ns, "stack": stack.split(), "user_stack": user_stack.split(),
            **keys}


def account(count, *places, faults=0, **causes):
    """count equal calls. Times are per call; a cause that is not given is what its places take."""
    placed = collections.Counter()
    for each in places:
        placed[each["cause"]] += each["ns"]
    causes = {**placed, **causes}
    return {"count": count, "duration_ns": sum(causes.values()), "faults": count * faults,
            "causes": {cause: count * ns for cause, ns in causes.items()},
            "places": [{**each, "ns": count * each["ns"]} for each in places]}


def explained(name, *accounts, only_ran=(), **keys):
    """A series of --why, for render(). only_ran are the durations of calls without an account."""
    durations = [each["duration_ns"] for each in accounts for _ in range(each["count"])]
    return series(name, [*durations, *only_ran], accounts=accounts, **keys)


def measured(*all_series, **keys):
    return {"ptool": 1, "command": "latency", "engine": "fentry", "kernel": "6.12.0",
            "elapsed_ns": 10**9, "lost_events": 0, "series": list(all_series), **keys}


def intervals(results):
    """The results as the intervals of one run, a second each."""
    return [{**result, "interval": index + 1, "start_ns": index * 10**9}
            for index, result in enumerate(results)]


def slow_call(duration_ns, comm, stack):
    return {"duration_ns": duration_ns, "time_ns": 12_345_678_901, "pid": 41, "tid": 42,
            "comm": comm, "cpu": 3, "stack": stack}


def lines(results):
    return "".join(json.dumps(result) + "\n" for result in results)


def save(path, *results):
    Path(path).write_text(lines(results))
    return path


def render(path, results, *flags):
    """What "ptool latency -o PATH" writes when it has measured these results."""
    done = run(RENDER, path, *flags, stdin=None, input=lines(results))
    return done.stdout if path == "-" else Path(path).read_text()
