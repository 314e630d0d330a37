"""ptool report on fresh recordings by perf, with perf report as the judge."""
import os
import shutil
from pathlib import Path

from harness import PTOOL, case, equal, ptool, run, workload
from harness.reports import assert_same_as_perf, folded, perf_record, report, table

SAMPLING = ("-e", "cpu-clock:u", "-c", "500000")
USER_CHAINS = ("-g", "--user-callchains")  # some kernels keep their own frames for root
WAYS = {
    "chains": (*SAMPLING, *USER_CHAINS),
    "compressed": (*SAMPLING, "-z", "-m", "2"),
    "two_events": ("-e", "cpu-clock:u,task-clock:u", "-F", "2000", "--buildid-mmap"),
    "group": ("-e", "{cpu-clock:u,task-clock:u}", "-c", "500000", "--sample-cpu"),
    "stack_dumps": (*SAMPLING, "--call-graph", "dwarf,256", "--user-callchains", "-d"),
}


def own_symbols(found, dso="hotspots"):
    return {sym for name, sym in table(found["events"][0], "dso", "sym") if name == dso}


@case(each=WAYS)
def test_rows_equal_perfs(way):
    shutil.copy(workload("hotspots"), "second")
    path = perf_record(*WAYS[way], workload("hotspots"), 30, "./second")
    found = assert_same_as_perf(path, "comm", "dso", "sym")
    assert_same_as_perf(path, "pid", "cpu")
    rows = table(found["events"][0], "comm", "dso", "sym")
    for row in (("hotspots", "hotspots", "hot_leaf"), ("second", "second", "hot_leaf"),
                ("hot thread", "hotspots", "shapes::polygon<3>"),
                ("hotspots", "hotspots", "shapes::polygon<4>")):
        assert row in rows, (row, rows)
    notes = ptool("report", "--format", "folded").stderr
    equal("no call chains" in notes, way not in ("chains", "stack_dumps"))


def test_leader_samples_for_its_group():
    path = perf_record("-e", "{cpu-clock,task-clock}:Su", "-c", "500000", "--no-inherit",
                       workload("hotspots"), 20)
    equal(len(assert_same_as_perf(path, "dso", "sym")["events"]), 2)


def test_text_is_perfs():
    path = perf_record(*SAMPLING, workload("hotspots"), 20)
    ours = ptool("report", "--stdio", "-n").stdout
    theirs = run("perf", "report", "-i", path, "--stdio", "-n",
                 env={**os.environ, "HOME": os.getcwd()}).stdout

    def lines(text):
        return sorted(line.rstrip() for line in text.splitlines() if line.startswith(
            (" ", "# Overhead", "# ...", "# Event count", "# Total Lost")))
    equal(lines(ours), lines(theirs))


def test_stacks_and_page():
    path = perf_record(*SAMPLING, *USER_CHAINS, workload("hotspots"), 20)
    event, = report(path)["events"]
    stacks = folded(ptool("report", "--no-inline", "--format", "folded").stdout)
    equal(sum(stacks.values()), event["period"])
    leaves = {stack: weight for stack, weight in stacks.items() if stack.endswith(";hot_leaf")}
    equal(sum(leaves.values()), table(event, "sym")["hot_leaf",][1])
    heaviest = max(leaves, key=leaves.get)
    assert heaviest.startswith("hotspots;") and heaviest.endswith(";main;hot_caller;hot_leaf")
    ptool("report", "-o", "flame.html")
    assert "hot_caller" in Path("flame.html").read_text()


@case(each=("plain", "compressed"))
def test_pipe_and_stdin(form):
    perf_record(*SAMPLING, "true")
    recorder = f"perf record {' '.join(SAMPLING)} --no-bpf-event -o -" + " -z" * (form != "plain")
    run("sh", "-c", recorder + ' "$0" 20 | tee piped | "$1" report -o live.folded',
        workload("hotspots"), PTOOL, env={**os.environ, "HOME": os.getcwd()})
    # perf 6.1 crashes on some of the compressed pipes that it writes.
    found = assert_same_as_perf("piped", "comm", "sym") if form == "plain" else report("piped")
    assert "hot_leaf" in own_symbols(report("piped")) and "damage" not in found
    equal(sum(folded(Path("live.folded").read_text()).values()), found["events"][0]["period"])


@case(each=("--buildid-mmap", "--no-buildid-cache"))
def test_changed_binary_is_named_and_not_symbolised(option):
    program = Path(shutil.copy(workload("hotspots"), "hotspots")).resolve()
    path = perf_record(*SAMPLING, option, program, 10)
    before = report(path)
    assert "hot_leaf" in own_symbols(before)

    image = bytearray(program.read_bytes())
    image[image.index(b"\x14\0\0\0\x03\0\0\0GNU\0") + 12] ^= 1
    program.write_bytes(image)
    after = report(path)
    assert all(name.startswith("0x") for name in own_symbols(after))
    equal(table(after["events"][0], "dso"), table(before["events"][0], "dso"))
    equal([(b["path"], b["changed"]) for b in after["unresolved"]], [(str(program), True)])
    says = f"symbols for {program}: its build id has changed"
    assert says in after["stderr"] and says in ptool("report").stdout

    program.unlink()
    assert f"{program}: it is missing" in report(path)["stderr"]


def test_binary_changed_after_a_recording_without_build_ids():
    program = shutil.copy(workload("hotspots"), "./hotspots")
    path = perf_record(*SAMPLING, "--no-buildid", program, 10)
    assert "hot_leaf" in own_symbols(report(path))
    os.utime(program, (0, os.stat(path).st_mtime + 5))
    found = report(path)
    assert "hot_leaf" not in own_symbols(found) and "has changed since" in found["stderr"]


def test_separate_debug_file():
    run("objcopy", "--only-keep-debug", workload("hotspots"), "hotspots.debug")
    run("objcopy", "--strip-all", "--add-gnu-debuglink=hotspots.debug", workload("hotspots"),
        "hotspots")
    path = perf_record(*SAMPLING, "./hotspots", 10)
    assert {"hot_leaf", "shapes::polygon<3>"} <= own_symbols(report(path))
    os.remove("hotspots.debug")
    assert "hot_leaf" not in own_symbols(report(path))
