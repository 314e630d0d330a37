"""How a run treats its command. "ptool record" shares the loop, and needs no root."""
import fcntl
import os
import signal
import sys
import termios
from pathlib import Path

from harness import BUILD, PTOOL, TIMEOUT, equal, run, start
from native.test_record import need_sampling, record

# Prints the sender of each SIGINT, which is 0 for a terminal, until a SIGCONT from ptool follows.
INTERRUPTS = """
import signal
signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT, signal.SIGCONT})
print("ready", flush=True)
while (got := signal.sigwaitinfo({signal.SIGINT, signal.SIGCONT})).si_signo == signal.SIGINT:
    print(got.si_pid, flush=True)
"""


def test_status_is_the_commands():
    record("sh", "-c", "exit 7", status=7)
    record("sh", "-c", "kill -TERM $$", status=128 + signal.SIGTERM)


def test_command_that_cannot_be_run():
    """The last two show only at the execve."""
    for name, text, mode, status in (("plain", "", 0o644, 126), ("folder", "#!/\n", 0o755, 126),
                                     ("orphan", "#!/no/such/shell\n", 0o755, 127)):
        Path(name).write_text(text)
        Path(name).chmod(mode)
        assert f"cannot run './{name}'" in record(f"./{name}", status=status).stderr


def test_signal_during_set_up_keeps_the_command_from_starting():
    """The command would inherit the signal as blocked, so sending it on would not stop it."""
    def make_pending():
        signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGTERM})
        signal.raise_signal(signal.SIGTERM)

    for delay in ([], ["-D", 10]):
        record(*delay, "touch", "ran", preexec_fn=make_pending, status=128 + signal.SIGTERM)
        assert not Path("ran").exists()


def test_command_ends_during_the_delay():
    assert "nothing was measured" in record("-D", "1h", "sh", "-c", "exit 7", status=7).stderr


def test_ctrl_c_reaches_the_command_once():
    need_sampling()
    keyboard, terminal = os.openpty()
    process = start(PTOOL, "record", sys.executable, "-c", INTERRUPTS, stdin=terminal,
                    start_new_session=True, preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0))
    equal(process.stdout.readline(), "ready\n")
    # Two signals that are pending together would merge into one.
    process.send_signal(signal.SIGSTOP)
    os.waitid(os.P_PID, process.pid, os.WSTOPPED)
    os.write(keyboard, b"\x03")
    equal(process.stdout.readline(), "0\n")
    process.send_signal(signal.SIGCONT)
    equal((process.communicate(timeout=TIMEOUT)[0], process.returncode), ("", 0))
    os.close(keyboard)
    os.close(terminal)


def test_build_without_libipt_says_how_to_get_it():
    said = run(BUILD / "tests" / "ptool-minimal", "report", "--itrace=y", status=125).stderr
    assert "install libipt-dev" in said and said.count("\n") == 1, said


def test_build_without_bpf_says_how_to_get_it():
    for options in (["-b"], ["--by", "pid"]):
        said = run(BUILD / "tests" / "ptool-minimal", "latency", *options, "-T", "vfs_read",
                   "touch", "ran", status=125).stderr
        assert "without NO_BPF=1" in said and said.count("\n") == 1, said
    assert not Path("ran").exists()
