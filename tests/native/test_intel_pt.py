"""report --itrace on sound traces of one thread: the same profile as perf's, and as the truth."""
import random
import re
from pathlib import Path

from harness import Skip, case, equal, ptool, public_data, refused, result
from harness.pt import ours, perfdata, steps
from harness.pt import packets as pt
from harness.pt.perfdata import PID
from harness.pt.processor import START_TSC, Features, Processor
from harness.pt.steps import ROUNDS, Mapping, Program, Step

PROCESSORS = {
    "usual": Features(),
    "bare": Features(mtc=False, compress_returns=False, psb_bytes=1 << 20),
    "deferring": Features(defer_tips=True, tnt_bits=47),
    "busy": Features(psb_bytes=64, interrupt_every=20),
    "threshold": Features(cyc_threshold=5),
    "timeless": Features(tsc=False, mtc=False),
}


def trace_of(name, features=Features(), named=False):
    program = steps.stepped(name)
    program = program if named else steps.nameless(program)
    perfdata.of_one_thread(program, Processor(features).run(program.steps))
    return program


def agrees_with_perf(program, interval, errors=0):
    return ours.as_perf({PID: program}, interval, errors)


@case(each=PROCESSORS)
def test_same_as_perf(processor):
    program = trace_of("static", PROCESSORS[processor])
    got = agrees_with_perf(program, "0ns")
    ours.assert_same(got["instructions"], ours.executed(PID, program), "instructions")
    equal(got["stderr"], "")
    # An interrupt just before the end can leave the last branch without a count of its own. Only
    # an approximate sample then takes the cycles up to that interrupt, in perf too.
    approximate = agrees_with_perf(program, "0nsA")
    for whole in [approximate] if processor == "busy" else [approximate, got]:
        equal(sum(whole["cycles"].values()), whole["itrace"]["cycles"])
    for interval in ("7i", "100iA"):
        assert agrees_with_perf(program, interval)["cycles"]


@case(each=[name for name, features in PROCESSORS.items() if features.tsc])
def test_same_as_perf_with_intervals_of_time(processor):
    program = trace_of("static", PROCESSORS[processor])
    for interval in ("20t", "100ns", "1usA"):
        assert agrees_with_perf(program, interval)["instructions"]


def test_pie_and_shared_libraries():
    program = trace_of("dynamic")
    got = agrees_with_perf(program, "0ns")
    equal(len({file for _, file, _ in got["cycles"]}), 4)
    agrees_with_perf(program, "1usA")


def test_events_keep_separate_totals():
    trace_of("static")
    both = ours.profile("iy50i")
    for letter, event, other in (("y", "cycles", "instructions"), ("i", "instructions", "cycles")):
        alone = ours.profile(f"{letter}50i")
        assert alone[event] and alone[event] == both[event] and not alone[other]


def test_symbols_and_instructions_per_cycle():
    trace_of("dynamic", named=True)
    got = ours.periods(ours.report("iy0ns", "dso,sym"), lambda row: (row["dso"], row["sym"]))
    equal(got["instructions"]["libshapes.so", "shape_straight"], 302 * ROUNDS)
    loop = "libshapes.so", "shape_loop"
    ipc = got["instructions"][loop] / got["cycles"][loop]
    table = ptool("report", "--itrace=iy0ns", "--sort", "sym").stdout
    assert "IPC" in table and re.search(rf"{ipc:.2f} .*shape_loop$", table, re.M), table


def test_vdso():
    program = steps.stepped("static", 0)
    ran = sum(count for (_, file, _), count in ours.executed(PID, program).items()
              if file == "[vdso]")
    if not ran:
        raise Skip("this C library does not call the vDSO from a static program")
    perfdata.of_one_thread(program, Processor().run(program.steps))
    got = ours.report("i0ns", "dso")
    equal(ours.periods(got, lambda row: row["dso"])["instructions"],
          {"[vdso]": ran, "static": len(program.steps) - ran})


