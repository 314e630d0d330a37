"""Many uprobes at once, and which processes they are planted in."""
import json
import os
import shutil
import signal
from pathlib import Path

from harness import (KERNEL, PTOOL, TIMEOUT, TRACEFS, Skip, case, equal, run, start, wait_for,
                     workload)
from harness.latency import Live, by_name, calls, checked, latency, release, waiting

NEEDS = "bpf"
USER_CALLS = workload("user_calls")


def differs_from_its_file(pid, mapping):
    span, _, offset, _, _, path = mapping.split(maxsplit=5)
    start, end = (int(address, 16) for address in span.split("-"))
    with open(f"/proc/{pid}/mem", "rb", 0) as memory, open(path, "rb", 0) as file:
        stored = os.pread(file.fileno(), end - start, int(offset, 16))
        return os.pread(memory.fileno(), len(stored), start) != stored


def has_breakpoints(pid):
    """A uprobe gives the process a private copy of a page of code, which can outlast it."""
    mapping = ""
    for line in Path(f"/proc/{pid}/smaps").read_text().splitlines():
        if line[0] in "0123456789abcdef":
            mapping = line
        elif " r-xp " in mapping and line.startswith("Anonymous:") and int(line.split()[1]):
            if differs_from_its_file(pid, mapping):
                return True
    return False


def test_where_a_wide_glob_is_planted_and_that_it_goes_with_a_kill():
    """So many processes are given their uprobes by way of all."""
    bystander, *targets = (waiting(USER_CALLS, "library") for _ in range(13))
    live = Live(None, "-p", ",".join(str(one.pid) for one in targets), "-T", "libc:str*")
    latecomer = waiting(USER_CALLS, "library")
    equal([has_breakpoints(one.pid) for one in (*targets, bystander, latecomer)],
          [True] * len(targets) + [KERNEL < (7, 3)] * 2)
    live.process.send_signal(signal.SIGKILL)
    wait_for(lambda: not has_breakpoints(targets[0].pid), "the breakpoints to go")
    wait_for(lambda: not (TRACEFS / "uprobe_events").read_text(), "the uprobes to go")
    wait_for(lambda: not list(Path("/run/ptool").glob("ptool_*")), "the journal to go")
    for one in *targets, bystander, latecomer:
        release(one)


@case(needs="multi")
def test_children_keep_their_uprobes_when_their_relatives_exit():
    """A listed process exits, and those that it leaves take turns on one CPU and exit in turn."""
    script = "echo ready; read line; for i in 1 2 3 4; do (sh -c '\"$0\"' $0 | cat) & done"
    parent = waiting("taskset", "1", "sh", "-c", script, USER_CALLS)
    other = waiting(USER_CALLS, "library")
    live = Live(None, "-p", f"{parent.pid},{other.pid}", "-T", f"{USER_CALLS}:timed_shared")
    bystander = waiting(USER_CALLS, "library")
    equal([has_breakpoints(one.pid) for one in (other, bystander)], [True, False])
    release(bystander)
    release(parent)
    equal(calls(live.finish()["series"][0]), (4 * 80, 0, 0))
    release(other)


@case(needs="multi")
def test_a_set_id_program_is_counted_or_named():
    """Only as a child that calls a probed library can it not be foreseen."""
    shutil.copy(USER_CALLS, "app")
    os.chown("app", 0, 1)
    os.chmod("app", 0o2755)
    child = ("sh", "-c", "./app; true")
    for arguments in ("./app:timed_empty", *child), ("libc:labs", "./app"):
        measured = latency(None, "-T", *arguments)
        equal((calls(measured["series"][0]), measured["stderr"]), ((10, 0, 0), ""))
    measured = latency(None, "-T", "libc:labs", *child)
    assert "set-group-ID" in measured["stderr"], measured


@case(needs="multi")
def test_every_command_of_redis():
    if not shutil.which("redis-server"):
        raise Skip("redis-server is not here; scripts/test fetches it")
    server = start(PTOOL, "latency", "-o", "out.json", "-T", "redis-server:*Command",
                   shutil.which("redis-server"), "--port", 0, "--unixsocket", "socket",
                   "--save", "")
    wait_for(lambda: os.path.exists("socket"), "the server")
    for words in "set a 1", "-r 7 get a", "shutdown":
        run("redis-cli", "-s", "socket", *words.split())
    server.communicate(timeout=TIMEOUT)
    series = by_name(checked(json.loads(Path("out.json").read_text()), "uprobe"))
    assert len(series) > 256, len(series)
    equal([calls(series[f"redis-server:{name}Command"]) for name in ("set", "get", "shutdown")],
          [(1, 0, 0), (7, 0, 0), (0, 0, 1)])


@case(kernels=["6.1"])
def test_without_multi_links_uprobes_go_one_by_one():
    said = run(PTOOL, "latency", "-v", "-o", "out.json", "-T", f"{USER_CALLS}:timed_shared",
               USER_CALLS).stderr
    assert "one by one" in said, said[-2000:]
    equal(calls(json.loads(Path("out.json").read_text())["series"][0]), (80, 0, 0))
