"""What test cases import: how to declare one, run ptool and check what it did."""
import json
import os
import re
import subprocess
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / os.environ.get("PTOOL_BUILD", "build")
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
PTOOL = os.environ.get("PTOOL", str(BUILD / "ptool"))
SANITIZED = "sanitized" in Path(PTOOL).parts
TRACEFS = Path("/sys/kernel/tracing")
# The running kernel, such as (6, 12).
KERNEL = tuple(int(number) for number in re.findall(r"\d+", os.uname().release)[:2])
ARCH = {"x86_64": "x86", "aarch64": "arm64"}[os.uname().machine]
HAS_BPF = KERNEL >= (6, 1)
HAS_GRAPH_INSTANCES = KERNEL >= (6, 12)
HAS_KPROBE_MULTI = KERNEL >= (6, 12) and ARCH == "x86"
TIMEOUT = 120

# The flags that select each engine of "ptool latency".
ENGINES = {"ftrace": [], "fentry": ["--attach", "fentry"], "kprobe": ["--attach", "kprobe"]}


class Skip(Exception):
    """Raised by a case that cannot run here, with the reason."""


def case(machine="duo", **declared):
    """Say where and how a case runs. A function named test_* needs this only to differ.

    machine     one or more of matrix.MACHINES
    each        values: the case runs once for each, and is passed it
    everywhere  it is about counting or the kernel's state, so it runs on every kernel
    also        kernels that it runs on besides those of the whole suite, since it differs there
    needs       features that the kernel must have: see matrix.KERNELS
    kernels     for a case about certain kernels, their names; it runs on no other
    live_lists  it reads the kernel's lists of symbols, and not the copies of kernel_lists
    seconds     its time limit, on the host's clock

    A module sets EVERYWHERE, NEEDS or LIVE_LISTS for all its cases.
    """
    unknown = set(declared) - {"each", "everywhere", "also", "needs", "kernels", "live_lists",
                               "seconds"}
    assert not unknown, f"case() takes no {unknown}"

    def declare(function):
        function.declared = {"machine": machine, **declared}
        return function
    return declare


def syscall_function(name):
    """The kernel function that serves a system call."""
    return {"x86": "__x64_sys_", "arm64": "__arm64_sys_"}[ARCH] + name


def preempts():
    """Whether the kernel, as it is running now, preempts kernel code."""
    modes = Path("/sys/kernel/debug/sched/preempt")
    if modes.exists():
        return re.search(r"\((full|lazy)\)", modes.read_text()) is not None
    return re.search(r"\bPREEMPT(_RT)?\b", os.uname().version) is not None


def workload(name):
    return str(BUILD / "tests" / "workloads" / name)


def public_data(name):
    """The path of a public sample file, which is not part of the project."""
    path = ROOT.parent / "shared" / "data" / name
    if not path.exists():
        raise Skip(f"the public file {name} is not here")
    return path


def run(*argv, status=0, **options):
    """Run a program to its end, and check its exit status unless that is None."""
    options = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE,
               "timeout": TIMEOUT, "errors": "replace", **options}
    done = subprocess.run([str(word) for word in argv], **options)
    assert status is None or done.returncode == status, (
        f"{' '.join(done.args)} exited {done.returncode}, not {status}:\n{done.stderr}")
    return done


def start(*argv, **options):
    """Start a program with pipes to all three of its streams."""
    options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE,
               "errors": "replace", **options}
    return subprocess.Popen([str(word) for word in argv], **options)


def ptool(*arguments, **options):
    return run(PTOOL, *arguments, **options)


def result(subcommand, *arguments, **options):
    """The JSON result of a run, with what it printed on stderr under the key "stderr"."""
    done = ptool(subcommand, "-o", "result.json", *arguments, **options)
    return {**json.loads(Path("result.json").read_text()), "stderr": done.stderr}


def refused(*arguments, says):
    """Check that ptool exits 125 with one line that holds each of the strings in says."""
    done = ptool(*arguments, status=125)
    assert len(done.stderr.splitlines()) == 1 and not done.stdout, done.stdout + done.stderr
    for words in says:
        assert words in done.stderr, f"{words!r} is not in {done.stderr!r}"
    return done.stderr


def equal(got, expected):
    assert got == expected, f"got {got!r}, expected {expected!r}"


def between(got, low, high):
    assert low <= got <= high, f"got {got!r}, expected {low!r} to {high!r}"


def wait_for(condition, what, seconds=TIMEOUT):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"waited {seconds} s for {what}"
        time.sleep(0.05)
    return value
