"""What ptool does to trace a task is not shown as the task's work."""
import re
from pathlib import Path

from harness import KERNEL, between, case, equal, ptool, result, syscall_function, workload
from harness.latency import by_name, calls

STEPS = workload("steps")
OPENAT = syscall_function("openat")
NANOSLEEP = syscall_function("nanosleep")
READ_BYTES = 32 << 20


def nanoseconds(text):
    number, unit = text.split()
    return float(number) * {"ns": 1, "us": 1e3, "ms": 1e6, "s": 1e9}[unit]


@case("icount")
def test_tracing_makes_no_fast_call_slow():
    """Untraced, an open takes about 10 us, and traced over 100. ptool also runs among them."""
    text = ptool("trace", "-G", OPENAT, "-G", NANOSLEEP, "--slower", "80us", "-m", "2M",
                 STEPS, "opens", 1000, "sleep", 5).stdout
    _, *opens, sleep, _ = text.split("\n\n")
    heading = r"took (.*), (.*) off the CPU; about (.*) without tracing"
    # Another task can really hold up an open, which must then be slow for that reason alone.
    for tree in opens:
        _, off_cpu, untraced = re.search(heading, tree).groups()
        assert re.search(r"runnable for .*, behind (?!ptool)", tree), tree
        between(nanoseconds(untraced) - nanoseconds(off_cpu), 0, 80_000)
    assert NANOSLEEP in sleep, sleep
    took, _, untraced = re.search(heading, sleep).groups()
    between(nanoseconds(untraced), 4_750_000, nanoseconds(took) - 10_000)


@case("icount", needs="non-rt")
def test_reader_is_in_no_tree_and_lengthens_no_call():
    """Each read lasts through many turns of ptool on the one CPU, and yields to it."""
    command = ["dd", "if=/dev/zero", "of=/dev/null", f"bs={READ_BYTES // 4}", "count=4"]
    done = result("profile", "-G", "read_zero", "-m", "256K", *command)
    functions = by_name(done)
    equal((calls(functions["read_zero"]), done["lost_events"]), ((4, 0, 0), 0))
    # Of about 120 wake-ups, those that share their interrupt with other work stay in.
    for name in {"__sysvec_irq_work", "ep_poll_callback", "pollwake"} & set(functions):
        between(functions[name]["count"], 1, 6)
    equal(sum(series["self_ns"] for series in done["series"]), functions["read_zero"]["total_ns"])
    # Each wake-up would add one. A few stay in, and the more, the more interrupts there are.
    between(functions.get("housekeeping_any_cpu", {"count": 0})["count"], 0, 30)
    # Other tasks may preempt it too, as kernel threads do, but ptool does so at each wake-up.
    between(functions.get("psi_task_switch", {"count": 0})["count"], 0, 40)
    # Its turns, of about 0.5 ms each, would be the own time of the function in which dd yields.
    yields = [series for name, series in functions.items()
              if re.search("cond_resched|preempt_schedule", name)]
    assert yields, sorted(functions)
    for series in yields:
        assert series["self_ns"] < 2000 * series["count"] + 2_000_000, series


@case("icount")
def test_reader_lengthens_no_call_of_latency():
    """Each read makes enough calls of __cond_resched to wake ptool, and yields to it there."""
    yields = "__cond_resched" if KERNEL >= (5, 12) else "_cond_resched"
    done = result("latency", "-m", "1M", "-T", "read_zero", "-T", yields,
                  "dd", "if=/dev/zero", "of=/dev/null", "bs=64K", "count=2000")
    reads = by_name(done)["read_zero"]
    equal((calls(reads), done["lost_events"]), ((2000, 0, 0), 0))
    # ptool has about 10 turns, of over 1 ms. A kernel thread can really hold up a read as well.
    between(sum(count for low, _, count in reads["buckets"] if low > 600_000), 0, 3)


@case("icount", kernels=["newest"])
def test_tracers_readings_of_the_clock_are_not_traced():
    """An open of "/" reads no clock. Unlike the TSC's, the HPET's function can be traced."""
    source = Path("/sys/devices/system/clocksource/clocksource0/current_clocksource")
    usual = source.read_text()
    source.write_text("hpet")
    try:
        equal(source.read_text(), "hpet\n")
        text = ptool("trace", "-G", OPENAT, STEPS, "opens", 3).stdout
    finally:
        source.write_text(usual)
    equal((text.count(f"{OPENAT}() {{"), text.count("read_hpet")), (3, 0))
