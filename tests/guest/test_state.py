"""ptool leaves the kernel as it found it. The runner compares the two after every case."""
import json
import os
import select
import signal
from pathlib import Path

from harness import (BUILD, ENGINES, HAS_BPF, PTOOL, TIMEOUT, TRACEFS, Skip, between, case,
                     equal, kernel_state, ptool, refused, run, start, wait_for)
from harness.latency import CALLS, GETPGID, NANOSLEEP, calls, latency, release, waiting
from harness.tracefs import RUNDIR, guardian_of, journals, open_files, put, settings

EVERYWHERE = True
# Newer kernels have kprobe sessions, which leave nothing to undo.
KPROBE_EVENTS = ("6.1", "6.12", "arm64")
SMALL = ("-m", "256K")
# Under emulation, patching every function for an unfiltered trace takes many seconds.
ONE_GRAPH = (*SMALL, "-T", GETPGID, "-G", GETPGID)


def measuring(engine, *arguments, **options):
    """A run whose command has made 25 calls, and now waits."""
    process = start(PTOOL, "latency", *ENGINES[engine], "-T", GETPGID, *arguments,
                    *SMALL * (engine == "ftrace"), "sh", "-c",
                    f"{CALLS} loop 25; exec {CALLS} await loop 0", **options)
    equal(process.stdout.readline(), "ready\n")
    return process


def kill_with_guardian(process):
    guardian = os.pidfd_open(guardian_of(process))
    signal.pidfd_send_signal(guardian, signal.SIGKILL)
    select.select([guardian], [], [], TIMEOUT)
    os.close(guardian)
    process.kill()
    process.communicate("\n", TIMEOUT)


@case(each=ENGINES)
def test_signals_end_the_run_with_its_result(engine):
    before = kernel_state.snapshot()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        process = measuring(engine, "--format", "json")
        process.send_signal(number)
        equal(process.wait(TIMEOUT), 128 + number)
        equal(calls(json.loads(process.communicate()[0])["series"][0]), (25, 0, 0))
        equal(journals(), [])
        kernel_state.assert_restored(before)


@case("wide", kernels=["5.10", "6.1"])
def test_the_first_run_leaves_the_top_buffer_its_usual_size():
    """By default no other case boots this machine with these kernels, so the buffer is unused."""
    size = TRACEFS / "buffer_size_kb"
    if "expanded" not in size.read_text():
        raise Skip("an earlier case has used the buffer")
    ptool("trace", "-t", "function", *SMALL, "-T", GETPGID, CALLS, "loop", 1)
    between(int(size.read_text()), 1408, 1412)


@case(everywhere=False)
def test_a_hangup_does_not_end_a_run_under_nohup():
    process = start("nohup", PTOOL, "latency", *SMALL, "-T", GETPGID, "--format", "json",
                    CALLS, "await", "loop", 25)
    equal(process.stdout.readline(), "ready\n")
    process.send_signal(signal.SIGHUP)
    printed = process.communicate("\n", TIMEOUT)[0]
    measured = json.loads(printed[printed.index("{"):])
    equal((process.returncode, calls(measured["series"][0])), (0, (25, 0, 0)))


@case(machine="icount", each=ENGINES)
def test_sigkill_is_undone_within_two_seconds(engine):
    before = kernel_state.snapshot()
    for kill in (os.kill, os.killpg):
        process = measuring(engine, start_new_session=True)
        assert kernel_state.snapshot() != before
        if guardian := guardian_of(process):
            equal([name.split("_")[0].split(":")[0] for name in open_files(guardian)],
                  [f"{RUNDIR}/lock", f"{RUNDIR}/ptool", "socket"])
        kill(process.pid, signal.SIGKILL)
        kernel_state.assert_restored(before, seconds=2)
        process.communicate("\n", TIMEOUT)
        wait_for(lambda: not journals(), "the guardian")


