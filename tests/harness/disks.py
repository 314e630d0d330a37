"""Disks in a guest's memory, whose requests take a chosen time."""
import contextlib
import os
from typing import Iterator

from harness import run


@contextlib.contextmanager
def slow_disk(*options: str) -> Iterator[str]:
    """The options are those of the module null_blk."""
    run("modprobe", "null_blk", "irqmode=2", *options)
    try:
        yield "/dev/nullb0"
    finally:
        run("rmmod", "null_blk")


@contextlib.contextmanager
def slow_ext4(folder: str, *options: str) -> Iterator[None]:
    """Makes the folder, and mounts there a new file system on a disk that takes 2 ms."""
    os.mkdir(folder)
    with slow_disk("completion_nsec=2000000", "memory_backed=1", "gb=1", *options) as disk:
        run("mkfs.ext4", "-q", "-b", 4096, "-E", "nodiscard,lazy_journal_init=1", "-J", "size=4",
            disk, "64M")
        run("mount", "-o", "noinit_itable", disk, folder)
        try:
            yield
        finally:
            run("umount", folder)
