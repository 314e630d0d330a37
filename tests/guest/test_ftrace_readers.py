"""The ftrace engine's readers and spools: busy CPUs lose nothing, up to the stated limit."""
import json
import os
import re
import signal
from pathlib import Path

from harness import PTOOL, TIMEOUT, between, case, equal, result, run, start
from harness.cgroups import slowed
from harness.decoder import decoder_held
from harness.latency import CALLS, GETPGID, Live, by_name, calls, release, waiting
from harness.terminal import Terminal
from harness.tracefs import journals

# Their records take 19M or more. On four CPUs, 16M of one CPU's may wait in memory.
BURST = 300_000


@case("parallel")
def test_profile_of_a_dd_on_each_cpu():
    """Each dd writes several times what its buffer holds, and together they outrun the decoder."""
    copy = "dd if=/dev/zero of=/dev/null bs=512 count=3000 status=none"
    found = result("profile", "-m", "2M", "sh", "-c",
                   f"for cpu in 0 1 2 3; do taskset -c $cpu {copy} & done; wait")
    equal((found["lost_events"], calls(by_name(found)["read_zero"])), (0, (12000, 0, 0)))


def burst_past_a_held_decoder(scratch_size):
    """The result, what ptool said, and how many temporary files it had open."""
    os.mkdir("scratch")
    run("mount", "-t", "tmpfs", "-o", f"size={scratch_size}", "tmpfs", "scratch")
    target = waiting("taskset", "-c", 1, CALLS, "await", "loop", BURST)
    try:
        with start("env", "TMPDIR=scratch", PTOOL, "latency", "-m", "2M", "-T", GETPGID,
                   "-a", "-o", "out.json", CALLS, "await", "loop", 0) as tool:
            equal(tool.stdout.readline() or tool.stderr.read(), "ready\n")
            with decoder_held(tool.pid):
                release(target)
                files = [os.readlink(fd) for fd in Path(f"/proc/{tool.pid}/fd").iterdir()]
                equal(os.listdir("scratch"), [])
            said = tool.communicate("\n", TIMEOUT)[1]
            assert tool.returncode == 0, said
    finally:
        run("umount", "-l", "scratch")
    return (json.loads(Path("out.json").read_text()), said,
            sum("/scratch/" in file for file in files))


@case("quad", also=["6.1", "newest-rt"])
def test_records_wait_in_a_file_for_the_decoder():
    found, said, files = burst_past_a_held_decoder("64M")
    equal((calls(found["series"][0]), found["lost_events"], said, files), ((BURST, 0, 0), 0, "", 1))


@case("quad")
def test_records_past_the_limit_are_counted_as_lost():
    found, said, _ = burst_past_a_held_decoder("64K")
    timed, missed, _ = calls(found["series"][0])
    assert re.search(r"lost \d+ events.*limit of 32K.*TMPDIR", said), said
    between(2 * timed + missed + found["lost_events"], 2 * BURST, 2 * BURST + 100)


@case("quad")
def test_intervals_of_a_late_decoder_lose_nothing():
    target = waiting(CALLS, "await", "loop", BURST)
    live = Live("ftrace", "-m", "2M", "-a", "-T", GETPGID, "-i", "100ms")
    with decoder_held(live.process.pid):
        release(target)
    live.finish()
    figures = [calls(series) for interval in live.intervals for series in interval["series"]]
    equal([sum(column) for column in zip(*figures)], [BURST, 0, 0])


@case("icount")
def test_signal_drops_the_records_that_wait_at_the_end():
    """By then the kernel has been given back."""
    target = waiting(CALLS, "await", "loop", BURST)
    terminal = Terminal(PTOOL, "trace", "-m", "2M", "-a", "-T", GETPGID, "-o", "timeline.json",
                        CALLS, "await", "loop", 0)
    terminal.wait_for("ready")
    with slowed(terminal.process.pid, percent=3):
        with decoder_held(terminal.process.pid):
            release(target)
            print(file=terminal.process.stdin, flush=True)
        terminal.wait_for("decoding the last records; Ctrl-C drops them")
        equal(journals(), [])
        terminal.process.send_signal(signal.SIGINT)
    said = terminal.finish(status=125)
    assert "of records still waited for decoding" in said, said
    written = Path("timeline.json").read_text()
    between(written.count(GETPGID), 1, BURST - 1)
    assert written.rstrip().endswith("}"), written[-200:]


@case("quad", needs="non-rt")
def test_real_time_task_that_keeps_a_reader_from_its_cpu():
    """The decoder's thread reads that CPU's buffer instead, and the run still ends.

    Under PREEMPT_RT that task also holds up the kernel's thread that would wake the decoder.
    """
    target = waiting("chrt", "-f", 50, "taskset", "-c", 1, CALLS, "await", "loop", BURST)
    with start(PTOOL, "latency", "-T", GETPGID, "-p", target.pid, "-o", "out.json",
               CALLS, "await", "loop", 0) as tool:
        equal(tool.stdout.readline() or tool.stderr.read(), "ready\n")
        release(target)
        equal((tool.communicate("\n", TIMEOUT)[1], tool.returncode), ("", 0))
    found = json.loads(Path("out.json").read_text())
    equal((calls(found["series"][0]), found["lost_events"]), ((BURST, 0, 0), 0))
