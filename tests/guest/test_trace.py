"""ptool trace: its text against the kernel's own, its filters, slow calls and timeline."""
import contextlib
import difflib
import json
import os
import re
import signal
from pathlib import Path

from harness import (PTOOL, TIMEOUT, TRACEFS, between, case, equal, ptool, refused, start,
                     wait_for, workload)

STEPS = workload("steps")
OPENAT = "__x64_sys_openat"
NANOSLEEP = "__x64_sys_nanosleep"
SETAFFINITY = "__x64_sys_sched_setaffinity"


@contextlib.contextmanager
def switched(options):
    """Set options of the kernel's text, given as paths and values, for a while."""
    before = {path: path.read_text() for path in options}
    try:
        for path, value in options.items():
            path.write_text(value)
        yield
    finally:
        for path, value in before.items():
            path.write_text(value)


def is_stopped(pid):
    return all(stat.read_text().rpartition(") ")[2][0] == "T"
               for stat in Path(f"/proc/{pid}/task").glob("*/stat"))


def without_bookkeeping(text):
    """Drop the events by which ptool follows tasks, and the task switches that only they show."""
    kept, running, switches = [], {}, {}
    for line in re.findall(r"(?: -+\n.*\n -+\n)?.*\n", text):
        cpu = re.match(r"[^#]*? (\d+)\) |", line)[1]
        if line.startswith(" ---"):
            switches[cpu] = line
            if cpu in running:
                running[cpu] = running[cpu] or re.search(r"\) (.*) => ", line)[1]
        elif not re.search(r" (task_newtask|task_rename|sched_process_free): ", line):
            switch, before = switches.pop(cpu, ""), running.get(cpu)
            if before and f" => {before}\n" not in switch:
                kept.append(re.sub(r"(?<=\) ).*(?= => )", before, switch))
            running[cpu] = None
            kept.append(line)
    return "".join(kept)


def both_texts(arguments, steps, options):
    """Hold ptool while the steps run, so that the kernel can print the same records first."""
    with start(PTOOL, *arguments, "-o", "trace.txt", STEPS,
               "await", "before", *steps, "await", "after") as tool:
        try:
            equal(tool.stdout.readline() or tool.stderr.read(), "before\n")
            tool.send_signal(signal.SIGSTOP)
            wait_for(lambda: is_stopped(tool.pid), "ptool to stop")
            folder, = [folder for folder in (TRACEFS, *(TRACEFS / "instances").iterdir())
                       if (folder / "current_tracer").read_text() != "nop\n"]
            # This event can come at any time, and would split a leaf's line in two.
            with switched({folder / "events/sched/sched_process_free/enable": "0",
                           **{folder / "options" / name: str(options[name]) for name in options}}):
                print(file=tool.stdin, flush=True)
                equal(tool.stdout.readline(), "after\n")
                kernel = without_bookkeeping((folder / "trace").read_text())
        finally:
            tool.send_signal(signal.SIGCONT)
        equal((tool.communicate("\n", TIMEOUT)[1], tool.returncode), ("", 0))
    return Path("trace.txt").read_text(), kernel


def with_flat_interrupts(text):
    """The kernel indents an interrupt one step too far if it falls within the tracer's own hook."""
    def flatten(match):
        return match[0].replace(f"|  {match[1]}", "|  ")

    interrupt = r"(?s)\|  ( *)irq_enter_rcu\(.*?\|  \1irq_exit_rcu\(\)(;|.*?\|  \1})"
    return re.sub(interrupt, flatten, text)


def assert_same(ours, kernels):
    changes = list(difflib.unified_diff(kernels.splitlines(), ours.splitlines(), "kernel", "ptool",
                                        n=2, lineterm="")) if ours != kernels else []
    assert not changes, "\n".join(changes[:30])


@case("icount")
def test_graph_text_is_the_kernels():
    """Without the word "trace", too."""
    ours, kernels = both_texts(["-G", OPENAT], ["opens", 3, "thread-opens", 3, "opens", 1], {})
    assert_same(with_flat_interrupts(ours), with_flat_interrupts(kernels))
    equal((ours.count(f"|  {OPENAT}() {{"), ours.count(" => ")), (7, 2))


@case(each=("plain", "verbose"))
def test_graph_text_of_two_cpus_is_the_kernels(layout):
    """One migration only: on the way back, the kernel would pair halves of two calls as a leaf."""
    verbose = layout == "verbose"
    options = ("funcgraph-proc", "funcgraph-abstime", "funcgraph-tail", "latency-format")
    ours, kernels = both_texts(
        ["trace", "-t", "function_graph", "-T", OPENAT, "-T", "do_sys_open*", "-T", "fd_install",
         "-T", "*sched_setaffinity", *(["--graph-opts", "Verbose, tail"] if verbose else [])],
        ["opens", 3, "migrations", 1, "thread-opens", 2], dict.fromkeys(options, int(verbose)))
    # perf prints the header of an empty buffer, which has no summary of the latency format.
    assert_same(ours, re.sub(r"(?s)# function_graph latency trace.*?\n#\n", "", kernels, count=1))
    equal(ours.count(f"}} /* {OPENAT} */" if verbose else f"|  {OPENAT}() {{"), 5)
    equal(ours.count(f"|  {SETAFFINITY}() {{"), 1)


