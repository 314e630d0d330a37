"""Has a worker run cases, here or in a guest, and holds each case to its time limit.

The limit is kept from outside, where neither a guest's clock nor a hung kernel can stretch it.
A case that hangs or crashes its worker fails, and a new worker takes the cases after it.
"""
import os
import shlex
import signal
import subprocess
import threading
import time

from harness import CACHE, ROOT
from harness.worker import STARTED

VERDICTS = ("ok", "skip", "FAIL")
GUEST_SECONDS = 1800
# Once this is set, no new worker is started.
interrupted = threading.Event()


def environment(build, program=None):
    """All the variables that a test sees, but for the empty HOME that its worker adds."""
    return {"PATH": f"{ROOT}/build/tools:/usr/sbin:/usr/bin:/sbin:/bin",
            "LC_CTYPE": "C.UTF-8", "TZ": "UTC", "XDG_CACHE_HOME": str(CACHE),
            "PYTHONPATH": str(ROOT / "tests"), "PYTHONDONTWRITEBYTECODE": "1",
            "PTOOL_BUILD": str(build), "PTOOL": str(program or build / "ptool"),
            **{name: os.environ[name] for name in ["CHROMIUM"] if name in os.environ}}


def command(tier, cases, variables, guest_options):
    module = ["env", "-i", *(f"{name}={value}" for name, value in variables.items()),
              "/usr/bin/python3", "-m"]
    worker = [*module, "harness.worker", tier, *(case.name for case in cases)]
    if guest_options is None:
        return worker
    return [ROOT / "scripts" / "guest", *guest_options, "-t", str(GUEST_SECONDS),
            shlex.join([*module, "harness.host_files"]) + " && " + shlex.join(worker)]


def follow(worker, waiting, report):
    """Takes cases off waiting as they start. Returns whether one of them cut the worker short."""
    running, timer, began = None, None, None
    for line in worker.stdout:
        line = line.rstrip("\n")
        if waiting and line == STARTED + waiting[0].name:
            running, began = waiting.pop(0), time.monotonic()
            timer = threading.Timer(running.seconds, os.kill, (worker.pid, signal.SIGTERM))
            timer.daemon = True
            timer.start()
        elif running and line.partition(" ")[0] in VERDICTS:
            timer.cancel()
            running = None
            report(f"{line} ({time.monotonic() - began:.1f} s)")
        else:
            report(line)
    if not running:
        return False
    timer.cancel()
    if time.monotonic() - began >= running.seconds:
        report(f"FAIL {running.name} ran past its limit of {running.seconds} s")
    else:
        report(f"FAIL {running.name} crashed its worker or the guest")
    return True


def run(tier, cases, variables, report, guest_options=None):
    """Passes each line of the cases' reports to report(). Returns the CPU seconds that it took."""
    waiting, cpu_seconds = list(cases), 0
    while waiting and not interrupted.is_set():
        with subprocess.Popen(command(tier, waiting, variables, guest_options), cwd=ROOT,
                              errors="replace", stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                              stderr=subprocess.STDOUT) as worker:
            cut_short = follow(worker, waiting, report)
            _, status, usage = os.wait4(worker.pid, 0)
        cpu_seconds += usage.ru_utime + usage.ru_stime
        if not cut_short and (status or waiting):
            report(f"FAIL the worker ended with status {os.waitstatus_to_exitcode(status)}, "
                   f"and {len(waiting)} cases to go")
            break
    return cpu_seconds
