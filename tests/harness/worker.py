"""Runs the named cases of a tier where it is started, and prints a report on each.

Usage: python3 -m harness.worker TIER NAME...
"""
import contextlib
import os
import signal
import sys
import tempfile
import traceback

from harness import (ROOT, Skip, cases, huge_pages, kernel_lists, kernel_log, kernel_state,
                     processes)

STARTED = "started "


def call_natively(case):
    with processes.none_left():
        case.call()


def call_in_guest(case):
    """The state is compared before leftover processes are killed, which could hide a leak."""
    kernel_lists.remove_copies()
    before = kernel_state.snapshot()
    try:
        with processes.none_left():
            with contextlib.nullcontext() if case.live_lists else kernel_lists.copies_in_place():
                case.call()
            kernel_state.assert_restored(before)
    except Exception:
        # What the killed processes held takes a moment to go, and must not reach the next case.
        with contextlib.suppress(AssertionError):
            kernel_state.assert_restored(before, seconds=2)
        raise
    finally:
        kernel_log.assert_no_warning()


def outcome(case, in_guest):
    """Run one case in a new folder. Returns its report, which opens with ok, skip or FAIL."""
    with tempfile.TemporaryDirectory(dir="/dev/shm" if in_guest else None,
                                     prefix="ptool-test-", ignore_cleanup_errors=True) as folder:
        os.chmod(folder, 0o755)
        os.chdir(folder)
        environment = dict(os.environ)
        try:
            if in_guest:
                call_in_guest(case)
            else:
                call_natively(case)
            return f"ok {case.name}"
        except Skip as reason:
            return f"skip {case.name}: {reason}"
        except Exception:
            lines = traceback.format_exc().splitlines()[-60:]
            return "\n".join([f"FAIL {case.name}", *(f"     | {line}" for line in lines)])
        finally:
            os.chdir(ROOT)
            os.environ.clear()
            os.environ.update(environment)


def forget_the_callers_settings():
    """A shell's background job ignores SIGINT, for one, and so would all that it starts."""
    os.umask(0o022)
    signal.pthread_sigmask(signal.SIG_SETMASK, [])
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM, signal.SIGCHLD):
        signal.signal(number, signal.SIG_DFL)


def main(tier, *names):
    forget_the_callers_settings()
    with tempfile.TemporaryDirectory(prefix="ptool-home-") as home:
        os.environ["HOME"] = home
        return processes.supervise(lambda: run_all(tier, names))


def run_all(tier, names):
    stems = dict.fromkeys(name.partition(".")[0] for name in names)
    known = {case.name: case for stem in stems for case in cases.in_module(tier, stem)}
    in_guest = tier != "native"
    if in_guest:
        huge_pages.stop_collapsing()
        kernel_log.take()
    for name in names:
        print(STARTED + name, flush=True)
        print(outcome(known[name], in_guest), flush=True)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
