"""Callers and filters in ptool report, on a made-up recording whose every figure is known."""
import re
import shutil
from pathlib import Path

from harness import PTOOL, equal, ptool, refused, run, workload
from harness.made_up import CONTEXT_USER, MS, MadeUp
from harness.reports import folded, report

STACKS = workload("stacks")
START = 1000 * MS


def symbols():
    lines = (line.split() for line in run("nm", "--defined-only", STACKS).stdout.splitlines())
    return {name: int(address, 16) for address, _, name in lines}


def write():
    """Two processes, of which the first has two threads. A sample comes every 10 ms."""
    file, found, base = MadeUp(), symbols(), 0x400000
    file.event("cycles")
    for pid, tid, name in (10, 10, "server"), (10, 11, "worker"), (20, 20, "client"):
        file.comm(tid, name, pid=pid)
        file.map(pid, base, 0x10000, STACKS)
        file.map(pid, 0x1000, 0x1000, "/no/such/lib.so")
    for step, (pid, tid, cpu, period, stack) in enumerate((
            (10, 10, 0, 40, "main recursing descend descend spin"),
            (10, 11, 0, 30, "main recursing descend spin"),
            (10, 11, 0, 5, "main recursing descend"),
            (20, 20, 2, 15, "main sorting lib compare spin"),
            (20, 20, 2, 10, "main sorting lib"))):
        chain = [base + found[name] if name in found else 0x1100 for name in stack.split()[::-1]]
        file.sample(tid, chain[0], START + 10 * MS * step, period, cpu, pid=pid,
                    chain=(CONTEXT_USER, chain[0], *(address + 1 for address in chain[1:])))
    file.write()


def rows(*options):
    """{symbol: (children, self)}"""
    event, = report("perf.data", "--sort", "sym", *options)["events"]
    return {re.sub("0x0+100", "lib", row["sym"]): (row.get("children"), row["period"])
            for row in event["rows"]}


def body(*options):
    lines = ptool("report", "--sort", "sym", *options).stdout.splitlines()
    return "\n".join(line for line in lines if not line.startswith("#")).strip("\n")


def test_children_count_a_recursion_once():
    write()
    equal(list(rows("--children").items()),
          [("main", (100, 0)), ("spin", (85, 85)), ("recursing", (75, 0)), ("descend", (75, 5)),
           ("sorting", (25, 0)), ("lib", (25, 10)), ("compare", (15, 0))])
    event, = report("perf.data", "--children", "--sort", "comm,dso")["events"]
    equal({(row["comm"], row["dso"]): row["children"] for row in event["rows"]},
          {("server", "stacks"): 40, ("worker", "stacks"): 35, ("client", "stacks"): 25,
           ("client", "lib.so"): 25})
    equal(re.findall(r"([\d.]+)% .*main", body("--children", "-g", "none", "--socket")),
          ["100.00", "100.00"])
    ptool("report", "--children", "-o", "page.html")
    assert "Children" in Path("page.html").read_text()


def test_graphs():
    write()
    equal(body("-g", "callee,20", "--no-children", "-S", "spin"), """\
    85.00%  [.] spin
            |
             --70.00%--descend
                       |
                       |--40.00%--descend
                       |          recursing
                       |          main
                       |
                        --30.00%--recursing
                                  main""")
    equal(body("--children", "-S", "sorting"), """\
    25.00%     0.00%  [.] sorting
            |
            ---0x100
               |
                --15.00%--compare
                          spin""")
    for spelling in ("-g",), ("-g", " Caller "), ("-gcaller",), ("--call-graph=graph,0.5,caller",):
        equal(body(*spelling), body("--children"))
    equal(body("--no-children"), body())
    equal(body("-g", "none"), body())


def test_two_functions_of_one_name_are_two_branches():
    file, found = MadeUp(), symbols()
    file.event("cycles")
    file.map(1, 0x10000, 0x10000, STACKS)
    file.map(1, 0x20000, 0x10000, Path(shutil.copy(STACKS, "copy")).resolve())
    for base, period in (0x10000, 3), (0x20000, 1):
        for offset in 1, 2:
            chain = CONTEXT_USER, 0x10000 + found["spin"], base + found["main"] + offset
            file.sample(1, chain[1], START, period, chain=chain)
    file.write()
    for keys in "sym", "symoff":
        equal(re.findall(r"--([\d.]+)%--main", body("--no-children", "-g", "--sort", keys)),
              ["75.00", "25.00"])


def test_filters_hide_rows_and_keep_shares():
    write()
    for options, expected in (
            (("--comm", "worker"), {"spin": 30, "descend": 5}),
            (("--comms", "server, client"), {"spin": 55, "lib": 10}),
            (("--pid", "10"), {"spin": 70, "descend": 5}),
            (("--tid", "10", "--tid", "20"), {"spin": 55, "lib": 10}),
            (("--dsos", "lib.so"), {"lib": 10}),
            (("-d", STACKS, "--pid", "20"), {"spin": 15}),
            (("--symbols", "descend,map<int, spin>::spin"), {"descend": 5})):
        equal({name: own for name, (_, own) in rows(*options).items()}, expected)
        equal(sum(folded(ptool("report", "--format", "folded", *options).stdout).values()),
              sum(expected.values()))
        equal([float(share) for share in re.findall(r"([\d.]+)%", body(*options))],
              list(expected.values()))
    equal(rows("--children", "-S", "descend,sorting", "--pid", "10"), {"descend": (75, 5)})
    equal(folded(ptool("report", "--children", "-S", "compare", "--format", "folded").stdout),
          {"client;main;sorting;[lib.so];compare;spin": 15})
    assert "no sample passes" in ptool("report", "--comm", "nobody").stderr


def test_time_chooses_samples():
    write()
    for times, period in (("1.01,1.03", 50), (" 1.010000001 , 1.03\r\n", 20), (",1.0", 40),
                          ("1.035,", 10), ("1,1 1.04,2", 50), ("50%", 70), ("50%/2", 30),
                          ("0%-25%", 40), ("25%/1,75%-100%", 65)):
        event, = report("perf.data", "--time", times)["events"]
        equal((times, event["period"]), (times, period))
    assert "no samples within --time" in ptool("report", "--time", "5,6").stderr
    piped = run("sh", "-c", 'cat perf.data | "$0" report --time 10%', PTOOL, status=125)
    assert "needs a file" in piped.stderr


def test_refusals():
    write()
    for *options, says in (
            ("-g", "fractal", "caller, callee"), ("-g", "101", "percentage"),
            ("-g", "caller", "-o", "x.json", "only in text"), ("--children", "-I", "5", "-I"),
            ("-D", "--pid", "1", "-D"), ("--pid", "me", "--pid 'me'"), ("--tid", "1,", "--tid"),
            ("--comm", ",", "names"), ("--time", "2,1", "swap"), ("--time", "soon", "START,STOP"),
            ("--time", ",", "START,STOP"), ("--time", "60%/2", "10%/2"),
            ("--time", "10%/0", "10%/2"), ("--time", "99999999999,", "START,STOP")):
        refused("report", *options, says=[says])
