"""ptool report on files whose every record is known."""
import json
import os
import re
import signal
import struct
import subprocess
from pathlib import Path

from harness import PTOOL, ROOT, SANITIZED, Skip, case, equal, ptool, refused, run, start, workload
from harness import made_up
from harness.made_up import (CONTEXT_KERNEL, CONTEXT_USER, KERNEL_TEXT, MS, MadeUp, one_event,
                             two_sockets)
from harness.reports import folded, report, table


def samples_by(file, *keys):
    event, = report(file.write(), "--sort", ",".join(keys))["events"]
    return {key: samples for key, (samples, _) in table(event, *keys).items()}


def words(text):
    """The lines that say something, with single spaces."""
    return [" ".join(line.split()) for line in text.splitlines() if line.strip("#. ")]


def test_json():
    counter = {"name": "uncore_imc/cas_count_read/", "readings": 4, "enabled_ns": 40 * MS,
               "running_ns": 40 * MS, "scale": 0.5, "unit": "MiB"}
    found = report(two_sockets().write())
    equal((found["ptool"], found["command"], found["lost_events"]), (1, "report", 0))
    equal(found["events"], [{"name": "cycles", "samples": 16, "period": 1400, "rows": [
        {"comm": comm, "dso": f"{comm}.so", "sym": f"{address:#018x}", "samples": samples,
         "period": period} for comm, address, samples, period in
        (("left", 0x100, 6, 600), ("left", 0x101, 6, 600), ("right", 0x200, 4, 200))]}])
    equal(found["counters"], [{**counter, "socket": 0, "value": 800},
                              {**counter, "socket": 1, "value": 28}])


def test_sort_keys():
    equal(samples_by(two_sockets(), "socket", "cpu", "pid"), {(0, 1, 10): 12, (1, 2, 20): 4})
    text = ptool("report", "-n", "--sort", " PID, cpu ,socket,pid").stdout
    equal(words(text)[3:6], ["# Overhead Samples Pid:Command CPU Socket",
                             "85.71% 12 10:left 001 000", "14.29% 4 20:right 002 001"])
    equal(words(text)[6:], ["# Performance counter stats:",
                            "414.00 MiB uncore_imc/cas_count_read/"])


def test_socket_sections():
    two_sockets().write()
    equal(words(ptool("report", "--stdio", "--socket", "-s", "comm").stdout)[1:], [
        "# Socket: 0", "# Samples: 12 of event 'cycles'", "# Event count (approx.): 1200",
        "# Overhead Command", "100.00% left",
        "# Socket: 1", "# Samples: 4 of event 'cycles'", "# Event count (approx.): 200",
        "# Overhead Command", "100.00% right",
        "# Socket: 0", "# Performance counter stats:", "400.00 MiB uncore_imc/cas_count_read/",
        "# Socket: 1", "# Performance counter stats:", "14.00 MiB uncore_imc/cas_count_read/"])


def test_intervals():
    path = two_sockets().write()
    equal(words(ptool("report", "-I", "20").stdout)[1:4], [
        "# Time (s) uncore_imc/cas_count_read/ (MiB/s) Samples Top symbols of 'cycles'",
        "0.000 5350.00 8 85.7% 0x0000000000000100 14.3% 0x0000000000000200",
        "0.020 15350.00 8 85.7% 0x0000000000000101 14.3% 0x0000000000000200"])
    equal(words(ptool("report", "-I", "20 ms", "--socket").stdout)[2:4], [
        "0.000 0 5000.00 6 100.0% 0x0000000000000100",
        "0.000 1 350.00 2 100.0% 0x0000000000000200"])
    # Readings that straddle intervals are shared out, and the last interval is a short one.
    intervals = report(path, "-I", 15)["intervals"]
    equal([(i["start_ns"], i["samples"], round(i["counters"][0]["value"]),
            round(i["counters"][0]["per_second"])) for i in intervals],
          [(0, 7, 150, 10000), (15 * MS, 5, 350, 23333), (30 * MS, 4, 300, 30000)])


def test_counter_that_took_turns_is_scaled():
    file = MadeUp()
    counter = file.event("branches", period=0)
    file.reading(counter, 0, 10 * MS, 100)
    file.reading(counter, 0, 20 * MS, 0, running=0)
    file.reading(counter, 1, 20 * MS, 5)
    found = report(file.write())
    equal((found["events"], found["counters"][0]["value"]), ([], 205))
    assert "205 branches (estimated from 66.67% of the time)" in words(ptool("report").stdout)


