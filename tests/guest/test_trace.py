"""ptool trace: its text against the kernel's own, its filters, slow calls and timeline."""
import contextlib
import difflib
import json
import os
import re
import signal
from pathlib import Path

from harness import (KERNEL, PTOOL, TIMEOUT, TRACEFS, Skip, between, case, equal, ptool, refused,
                     run, start, syscall_function, wait_for, workload)
from harness.kernel_names import file_opener, first_traceable

STEPS = workload("steps")
OPENAT = syscall_function("openat")
NANOSLEEP = syscall_function("nanosleep")
SETAFFINITY = syscall_function("sched_setaffinity")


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


def as_leaf(opening, closing):
    """The one line that the kernel prints for a call with no record inside it."""
    bar = opening.rindex("|")
    duration = bar - len("  0.123 us    ")
    return opening[:duration] + closing[duration:bar] + opening[bar:].replace(" {\n", ";\n")


def without_bookkeeping(text):
    """Drop the events by which ptool follows tasks, the task switches that only they show, and
    the splits that they make in a leaf's line."""
    kept, running, switches, last, split = [], {}, {}, {}, set()
    for line in re.findall(r"(?: -+\n.*\n -+\n)?.*\n", text):
        cpu = re.match(r"[^#]*? (\d+)\) |", line)[1]
        if line.startswith(" ---"):
            switches[cpu] = line
            if cpu in running:
                running[cpu] = running[cpu] or re.search(r"\) (.*) => ", line)[1]
        elif re.search(r" (task_newtask|task_rename|sched_\w+): ", line):
            split.add(cpu)
        else:
            switch, before = switches.pop(cpu, ""), running.get(cpu)
            if before and f" => {before}\n" not in switch:
                kept.append(re.sub(r"(?<=\) ).*(?= => )", before, switch))
                split.discard(cpu)
            running[cpu] = None
            is_open = cpu in last and kept[last[cpu]].endswith("{\n")
            if cpu in split and is_open and re.search(r"\| +}", line):
                kept[last[cpu]] = as_leaf(kept[last[cpu]], line)
            else:
                last[cpu] = len(kept)
                kept.append(line)
            split.discard(cpu)
    return "".join(kept)


def both_texts(arguments, steps, options):
    """Hold ptool while the steps run, so that the kernel can print the same records first."""
    with start(PTOOL, *arguments, "-o", "trace.txt", STEPS,
               "await", "before", *steps, "await", "after") as tool:
        try:
            equal(tool.stdout.readline() or tool.stderr.read(), "before\n")
            folder, = [folder for folder in (TRACEFS, *(TRACEFS / "instances").iterdir())
                       if (folder / "current_tracer").read_text() != "nop\n"]
            # ptool traces this to see where the command begins, and does not print it.
            wait_for(lambda: "sys_execve" not in (folder / "trace").read_text(), "the first read")
            tool.send_signal(signal.SIGSTOP)
            wait_for(lambda: is_stopped(tool.pid), "ptool to stop")
            # Closing this sends the wake-up that ptool has asked for, and would leave out.
            for pipe in folder.glob("per_cpu/cpu*/trace_pipe_raw"):
                os.close(os.open(pipe, os.O_RDONLY))
            with switched({folder / "options" / name: str(options[name]) for name in options}):
                print(file=tool.stdin, flush=True)
                equal(tool.stdout.readline(), "after\n")
                kernel = without_bookkeeping((folder / "trace").read_text())
        finally:
            tool.send_signal(signal.SIGCONT)
        equal((tool.communicate("\n", TIMEOUT)[1], tool.returncode), ("", 0))
    return Path("trace.txt").read_text(), kernel


def indented_by_braces(text):
    """The kernel indents one step too far what runs within the tracer's own hook, such as an
    interrupt. This takes the text of one CPU."""
    lines, depths, depth = [], {}, 0
    for line in text.splitlines(keepends=True):
        columns, bar, call = line.partition("|  ")
        if switch := re.match(r" \d+\) +(\S+) +=> +(\S+)", line):
            depths[switch[1]] = depth
            depth = depths.get(switch[2], 0)
        elif bar and not line.startswith("#"):
            call = call.lstrip()
            depth -= call.startswith("}")
            line = columns + bar + "  " * depth + call
            depth += call.endswith("{\n")
        lines.append(line)
    return "".join(lines)


