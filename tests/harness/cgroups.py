"""Cgroups that last for a part of a case."""
import contextlib
from pathlib import Path
from typing import Iterator

CGROUPS = Path("/sys/fs/cgroup")


@contextlib.contextmanager
def cgroup(name: str) -> Iterator[Path]:
    """Whoever is still in it at the end moves to the top."""
    folder = CGROUPS / name
    folder.mkdir()
    try:
        yield folder
    finally:
        for pid in (folder / "cgroup.procs").read_text().split():
            with contextlib.suppress(ProcessLookupError):
                (CGROUPS / "cgroup.procs").write_text(pid)
        folder.rmdir()


@contextlib.contextmanager
def slowed(pid: int, percent: int) -> Iterator[None]:
    """The process gets only that share of a CPU."""
    controllers = CGROUPS / "cgroup.subtree_control"
    controllers.write_text("+cpu")
    try:
        with cgroup("slowed") as folder:
            (folder / "cpu.max").write_text(f"{percent * 1000} 100000")
            (folder / "cgroup.procs").write_text(str(pid))
            yield
    finally:
        controllers.write_text("-cpu")
