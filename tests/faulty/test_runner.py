"""Cases that misbehave on purpose. guest/test_guest.py checks what the runner makes of them."""
import json
import os
import time
from pathlib import Path

from harness import TRACEFS, case, start

PIDS = Path("/dev/shm/left-behind")


def leave_processes():
    """One is a child, and one an orphan in a session of its own."""
    child = start("sleep", 1000)
    orphan = start("sh", "-c", "setsid sleep 1000 >/dev/null 2>&1 & echo $!").communicate()[0]
    PIDS.write_text(f"{child.pid} {orphan}")


def test_leaves_processes():
    leave_processes()


def test_finds_none():
    assert not [pid for pid in PIDS.read_text().split() if Path("/proc", pid).exists()]


@case(seconds=5)
def test_hangs():
    leave_processes()
    time.sleep(1000)


def test_warns():
    """Debian's kernels have no way to ask for a real warning, so this logs its first line."""
    Path("/dev/kmsg").write_text("WARNING: CPU: 0 PID: 1 at kernel/made/up.c:1 made_up+0x0/0x0\n")


def test_leaves_a_setting():
    (TRACEFS / "max_graph_depth").write_text("3")


def test_shows_its_environment():
    print(json.dumps(dict(os.environ)))
