"""ptool check, as root and as another user."""
import json
import shutil
from pathlib import Path

from harness import PTOOL, equal, ptool, refused, run

LIVE_LISTS = True
ENGINES = {"ftrace", "fentry", "kprobe", "uprobe", "tracepoint", "bpf-programs"}
HARDWARE = {"pmu", "intel-pt"}
NOBODY = {"user": 65534, "group": 65534, "extra_groups": []}


def gaps(program=PTOOL, **options):
    """The reasons, by feature. Whether the decoder was built is no matter of the kernel's."""
    features = json.loads(run(program, "check", "--format", "json", **options).stdout)["features"]
    del features["intel-pt-decode"]
    reasons = {name: one["reason"] for name, one in features.items() if not one["works"]}
    assert all("; " in reason for reason in reasons.values()), f"no remedy in {reasons}"
    return reasons


def with_sysctl(name, value, call):
    path = Path("/proc/sys/kernel") / name
    before = path.read_text()
    path.write_text(str(value))
    try:
        return call()
    finally:
        path.write_text(before)


def test_root():
    lines = [line.split() for line in with_sysctl(
        "perf_event_paranoid", 2, lambda: ptool("check")).stdout.splitlines()]
    verdicts = {words[0]: words[1] for words in lines if words[1:2] in (["yes"], ["no"])}
    equal({name for name in verdicts if verdicts[name] == "no"} - {"intel-pt-decode"}, HARDWARE)
    assert ENGINES < set(verdicts), verdicts
    refused("check", "everything", says=["everything"])


def test_ftrace_switched_off():
    reasons = with_sysctl("ftrace_enabled", 0, gaps)
    for engine in "ftrace", "fentry", "kprobe":
        assert "kernel.ftrace_enabled" in reasons[engine], reasons


def test_another_user():
    program = shutil.copy(PTOOL, Path.cwd())
    closed = {3: {"software", "without-root", "kernel-samples", "all-cpus"},
              2: {"kernel-samples", "all-cpus"}, 1: {"all-cpus"}, 0: set()}
    for level, counters in closed.items():
        reasons = with_sysctl("perf_event_paranoid", level, lambda: gaps(program, **NOBODY))
        equal(set(reasons), ENGINES | HARDWARE | counters)
        assert all("sudo" in reasons[name] for name in ENGINES), reasons
        assert all("kernel.perf_event_paranoid=" in reasons[name] for name in counters), reasons
    denied = run(program, "profile", "--prog", "all", "true", status=125, **NOBODY)
    assert "sudo" in denied.stderr, denied.stderr
