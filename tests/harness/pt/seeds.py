"""Short traces for the fuzzer to damage. Their code is in the build folder."""
from harness import Skip
from harness.pt import perfdata, steps
from harness.pt.perfdata import PID
from harness.pt.processor import Features, Processor

FIRST, MIDDLE, END = 20000, 20600, 21200


def _one_thread(program, features, snapshot=False):
    file = perfdata.PerfData(features, snapshot=snapshot)
    cpu = Processor(features)
    cpu.enable(program.steps[FIRST].ip)
    cpu.execute(program.steps, FIRST, MIDDLE)
    cpu.overflow(program.steps[MIDDLE].ip)
    cpu.execute(program.steps, MIDDLE, END)
    file.execute(PID, program)
    file.aux_was_full(cpu.psb_offsets[-1], cpu.tsc)
    file.chunks(cpu.data, [51, cpu.psb_offsets[-1]])
    return file


def _migrating(program):
    file = perfdata.PerfData(per_cpu=True)
    file.execute(PID, program)
    for index, (first, end) in enumerate(((FIRST, MIDDLE), (MIDDLE, END))):
        cpu = Processor()
        cpu.sleep_until(cpu.tsc + 20000 * index)
        file.switch(index, PID, PID, cpu.tsc)
        file.trace(cpu.run(program.steps, first, end).data, ring=index)
        file.switch(index, PID, PID, cpu.tsc, out=True)
    return file


def traces():
    """The bytes of some perf.data files; none in a build without libipt."""
    try:
        program = steps.stepped("static")
    except Skip:
        return
    yield _one_thread(program, Features(psb_bytes=96, interrupt_every=200)).write().read_bytes()
    yield _one_thread(program, Features(psb_bytes=96, defer_tips=True, tnt_bits=47), True).piped()
    yield _migrating(program).write().read_bytes()
