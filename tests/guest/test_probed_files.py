"""Probed programs keep their results beside other tracers, and when their files are rewritten."""
import contextlib
import fcntl
import json
import os
import shutil
import signal
from pathlib import Path

from harness import ARCH, BUILD, PTOOL, TIMEOUT, TRACEFS, case, equal, ptool, run, start, wait_for
from harness.latency import Live, by_name, calls, latency, timing
from harness.tracefs import open_files, put

NEEDS = "bpf"
PROGRAMS = BUILD / "tests" / "probed"
FIRST, SECOND = PROGRAMS / "first", PROGRAMS / "second"
LOADER = {"x86": "/lib64/ld-linux-x86-64.so.2", "arm64": "/lib/ld-linux-aarch64.so.1"}[ARCH]
OLD, NEW = "version 0: 0 wrong\n", "version 22222222: 0 wrong\n"


def install(name="app"):
    shutil.copy(FIRST, name)


def offset_of(symbol):
    """Its place in the file of the first build."""
    lines = (PROGRAMS / "first.layout").read_text().splitlines()
    address = next(int(line.split()[1], 16) for line in lines if line.endswith(f" {symbol}"))
    for line in lines:
        if line.split()[:1] == ["LOAD"]:
            offset, begin, _, size = (int(word, 16) for word in line.split()[1:5])
            if begin <= address < begin + size:
                return hex(address - begin + offset)
    raise AssertionError(f"{symbol} is not in the file")


@contextlib.contextmanager
def other_tracer(*probes):
    """Each probe is a kind, p or r, and a place in ./app. Gives a function that counts hits."""
    def hits():
        return [int(line.split()[-1])
                for line in (TRACEFS / "uprobe_profile").read_text().splitlines()]

    put("uprobe_events", "\n".join(f"{kind}:other/probe{number} {os.getcwd()}/app:{place}"
                                   for number, (kind, place) in enumerate(probes)))
    try:
        put("events/other/enable", 1)
        yield hits
    finally:
        put("events/other/enable", 0)
        put("uprobe_events", "")
        put("trace", "")


@contextlib.contextmanager
def sysctl(name, value):
    file = Path("/proc/sys") / name
    usual = file.read_text()
    file.write_text(str(value))
    try:
        yield
    finally:
        file.write_text(usual)


def timing_app(*arguments):
    """A run that has timed the 200 calls of version() in one execution of ./app."""
    live = Live(None, "-a", "-T", "./app:version", *arguments)
    equal(run("./app").stdout, OLD)
    return live


def keeper_of(live):
    pid = live.process.pid
    return next(int(child) for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
                if Path(f"/proc/{child}/comm").read_text() == "ptool-uprobes\n")


def cut_short(live, cause):
    """Ends the run, which must have kept the calls of the old build and no others."""
    _, errors = live.process.communicate("\n", TIMEOUT)
    measured = json.loads(live.output.read_text())
    equal(live.process.returncode, 125)
    assert cause in errors and cause in measured["cut_short"], (errors, measured)
    equal(calls(by_name(measured)["./app:version"]), (200, 0, 0))


def deploy():
    """One shell does both, so that the new build starts as soon as it can."""
    equal(run("sh", "-c", f"cp {SECOND} app && ./app").stdout, NEW)


@case(also=["6.1"])
def test_beside_uprobes_uretprobes_and_usdt():
    """The program runs twice: beside the other tracer, and after that has gone."""
    install()
    probes = [("r", offset_of(name)) for name in ("choose", "version", "jumps", "one_round")]
    probes += [("p", offset_of("constant")), ("p", offset_of("last_return")),
               ("p", f"{offset_of('announces')}({offset_of('semaphore')})")]
    with other_tracer(*probes) as hits:
        live = Live(None, "-a", "--slowest", 100,
                    *timing("./app:choose", "./app:version", "./app:jumps", "./app:announces"))
        equal(run("./app").stdout, OLD)
        equal(hits(), [100, 200, 100, 100, 100, 100, 100])
    equal(run("./app").stdout, OLD)
    found = live.finish()["series"]
    equal([calls(series) for series in found], [(200, 0, 0), (400, 0, 0), (200, 0, 0), (200, 0, 0)])
    equal({tuple(call["stack"][:2]) for call in found[0]["slowest"]}, {("one_round", "main")})


def test_two_runs_time_one_function():
    target = start(BUILD / "tests/workloads/user_calls", "library")
    equal(target.stdout.readline(), "ready\n")
    runs = [Live(None, "-p", target.pid, "-T", "libc:malloc", output=name)
            for name in ("a.json", "b.json")]
    target.communicate("\n", TIMEOUT)
    equal([calls(live.finish()["series"][0]) for live in runs], [(100, 0, 0)] * 2)


