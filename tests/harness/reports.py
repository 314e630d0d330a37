"""What "ptool report" and "perf report" make of a file, in a form that can be compared."""
import collections
import os
import re
import shutil

from harness import Skip, result, run


def perf(*arguments, **options):
    """Run Debian's perf, which keeps its cache of binaries in the case's folder."""
    if not shutil.which("perf"):
        raise Skip("perf is not installed")
    return run("perf", *arguments, env={**os.environ, "HOME": os.getcwd()}, **options)


def perf_record(*arguments, path="perf.data"):
    done = perf("record", "--no-bpf-event", "-o", path, *arguments, status=None)
    if done.returncode and "perf_event_paranoid" in done.stderr:
        raise Skip("this user may not sample")
    assert not done.returncode, done.stderr
    return path


def report(path, *arguments, **options):
    return result("report", "-i", path, *arguments, **options)


def table(event, *keys):
    """{the values of the keys: (samples, period)}. Rows that differ in nothing else are added."""
    sums = collections.defaultdict(lambda: (0, 0))
    for row in event["rows"]:
        key = tuple(row[name] for name in keys)
        sums[key] = (sums[key][0] + row["samples"], sums[key][1] + row["period"])
    return dict(sums)


def _perf_cell(key, text):
    if key == "sym":
        return "0x0000000000000000" if text[4:] == "0" * 16 else text[4:]
    return int(text.split(":")[0]) if key in ("pid", "cpu", "socket") else text


def _comparable(event, keys):
    """perf 6.1 misnames some PLT entries, and calls the PLT's head _init: all count as one."""
    plt = re.compile(r".*@plt$|^\.plt.*|^_init$")
    return table({"rows": [{**row, "sym": plt.sub("@plt", row.get("sym", ""))}
                           for row in event["rows"]]}, *keys)


def perf_tables(path, *keys):
    """A table for each event that has samples, according to perf."""
    done = perf("report", "-f", "-i", path, "--stdio", "--no-children", "-g", "none", "--no-group",
                "--no-itrace", "-n", "--show-total-period", "-t", "\t", "-w", "0,0,0,999,999,999",
                "--sort", ",".join(keys))
    events = []
    for line in done.stdout.splitlines():
        if re.match("# Samples: .* of event", line):
            events.append({"rows": []})
        elif line and not line.startswith("#"):
            _, samples, period, *cells = (cell.strip() for cell in line.split("\t"))
            events[-1]["rows"].append({"samples": int(samples), "period": int(period),
                                       **{k: _perf_cell(k, c) for k, c in zip(keys, cells)}})
    assert events, done.stderr
    return [_comparable(event, keys) for event in events if event["rows"]]


def _with_plt_named(theirs, ours, keys):
    """perf 6.1 gives an address for some PLT entries. The sums must still be those of ptool's."""
    rows = [{**dict(zip(keys, key)), "samples": samples, "period": period}
            for key, (samples, period) in theirs.items()]
    for key, row in zip(theirs, rows):
        if key not in ours and row.get("sym", "").startswith("0x"):
            row["sym"] = "@plt"
    return table({"rows": rows}, *keys)


def assert_same_as_perf(path, *keys):
    """Check every row of every event. Returns ptool's result."""
    ours, theirs = report(path, "--sort", ",".join(keys)), perf_tables(path, *keys)
    tables = [_comparable(event, keys) for event in ours["events"] if "synthesised" not in event]
    assert len(tables) == len(theirs), (len(tables), len(theirs))
    for mine, other in zip(tables, theirs):
        other = _with_plt_named(other, mine, keys)
        differences = {key: (mine.get(key), other.get(key)) for key in {*mine, *other}
                       if mine.get(key) != other.get(key)}
        assert not differences, f"(ptool, perf) differ in {sorted(differences.items())[:20]}"
    return ours


def folded(text):
    """{stack: weight}"""
    return {stack: int(weight) for stack, weight in
            (line.rsplit(" ", 1) for line in text.splitlines())}
