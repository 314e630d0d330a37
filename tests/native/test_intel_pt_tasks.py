"""report --itrace on traces of several tasks: switches, execs, names and call chains."""
import collections
import os
import random
import shutil

from harness import case, equal, ptool, run
from harness.pt import ours, perfdata, steps
from harness.pt.perfdata import PID
from harness.pt.processor import Processor


def share_cpus(programs, threads, cpu_wide=False, cpus=3):
    """Write a per-CPU trace in which the threads, {tid: pid}, take turns on any CPU."""
    file, chance = perfdata.PerfData(per_cpu=True), random.Random(5)
    for tid, pid in threads.items():
        if tid == pid:
            file.execute(pid, programs[pid])
        else:
            file.clone(pid, tid)
    processors = [Processor(seed=seed) for seed in range(cpus)]
    done, free_at = dict.fromkeys(threads, 0), dict.fromkeys(threads, 0)
    while waiting := [tid for tid in threads if done[tid] < len(programs[tid].steps)]:
        tid, index = chance.choice(waiting), chance.randrange(cpus)
        cpu, task = processors[index], (threads[tid], tid)
        cpu.sleep_until(max(cpu.tsc, free_at[tid]) + 5000)
        if not cpu.data:
            file.start(index, *task, cpu.tsc)
        if cpu_wide:
            file.switch_cpu_wide(index, (0, 0), task, cpu.tsc - 100)
        else:
            file.switch(index, *task, cpu.tsc + 50)
        end = min(done[tid] + chance.randrange(1, 4000), len(programs[tid].steps))
        cpu.run(programs[tid].steps, done[tid], end)
        done[tid], free_at[tid] = end, cpu.tsc + 1000
        if cpu_wide:
            file.switch_cpu_wide(index, task, (0, 0), free_at[tid])
        else:
            file.switch(index, *task, free_at[tid], out=True)
    for index, cpu in enumerate(processors):
        file.chunks(cpu.data, cpu.psb_offsets[2::3], ring=index)
    file.write()


def assert_all_ran(got, programs):
    truth = sum((ours.executed(*task) for task in programs.items()), collections.Counter())
    ours.assert_same(got["instructions"], truth, "instructions")


@case(each=("own", "cpu_wide"))
def test_context_switches(kind):
    static, dynamic = (steps.nameless(steps.stepped(name)) for name in ("static", "dynamic"))
    programs = {PID: static, PID + 1: static, PID + 7: dynamic}
    share_cpus(programs, {PID: PID, PID + 1: PID, PID + 7: PID + 7}, kind == "cpu_wide")
    assert_all_ran(ours.as_perf(programs, "0ns"), programs)
    ours.as_perf(programs, "1usA")
    rows = ours.periods(ours.report("i0ns", "cpu"), lambda row: row["cpu"])["instructions"]
    equal(sorted(rows), [0, 1, 2])


def test_a_stream_per_thread():
    program = steps.nameless(steps.stepped("static"))
    programs = dict.fromkeys(range(PID, PID + 5), program)
    file = perfdata.PerfData()
    file.execute(PID, program)
    for ring, tid in enumerate(programs):
        if tid != PID:
            file.clone(PID, tid)
        file.trace(Processor(seed=tid).run(program.steps).data, ring=ring, tid=tid)
    file.write()
    assert_all_ran(ours.as_perf(programs, "0ns"), programs)


def test_exec_rename_and_remap():
    """One thread runs the same addresses under three names and from three files."""
    program = steps.stepped("static")
    file, cpu, mapping = perfdata.PerfData(), Processor(), program.mappings[0]
    copies = [mapping._replace(path=shutil.copy(mapping.path, os.path.abspath(name)))
              for name in ("first", "second", "third")]
    changes = (lambda tsc: file.execute(PID, program._replace(name="a", mappings=copies[:1]), tsc),
               lambda tsc: file.name(PID, PID, "b", tsc),
               lambda tsc: file.map(PID, copies[1], tsc),
               lambda tsc: file.execute(PID, program._replace(name="c", mappings=copies[2:]), tsc))
    for change in changes:
        change(cpu.tsc + 100)
        cpu.sleep_until(cpu.tsc + 1000)
        cpu.run(program.steps)
    file.trace(cpu.data)
    file.write()
    got = ours.periods(ours.report("i0ns", "comm,dso"), lambda row: (row["comm"], row["dso"]))
    equal(got["instructions"], dict.fromkeys(
        [("a", "first"), ("b", "first"), ("b", "second"), ("c", "third")], len(program.steps)))


def true_depths(program, function):
    """The instructions of the function, by the number of calls that they ran in."""
    listing = run("nm", "-S", program.mappings[0].path).stdout
    start, size = next([int(word, 16) for word in line.split()[:2]]
                       for line in listing.splitlines() if line.endswith(f" {function}"))
    calls, depths = [], collections.Counter()
    for step, following in zip(program.steps, program.steps[1:]):
        if start <= step.ip < start + size:
            depths[len(calls)] += 1
        if step.kind in ("call", "indirect-call"):
            calls.append(step.ip + step.size)
        elif step.kind == "return":
            del calls[len(calls) - 1 - calls[::-1].index(following.ip):]
    return depths


def folded(letters):
    lines = ptool("report", f"--itrace={letters}", "--no-inline", "--format",
                  "folded").stdout.splitlines()
    return {tuple(stack.split(";")): int(period)
            for stack, period in (line.rsplit(" ", 1) for line in lines)}


@case(each=("one_thread", "migrating"))
def test_call_chains(kind):
    program = steps.stepped("static")
    if kind == "migrating":
        share_cpus({PID: program}, {PID: PID})
    else:
        perfdata.of_one_thread(program, Processor().run(program.steps))
    stacks = folded("i0nsg")
    equal(sum(stacks.values()), len(program.steps))
    depths = collections.Counter()
    for stack, period in stacks.items():
        if stack[-1] == "shape_descend":
            depths[len(stack) - 2] += period  # less the task's name and the function itself
            assert stack[1] == "_start" and "main" in stack, stack
    equal(depths, true_depths(program, "shape_descend"))
    equal([(stack[-3:], period) for stack, period in stacks.items() if "shape_straight" in stack],
          [(("main", "round_of_work", "shape_straight"), 302 * steps.ROUNDS)])
    equal(max(map(len, folded("y0nsg3"))), 4)
    assert "shape_descend" in ptool("report", "--itrace=y0nsg", "--format", "html").stdout
