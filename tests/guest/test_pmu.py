"""Hardware events, on arm64's emulated PMU. There an instruction takes a cycle and a nanosecond."""
from pathlib import Path

from harness import between, case, equal, ptool, recorded, result
from harness.programs import XDP_DROP, Programs, Watch, tally
from harness.recorded import FAULTS

LOOP = 50_000_000
START_UP = 500_000  # at most this many instructions lead up to the workload's loop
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
