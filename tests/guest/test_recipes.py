"""The commands of Documentation/recipes.md name the culprits of problems that are planted."""
import contextlib
import os
import re
import shlex
import shutil
from pathlib import Path
from typing import Iterator

from harness import ROOT, case, equal, ptool, run, wait_for, workload
from harness.disks import slow_ext4
from harness.latency import waiting

NEEDS = "bpf"


def follow(title: str) -> list[str]:
    """What each command under that heading prints."""
    page = (ROOT / "Documentation" / "recipes.md").read_text()
    section = page.split(f"\n## {title}\n")[1].split("\n## ")[0]
    return [ptool(*shlex.split(words)).stdout
            for words in re.findall(r"^\$ (?:sudo )?ptool (.*)", section, re.MULTILINE)]


def shows(text: str, pattern: str) -> None:
    assert re.search(pattern, text), f"{pattern!r} is not in:\n{text}"


def first_row(text: str) -> str:
    """Of a summary table, which is in order of total time."""
    return text.split("  NAME\n")[1].splitlines()[0]


@contextlib.contextmanager
def services(*names: str, folder: str = ".") -> Iterator[list[int]]:
    """Runs each service from a program of its name, and gives their pids."""
    running = []
    try:
        for name in names:
            program = shutil.copy(workload("troubles"), Path(name).resolve())
            running.append(waiting("env", "-C", folder, program, name))
        yield [service.pid for service in running]
    finally:
        for service in running:
            service.kill()
            service.wait()


@contextlib.contextmanager
def services_on_a_disk(*names: str) -> Iterator[list[int]]:
    """The disk takes two requests at a time, of up to 64K."""
    with slow_ext4("disk", "hw_queue_depth=2", "max_sectors=128"):
        with services(*names, folder="disk") as pids:
            yield pids


@case("icount", live_lists=True, needs="x86")
def test_a_slow_fsync() -> None:
    with services_on_a_disk("db", "backup"):
        why, requests = follow("A slow fsync")
    shows(why, r"asleep in jbd2_log_wait_commit < .* called from commit_batch\n"
               r" +woken by jbd2/nullb0-8 ")
    shows(requests, r"nullb0 \[comm backup, bytes 65536]")


@case("icount", needs="non-rt")
def test_a_starved_thread() -> None:
    """Under PREEMPT_RT the indexer holds up the thread that would wake the player."""
    with services("player", "indexer"):
        waits, = follow("A starved thread")
    shows(first_row(waits), r" ms .* runqueue \[prev_comm indexer]")


@case("icount")
def test_a_failing_call() -> None:
    os.chmod(".", 0o755)
    with services("web"):
        errors, files = follow("A failing call")
    shows(first_row(errors), r"openat \[ret -EACCES]")
    shows(first_row(files), r"\[str\(filename\) prices\.html]")
    shows(files, r"\n +load_page\n")
    assert "index.html" not in files, files


@case("icount", live_lists=True, needs="x86")
def test_a_contended_lock() -> None:
    with services_on_a_disk("logger", "exporter"):
        waits, = follow("A contended lock")
    shows(first_row(waits), r"(rwsem.*|rt-mutex) in ext4_\w*write_iter \[holder_comm exporter]")


@case("icount", needs="x86")
def test_a_slow_handler() -> None:
    with services_on_a_disk("api"):
        handler, = follow("A slow handler")
    shows(handler, r"waiting on a futex in .*look_up.*\n +woken by checkpoint .* save_table")


@case("icount", needs="x86")
def test_a_hang() -> None:
    with services_on_a_disk("logger") as (logger,):
        run("fsfreeze", "--freeze", "disk")
        try:
            wait_for(lambda: "percpu_rwsem_wait" in Path(f"/proc/{logger}/stack").read_text(),
                     "the hang")
            stuck, = follow("A hang")
        finally:
            run("fsfreeze", "--unfreeze", "disk")
    shows(stuck, r"logger in write .* still running\)\n +percpu_rwsem_wait\n")
    shows(stuck, r"\n +write\n +append_line\n")


@case("icount", live_lists=True)
def test_what_ran_inside_a_slow_call() -> None:
    os.symlink(workload("server"), "server")
    trees, = follow("What ran inside a slow call")
    equal(len(re.findall(r"pipe_read\(\) {\n.* schedule\(\);", trees)), 10)


@case("icount")
def test_whether_a_fix_worked() -> None:
    os.symlink(workload("server"), "server")
    _, _, verdict = follow("Whether a fix worked")
    shows(verdict, r"p99\.9 .* faster")
    shows(verdict, "gate: passed")