def test_dump():
    file = two_sockets()
    file.write()
    lines = [line.split(" ", 1) for line in ptool("report", "-D").stdout.splitlines()]
    equal((len(lines), int(lines[0][0], 16)), (len(file.records), file.data_offset))
    readings = [text for _, text in lines if text.startswith("PERF_RECORD_READ")]
    equal((len(readings), readings[1]), (8, "PERF_RECORD_READ time=1.010000000 cpu=2 "
          "event=uncore_imc/cas_count_read/ value=7 enabled=10000000 running=10000000"))


@case(each=("pipe", "file", "compressed", "compressed2", "pipe_compressed"))
def test_every_form_gives_the_same(form):
    expected, file = report(two_sockets().write("plain")), two_sockets()
    if "compressed" in form:
        file.compress(made_up.COMPRESSED2 if "2" in form else made_up.COMPRESSED, 37)
    Path("input").write_bytes(file.as_pipe() if "pipe" in form else file.as_file())
    equal(report("input"), expected)
    with open("input") as stdin:
        equal(report("-", stdin=stdin), expected)
    piped = run("sh", "-c", 'cat input | "$0" report --format json', PTOOL)
    equal({**json.loads(piped.stdout), "stderr": piped.stderr}, expected)


def test_an_empty_pipe_does_not_hide_the_file():
    two_sockets().write()
    assert "left.so" in ptool("report", stdin=None, input="").stdout
    with start(PTOOL, "report") as reporter:
        assert "-i perf.data" in reporter.stderr.readline()
        assert "left.so" in reporter.communicate()[0]


def test_ctrl_c_leaves_a_pipeline_its_result():
    file = one_event()
    file.sample(5, 1, 1)
    with start(PTOOL, "report", "--format", "json") as reporter:
        # More than a pipe holds, so that ptool is reading by the time it is all written.
        reporter.stdin.buffer.write(file.as_pipe() + file.records[0] * 9999)
        reporter.stdin.flush()
        reporter.send_signal(signal.SIGINT)
        equal(json.loads(reporter.communicate()[0])["events"][0]["samples"], 10000)


def test_records_of_a_later_ring_come_first():
    file = one_event()
    file.comm(5, "old", time=1)
    file.map(5, 0x1000, 0x3000, "/a", time=1)
    file.round()
    for time in 10, 20, 30:
        file.sample(5, 0x2000, time)
    file.sample(5, 0x3000, 30)
    file.sample(6, 0x2000, 30)
    file.round()
    file.map(5, 0x2000, 0x1000, "/b", time=15, offset=0x7000)
    file.comm(5, "new", time=25)
    file.fork(5, 6, time=12)
    file.round()
    equal(samples_by(file, "comm", "dso", "sym"), {
        (comm, dso, f"{offset:#018x}"): count for comm, dso, offset, count in (
            ("old", "a", 0x1000, 2), ("old", "b", 0x7000, 1), ("new", "b", 0x7000, 1),
            ("new", "a", 0x2000, 1))})


def test_threads_share_maps_and_ids_are_reused():
    file = one_event()
    for tid, name in (5, "first"), (7, "second"):
        file.comm(tid, name)
    file.fork(5, 6, time=1, pid=5)
    file.map(5, 0x1000, 0x1000, "/a", time=2)
    file.map(7, 0x1000, 0x1000, "/b", time=2)
    file.exit(6, time=4)
    file.fork(7, 6, time=6)
    for time in 3, 5, 7:
        file.sample(6, 0x1000, time, pid=5 if time < 6 else 6)
    file.sample(8, 0x1000, 9)
    file.sample(0, KERNEL_TEXT, 9)
    equal(samples_by(file, "comm", "dso"), {("first", "a"): 2, ("second", "b"): 1,
                                            (":8", "[unknown]"): 1, ("swapper", "[unknown]"): 1})


def peak_kb(path):
    run("/usr/bin/time", "-f", "%M", "-o", "peak", PTOOL, "report", "-i", path, "-s", "comm,dso",
        "-o", "out.json")
    return int(Path("peak").read_text()), json.loads(Path("out.json").read_text())["events"][0]


def test_memory_does_not_follow_the_size_of_a_round():
    """The mapping comes last, and is older than all the samples before it."""
    peaks = []
    for count in 100_000, 600_000:
        file = one_event()
        file.sample(5, 0x1000, 2)
        file.records *= count
        file.map(5, 0x1000, 0x1000, "/late", time=1)
        peak, event = peak_kb(file.write())
        equal(table(event, "dso"), {("late",): (count, count)})
        peaks.append(peak)
    assert peaks[1] < peaks[0] + 2000, peaks