@case(also=["6.1"])
def test_the_command_rewrites_its_program():
    """The command goes on, no further run starts, and stacks have the old build's names."""
    install()
    Path("script").write_text(f"./app; cp {SECOND} app; ./app; cat /bin/true >app")
    done = ptool("latency", "-o", "out.json", "-T", "./app:choose", "--slowest", 1, "--repeat", 3,
                 "sh", "script", status=125)
    equal(done.stdout, OLD + NEW)
    assert "./app was opened for writing" in done.stderr, done.stderr
    measured = json.loads(Path("out.json").read_text())
    equal((len(measured["runs"]), calls(measured["series"][0])), (1, (100, 0, 0)))
    equal(measured["series"][0]["slowest"][0]["stack"][:2], ["one_round", "main"])
    assert "./app" in measured["cut_short"], measured


@case(kernels=["6.1"])
def test_a_stopped_run_with_several_files_and_a_slow_removal():
    """The file is truncated by its path, and has more uprobes than go within the lease's time."""
    install("other")
    install()
    live = timing_app(*timing("./other:version", "./app:spare_*"))
    live.process.send_signal(signal.SIGSTOP)
    with sysctl("fs/lease-break-time", 1):
        os.truncate("app", 0)
        deploy()
    equal(run("sh", "-c", f"cp {SECOND} other && ./other").stdout, NEW)
    live.process.send_signal(signal.SIGCONT)
    cut_short(live, "./app was opened for writing")


@case(each=["ptool", "keeper"])
def test_a_kill_frees_the_file_only_after_the_uprobes(victim):
    install()
    live = timing_app("-T", "./app:spare_[a-e]")
    with sysctl("fs/lease-break-time", 1000):
        os.kill(live.process.pid if victim == "ptool" else keeper_of(live), signal.SIGKILL)
        deploy()
    if victim == "keeper":
        cut_short(live, "was killed")


def test_a_file_that_can_have_no_lease():
    """It is open for writing already, so only the loader can run it."""
    install()
    with open("app", "r+b", buffering=0) as file:
        live = Live(None, "-a", "-T", "./app:version")
        equal(run(LOADER, "./app").stdout, OLD)
        file.write(SECOND.read_bytes())
        equal(run(LOADER, "./app").stdout, NEW)
    cut_short(live, "./app was changed")


def test_a_file_that_cannot_be_guarded_is_refused():
    install()
    os.chown("app", 1, 1)
    done = run("setpriv", "--bounding-set", "-lease,-sys_admin", PTOOL, "latency",
               "-T", "./app:version", "./app", status=125)
    assert "CAP_LEASE" in done.stderr and not done.stdout, done.stdout + done.stderr


def test_a_change_between_reading_and_attaching():
    """A full pipe holds ptool at its first line of -v, which comes when it has opened the file."""
    install()
    reader, writer = os.pipe()
    os.write(writer, b"\n" * fcntl.fcntl(writer, fcntl.F_GETPIPE_SZ))
    process = start(PTOOL, "latency", "-v", "-T", "./app:version", "./app", stderr=writer)
    os.close(writer)
    wait_for(lambda: "pipe_write" in Path(f"/proc/{process.pid}/wchan").read_text(), "the line")
    assert os.path.abspath("app") in open_files(process.pid)
    shutil.copy(SECOND, "app")
    with open(reader, errors="replace") as errors:
        equal(errors.read().splitlines()[-1],
              "ptool: ./app changed while ptool was reading its code; run ptool again")
    equal((process.wait(), process.stdout.read()), (125, ""))


def test_one_inode_number_on_two_file_systems():
    """The sizes are the same too."""
    files = {"one/caller": "caller", "two/libmiddle.so": "libmiddle.so"}
    with contextlib.ExitStack() as undo:
        for path, name in files.items():
            folder = os.path.dirname(path)
            os.mkdir(folder)
            run("mount", "-t", "tmpfs", "none", folder)
            undo.callback(run, "umount", "-l", folder)
            shutil.copy(PROGRAMS / name, path)
            os.truncate(path, 1 << 20)
        equal(len({os.stat(path).st_ino for path in files}), 1)
        measured = latency(None, "-T", "one/caller:called_back", "--slowest", 1, "one/caller",
                           env={**os.environ, "LD_LIBRARY_PATH": "two"})
    equal(measured["series"][0]["slowest"][0]["stack"][:2], ["in_library", "main"])


def test_a_static_program_is_said_to_load_no_library():
    static = PROGRAMS / "static"
    measured = latency(None, *timing("libc:syscall", f"{static}:syscall"), static)
    equal([calls(series) for series in measured["series"]], [(0, 0, 0), (100, 0, 0)])
    note, = measured["stderr"].splitlines()
    assert "statically linked" in note and f"{static}:FUNCTION" in note, note