def clear_up_after_a_dead_guardian(engine, cleaner):
    kill_with_guardian(measuring(engine))
    equal(len(journals()), 1)
    if cleaner == "check":
        said = ptool("check", status=None).stderr
    else:
        found = latency(cleaner, "-T", GETPGID, CALLS, "loop", 10)
        equal(calls(found["series"][0]), (10, 0, 0))
        said = found["stderr"]
    assert "cleared what a killed run left" in said, said
    equal(journals(), [])


@case(each=("check", "fentry"))
def test_next_run_clears_up_after_a_dead_guardian(cleaner):
    clear_up_after_a_dead_guardian("ftrace", cleaner)


@case(kernels=KPROBE_EVENTS)
def test_next_run_clears_up_kprobe_events():
    clear_up_after_a_dead_guardian("kprobe", "ftrace")


@case(everywhere=False)
def test_recovery_spares_live_runs_and_later_changes():
    """It comes from another pid namespace, where the run's pid means nothing."""
    process = start(PTOOL, "trace", *ONE_GRAPH, "--graph-opts", "nosleep-time",
                    "-o", "/dev/null", CALLS, "await", "loop", 0)
    equal(process.stdout.readline(), "ready\n")
    during = kernel_state.snapshot()
    said = run("unshare", "-pf", "--mount-proc", PTOOL, "trace", "true", status=125).stderr
    assert "another ptool run" in said, said
    equal(kernel_state.snapshot(), during)
    kill_with_guardian(process)
    with settings(("set_graph_function", "vfs_write", "")):
        refused_too = ptool("trace", "true", status=125).stderr
        assert "cleared" in refused_too and "'vfs_write'" in refused_too, refused_too


def fail_each_step(engine):
    arguments = (["profile", *SMALL, "-G", GETPGID] if engine == "ftrace"
                 else ["latency", *ENGINES[engine]])
    server = start(PTOOL, *arguments, "-T", GETPGID, "-p", os.getpid(), "-d", "1ms",
                   "-o", "/dev/null",
                   env={**os.environ, "ASAN_OPTIONS": "verify_asan_link_order=0",
                        "LD_PRELOAD": BUILD / "tests" / "preload" / "fail_each_step.so"})
    equal(server.stdout.readline(), "ready\n")
    before = kernel_state.snapshot()
    failed = []
    while True:
        print(file=server.stdin, flush=True)
        status, step = server.stdout.readline().rstrip("\n").split(" ", 1)
        wait_for(lambda: not journals(), f"the undoing after {step}")
        kernel_state.assert_restored(before)
        if not step:
            break
        # A step that fails in the undoing is left to the guardian, and the result stands.
        assert status in ("0", "125"), step
        failed += [step] * (status == "125")
    equal(status, "0")
    said = server.communicate()[1]
    assert said.count("Input/output error") >= len(failed), said
    expected = ["fork", "write /run/ptool/"] + (
        ["set_graph_function", "set_ftrace_pid", "current_tracer", "trace_pipe_raw"]
        if engine == "ftrace" else ["dynamic_events"])
    for words in expected:
        assert any(words in step for step in failed), (words, failed)


@case(everywhere=False)
def test_each_step_of_ftrace_can_fail():
    fail_each_step("ftrace")


@case(kernels=KPROBE_EVENTS)
def test_each_step_of_kprobe_events_can_fail():
    fail_each_step("kprobe")


@case(everywhere=False)
def test_unusual_settings_are_overridden_and_put_back():
    """An instance inherits the options, and on 6.1 the run takes the top level itself."""
    all_cpus = (TRACEFS / "tracing_cpumask").read_text().strip()
    with settings(("trace_clock", "counter", "local"), ("tracing_cpumask", "1", all_cpus),
                  ("tracing_on", 0, 1), ("buffer_percent", 0, 50), ("options/overwrite", 0, 1),
                  ("options/block", 1, 0), ("options/stacktrace", 1, 0),
                  ("options/funcgraph-duration", 0, 1)):
        put("trace", "")
        before = kernel_state.snapshot()
        found = latency("ftrace", "-T", NANOSLEEP, "taskset", "-c", 1, CALLS,
                        "sleeps", 3, 20)["series"][0]
        equal(calls(found), (3, 0, 0))
        assert found["min_ns"] >= 20_000_000
        equal(kernel_state.snapshot(), before)


