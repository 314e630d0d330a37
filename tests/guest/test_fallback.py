"""If another engine can do the job, it does. If none can, the message names the real cause."""
import fcntl
import json
import os
import shutil
from pathlib import Path

from harness import ENGINES, PTOOL, TIMEOUT, case, equal, ptool, refused, run, start, wait_for
from harness.latency import CALLS, GETPGID, calls, release, waiting
from harness.tracefs import RUNDIR, open_files, settings

NEEDS = "bpf"


def after(preparation):
    """The start of a command line that runs a program in a mount namespace of its own."""
    return ["unshare", "-m", "sh", "-ec", f'{preparation}; exec "$@"', "sh"]


def as_user_with(*capabilities):
    granted = ",".join(f"+{name}" for name in capabilities)
    return ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups",
            f"--inh-caps={granted}", f"--ambient-caps={granted}"]


def checked(*ptool_line):
    return json.loads(run(*ptool_line, "check", "--format", "json").stdout)


def assert_moves_to_bpf(ptool_line, cause, workload=CALLS):
    """check has foreseen that, and which probe it would be."""
    done = run(*ptool_line, "latency", "--format", "json", "-T", GETPGID, workload, "loop", 100)
    assert cause in done.stderr and done.stderr.endswith("; using BPF instead\n"), done.stderr
    found, foreseen = json.loads(done.stdout), checked(*ptool_line)
    equal(calls(found["series"][0]), (100, 0, 0))
    assert cause in foreseen["features"]["ftrace"]["reason"], foreseen
    equal(found["engine"], foreseen["default_probe"]["kind"].split()[0])
    assert foreseen["features"][found["engine"]]["works"], foreseen


@case(kernels=["6.12"])
def test_run_is_read_only():
    assert_moves_to_bpf([*after("mount -t tmpfs -o ro none /run"), PTOOL], "/run")


@case(kernels=["6.1"])
def test_little_memory_is_free():
    """Really filling the memory would leave the outcome to the OOM killer."""
    Path("meminfo").write_text("MemTotal: 2000000 kB\nMemAvailable: 20000 kB\n")
    ptool_line = [*after("mount --bind meminfo /proc/meminfo"), PTOOL]
    assert_moves_to_bpf(ptool_line, "too little memory")
    said = run(*ptool_line, "latency", "-m", "32M", "-T", GETPGID, "true", status=125).stderr
    assert "smaller -m" in said, said


@case(also=["6.1"], live_lists=True)
def test_only_bpf_and_perfmon():
    program, workload = (shutil.copy(path, Path.cwd()) for path in (PTOOL, CALLS))
    assert_moves_to_bpf([*as_user_with("bpf", "perfmon"), program], "root", workload)
    user = [*as_user_with("bpf", "perfmon", "lease"), program]
    timed = run(*user, "latency", "-T", "libc:syscall", workload, "loop", 1, status=None)
    equal(checked(*user)["features"]["uprobe"]["works"], timed.returncode == 0)


def test_only_perfmon():
    ptool_line = [*as_user_with("perfmon"), shutil.copy(PTOOL, Path.cwd())]
    paranoia = Path("/proc/sys/kernel/perf_event_paranoid")
    with settings((paranoia, 3, paranoia.read_text().strip())):
        features = checked(*ptool_line)["features"]
        recorded = run(*ptool_line, "record", "-a", "-o", "/dev/null", "true", status=None)
    equal(features["all-cpus"]["works"], recorded.returncode == 0)
    reasons = [one.get("reason", "") for one in features.values()]
    assert not any("CAP_PERFMON" in reason for reason in [*reasons, recorded.stderr]), reasons
    assert "without CAP_BPF;" in features["fentry"]["reason"], features


@case(machine="lockdown", kernels=["6.12"], live_lists=True)
def test_lockdown():
    features = checked(PTOOL)["features"]
    for engine in "ftrace", "fentry", "kprobe", "uprobe", "tracepoint":
        assert "lockdown" in features[engine]["reason"], features
    for arguments in (["trace"], ["latency", "-T", GETPGID], ["latency", "-b", "-T", GETPGID],
                      ["latency", "-T", "libc:malloc"]):
        refused(*arguments, "true", says=["lockdown"])


def test_cgroup_of_version_1():
    os.mkdir("v1")
    prefix = after("mount -t cgroup -o none,name=jobs none v1; mkdir -p v1/job")
    try:
        for path in "/job", "v1/job":
            said = run(*prefix, PTOOL, "latency", "--cgroup", path, "-T", GETPGID, "true",
                       status=125).stderr
            assert "version 1" in said and "needs cgroup2" in said, said
    finally:
        run(*prefix, "rmdir", "v1/job")


@case(each=("ftrace", "fentry"))
def test_target_exits_during_the_set_up(engine):
    """The set-up waits for the lock on ptool's folder."""
    RUNDIR.mkdir(0o700, exist_ok=True)
    target = waiting(CALLS, "await", "loop", 5)
    folder = os.open(RUNDIR, os.O_RDONLY)
    try:
        fcntl.flock(folder, fcntl.LOCK_EX)
        process = start(PTOOL, "latency", *ENGINES[engine], "-T", GETPGID, "-p", target.pid)
        wait_for(lambda: has_open(process.pid, RUNDIR), "the set-up")
        release(target)
    finally:
        os.close(folder)
    text, said = process.communicate(timeout=TIMEOUT)
    equal(process.returncode, 0)
    assert "no calls" in text and "exited before the measuring began" in said, text + said


def has_open(pid, path):
    try:
        return str(path) in open_files(pid)
    except FileNotFoundError:  # it closed a file meanwhile
        return False


def test_full_disk_ends_the_command():
    with open("/dev/full", "w") as full:
        said = ptool("latency", "-b", "-i", "100ms", "-T", GETPGID, "sleep", 100, stdout=full,
                     status=125).stderr
    assert "No space left" in said and "sleep' was ended early" in said, said