@case(each=("plain", "call-graph,irq-info"))
def test_function_text_is_the_kernels(options):
    plain = options == "plain"
    ours, kernels = both_texts(
        ["trace", "-T", OPENAT, "-T", "do_sys_openat?", "-T", "fd_install", "-N", "fd_inst*",
         *([] if plain else ["--func-opts", options])],
        ["opens", 3, "thread-opens", 2], {"irq-info": int(not plain)})
    assert_same(ours, re.sub(r"written: \d+/\d+", "written: 0/0", kernels))
    equal(re.findall(r": (\S+) <-", ours), [OPENAT, "do_sys_openat2"] * 5)
    equal(ours.count("<stack trace>"), 0 if plain else 10)


@case("icount")
def test_closed_pipe_ends_the_run_and_the_command():
    """Lines come while the command still runs; here they are cut by -g and depth as well."""
    with start(PTOOL, "trace", "-G", OPENAT, "-g", "getname", "--graph-opts", "depth=3,noirqs",
               STEPS, "opens", 1, "await", "waiting") as tool:
        lines = [tool.stdout.readline()]
        while not lines[-1].endswith("|  }\n"):
            lines.append(tool.stdout.readline())
            assert lines[-1], tool.stderr.read()
        commands = [pid for pid in Path(f"/proc/{tool.pid}/task/{tool.pid}/children")
                    .read_text().split() if Path(f"/proc/{pid}/comm").read_text() == "steps\n"]
        tool.stdout.close()
        equal((tool.wait(TIMEOUT), tool.stderr.read()), (0, ""))
    equal([os.path.exists(f"/proc/{pid}") for pid in commands], [False])
    calls = {name: len(indent) // 2
             for indent, name in re.findall(r"\|  ( *)([\w.]+)\(\)", "".join(lines))}
    equal((calls[OPENAT], calls["do_filp_open"], max(calls.values())), (0, 2, 2))
    assert not any(name.startswith("getname") for name in calls), calls


@case("icount")
def test_slower_prints_three_trees_of_300():
    steps = ["naps", 99, "sleep", 300] * 3
    text = ptool("trace", "-G", NANOSLEEP, "--slower", "100ms", STEPS, *steps).stdout
    trees = text.split("\n\n")[1:]
    equal((len(trees), text.count(NANOSLEEP)), (3, 3))
    for tree in trees:
        heading, first, *_, last = tree.splitlines()
        took, off_cpu = re.fullmatch(r"# steps, pid (\d+), tid \1, CPU 0, at \d+\.\d{6}: "
                                     r"took (\d+) ms, (\d+) ms off the CPU", heading).groups()[1:]
        between(int(took), 300, 302)
        between(int(off_cpu), 299, int(took))
        assert first.endswith(f"|  {NANOSLEEP}() {{") and last.endswith("|  }"), tree
        assert " schedule() {" in tree and tree.count("{") == tree.count("}"), tree


@case("icount")
def test_threshold_without_sleep_time():
    """A large read runs for long, and the sleep only waits for long."""
    text = ptool("trace", "-t", "function_graph", "-T", NANOSLEEP, "-T", "vfs_read",
                 "--graph-opts", "nosleep-time,thresh=5000", "sh", "-c",
                 f"{STEPS} sleep 300; dd if=/dev/urandom of=/dev/null bs=1M count=2").stdout
    equal([line.partition("|  ")[2] for line in text.splitlines() if line[0] != "#"],
          ["} /* vfs_read */"] * 2)


def test_timeline_has_a_track_per_thread():
    ptool("trace", "-t", "function_graph", "-T", OPENAT, "-T", "do_filp_open", "-T", NANOSLEEP,
          "-o", "timeline.json", STEPS, "name", '<b>"', "opens", 3, "thread-opens", 2, "sleep", 40)
    events = json.loads(Path("timeline.json").read_text())["traceEvents"]
    tracks = {event["args"]["name"]: (event["pid"], event["tid"])
              for event in events if event["name"] == "thread_name"}

    def slices(task, name):
        return [(event["ts"], event["ts"] + event["dur"]) for event in events
                if event["name"] == name and (event["pid"], event["tid"]) == tracks[task]]

    equal(sorted(tracks), ['<b>"', "opener"])
    equal(tracks["opener"][0], tracks['<b>"'][1])
    equal((len(slices('<b>"', OPENAT)), len(slices("opener", OPENAT))), (3, 2))
    for outer, inner in zip(slices("opener", OPENAT), slices("opener", "do_filp_open"),
                            strict=True):
        assert outer[0] <= inner[0] < inner[1] <= outer[1], (outer, inner)
    (began, ended), = slices('<b>"', NANOSLEEP)
    assert ended - began >= 40000


def test_options_that_the_kernel_lacks_are_refused():
    for word in ("args", "retval", "retval-hex", "retaddr"):
        name = word.removesuffix("-hex")
        assert not (TRACEFS / "options" / f"funcgraph-{name}").exists()
        refused("trace", "--graph-opts", word, "touch", "ran", says=[name, "CONFIG_"])
    assert not Path("ran").exists()


@case("icount")
def test_listing():
    equal(ptool("trace", "-F", "vfs_read*").stdout.split()[:2], ["vfs_read", "vfs_readlink"])