@case(everywhere=False)
def test_closed_pipe_ends_the_run_and_the_command():
    done = run("bash", "-c", f"{PTOOL} trace {' '.join(ONE_GRAPH)} sh -c "
               f"'echo $$ >pid; while :; do {CALLS} loop 100; done' | head -n 20;"
               "exit ${PIPESTATUS[0]}")
    equal(len(done.stdout.splitlines()), 20)
    equal(done.stderr, "")
    assert not Path(f"/proc/{int(Path('pid').read_text())}").exists()


@case(each=ENGINES, everywhere=False)
def test_exit_status_is_the_commands(engine):
    latency(engine, "-T", GETPGID, "sh", "-c", "exit 7", status=7)
    said = ptool("latency", *ENGINES[engine], "-T", GETPGID, "no-such-command", status=127).stderr
    assert "not found" in said, said


@case(each=ENGINES, everywhere=False)
def test_target_exits_and_the_disk_is_full(engine):
    """The run ends with its target. Its result does not fit, and the older file stays."""
    os.mkdir("disk")
    run("mount", "-t", "tmpfs", "-o", "size=8k", "disk", "disk")
    try:
        Path("disk/old.json").write_text("older")
        target = waiting(CALLS, "await", "loop", 5)
        process = measuring(engine, "-p", target.pid, "-o", "disk/old.json")
        run("dd", "if=/dev/zero", "of=disk/rest", status=1)
        release(target)
        equal(process.wait(TIMEOUT), 125)
        assert "No space left" in process.communicate()[1]
        equal(sorted(os.listdir("disk")), ["old.json", "rest"])
        equal(Path("disk/old.json").read_text(), "older")
    finally:
        run("umount", "-l", "disk")


@case(each=("latency,-b", "trace"), everywhere=False)
def test_full_stdout(command):
    arguments = ["trace", *ONE_GRAPH] if command == "trace" else ["latency", "-b", "-T", GETPGID]
    with open("/dev/full", "w") as full:
        said = ptool(*arguments, CALLS, "loop", 5, stdout=full, status=125).stderr
    assert "No space left" in said, said


@case(live_lists=True, everywhere=False)
def test_not_root():
    program = os.open(PTOOL, os.O_RDONLY)  # the way to it may be closed to other users
    engines = ENGINES.values() if HAS_BPF else [ENGINES["ftrace"]]
    for arguments in [["trace"], ["profile"], *(["latency", *flags, "-T", GETPGID]
                                                for flags in engines)]:
        done = run(f"/proc/self/fd/{program}", *arguments, "true", user=65534, group=65534,
                   pass_fds=[program], status=125)
        assert "sudo" in done.stderr and done.stderr.count("\n") == 1, done.stderr
    os.close(program)


@case(everywhere=False)
def test_links_under_run_are_not_followed():
    Path("precious").write_text("precious")
    run("rm", "-rf", RUNDIR)
    try:
        RUNDIR.symlink_to(Path.cwd())
        refused("trace", "true", says=[str(RUNDIR), "remove it"])
        RUNDIR.unlink()
        RUNDIR.mkdir()
        RUNDIR.chmod(0o777)
        refused("trace", "true", says=["only root"])
        RUNDIR.chmod(0o700)
        for name in ("lock", "ptool_1_0"):
            (RUNDIR / name).symlink_to(Path("precious").resolve())
        equal(ptool("trace", "true", status=125).stderr.count("not a plain file"), 2)
    finally:
        run("rm", "-rf", RUNDIR)
    equal(os.listdir(), ["precious"])
    equal(Path("precious").read_text(), "precious")
