"""ptool check, as root and as another user."""
import json
import re
import shutil
from pathlib import Path

from harness import ARCH, PTOOL, case, equal, preempts, ptool, refused, run

LIVE_LISTS = True
ENGINES = {"ftrace", "fentry", "kprobe", "uprobe", "tracepoint", "bpf-programs"}
HARDWARE = {"pmu", "intel-pt"} if ARCH == "x86" else {"intel-pt"}  # that the guest lacks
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


@case(needs="bpf")
def test_root():
    lines = [line.split() for line in with_sysctl(
        "perf_event_paranoid", 2, lambda: ptool("check")).stdout.splitlines()]
    verdicts = {words[0]: words[1] for words in lines if words[1:2] in (["yes"], ["no"])}
    equal({name for name in verdicts if verdicts[name] == "no"} - {"intel-pt-decode"}, HARDWARE)
    assert ENGINES < set(verdicts), verdicts
    refused("check", "everything", says=["everything"])


@case(needs="bpf")
def test_default_probe_is_the_one_that_a_run_uses():
    default = json.loads(ptool("check", "--format", "json").stdout)["default_probe"]
    equal(default["kind"] == "fentry", not preempts())
    said = ptool("latency", "-v", "-b", "-T", "vfs_read", "true").stderr
    assert f"{default['kind']}, since {default['reason']}" in said, said


@case(kernels=["6.12"])
def test_preemption_is_learned_as_it_is_now_and_without_debugfs():
    def probe():
        hidden = f"umount /sys/kernel/debug; {PTOOL} latency -v -b -T vfs_read true"
        return re.search(r"attached (.*) to", run("unshare", "-m", "sh", "-c", hidden).stderr)[1]

    mode = Path("/sys/kernel/debug/sched/preempt")
    equal(probe(), "fentry")
    mode.write_text("full")
    try:
        equal(probe(), "kprobe")
    finally:
        mode.write_text("voluntary")


@case(kernels=["5.10"])
def test_kernel_that_is_too_old_for_bpf():
    reasons = gaps()
    for engine in ENGINES - {"ftrace"}:
        assert "Linux 6.1" in reasons[engine], reasons
    refused("latency", "-b", "-T", "vfs_read", "touch", "ran", says=["Linux 6.1", "5.10"])
    assert not Path("ran").exists()


@case(kernels=["6.1", "6.12"])
def test_ftrace_switched_off():
    reasons = with_sysctl("ftrace_enabled", 0, gaps)
    for engine in "ftrace", "fentry", "kprobe":
        assert "kernel.ftrace_enabled" in reasons[engine], reasons


@case(needs="bpf")
def test_another_user():
    program = shutil.copy(PTOOL, Path.cwd())
    closed = {3: {"software", "without-root", "kernel-samples", "all-cpus"},
              2: {"kernel-samples", "all-cpus"}, 1: {"all-cpus"}, 0: set()}
    for level, counters in closed.items():
        reasons = with_sysctl("perf_event_paranoid", level, lambda: gaps(program, **NOBODY))
        pmu = {"pmu"} if "software" in counters else set()
        equal(set(reasons), ENGINES | HARDWARE | counters | pmu)
        assert all("sudo" in reasons[name] for name in ENGINES), reasons
        assert all("kernel.perf_event_paranoid=" in reasons[name] for name in counters), reasons
    denied = run(program, "profile", "--prog", "all", "true", status=125, **NOBODY)
    assert "sudo" in denied.stderr, denied.stderr
