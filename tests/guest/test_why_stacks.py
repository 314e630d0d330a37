"""A real run of --why reaches the formats that tests/native checks with chosen figures."""
from pathlib import Path

from harness import between, case, equal, ptool, workload
from harness.pprof import pprof_stacks
from harness.reports import folded

NEEDS = "bpf"


@case("icount")
def test_folded_stacks_of_ten_slow_reads():
    ptool("latency", "--why", "-T", "vfs_read", "--by", "comm", "-i", "50ms", "-o", "tail.folded",
          workload("server"))
    stacks = folded(Path("tail.folded").read_text())
    longest = max(stacks, key=stacks.get).split(";")
    equal((longest[0], longest[-2]), ("vfs_read [comm worker]", "[sleep]"))
    assert "serve" in longest and longest[-3].endswith("pipe_read"), longest
    assert longest[-1].startswith("[woken by server in "), longest
    assert longest[-1].endswith("pipe_write, called from backend]"), longest
    between(max(stacks.values()), 190_000_000, 210_000_000)


@case("icount", needs="x86")
def test_pprof_of_ten_slow_reads() -> None:
    ptool("latency", "--why", "-T", "vfs_read", "--slower", "10ms", "-o", "tail.pb.gz",
          workload("server"))
    asleep = sum(ns for stack, ns in pprof_stacks("tail.pb.gz").items()
                 if ";serve;" in stack and "pipe_read;[sleep];[woken by server in " in stack)
    between(asleep, 190_000_000, 210_000_000)
