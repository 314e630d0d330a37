"""Modules, CPUs and threads that come and go during a run."""
import contextlib
import json
import time
from pathlib import Path

from harness import (ENGINES, PTOOL, TIMEOUT, case, equal, ptool, recorded, result, run,
                     start, wait_for)
from harness.latency import GETPGID, Live, by_name, calls, latency, timing
from harness.recorded import EACH_FAULT, FAULTS, HANDSHAKE, relaying, touches
from harness.reports import folded

# Emulation makes a thread's birth far slower, so its life is longer too.
THREAD_US = 50_000


@contextlib.contextmanager
def recording(*options):
    """A recording that lasts as long as the block."""
    with start(PTOOL, "record", *options, *HANDSHAKE) as recorder:
        equal(recorder.stdout.readline(), "\n")
        yield recorder
        _, errors = recorder.communicate("\n", TIMEOUT)
        assert recorder.returncode == 0, errors


def change(tool, *command):
    """Run the command, and wait until ptool has dealt with what it did."""
    run(*command)
    time.sleep(0.2)
    wait_for(lambda: Path(f"/proc/{tool.pid}/stat").read_text().split()[2] == "S", "ptool to rest")


@contextlib.contextmanager
def unloading(*modules):
    try:
        yield
    finally:
        run("modprobe", "-r", *modules)


@case(live_lists=True, needs="bpf")
def test_slowest_names_a_module_and_the_one_in_its_place():
    """Each module's setup function calls ether_setup for its device. Both have gone by the end."""
    with unloading("dummy", "ifb"):
        live = Live(None, "-a", "-T", "ether_setup", "--slowest", 5)
        change(live.process, "modprobe", "dummy", "numdummies=1")
        run("rmmod", "dummy")
        change(live.process, "modprobe", "ifb", "numifbs=1")
        run("rmmod", "ifb")
        series, = live.finish()["series"]
    slowest = sorted(series["slowest"], key=lambda call: call["time_ns"])
    equal([[frame for frame in call["stack"] if frame in ("dummy_setup", "ifb_setup")]
           for call in slowest], [["dummy_setup"], ["ifb_setup"]])


@case(live_lists=True, needs="x86")
def test_report_names_modules_that_came_and_went():
    def read_disk(disk, name):
        Path(name).symlink_to("/bin/dd")
        run(f"./{name}", f"if={disk}", "of=/dev/null", "bs=1M", "count=64", "iflag=direct")

    with unloading("brd", "zram"):
        run("modprobe", "zram")
        Path("/sys/block/zram0/disksize").write_text("64M")
        with recording("-a", "-g", "-e", "cpu-clock", "-F", 500) as recorder:
            read_disk("/dev/zram0", "first")
            run("rmmod", "zram")
            change(recorder, "modprobe", "brd", "rd_nr=1", "rd_size=65536")
            read_disk("/dev/ram0", "second")
            run("rmmod", "brd")
    done = ptool("report", "--format", "folded")
    drivers = {(stack.split(";")[0], frame) for stack in folded(done.stdout)
               for frame in stack.split(";") if frame in ("zram_submit_bio", "brd_submit_bio")}
    equal({driver for driver in drivers if driver[0] in ("first", "second")},
          {("first", "zram_submit_bio"), ("second", "brd_submit_bio")})
    assert "[brd]" not in done.stderr and "[zram]" not in done.stderr, done.stderr
    equal(sum(recorded.perf_samples("cpu").values()), recorded.count(recorded.SAMPLE))


@case(live_lists=True, each=["ftrace", "-b"])
def test_one_name_in_two_modules(engine):
    """sunrpc's c_show prints a cache's heading, and there is nothing else in this one."""
    with unloading("sunrpc"):
        run("modprobe", "sunrpc")
        measured = latency(None, *ENGINES.get(engine, [engine]),
                           *timing("c_show:mod:sunrpc", "c_show:mod:vmlinux"),
                           "cat", *["/proc/net/rpc/auth.unix.ip/content"] * 3)
    equal({name: calls(series) for name, series in by_name(measured).items()},
          {"c_show [sunrpc]": (3, 0, 0), "c_show [vmlinux]": (0, 0, 0)})


@contextlib.contextmanager
def offline(cpu):
    switch = Path(f"/sys/devices/system/cpu/cpu{cpu}/online")
    switch.write_text("0")
    try:
        yield
    finally:
        switch.write_text("1")


@case("quad", needs="x86")
def test_record_follows_cpus_that_come_online():
    """CPU 3 is offline at the start, and CPU 2 for a moment later on."""
    options = "-a", "-e", "page-faults:u,page-faults:uN", "-c", 1
    with contextlib.ExitStack() as stack:
        with offline(3):
            recorder = stack.enter_context(recording(*options))
            run(FAULTS, "cpu=2", "touch=100")
        equal(recorder.stderr.readline(), "ptool: CPU 3 came online\n")
        with offline(2):
            pass
        equal(recorder.stderr.readline(), "ptool: CPU 2 came online\n")
        run(FAULTS, "cpu=2", "touch=20", "cpu=3", "touch=3")
    equal({cpu: count for (cpu, symbol), count in recorded.rows("cpu,sym").items()
           if symbol == "touch"}, {2: 120, 3: 3})
    theirs = [cpu for cpu, _, symbol in recorded.perf_samples("cpu,ip,sym").elements()
              if symbol == "touch"]
    equal(sorted(theirs), ["[002]"] * 120 + ["[003]"] * 3)
    counted = {cpu: sum(one.value for one in some)
               for (_, cpu), some in recorded.readings().items()}
    equal(sorted(counted), [0, 1, 2, 3])
    assert counted[2] >= 120 and counted[3] >= 3, counted
    equal([counter["socket"] for counter in result("report")["counters"]], [0, 1])


@case("quad")
def test_record_follows_a_command_to_a_cpu_that_was_offline():
    with offline(3):
        ptool("record", *EACH_FAULT, "sh", "-c",
              f"echo 1 >/sys/devices/system/cpu/cpu3/online; {FAULTS} cpu=3 touch=50")
    equal(touches(), 50)


@case("parallel")
def test_ftrace_loses_no_chain_of_short_threads():
    for _ in range(2):
        with relaying(100, THREAD_US) as process:
            ptool("latency", *ENGINES["ftrace"], "-T", GETPGID, "-p", process.pid, "-o", "out.json",
                  *HANDSHAKE, stdin=process.stdout, stdout=process.stdin)
        equal(calls(json.loads(Path("out.json").read_text())["series"][0]), (10_000, 0, 0))
