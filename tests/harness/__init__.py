"""What test cases import: how to declare one, run ptool and check what it did."""
import json
import os
import subprocess
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / os.environ.get("PTOOL_BUILD", "build")
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
PTOOL = os.environ.get("PTOOL", str(BUILD / "ptool"))
SANITIZED = "sanitized" in Path(PTOOL).parts
TRACEFS = Path("/sys/kernel/tracing")
KERNELS = ("6.1", "6.12")
KERNEL = ".".join(os.uname().release.split(".")[:2])
TIMEOUT = 120

# The flags that select each engine of "ptool latency".
ENGINES = {"ftrace": [], "fentry": ["--attach", "fentry"], "kprobe": ["--attach", "kprobe"]}

# The arguments of scripts/guest for each kind of machine, the one with the most work first.
MACHINES = {"duo": ["-c", "2"], "icount": ["-i"], "quad": ["-c", "4", "-s", "2"]}


class Skip(Exception):
    """Raised by a case that cannot run here, with the reason."""


def case(machine="duo", kernels=KERNELS, each=(None,), live_lists=False):
    """Say where a guest case runs. With each, it runs once per value, which it is passed.

    A function named test_* needs this only to differ from the defaults. Every case starts in an
    empty folder of its own. With live_lists, or LIVE_LISTS in its module, it reads kallsyms and
    ftrace's list of functions from the kernel, and not from the copies of kernel_lists.
    """
    def declare(function):
        function.machine, function.kernels, function.each = machine, kernels, tuple(each)
        function.live_lists = live_lists
        return function
    return declare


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
