"""The line that shows a slow step shares the terminal with the command and with the result."""
import fcntl
import os

from harness import PTOOL, case, equal, syscall_function, workload
from harness.terminal import Terminal
from harness.tracefs import RUNDIR


@case(each=("ftrace", "-b"))
def test_the_wait_for_another_run_is_shown(engine):
    os.makedirs(RUNDIR, 0o700, exist_ok=True)
    folder = os.open(RUNDIR, os.O_RDONLY)
    fcntl.flock(folder, fcntl.LOCK_EX)
    options = ["-b"] if engine == "-b" else []
    terminal = Terminal(PTOOL, "latency", *options, "-T", syscall_function("getpgid"), "sh", "-c",
                        f"printf 'half a '; sleep 1; echo line; {workload('calls')} loop 7")
    terminal.wait_for(rf"ptool: waiting for another ptool to unlock {RUNDIR}: \d+ s")
    os.close(folder)
    lines = terminal.finish().splitlines()
    equal(lines[0], "half a line")
    assert any("count:" in line and line.split()[-1] == "7" for line in lines), lines
    equal([line for line in lines if "ptool:" in line], [])
    equal([text for text in terminal.erased() if not text.startswith("ptool: ")], [])
