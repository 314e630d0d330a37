"""What the benchmarks share: peers, guests, costs of a run, and verdicts."""
import functools
import json
import os
import resource
import shlex
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any, NamedTuple, Sequence

from harness import BUILD, CACHE, ROOT
from harness.host_files import libraries

TIME = "/usr/bin/time"


class Cost(NamedTuple):
    wall_s: float
    cpu_s: float  # of the program and the children that it waited for
    peak_kb: int
    stdout: str
    stderr: str


@functools.cache
def peer_perf() -> str:
    """The path of perf 6.12. Call it once before booting a guest, which could not build it."""
    return subprocess.check_output([ROOT / "scripts" / "peer-perf"], text=True).strip()


@functools.cache
def peers() -> Path:
    """The folder of the newest perf, bpftrace and libbpf-tools. Call it once before a guest does.

    Each is a shell script that starts the program with Debian unstable's loader and libraries.
    """
    return Path(subprocess.check_output([ROOT / "scripts" / "peers"], text=True).strip())


def children_cpu_s() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def cost_of(*argv: object) -> Cost:
    """Run a program, which must succeed. GNU time starts it, so Python's memory is not counted."""
    with tempfile.NamedTemporaryFile("r") as usage:
        before, began = children_cpu_s(), time.monotonic()
        done = subprocess.run([TIME, "-f", "%M", "-o", usage.name, *map(str, argv)],
                              stdin=subprocess.DEVNULL, capture_output=True, errors="replace")
        wall, cpu = time.monotonic() - began, children_cpu_s() - before
        if done.returncode:
            sys.exit(f"{' '.join(map(str, argv))} exited {done.returncode}:\n{done.stderr}")
        return Cost(wall, cpu, int(usage.read().split()[-1]), done.stdout, done.stderr)


def in_guest(module: str, function: str, options: Sequence[str] = ("-i",)) -> Any:
    """Call module.function() in a guest booted with those options, and return its JSON value."""
    code = (f"import json, {module}; value = {module}.{function}();"
            "json.dump(value, open('/run/out/value.json', 'w'))")
    command = shlex.join(["env", f"PYTHONPATH={ROOT / 'tests'}", f"PTOOL_BUILD={BUILD}",
                          f"PEER_PERF={peer_perf()}", f"XDG_CACHE_HOME={CACHE}",
                          "/usr/bin/python3", "-uBc", code])
    with tempfile.TemporaryDirectory() as out:
        subprocess.run([ROOT / "scripts" / "guest", "-t", "1800", *options, "-o", out,
                        f"cd /dev/shm && {command}"], check=True)
        return json.loads((Path(out) / "value.json").read_text())


def leave_host_files(*programs: object) -> None:
    """Move this process, in a guest, to a root in memory that holds just the programs.

    While the guest waits for a file of the host's, its clock leaps to the next timer, by seconds.
    """
    root = Path(tempfile.mkdtemp(dir="/dev/shm"))
    files = [TIME, *map(str, programs)]
    subprocess.run(["cp", "--dereference", "--parents", *{*files, *libraries(*files)}, root],
                   check=True)
    for folder in ("dev", "proc", "run", "sys"):
        subprocess.run(["mount", "--mkdir", "--rbind", f"/{folder}", root / folder], check=True)
    os.chroot(root)
    os.chdir("/")
    tempfile.tempdir = "/"


def verdict(what: str, ratio: float, limit: float, aim: float | None = None) -> bool:
    """Whether the limit is met. A missed aim is only reported."""
    met = ratio <= limit
    aimed = "" if aim is None else f"; aim {aim:g}: {'met' if ratio <= aim else 'missed'}"
    print(f"{what:<66} {ratio:6.2f}  (at most {limit:g}: {'met' if met else 'MISSED'}{aimed})")
    return met