def test_memory_does_not_follow_the_number_of_processes():
    peaks = []
    for count in 1000, 20_000:
        file = one_event()
        file.comm(1, "make")
        for index in range(30):
            file.map(1, 0x1000 * index, 0x1000, "/parent")
        for child in range(2, count + 2):
            time = child * 100 * MS
            file.fork(1, child, time)
            file.sample(child, 0x1000, time + 1)
            file.exit(child, time + 2)
            file.round()
        peak, event = peak_kb(file.write())
        equal(table(event, "comm", "dso"), {("make", "parent"): (count, count)})
        peaks.append(peak)
    if SANITIZED:
        raise Skip("AddressSanitizer holds on to freed memory")
    assert peaks[1] < peaks[0] + 2000, peaks


def test_group_has_a_column_per_member():
    file = MadeUp()
    leader, member = (file.event(name, group_read=True) for name in ("cycles", "misses"))
    file.add(made_up.FEATURE, struct.pack("QII8sII", 17, 1, 8, b"{}", 0, 2))
    for time, counts in enumerate(((30, 0), (40, 5), (40, 20)), 1):
        file.sample(5, time, time, group=tuple(zip((leader, member), counts)))
    file.write()
    equal(words(ptool("report", "-n", "-s", "sym").stdout)[1:], [
        "# Samples: 4 of events '{ cycles, misses }'", "# Event count (approx.): 60",
        "# Overhead Samples Symbol", "75.00% 0.00% 1 0 [.] 0x0000000000000001",
        "25.00% 25.00% 1 1 [.] 0x0000000000000002", "0.00% 75.00% 0 1 [.] 0x0000000000000003"])


def test_symbols_and_stacks():
    program = workload("hotspots")
    address, size = (int(word, 16) for word in re.search(
        r"(\w+) (\w+) T hot_caller", run("nm", "-S", program).stdout).groups())
    file = one_event()
    other = file.event("faults")
    file.comm(5, "a;b")
    file.map(5, 0x10000, 0x10000, program)
    file.map(5, 0x40000, 0x1000, "/no/such.so")
    file.ksymbol(KERNEL_TEXT, 0x10, "bpf_prog_1_f", time=1)
    start = 0x10000 + address
    # The return address of a function's last call lies just past it.
    file.sample(5, KERNEL_TEXT + 2, 2, period=7, chain=(
        CONTEXT_KERNEL, KERNEL_TEXT + 2, CONTEXT_USER, start, start + size, 0x40010, 0x99999))
    file.sample(5, start + 3, 2, period=9, event=other)
    path = file.write()
    done = ptool("report", "--format", "folded")
    equal(folded(done.stdout), {"a:b;[unknown];[such.so];hot_caller;hot_caller;bpf_prog_1_f": 7})
    assert "the stacks of 'cycles'" in done.stderr
    equal(ptool("report", "--format", "folded", "--event", "faults").stdout, "a:b;hot_caller 9\n")
    equal([event["rows"][0]["symoff"] for event in report(path, "-s", "symoff")["events"]],
          ["bpf_prog_1_f+0x2", "hot_caller+0x3"])


def test_path_that_two_builds_had():
    """A host and a container, say. Only the inode tells which of them is here."""
    program = workload("hotspots")
    address = int(re.search(r"(\w+) T hot_leaf", run("nm", program).stdout)[1], 16)
    file = one_event()
    for pid in 5, 6:
        file.add(made_up.BUILD_ID, struct.pack("i24s", -1, bytes([pid])) +
                 made_up.padded(program.encode() + b"\0"), made_up.USER)
        file.map(pid, 0, 0x10000, program, inode=os.stat(program).st_ino + pid - 5)
        file.sample(pid, address, 1)
    equal(samples_by(file, "pid", "sym"), {(5, "hot_leaf"): 1, (6, f"{address:#018x}"): 1})


def test_two_files_with_one_inode_number():
    """They were on two file systems."""
    file = one_event()
    for base, name, symbol in (0x100000, "hotspots", "hot_leaf"), (0x200000, "faults", "touch"):
        program = workload(name)
        address = int(re.search(rf"(\w+) [tT] {symbol}\n", run("nm", program).stdout)[1], 16)
        identity = re.search(r"Build ID: (\w+)", run("readelf", "-n", program).stdout)[1]
        file.add(made_up.BUILD_ID, struct.pack("i24s", -1, bytes.fromhex(identity)) +
                 made_up.padded(program.encode() + b"\0"), made_up.USER)
        file.map(5, base, 0x10000, program, inode=7)
        file.sample(5, base + address, 1)
    equal(samples_by(file, "dso", "sym"), {("hotspots", "hot_leaf"): 1, ("faults", "touch"): 1})


