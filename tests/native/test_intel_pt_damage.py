"""report --itrace on traces with something missing: what is left is right, and the loss is told."""
import random
from pathlib import Path

from harness import between, case, equal, ptool
from harness.pt import ours, perfdata, steps
from harness.pt import packets as pt
from harness.pt.perfdata import PID
from harness.pt.processor import Features, Processor

KERNEL_ENTRY = 0xffffffff81000000
TOO_MANY_PREFIXES = "66" * 16
CHANGED_CODE = {"ebfe": "endless loop", "eb00ebfc": "endless loop",
                TOO_MANY_PREFIXES: "invalid instruction", "74fe": "does not match the code"}


def traced(name="static", features=Features(psb_bytes=256)):
    program = steps.nameless(steps.stepped(name))
    file = perfdata.PerfData(features)
    file.execute(PID, program)
    return program, Processor(features).run(program.steps), file


def salvaged(program, at_least):
    """The profile, which must hold that share of the instructions and none that did not run."""
    got, truth = ours.profile("iy0nse"), ours.executed(PID, program)
    equal(got["instructions"] - truth, {})
    between(got["itrace"]["instructions"], at_least * len(program.steps), len(program.steps) - 1)
    return got


def test_missing_library():
    program, cpu, _ = traced("dynamic", Features())
    perfdata.of_one_thread(program, cpu)
    whole = ours.profile("y0ns")
    Path("libshapes.so").unlink()
    got = salvaged(program, 0.8)
    totals, path = got["itrace"], str(Path("libshapes.so").resolve())
    equal(totals["missing"], [path])
    equal(totals["cycles"] + totals["skipped_cycles"], whole["itrace"]["cycles"])
    equal(got["stderr"].count(f"no code for {path}"), totals["errors"])
    assert totals["errors"] >= steps.ROUNDS and totals["skipped_bytes"]

    notes = ours.profile("y0ns")["stderr"].splitlines()
    equal(len(notes), 2)
    assert f"skipped {totals['skipped_bytes']} of {totals['trace_bytes']} bytes" in notes[0]
    assert path in notes[1]


def test_interrupts_into_a_kernel_without_code():
    program, _, _ = traced()
    cpu = Processor()
    cpu.enable(program.steps[0].ip)
    for first in range(0, len(program.steps), 5000):
        cpu.emit(pt.FUP, program.steps[first].ip)
        cpu.emit(pt.TIP, KERNEL_ENTRY)
        cpu.spend(1000)
        cpu.emit(pt.TNT_8, 3, 5)
        cpu.emit(pt.TIP, program.steps[first].ip)
        cpu.execute(program.steps, first, min(first + 5000, len(program.steps)))
    perfdata.of_one_thread(program, cpu)
    got = ours.profile("iy0ns")
    ours.assert_same(got["instructions"], ours.executed(PID, program), "instructions")
    interrupts = -(-len(program.steps) // 5000)
    equal((got["itrace"]["errors"], got["itrace"]["skipped_cycles"]),
          (interrupts, 1000 * interrupts))


def test_invalid_packet():
    program, cpu, file = traced()
    start, end = cpu.psb_offsets[5:7]
    cpu.data[start:start + 2] = b"\x02\xff"
    file.trace(cpu.data)
    file.write()
    got = salvaged(program, 0.85)
    equal(got["itrace"]["errors"], 1)
    between(got["itrace"]["skipped_bytes"], end - start - 2, end - start)
    assert f"offset {start:#x}" in got["stderr"] and "invalid packet" in got["stderr"]


@case(each=("told", "untold"))
def test_gap(kind):
    """The AUX area fills up in the middle of a packet, and tracing starts again with a PSB."""
    program, cpu, file = traced()
    cut, resumed = cpu.psb_offsets[5] + 8, cpu.psb_offsets[7]
    file.trace(cpu.data[:cut])
    if kind == "told":
        file.aux_was_full(cut, cpu.tsc)
    file.trace(cpu.data[resumed:], cut if kind == "told" else resumed)
    file.write()
    got = salvaged(program, 0.7)
    equal((got["itrace"]["gaps"], got["itrace"]["errors"]), (1, 0))
    assert "1 gap where the AUX area was full" in got["stderr"]


def test_file_cut_short():
    program, cpu, file = traced()
    file.trace(cpu.data)
    path = file.write()
    path.write_bytes(path.read_bytes()[:-len(cpu.data) // 2])
    assert "damaged at byte" in salvaged(program, 0.2)["stderr"]


def test_overlapping_snapshots():
    """The overlap counts once. What ran after the first snapshot's last branch is unknown."""
    program = steps.nameless(steps.stepped("static"))
    kinds = [step.kind for step in program.steps]
    unknown = 3
    last_branch = next(i for i in range(20000, len(kinds))
                       if kinds[i:i + 1 + unknown] == ["conditional"] + ["other"] * unknown)
    cuts = 0, 10000, 15000, last_branch + 1 + unknown, len(kinds)
    features = Features(mtc=False, psb_bytes=1 << 20, interrupt_every=10 ** 9)
    cpu = Processor(features)
    cpu.enable(program.steps[0].ip)
    for first, end in zip(cuts, cuts[1:]):
        cpu.spend(50)
        cpu.synchronise(program.steps[first].ip)
        cpu.execute(program.steps, first, end)
    file = perfdata.PerfData(features, snapshot=True)
    file.execute(PID, program)
    file.trace(cpu.data[:cpu.psb_offsets[-1]])
    file.trace(cpu.data[cpu.psb_offsets[-3] - 9:])
    file.write()
    got = salvaged(program, 0.85)
    equal((got["itrace"]["instructions"], got["stderr"]), (len(kinds) - unknown, ""))


def test_packets_span_chunks_and_windows():
    program, _, file = traced()
    cpu = Processor(Features(psb_bytes=64, interrupt_every=3))
    for _ in range(3):
        cpu.run(program.steps)
    assert len(cpu.data) > 300_000
    file.chunks(cpu.data, range(1001, len(cpu.data), 1001))
    file.write()
    got = ours.profile("i0nse")
    equal((got["itrace"]["instructions"], got["stderr"]), (3 * len(program.steps), ""))


@case(each=CHANGED_CODE)
def test_code_that_has_changed(code):
    program, cpu, file = traced()
    _, offset = steps.place(program.mappings, next(
        step.ip for step in program.steps[20000:] if step.kind == "indirect-call"))
    with open("static", "r+b") as binary:
        binary.seek(offset)
        binary.write(bytes.fromhex(code))
    file.trace(cpu.data)
    file.write()
    got = ours.profile("y0nse")
    assert got["itrace"]["errors"] and got["cycles"] and CHANGED_CODE[code] in got["stderr"], got


def test_random_damage():
    _, cpu, file = traced()
    chance = random.Random(8)
    for ring in range(200):
        data = bytearray(cpu.data)
        for _ in range(20):
            at = chance.randrange(len(data))
            data[at:at + chance.randrange(4)] = chance.randbytes(chance.randrange(4))
        file.trace(data, ring=ring)
    file.write()
    for letters in ("iy0nsg", "iy50nsA"):
        done = ptool("report", f"--itrace={letters}")
        assert "skipped" in done.stderr and "instructions" in done.stdout
