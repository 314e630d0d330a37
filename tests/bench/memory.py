"""The memory that "ptool latency" holds on a machine with 40 CPUs, in user space and the kernel."""
import re
import sys
from pathlib import Path

from harness import TRACEFS
from harness.latency import Live
from harness.measure import in_guest, verdict

RUNS = ("-T vfs_read", "-b -T vfs_read", "-b -T vfs_read -i 1s", "-T vfs_read --by pid")


def kernel_kb(pid: int) -> int:
    """What the kernel accounts to its BPF maps and programs, and its trace buffers."""
    details = "".join(path.read_text() for path in Path(f"/proc/{pid}/fdinfo").iterdir())
    buffers = TRACEFS.glob("instances/*/buffer_total_size_kb")
    return (sum(map(int, re.findall(r"memlock:\s+(\d+)", details))) // 1024
            + sum(int(path.read_text()) for path in buffers))


def measure() -> dict[str, tuple[int, int]]:
    sizes = {}
    for options in RUNS:
        live = Live(None, *options.split())
        status = Path(f"/proc/{live.process.pid}/status").read_text()
        sizes[options] = int(re.findall(r"VmHWM:\s+(\d+)", status)[0]), kernel_kb(live.process.pid)
        live.finish()
    return sizes


if __name__ == "__main__":
    figures = in_guest("bench.memory", "measure", ("-c", "40", "-m", "8192"))
    print(f"{'':24}{'user MB':>10}{'kernel MB':>10}")
    for run, (user, kernel) in figures.items():
        print(f"{run:24}{user / 1024:10.1f}{kernel / 1024:10.1f}")
    sys.exit(not verdict("kernel MB of a default run", figures[RUNS[0]][1] / 1024, 128, aim=64))