def need_five_flags():
    if KERNEL < (5, 18):
        raise Skip("this kernel's own text has an older column of flags than ptool's")


def assert_same(ours, kernels):
    changes = list(difflib.unified_diff(kernels.splitlines(), ours.splitlines(), "kernel", "ptool",
                                        n=2, lineterm="")) if ours != kernels else []
    assert not changes, "\n".join(changes[:30])


@case("icount")
def test_graph_text_is_the_kernels():
    """Without the word "trace", too."""
    ours, kernels = both_texts(["-G", OPENAT], ["opens", 3, "thread-opens", 3, "opens", 1], {})
    # On arm64 the kernel draws arrows around an interrupt's handler, and ptool does not.
    kernels = re.sub(r"(?m)^ \d+\) +(=+>|<=+) \|\n", "", kernels)
    assert_same(ours, indented_by_braces(kernels))
    equal((ours.count(f"|  {OPENAT}() {{"), ours.count(" => ")), (7, 2))


@case(each=("plain", "verbose"))
def test_graph_text_of_two_cpus_is_the_kernels(layout):
    """One migration only: on the way back, the kernel would pair halves of two calls as a leaf."""
    verbose = layout == "verbose"
    if verbose:
        need_five_flags()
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
    if not plain:
        need_five_flags()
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
    getname = first_traceable("getname", "getname_flags")
    with start(PTOOL, "trace", "-G", OPENAT, "-g", getname, "--graph-opts", "depth=3,noirqs",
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
    equal((calls[OPENAT], calls[file_opener()], max(calls.values())), (0, 2, 2))
    assert not any("getname" in name for name in calls), calls


@case("icount")
def test_slower_prints_three_trees_of_300():
    steps = ["naps", 99, "sleep", 300] * 3
    text = ptool("trace", "-G", NANOSLEEP, "--slower", "100ms", STEPS, *steps).stdout
    _, *trees, digest = text.split("\n\n")
    equal((len(trees), text.count(NANOSLEEP)), (3, 3))
    assert re.search(r"PLACE\n# +3 +90\d ms  blocked in do_nanosleep < hrtimer_nanosleep, "
                     r"woken by an? .*interrupt\n$", digest), digest
    for tree in trees:
        heading, first, *_, last = tree.splitlines()
        took, off_cpu = re.fullmatch(r"# steps, pid (\d+), tid \1, CPU 0, at \d+\.\d{6}: "
                                     r"took (\d+) ms, (\d+) ms off the CPU; "
                                     r"about 30\d ms without tracing", heading).groups()[1:]
        between(int(took), 300, 302)
        between(int(off_cpu), 299, int(took))
        assert first.endswith(f"|  {NANOSLEEP}() {{") and last.endswith("|  }"), tree
        assert " schedule() {" in tree and tree.count("{") == tree.count("}"), tree
        assert re.search(r"/\* blocked for (299|300) ms, woken by an? .*interrupt", tree), tree


@case("icount", also=["6.1"])
def test_slower_names_the_waker_and_the_task_that_had_the_cpu():
    """A task that is not traced answers the first read, and then competes with the second."""
    os.mkfifo("ask")
    os.mkfifo("answer")
    with start("sh", "-c", "printf rival > /proc/$$/comm; exec 3<> answer; read line < ask; "
               "sleep 0.05; echo >&3; while :; do :; done") as rival:
        text = ptool("trace", "-T", "vfs_read", "--slower", "20ms", "sh", "-c",
                     "echo > ask; read line < answer; dd if=/dev/urandom of=/dev/null bs=2M "
                     f"count=1; kill -STOP {rival.pid}").stdout
        rival.kill()
    named = rf"rival \({rival.pid}\)"
    assert re.search(rf"/\* blocked for [\d.]+ ms, woken by {named}, then ", text), text
    of_dd, = (tree for tree in text.split("\n\n") if tree.startswith("# dd") and "times" in tree)
    assert re.search(rf"runnable for [\d.]+ ms, behind {named}; \d+ times", of_dd), text
    assert "blocked" not in of_dd, text
    assert re.search(r"# +1 .* ms  blocked in vfs_read, woken by rival\n", text), text


@case("icount")
def test_threshold_without_sleep_time():
    """A large read runs for long, and the sleep only waits for long."""
    text = ptool("trace", "-t", "function_graph", "-T", NANOSLEEP, "-T", "vfs_read",
                 "--graph-opts", "nosleep-time,thresh=5000", "sh", "-c",
                 f"{STEPS} sleep 300; dd if=/dev/urandom of=/dev/null bs=1M count=2").stdout
    equal([line.partition("|  ")[2] for line in text.splitlines() if line[0] != "#"],
          ["} /* vfs_read */"] * 2)


def test_timeline_has_a_track_per_thread():
    ptool("trace", "-t", "function_graph", "-T", OPENAT, "-T", file_opener(), "-T", NANOSLEEP,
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
    for outer, inner in zip(slices("opener", OPENAT), slices("opener", file_opener()),
                            strict=True):
        assert outer[0] <= inner[0] < inner[1] <= outer[1], (outer, inner)
    (began, ended), = slices('<b>"', NANOSLEEP)
    assert ended - began >= 40000


@case("icount", kernels=["newest"])
def test_arguments_are_named_and_have_the_values_that_were_passed():
    text = ptool("trace", "-t", "function_graph", "--graph-opts", "args", "-T", "ksys_write",
                 "-T", "hrtimer_nanosleep", "-T", "ovl_getattr", "sh", "-c",
                 f"{STEPS} sleep 7; dd if=/dev/zero of=/dev/null bs=4660 count=1 status=none;"
                 "test -e /etc").stdout
    calls = {re.sub(r"=0x[0-9a-f]{9,}", "=ADDRESS", call)
             for call in re.findall(r"\|  (\w.*\));", text)}
    expected = {"hrtimer_nanosleep(rqtp=7000000, mode=1 [HRTIMER_MODE_REL], clockid=1)",
                "ksys_write(fd=0x1, buf=ADDRESS, count=0x1234)",
                "ovl_getattr [overlay](idmap=ADDRESS, path=ADDRESS, stat=ADDRESS, "
                "request_mask=0x7ff, flags=0x0)"}
    assert expected <= calls, calls


@case("icount", kernels=["newest"])
def test_arguments_are_the_kernels_text():
    """A thread's start has structs by value, and more parameters than registers."""
    mprotect = syscall_function("mprotect")
    ours, kernels = both_texts(["-G", OPENAT, "-G", mprotect, "--graph-opts", "args,noirqs"],
                               ["thread-opens", 1], {})
    # The program's own start has an earlier mprotect, in which ptool can be woken.
    assert_same(*(text[text.rindex(f"|  {mprotect}("):]
                  for text in (ours, indented_by_braces(kernels))))
    for sample in ("(STRUCT)[0x", ", ...)", " [overlay](dentry=0x"):
        assert sample in ours, sample


@case("icount", each=("args", "retval", "retval-hex", "retaddr"), kernels=["6.12"])
def test_option_that_the_kernel_lacks_is_refused(word):
    name = word.removesuffix("-hex")
    assert not (TRACEFS / "options" / f"funcgraph-{name}").exists()
    refused("trace", "--graph-opts", word, "touch", "ran", says=[name, "CONFIG_"])
    assert not Path("ran").exists()


@case("icount")
def test_kernel_without_the_options_of_linux_5_7_is_refused():
    done = run("unshare", "--mount", "sh", "-c",
               f"mount -t tmpfs none {TRACEFS}/options && exec {PTOOL} trace touch ran", status=125)
    assert "Linux 5.7" in done.stderr and not Path("ran").exists(), done.stderr


@case("icount")
def test_funcs_option_lists_the_functions_that_match():
    equal(ptool("trace", "-F", "vfs_read*").stdout.split()[:2], ["vfs_read", "vfs_readlink"])
