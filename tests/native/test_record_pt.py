"""Recording Intel PT, as far as it goes without the hardware: the ring is played in memory."""
import struct
from pathlib import Path

from harness import BUILD, Skip, equal, recorded, refused, result, run
from harness.pt import oracle, perfdata, processor, steps

SYSFS = {"type": perfdata.PMU_TYPE, "max_nonturbo_ratio": processor.NOMINAL_RATIO,
         "format/pt": "config:0", "format/branch": "config:13",
         "format/cyc": "config:1", "format/mtc": "config:9", "format/tsc": "config:10",
         "format/mtc_period": "config:14-17", "format/psb_period": "config:24-27",
         "caps/mtc": 1, "caps/mtc_periods": 249, "caps/psb_cyc": 1, "caps/psb_periods": 7}


def replay(event, sideband, trace, ends, output="perf.data"):
    for name, value in SYSFS.items():
        path = Path("pmus/intel_pt", name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"{value}\n")
    Path("sideband").write_bytes(b"".join(sideband))
    Path("trace").write_bytes(trace)
    run(BUILD / "tests" / "sampling" / "replay", "pmus", event, perfdata.EVENT_ID, "sideband",
        "trace", output, *ends)


def test_perf_decodes_what_left_the_aux_area():
    program = steps.stepped("static", 12)
    cpu = processor.Processor(processor.Features(mtc=False, psb_bytes=300)).run(program.steps)
    cuts = cpu.psb_offsets[2::2]
    assert len(cpu.data) > 2 * 1024, "the trace must go round the AUX area"
    expected = perfdata.PerfData(cpu.features, per_cpu=True)
    expected.execute(perfdata.PID, program)
    expected.start(0, perfdata.PID, perfdata.PID, processor.START_TSC - 100)
    replay("intel_pt/cyc,mtc=0/u", expected.records[1:], cpu.data, [*cuts, len(cpu.data)])
    expected.chunks(cpu.data, cuts)
    expected.write("expected.data")

    def pieces(path):
        return [(body[:16], body[40:]) for kind, body in recorded.records(path)
                if kind == recorded.AUXTRACE]

    equal(pieces("perf.data"), pieces("expected.data"))
    profile = oracle.profile("perf.data", "0ns")
    equal(profile, oracle.profile("expected.data", "0ns"))
    equal(sum(profile["instructions"].values()), len(program.steps))
    cycles, = result("report", "--itrace=y0ns")["events"]
    equal(cycles["period"], sum(profile["cycles"].values()))


def test_branch_and_time_packets_are_on_unless_turned_off():
    for terms, config in [("cyc", 0x200e603), ("", 0x200e601), ("tsc=0,mtc_period=6", 0x201a201),
                          ("mtc=0,psb_period=0", 0xe401), ("branch", 0x200e601),
                          ("branch=0", 0x200c601), ("pt=0", 0x200e601)]:
        replay(f"intel_pt/{terms}/u", [], b"", [0])
        equal(hex(struct.unpack_from("Q", Path("perf.data").read_bytes(), 112)[0]), hex(config))


def test_machine_without_it_says_so():
    if Path("/sys/bus/event_source/devices/intel_pt").exists():
        raise Skip("this machine has Intel PT")
    refused("record", "-e", "intel_pt/cyc/u", "true", says=["no Intel PT", "cpu-clock"])