def test_from_a_pipe():
    program = steps.stepped("static")
    cpu, file = Processor().run(program.steps), perfdata.PerfData()
    file.execute(PID, program)
    file.chunks(cpu.data, [1001, 3000])
    file.write()
    piped = result("report", "-i", "-", stdin=None, input=file.piped(), errors=None)
    equal(piped["events"], result("report")["events"])
    equal(piped["itrace"]["instructions"], len(program.steps))


def test_defaults():
    program = steps.nameless(steps.stepped("static"))
    # As in perf, an interval yields a sample only if tracing was on throughout. So no interrupts,
    # and stalls that make the program last for many intervals.
    cpu = Processor(Features(interrupt_every=10**9))
    cpu.enable(program.steps[0].ip)
    for first in range(0, len(program.steps), 1000):
        cpu.execute(program.steps, first, min(first + 1000, len(program.steps)))
        cpu.spend(100_000)
    perfdata.of_one_thread(program, cpu)
    got = result("report")
    equal({event["name"]: event["period"] for event in got["events"]},
          {"cycles": got["itrace"]["cycles"], "instructions": len(program.steps)})
    assert agrees_with_perf(program, "A")["cycles"]
    assert "--itrace=y0ns" in ours.profile("y")["stderr"]


def test_a_row_per_interval():
    program, cpu = steps.stepped("static"), Processor()
    for millisecond in range(3):
        cpu.sleep_until(START_TSC + millisecond * 2_400_000)
        cpu.run(program.steps)
    perfdata.of_one_thread(program, cpu)
    equal([row["period"] for row in result("report", "--itrace=i0ns", "-I", 1)["intervals"]],
          [len(program.steps)] * 3)


def test_overflow():
    program = steps.nameless(steps.stepped("static"))
    cpu = Processor(Features(interrupt_every=10**9))
    cpu.enable(program.steps[0].ip)
    ends = [next(i + 1 for i in range(start, start + 2000) if program.steps[i].kind == "return")
            for start in (9000, 20000)]
    for first, end in zip([0, ends[0] + 700], ends):
        cpu.execute(program.steps, first, end)
        cpu.spend(900)
        cpu.overflow(program.steps[end + 700].ip)
    cpu.execute(program.steps, ends[1] + 700)
    perfdata.of_one_thread(program, cpu)
    got = agrees_with_perf(program, "0ns", errors=2)
    equal(got["itrace"]["instructions"], len(program.steps) - 1400)
    equal((got["itrace"]["overflows"], got["itrace"]["errors"]), (2, 0))
    assert "2 overflows" in got["stderr"]
    agrees_with_perf(program, "0nsA", errors=2)


def test_without_cyc():
    program = trace_of("static", Features(cyc=False))
    got = ours.profile("iy0ns")
    assert not got["cycles"] and "record with -e intel_pt/cyc/u" in got["stderr"]
    ours.assert_same(got["instructions"], ours.executed(PID, program), "instructions")
    equal(ours.profile("i0ns")["stderr"], "")


def test_bad_letters():
    trace_of("static")
    refused("report", "--itrace=yb", says=["--itrace", "'b' is not supported"])
    refused("report", "--itrace=y10s", says=["needs a unit"])


def raw_code(code, start=0x401000):
    Path("code").write_bytes(bytes.fromhex(code).ljust(1 << 17))
    return Program("code", [], [Mapping(start, start + (1 << 17), 0, str(Path("code").resolve()))])


def by_offset(periods):
    return {offset: period for (_, _, offset), period in periods.items()}


