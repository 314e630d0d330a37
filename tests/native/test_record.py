"""ptool record on one's own tasks. Page faults make the number of samples exact."""
import collections
import os
import re
import resource
import shutil
import signal
import statistics
import struct
import time
from pathlib import Path

from harness import (PTOOL, Skip, between, case, equal, ptool, recorded, refused, result, run,
                     start, wait_for)
from harness.recorded import EACH_FAULT, FAULTS, attach, need_sampling, running, touches


def record(*arguments, **options):
    need_sampling()
    return ptool("record", *arguments, **options)


def perf_touches(path="perf.data"):
    return sum(count for (comm, _, symbol), count
               in recorded.perf_samples("comm,ip,sym", path).items()
               if (comm, symbol) == ("faults", "touch"))


def said(done, pattern):
    found = re.search(pattern, done.stderr)
    assert found, done.stderr
    return int(found[1])


def test_follows_threads_and_children():
    steps = FAULTS, "touch=1000", "threads=100", "children=10"
    done = record(*EACH_FAULT, "sh", "-c", '"$@"; exit 7', "sh", *steps, status=7)
    equal((touches(), perf_touches()), (1440, 1440))
    equal(said(done, r"wrote (\d+) samples"), recorded.count(recorded.SAMPLE))
    record(*EACH_FAULT, "--no-inherit", *steps)
    equal(touches(), 1400)


def test_period_frequency_and_call_chains():
    record("-e", "page-faults:u", "-c", "10", "-g", FAULTS,
           f"cpu={min(os.sched_getaffinity(0))}", "touch=1000")
    stacks = ptool("report", "--no-inline", "--format", "folded").stdout
    assert re.search(r";main;(take_faults;)?touch 1000$", stacks, re.M), stacks
    equal(touches(), 100)
    done = record("-F", "1000", "--call-graph", "fp", FAULTS, "spin=300")
    event, = result("report")["events"]
    assert ("sampling cpu-clock" in done.stderr) == event["name"].startswith("cpu-clock")
    between(event["samples"], 150, 450)
    assert ";main" in ptool("report", "--format", "folded").stdout


def test_perf_sees_the_machine_and_the_builds():
    record(*EACH_FAULT, FAULTS, "touch=1")
    build_id = re.search(r"Build ID: (\w+)", run("readelf", "-n", FAULTS).stdout)[1]
    assert f"{build_id} {FAULTS}" in recorded.perf("buildid-list").stdout
    header = recorded.perf("report", "--header-only", "-I").stdout
    socket = Path("/sys/devices/system/cpu/cpu0/topology/physical_package_id").read_text().strip()
    assert re.search(f"CPU 0: .*Socket ID {socket}\n", header), header
    assert f"os release : {os.uname().release}\n" in header and "name = page-faults:u" in header


def test_attaches_to_running_processes_and_threads():
    need_sampling()
    before, after = ["touch=5000", "idler=300"], ["touch=1000", "finish", "children=10"]
    with running(before, after) as process:
        attach(process, *EACH_FAULT, "-p", process.pid)
    equal((touches(), perf_touches()), (1340, 1340))
    with running(before, after) as process:
        idler, = set(os.listdir(f"/proc/{process.pid}/task")) - {str(process.pid)}
        attach(process, *EACH_FAULT, "--tid", idler)
    equal(touches(), 300)
    with running(before, ["touch=1000", "threads=10"]) as process:
        attach(process, *EACH_FAULT, "--tid", process.pid)
    equal(touches(), 1000)


def test_threads_born_while_attaching_count_once():
    need_sampling()
    for _ in range(5):
        with running(["relay=100"] * 4, ["finish"]) as process:
            attach(process, *EACH_FAULT, "-p", process.pid)
        equal(touches(), 400)


def test_counters_follow_threads_born_while_attaching():
    need_sampling()
    for _ in range(3):
        recorded.check_chains(100, 2000)


def test_times_are_on_the_monotonic_clock():
    before = time.monotonic_ns()
    record(*EACH_FAULT, FAULTS, "touch=10")
    after = time.monotonic_ns()
    origin = result("report", "-I", 10)["origin_ns"]
    between(origin, before, after)
    seconds = f"{origin // 10**9}.{origin % 10**9:09}"
    assert f"# Time 0 is {seconds[:-3]} s on CLOCK_MONOTONIC\n" in ptool("report", "-I", 10).stdout
    assert f"time={seconds}" in ptool("report", "-D").stdout
    equal(min(float(stamp[:-1]) for stamp, in recorded.perf_samples("time")), float(seconds[:-3]))


