"""ptool record on whole machines, and on kernels that lack something."""
import os
import re
import shlex
from pathlib import Path

from harness import PTOOL, between, case, equal, ptool, recorded, refused, result, run
from harness.recorded import EACH_FAULT, FAULTS, attach, running, touches

LIVE_LISTS = True
PMUS = Path("/sys/bus/event_source/devices")


def tsc_per_ns(readings):
    return sum(one.value for one in readings) / sum(one.enabled for one in readings)


@case(machine="quad", needs="x86")
def test_counters_by_socket_agree_with_perf_stat():
    # One tool has to start before the other, so the totals are compared per time counted.
    work = [FAULTS, "cpu=0", "spin=200", "cpu=3", "spin=200"]
    ptool("record", "-e", "cpu-clock,msr/tsc/N", "-F", "500", "--stat-read-interval", "10", "-a",
          "perf", "stat", "-a", "--per-socket", "-x,", "-o", "stat", "-e", "msr/tsc/", *work)
    report = result("report", "--sort", "socket,comm,dso,sym")
    stat = [line.split(",") for line in Path("stat").read_text().splitlines() if line[:1] == "S"]
    series = recorded.readings()
    equal(sorted(cpu for _, cpu in series), [0, 1, 2, 3])
    equal([(one["name"], one["socket"]) for one in report["counters"]],
          [("msr/tsc/", 0), ("msr/tsc/", 1)])
    for counter, (_, _, value, _, _, counted_ns, *_) in zip(report["counters"], stat, strict=True):
        own = [one for (_, cpu), some in series.items() if cpu // 2 == counter["socket"]
               for one in some]
        equal((counter["value"], counter["readings"]), (sum(one.value for one in own), len(own)))
        between(tsc_per_ns(own) / (int(value) / int(counted_ns)), 0.97, 1.03)
        assert len(own) > 20 and counter["value"] > int(value)
    for some in series.values():
        between(sum(one.enabled for one in some[1:]) / (some[-1].time - some[0].time), 0.9, 1.1)

    rows = report["events"][0]["rows"]
    theirs = recorded.perf_samples("cpu")
    for socket in 0, 1:
        equal(sum(row["samples"] for row in rows if row["socket"] == socket),
              sum(count for (cpu,), count in theirs.items() if int(cpu[1:-1]) // 2 == socket))
        assert any((row["socket"], row["sym"]) == (socket, "compute") for row in rows)
    assert "ptool" not in {row["comm"] for row in rows}
    assert any(row["comm"] == "swapper" and row["dso"] == "[kernel.kallsyms]" and
               ("idle" in row["sym"] or "halt" in row["sym"]) for row in rows), rows[:9]


@case(machine="quad")
def test_all_tasks_but_its_own_and_only_on_the_cpus():
    steps = ["cpu=1", "touch=300", "cpu=2", "touch=50", "cpu=3", "touch=7"]
    with running([], steps) as process:
        attach(process, *EACH_FAULT, "-a")
    found = recorded.rows("comm,sym")
    equal(found["faults", "touch"], 357)
    assert "ptool" not in {comm for comm, _ in found}
    with running([], steps) as process:
        attach(process, *EACH_FAULT, "-C", "2-3", "-p", process.pid)
    equal(touches(), 57)
    # It maps its code on a CPU that is not sampled.
    ptool("record", *EACH_FAULT, "-C", "1", "taskset", "-c", "0", FAULTS, *steps)
    equal(touches(), 300)


@case(machine="quad", needs="x86")
def test_uncore_is_read_only_on_its_cpumask():
    # A fixture of sysfs, in which the memory controllers are really the TSC.
    for name, text in {"type": (PMUS / "msr/type").read_text(), "cpumask": "0,2",
                       "format/event": "config:0-63", "events/cas_count_read": "event=0x00",
                       "events/cas_count_read.scale": "6.103515625e-5",
                       "events/cas_count_read.unit": "MiB"}.items():
        path = Path("pmus/uncore_imc_1", name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text.strip() + "\n")

    def record(event, **options):
        command = shlex.join([PTOOL, "record", "-e", f"page-faults:u,{event}", "-c", "1",
                              "--stat-read-interval", "10", FAULTS, "cpu=1", "touch=100"])
        return run("unshare", "-m", "sh", "-c", f"mount --bind pmus {PMUS} && {command}", **options)

    record("uncore_imc_1/cas_count_read/N")
    equal(sorted(cpu for _, cpu in recorded.readings()), [0, 2])
    report = result("report", "--sort", "sym")
    assert {"sym": "touch", "samples": 100, "period": 100} in report["events"][0]["rows"]
    equal([(one["name"], one["socket"], one["unit"], one["scale"]) for one in report["counters"]],
          [("uncore_imc_1/cas_count_read/", socket, "MiB", 2 ** -14) for socket in (0, 1)])
    assert "N modifier" in record("uncore_imc_1/cas_count_read/", status=125).stderr


@case(machine="quad")
def test_full_disk_leaves_a_file_that_reports():
    os.mkdir("small")
    run("mount", "-t", "tmpfs", "-o", "size=64K", "small", "small")
    try:
        done = ptool("record", *EACH_FAULT, "-o", "small/data", FAULTS, "touch=3000", status=125)
        assert "No space left" in done.stderr, done.stderr
        between(touches("small/data"), 1400, 65536 // 40)
        before = Path("small/data").read_bytes()
        ptool("record", "-o", "small/data", "true", status=125)
        equal((os.listdir("small"), Path("small/data").read_bytes()), (["data"], before))
    finally:
        run("umount", "small")


@case(machine="quad")
def test_code_in_modules_is_named():
    # Every path here leads through the overlay module.
    ptool("record", "-e", "cpu-clock:k", "/usr/bin/python3", "-Sc",
          "import os\nfor _ in range(10000): os.stat('/usr')")
    assert any(dso == "[overlay]" and symbol.startswith("ovl_")
               for dso, symbol in recorded.rows("dso,sym"))


@case(everywhere=True)
def test_samples_counts_and_names():
    done = ptool("record", "-e", "page-faults:u,page-faults:uN", "-c", "1", "-g",
                 FAULTS, "touch=1000", "threads=100", "children=10")
    equal(len(done.stderr.splitlines()), 1)
    equal(touches(), 1440)
    report = result("report")
    equal(sum(counter["value"] for counter in report["counters"]), report["events"][0]["samples"])


@case(kernels=["5.10"])
def test_an_old_kernel_refuses_by_name():
    refused("record", "--no-inherit", "touch", "ran", says=["--no-inherit", "Linux 5.13"])
    refused("record", "-e", "cgroup-switches", "touch", "ran",
            says=["cgroup-switches", "Linux 5.13"])
    equal(os.listdir(), [])


@case(kernels=["5.10"])
def test_an_old_kernel_counts_the_last_losses():
    """The count came with Linux 6.0, but Debian's 5.10 has it too."""
    # ptool goes on only once the workload has gone, so no record follows the loss in its ring.
    script = f"kill -STOP $PPID; taskset -c 1 {FAULTS} touch=5000; kill -CONT $PPID"
    done = run("taskset", "-c", "0", PTOOL, "record", *EACH_FAULT, "-m", "1", "sh", "-c", script)
    between(int(re.search(r"lost (\d+) records", done.stderr)[1]), 4900, 5300)


@case(kernels=["6.1-arm64"])
def test_a_kernel_that_lists_no_text_symbol_has_names():
    assert " _text\n" not in Path("/proc/kallsyms").read_text()
    done = ptool("record", "-e", "cpu-clock:k", FAULTS, *["touch=5000"] * 4)
    symbols = [symbol for dso, symbol in recorded.rows("dso,sym") if dso == "[kernel.kallsyms]"]
    assert any("fault" in symbol for symbol in symbols), symbols
    equal([symbol for symbol in symbols if symbol.startswith("0x")], [])
    assert "no names" not in done.stderr, done.stderr


def test_root_is_told_what_hides_the_kernel():
    restriction = Path("/proc/sys/kernel/kptr_restrict")
    before = restriction.read_text()
    restriction.write_text("2")
    try:
        done = ptool("record", "-e", "cpu-clock", "true")
    finally:
        restriction.write_text(before)
    assert "no names" in done.stderr and "kptr_restrict=1" in done.stderr, done.stderr