def test_rare_packets():
    """A transaction, a PTWRITE, 32-bit code, and a jump out of an address filter."""
    program = raw_code("c7f800000000 90 0f01d5 f30faee0 48cb"  # xbegin nop xend ptwrite lret
                       "40 48 7400 e900000200")  # at 0x10, in 32 bits: inc dec jz jmp
    cpu = Processor()
    cpu.enable(0x401000)
    for offset, kind, payload in ((0x0, pt.MODE, pt.MODE_IN_TRANSACTION),
                                  (0x7, pt.MODE, pt.MODE_COMMITTED), (0xa, pt.PTW, (5, 0, 1))):
        cpu.emit(kind, *payload)
        cpu.emit(pt.FUP, 0x401000 + offset)
    cpu.spend(30)
    cpu.emit(pt.MODE, *pt.MODE_32_BIT)
    cpu.emit(pt.TIP, 0x401010)
    cpu.execute([Step(0x401012, 2, "conditional"), Step(0x401014, 5, "other")], end=1)
    cpu.spend(11)
    cpu.emit(pt.TIP_PGD, 0x421019)
    perfdata.of_one_thread(program, cpu)
    got = ours.profile("iy0nse")
    equal(by_offset(got["instructions"]), dict.fromkeys((0, 6, 7, 10, 14, 16, 17, 18, 20), 1))
    equal((by_offset(got["cycles"])[14], by_offset(got["cycles"])[20]), (30, 11))
    equal(got["itrace"]["errors"], 0)


def test_more_instructions_than_a_block_holds():
    program = raw_code("90" * 10000 + "0f05")
    cpu = Processor()
    cpu.enable(0x401000)
    cpu.spend(50)
    cpu.emit(pt.TIP_PGD, None)
    perfdata.of_one_thread(program, cpu)
    got = agrees_with_perf(program, "0ns")
    equal((len(got["instructions"]), by_offset(got["cycles"])), (10001, {10000: 50}))


def test_more_addresses_than_are_merged_at_once():
    program = raw_code("90" * 70000 + "0f05")
    cpu = Processor()
    for _ in range(2):
        cpu.enable(0x401000)
        cpu.emit(pt.TIP_PGD, None)
    perfdata.of_one_thread(program, cpu)
    event, = ours.report("i0ns", "dso")["events"]
    equal((event["samples"], event["period"]), (2 * 70001, 2 * 70001))


def test_real_raw_trace():
    steps.need_libipt()
    data = public_data("intel-pt/pt.bin").read_bytes()
    program = raw_code("b801000000 bf01000000 48be0020400000000000 ba0e000000 0f05"
                       "b83c000000 bf00000000 0f05")
    file = perfdata.PerfData(Features(compress_returns=False), tsc_per_crystal=(308, 2),
                             nominal_ratio=37)
    file.execute(PID, program, tsc=0)
    file.trace(data, reference=START_TSC)
    file.write()
    got = ours.profile("iy0nse")
    equal(by_offset(got["cycles"]), {0x19: 1198, 0x25: 44})
    equal((got["itrace"]["instructions"], got["itrace"]["errors"]), (8, 0))


def test_real_recording():
    steps.need_libipt()
    got = result("report", "-i", public_data("intel-pt/perf.data.intel_pt-4.14"))
    equal([(event["name"], event["samples"]) for event in got["events"]], [("cycles", 15)])
    assert got["itrace"]["missing"] and all(
        name in got["stderr"] for name in got["itrace"]["missing"]), got
    assert {"/lib64/libc-2.23.so", "[kernel.kallsyms]"} < set(got["itrace"]["missing"])
    assert "intel_pt/cyc/u" in got["stderr"]


@case(each=("1usA", "400ns"))
def test_interrupt_before_the_first_instruction_of_a_turn(interval):
    """The interval in which it falls counts as begun, though no instruction ran."""
    program = steps.nameless(steps.stepped("static"))
    cpu, lengths = Processor(Features(interrupt_every=10 ** 9)), random.Random(1)
    for _ in range(150):
        first = lengths.randrange(len(program.steps) - 2000)
        end = first + lengths.randrange(1, 2000)
        cpu.sleep_until(cpu.tsc + lengths.randrange(2000, 9000))
        cpu.enable(program.steps[first].ip)
        cpu.interrupt(program.steps[first].ip)
        cpu.run(program.steps, first, end)
    perfdata.of_one_thread(program, cpu)
    assert agrees_with_perf(program, interval)["instructions"]