def test_counts_running_threads():
    need_sampling()
    with running(["touch=5000", "idler=1000", "idler=1000"], ["finish", "children=500"]) as process:
        assert "may miss" not in attach(process, "-e", "page-faults:uN", "-p", process.pid).stderr
    between(sum(counter["value"] for counter in result("report")["counters"]), 4000, 4200)


def test_delay_skips_the_start_but_knows_its_mappings():
    need_sampling()
    with start(PTOOL, "record", *EACH_FAULT, "-D", "1000", "sh", "-c", '"$@"; :', "sh", FAULTS,
               "touch=50", "say", "hear", "touch=700") as recorder:
        recorder.stdout.readline()
        wait_for(lambda: b"faults\0" in Path("perf.data").read_bytes().split(b"page-faults")[-1],
                 "the recording to start")
        recorder.communicate("\n")
    equal((recorder.returncode, touches(), perf_touches()), (0, 700, 700))


@case(each=["cpu-clock:u,page-faults:uN", "{cpu-clock,page-faults}:uN"])
def test_counts_beside_the_samples(events):
    done = record("-e", events + ",minor-faults:u", "-c", "100000", "--stat-read-interval", "10",
                  FAULTS, "threads=1000", "spin=600", "children=1000")
    report = result("report")
    equal([event["name"] for event in report["events"]], ["cpu-clock:u"])
    equal({counter["name"] for counter in report["counters"]}, {"page-faults:u"})
    between(sum(counter["value"] for counter in report["counters"]), 8000, 8400)
    equal(sum(recorded.perf_samples("event").values()), report["events"][0]["samples"])
    by_cpu = recorded.readings().values()
    equal((len(by_cpu), sum(map(len, by_cpu))), (os.cpu_count(), said(done, r"(\d+) readings")))
    assert all(one.enabled == one.running for series in by_cpu for one in series)


