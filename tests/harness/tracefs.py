"""Plays another user of ftrace, and looks at what ptool keeps under /run."""
import contextlib
import os
from pathlib import Path

from harness import TRACEFS

RUNDIR = Path("/run/ptool")


def put(name, value):
    with open(TRACEFS / name, "wb", buffering=0) as file:
        file.write(f"{value}\n".encode())


@contextlib.contextmanager
def settings(*changes):
    """Each change is (file, value, the value to go back to)."""
    with contextlib.ExitStack() as undo:
        for name, value, usual in changes:
            put(name, value)
            undo.callback(put, name, usual)
        yield


def journals():
    return sorted(RUNDIR.glob("ptool_*"))


def guardian_of(process):
    """The pid of a run's guardian, or None if it needs none."""
    for child in Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split():
        if Path(f"/proc/{child}/comm").read_text() == "ptool-guardian\n":
            return int(child)
    return None


def open_files(pid):
    return sorted(os.readlink(link) for link in Path(f"/proc/{pid}/fd").iterdir())
