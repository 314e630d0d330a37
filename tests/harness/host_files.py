"""Copies the programs that cases start into the guest's memory, with their libraries.

Each open of a host file waits for the host, even if its pages are cached. A guest that counts
instructions skips to its next timer meanwhile, so on a busy host the start of a command would seem
to take 100 ms or more. This runs before the worker, which then maps the same files as its cases.
"""
import os
import re
import shutil
import subprocess
from pathlib import Path

from harness import BUILD, PTOOL

TOOLS = "bash cat chrt dd env python3 setsid sh sleep taskset true".split()


def libraries(*programs: object) -> set[str]:
    """Its status is ignored, since ldd fails if one of them is static."""
    listed = subprocess.run(["ldd", *map(str, programs)], capture_output=True, text=True).stdout
    return set(re.findall(r"(/\S+) \(0x", listed))


def copy_up(path):
    """A change to a file, or to a link, moves it to the layer of the root that is in memory."""
    status = path.lstat()
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns), follow_symlinks=False)


def with_links(path):
    """The file, and each symbolic link on the way to it."""
    found = {path.resolve()}
    for link in filter(Path.is_symlink, [path, *path.parents]):
        found |= {link, *with_links(link.parent.resolve() / link.readlink())}
    return found


def main():
    linked = [PTOOL, *filter(None, map(shutil.which, TOOLS))]
    workloads = (BUILD / "tests" / "workloads").iterdir()
    files = [*linked, *libraries(*linked), *workloads, "/etc/ld.so.cache"]
    for path in {each for file in files if os.path.exists(file) for each in with_links(Path(file))}:
        copy_up(path)


if __name__ == "__main__":
    main()