def test_readings_do_not_drift():
    record("-e", "task-clock:uN", "--stat-read-interval", "2", "sleep", "1.5")
    times = [one.time for one in next(iter(recorded.readings().values()))][:-1]
    # A reading can be late, but never early: the earliest of each part lie on one grid.
    phases = [(time - times[0] + 1_000_000) % 2_000_000 for time in times]
    parts = [phases[i * len(phases) // 4:(i + 1) * len(phases) // 4] for i in range(4)]
    peaks = [statistics.mode(phase // 100_000 for phase in part) for part in parts]
    assert len(times) > 100 and all((peak - peaks[0] + 2) % 20 <= 4 for peak in peaks), peaks


def test_lost_samples_are_counted_and_told():
    # The ring is still full at the end, so the kernel never gets to report the loss.
    script = f"kill -STOP $PPID; {FAULTS} touch=5000; kill -CONT $PPID"
    done = record("-e", "page-faults:u,minor-faults:uN", "-c", "1", "-m", "1", "sh", "-c", script)
    lost = said(done, r"lost (\d+) records.* -m")
    faults = sum(one.value for series in recorded.readings().values() for one in series)
    between(lost + recorded.count(recorded.SAMPLE) - faults, 0, 20)  # the sideband is lost too
    in_file = collections.Counter()
    for kind, body in recorded.records():
        if kind in (recorded.LOST, recorded.LOST_SAMPLES):
            in_file[kind] += struct.unpack_from("Q", body, 8 * (kind == recorded.LOST))[0]
    equal(list(in_file.values()), [lost, lost])
    equal(result("report")["lost_events"], lost)


def test_default_ring_loses_nothing():
    done = record(*EACH_FAULT, FAULTS, *["touch=5000"] * 40)
    assert "lost" not in done.stderr, done.stderr
    equal(touches(), 200_000)


def test_killed_recording_can_be_reported():
    need_sampling()
    with start(PTOOL, "record", *EACH_FAULT, FAULTS, "touch=1000", "say", "hear") as recorder:
        recorder.stdout.readline()
        wait_for(lambda: touches() == 1000, "the samples to reach the file")
        recorder.kill()
    equal((touches(), perf_touches()), (1000, 1000))
    event, = result("report", "--sort", "socket")["events"]
    equal(event["name"], "page-faults:u")
    assert all(row["socket"] >= 0 for row in event["rows"])


def test_interrupt_finishes_the_file():
    need_sampling()
    with start(PTOOL, "record", *EACH_FAULT, FAULTS, "touch=1000", "say", "hear") as recorder:
        recorder.stdout.readline()
        recorder.send_signal(signal.SIGINT)
        recorder.wait()
    equal((touches(), result("report")["stderr"]), (1000, ""))


def size_limit(size):
    return {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))}


def test_failed_write_keeps_whole_records():
    """On two CPUs, the mappings could be in the buffer that is never written."""
    done = record(*EACH_FAULT, "taskset", "-c", min(os.sched_getaffinity(0)), FAULTS, "touch=5000",
                  status=125, **size_limit(50_001))
    assert "cannot write to perf.data" in done.stderr
    between(os.path.getsize("perf.data"), 49_900, 50_000)
    equal(perf_touches(), touches())
    between(touches(), 1000, recorded.count(recorded.SAMPLE))


def test_earlier_file_is_kept_and_only_moved_after_set_up():
    def files():
        return {path.name: path.read_bytes()[:5] for path in Path().iterdir()}

    need_sampling()
    Path("perf.data").write_text("last")
    Path("perf.data.old").write_text("older")
    before = files()
    record("no-such-program", status=127)
    record("-e", "software/config=999/", "true", status=125)
    record("true", status=125, **size_limit(100))
    equal(files(), before)
    record("true", umask=0)
    equal(files(), {"perf.data": b"PERFI", "perf.data.old": b"last"})
    equal(os.stat("perf.data").st_mode & 0o777, 0o600)


def test_pipe_holds_only_data():
    with open("piped", "wb") as piped:
        done = record(*EACH_FAULT, "-o", "-", "sh", "-c", f"echo hello; {FAULTS} touch=300",
                      stdout=piped)
    assert "hello" in done.stderr
    equal((touches("piped"), perf_touches("piped")), (300, 300))
    equal(record("-o", "/dev/null", "echo", "hello").stdout, "hello\n")
    assert Path("/dev/null").is_char_device() and not Path("perf.data").exists()


def test_without_root():
    if int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) != 2:
        raise Skip("kernel.perf_event_paranoid is not 2")
    user = {"user": 65534, "group": 65534} if os.geteuid() == 0 else {}
    os.chmod(".", 0o777)
    program, faults = shutil.copy(PTOOL, "./ptool"), shutil.copy(FAULTS, "./faults")
    no_locking = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_MEMLOCK, (0, 0))}
    done = run(program, "record", "-e", "page-faults", "-c", "1", "-g", faults, "touch=500",
               **user, **no_locking)
    assert "user mode only" in done.stderr
    equal((touches(), result("report")["events"][0]["name"]), (500, "page-faults:u"))
    run(program, "record", "-e", "cpu-clock:u", "-g", "true", **user)
    for options, remedy in (["-e", "cpu-clock:k"], "sudo"), (["-e", "cs", "-m", "1G"], "-m"):
        done = run(program, "record", *options, "true", status=125, **user, **no_locking)
        assert remedy in done.stderr and done.stderr.count("\n") == 1, done.stderr


def test_bad_input_is_refused_before_the_command():
    need_sampling()
    for *options, says in [
            ("-e", "cpu-clok", "did you mean cpu-clock"),
            ("-F", "fast", "-F 'fast'"),
            ("-F", "0", "-F '0'"),
            ("--call-graph", "lbr", "fp, dwarf or dwarf,SIZE"),
            ("--call-graph", "dwarf,64K", "1 to 65528 bytes"),
            ("--call-graph", "dwarf", "-m", "2", "raise -m"),
            ("-F", "10", "-c", "10", "contradicts"),
            ("-e", "cpu-clock:u", "-c", "100", "10000 ns"),
            ("-e", "cs:u", "-F", "2000000000", "perf_event_max_sample_rate"),
            ("-m", "8Q", "-m '8Q'"),
            ("-m", "2G", "1G"),
            ("-m", ",", "-m ','"),
            ("--stat-read-interval", "0", "1 ms"),
            ("-e", "cpu-clock:u", "--stat-read-interval", "10", "N modifier"),
            ("-o", "missing/perf.data", "missing/perf.data"),
            ("-o", ".", "directory")]:
        refused("record", *options, "touch", "started", says=[says])
        equal(os.listdir(), [])
