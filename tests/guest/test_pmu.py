"""Hardware events, on arm64's emulated PMU. There an instruction takes a cycle and a nanosecond."""
from pathlib import Path

from harness import between, case, equal, ptool, recorded, result
from harness.programs import XDP_DROP, Programs, Watch, tally
from harness.recorded import FAULTS

LOOP = 50_000_000
START_UP = 500_000  # at most this many instructions lead up to the workload's loop
PMUS = Path("/sys/bus/event_source/devices")
STATISTICS = Path("/proc/sys/kernel/bpf_stats_enabled")


@case("icount", kernels=["arm64"], each=["instructions:uN,cycles:uN", "{instructions:N,cycles}:uN"])
def test_record_counts_a_loop(events):
    ptool("record", "-e", f"cpu-clock:u,{events}", "--stat-read-interval", "10",
          FAULTS, f"retire={LOOP}")
    counters = {counter["name"]: counter for counter in result("report")["counters"]}
    equal(sorted(counters), ["cycles:u", "instructions:u"])
    for counter in counters.values():
        between(counter["value"], LOOP, LOOP + START_UP)
        assert counter["readings"] >= 5, counter


@case("icount", kernels=["arm64"])
def test_counters_that_take_turns_are_scaled():
    """Twelve of them share six counters. Their PMU's type is dynamic."""
    pmu, = (path.parent.name for path in PMUS.glob("*/cpus"))
    events = ",".join(f"{pmu}/inst_retired,name=i{n}/uN" for n in range(12))
    ptool("record", "-e", events, FAULTS, f"retire={6 * LOOP}")
    counters = result("report")["counters"]
    equal(len(counters), 12)
    for counter in counters:
        between(counter["value"] / (6 * LOOP), 0.95, 1.05)
        between(counter["running_ns"] / counter["enabled_ns"], 0.4, 0.6)
    equal(ptool("report").stdout.count("estimate"), 12)


@case(kernels=["arm64"])
def test_counters_take_turns_on_only_some_cpus():
    """As on one kind of core. The time on the other CPU must not pass for a wait for a turn."""
    pmu, = (path.parent.name for path in PMUS.glob("*/cpus"))
    for count, low, high in (1, 0.99, 1), (14, 0.35, 0.65):
        events = ",".join(f"{pmu}/cpu_cycles,name=c{n}/N" for n in range(count))
        with recorded.running([], ["cpu=0", "spin=500", "cpu=1", "spin=500"]) as process:
            recorded.attach(process, "-e", f"task-clock:N,{events}", "-C", 1, "-p", process.pid)
        clock, *counters = result("report")["counters"]
        equal(len(counters), count)
        for counter in counters:
            between(counter["enabled_ns"] / clock["value"], 0.95, 1.05)
            between(counter["running_ns"] / counter["enabled_ns"], low, high)


@case("icount", kernels=["arm64"])
def test_record_samples_cycles_by_default():
    done = ptool("record", "-c", LOOP // 50, FAULTS, f"retire={LOOP}")
    assert "cpu-clock" not in done.stderr, done.stderr
    equal([event["name"] for event in result("report")["events"]], ["cycles"])
    between(recorded.rows("sym")["retire",], 49, 51)


@case("icount", kernels=["arm64"])
def test_a_program_is_counted_as_the_kernel_times_it():
    with Programs("xdp_filter") as programs:
        STATISTICS.write_text("1")
        programs.run("xdp_filter", 1000)
        STATISTICS.write_text("0")
        expected = int(programs.info("xdp_filter")["run_time_ns"]) / 1000
        with Watch("profile", "--prog", "xdp_filter", "-e", "cycles,instructions") as profile:
            equal(programs.run("xdp_filter", 1000), XDP_DROP)
    # 3000 rounds of 4 BPF instructions, of which the JIT makes 4 to 6 of its own.
    between(expected, 12_000, 18_500)
    series = profile.series["xdp_filter"]
    equal(tally(series), (1000, 0, 0))
    for metric in "cycles", "instructions":
        between(series["counters"][metric] / 1000, 0.98 * expected, 1.1 * expected)