def test_code_that_a_jit_describes():
    pid, file = os.getpid(), one_event()
    file.map(pid, 0x7000, 0x1000, "//anon")
    file.sample(pid, 0x7010, 1)
    file.sample(pid, 0x7020, 1)
    described = Path(f"/tmp/perf-{pid}.map")
    described.write_text("7000 20 LazyCompile:*f x.js:1\r\nnonsense\n")
    try:
        equal(samples_by(file, "dso", "sym"), {(f"[JIT] tid {pid}", "LazyCompile:*f x.js:1"): 1,
                                               (f"[JIT] tid {pid}", f"{0x7020:#018x}"): 1})
    finally:
        described.unlink()


def test_names_stay_text():
    name = "\x1b[2J</script>\udcff\n"
    file = MadeUp()
    file.event(name)
    file.scale(file.event(name, period=0), 2, name)
    file.comm(5, name)
    file.map(5, 0, 0x1000, "/" + name)
    file.sample(5, 1, 1)
    file.reading(101, 0, 2, 3)
    equal(report(file.write())["events"][0]["rows"][0]["comm"], "\x1b[2J</script>?\n")
    for arguments in ((), ("-D",), ("-I", 1), ("--format", "folded"), ("-s", "pid")):
        done = ptool("report", *arguments, errors="strict")
        assert "?[2J</script>??" in done.stdout and "\x1b" not in done.stdout + done.stderr
    assert "2J</script>" not in ptool("report", "--format", "html", errors="strict").stdout


def test_loss_is_counted_once():
    file = two_sockets()
    file.sideband(made_up.LOST, struct.pack("QQ", 100, 12), 1)
    file.sideband(made_up.LOST_SAMPLES, struct.pack("Q", 12), 0, event=100)
    found = report(file.write())
    assert found["lost_events"] == 12 and "12 samples were lost" in found["stderr"]


def test_file_of_an_earlier_ptool_opens_whole():
    found = report(ROOT / "tests" / "fixtures" / "recorded.data", "--socket", "-s", "comm,dso")
    assert not {"damage", "unfinished"} & set(found) and "left out" not in found["stderr"]
    # "ptool record -e cpu-clock,msr/tsc/N -g -a" on two sockets. The figures are perf's.
    event, = found["events"]
    equal(table(event, "socket"), {(0,): (214, 2140 * MS), (1,): (146, 1460 * MS)})
    equal((event["name"], table(event, "comm")["hot thread",][0]), ("cpu-clock", 4))
    equal([(c["name"], c["socket"], c["value"], c["readings"]) for c in found["counters"]],
          [("msr/tsc/", 0, 6443491915, 20), ("msr/tsc/", 1, 6458037884, 20)])


def test_closed_pipe_and_full_disk():
    two_sockets().write()
    with open("/dev/full", "w") as full:
        assert "No space left" in ptool("report", stdout=full, status=125).stderr
    with subprocess.Popen(["true"], stdin=subprocess.PIPE) as reader:
        os.waitid(os.P_PID, reader.pid, os.WEXITED | os.WNOWAIT)
        done = ptool("report", "-D", stdout=reader.stdin, status=None)
    assert done.returncode in (0, -13) and not done.stderr


def test_refusals():
    refused("report", says=["perf.data", "ptool record"])
    two_sockets().write()
    Path("empty").touch()
    Path("swapped").write_bytes(b"2ELIFREP" + bytes(200))
    for arguments, says in (
            (("-i", "empty"), "empty"), (("-i", "swapped"), "byte order"),
            (("-i", PTOOL), "not a perf.data"), (("-i", "."), "directory"),
            (("perf.data",), "-i"), (("--sort", "comm,size"), "comm, pid"),
            (("--sort", ","), "comm, pid"), (("-I", "0"), "-I"), (("-I", "soon"), "-I"),
            (("-D", "-o", "x.json"), "-D"), (("-D", "--socket"), "-D"),
            (("-I", "5", "-o", "x.html"), "-I"), (("--socket", "-o", "x.folded"), "--socket"),
            (("--format", "chrome"), "--format"), (("--event", "cycle"), "'cycle'"),
            (("-g", "flat"), "folded"), (("--itrace=y",), "PT"),
            (("-o", "perf.data"), "overwrite")):
        refused("report", *arguments, says=[says])
    equal(sorted(os.listdir()), ["empty", "perf.data", "swapped"])
