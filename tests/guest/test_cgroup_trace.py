"""--cgroup where ftrace does the work."""
import json
from pathlib import Path

from harness import PTOOL, TIMEOUT, case, equal, ptool, start
from harness.cgroups import CGROUPS
from harness.latency import CALLS, GETPGID, by_name, release, waiting

NAMES = ["web", "web/a", "website"]


def visits(*counts: tuple[str, int]) -> str:
    """A script that moves to each cgroup, and has a child make so many calls there."""
    return "".join(f"echo $$ >{CGROUPS}/{name}/cgroup.procs; {CALLS} loop {count};"
                   for name, count in counts)


@case(also=["5.10"])
def test_calls_count_while_their_task_is_in_the_cgroup() -> None:
    script = visits(("", 1), ("web/a", 2), ("website", 4), ("web", 8), ("", 16))
    for name in NAMES:
        (CGROUPS / name).mkdir()
    try:
        member, joiner, outsider = (waiting(CALLS, "await", "threads", 2, count)
                                    for count in (100, 1000, 10000))
        (CGROUPS / "web/a/cgroup.procs").write_text(str(member.pid))
        tracer = start(PTOOL, "profile", "-a", "--cgroup", "/web", "-T", GETPGID, "-o", "out.json",
                       "sh", "-c", f"echo ready; read line; {script}")
        equal(tracer.stdout.readline(), "ready\n")
        (CGROUPS / "web/cgroup.procs").write_text(str(joiner.pid))
        for process in member, joiner, outsider:
            release(process)
        errors = tracer.communicate("\n", TIMEOUT)[1]
        assert tracer.returncode == 0, errors
        text = ptool("trace", "--cgroup", CGROUPS / "web", "-T", GETPGID, "sh", "-c", script).stdout
    finally:
        for name in reversed(NAMES):
            (CGROUPS / name).rmdir()
    equal(by_name(json.loads(Path("out.json").read_text()))[GETPGID]["count"], 2210)
    equal(text.count(f" {GETPGID} "), 10)
