ptool-profile-prog(1)

# NAME

ptool-profile-prog - what loaded BPF programs cost

# SYNOPSIS

*ptool profile --prog* _PROGRAMS_ [*-e* _METRICS_] [*-d* _TIME_] [_COMMAND_...]

*ptool latency --prog* _PROGRAMS_ [*-i* _TIME_] [*-d* _TIME_] [_COMMAND_...]

# DESCRIPTION

*profile --prog* counts the runs of BPF programs, and reads counters before and
after each run. It needs no PMU. *latency --prog* gives the distribution of run
times, in the formats of *ptool-latency*(1). Both need root.

A program runs on behalf of the whole machine, so a command only sets how long
to watch, and *-p* and *--tid* are refused. *-C* keeps the runs on those CPUs.
The other shared options are in *ptool*(1). *profile --prog* writes text or
JSON (_Documentation/json.md_), with the costliest program first.

# OPTIONS

*--prog*=_PROGRAMS_
	A comma-separated list; the option can be repeated. Each item is an id,
	a name, a glob of names, *tag:*_HEX_, the path of a pinned program or
	link, or *all*. A name or tag means every program that has it. Write
	*name:*_NAME_ for a program that is called *all*. Every item but *all*
	must match a program at the start.

*-e*, *--event*=_METRICS_
	At most four metrics, because more would share hardware counters and
	blur each other. The default is *cycles,instructions* where there is a
	PMU, *cycles* where that counts no instructions, and else *cpu-clock*.

# METRICS

Each is shown in total and per run.

*cpu-clock*, *task-clock*
	Nanoseconds, and the share of one CPU.

*cycles*, *instructions*, *l1d_loads*
	In kernel mode. With both of the first two, instructions per cycle.

*llc_misses*, *itlb_misses*, *dtlb_misses*
	Read misses in kernel mode. With *instructions*, also per million
	instructions.

*page-faults*, *cpu-migrations*, *context-switches*
	The last counts how often runs left the CPU, and so includes missed
	runs.

_PMU_/_EVENT_/
	Such as *msr/tsc/*, or any other event in Documentation/events.md that
	counts per CPU in kernel mode. The count is raw, without sysfs's scale.

A counter that had to take turns on the hardware is scaled on each CPU, by the
time that it was enabled and running there over the whole run, and is marked
with the share counted.

*The hardware metrics have not been counted on hardware.* *cycles* and
*instructions* are tested on QEMU's emulated arm64 PMU. The others' attributes are
tested against perf's, and their ratios and scaling on fixed readings.

# HOW RUNS ARE COUNTED

ptool attaches fentry and fexit probes to the program. Each run that began is
one of these:

runs (*count* in JSON)
	Measured. The figures include the programs that it tail-calls, the
	interrupts that arrive meanwhile, and part of the probes: about 200
	instructions, and 200 more for each metric but *cpu-clock* and
	*context-switches*.

missed
	It interrupted one of the probes, or ran on a CPU where another task was
	preempted in one, or was in flight when another tool
	attached to the program, or a counter could not be read on its CPU.
	Under *profile*, also a run that slept or was preempted, since the
	counters then hold other tasks' work; *latency* times those, with the
	wait.

unfinished
	It had not returned at the end.

Some programs cannot be attached to: those without BTF or JIT, those that an
extension replaces, tracing programs on Linux 6.1, and all before 6.1. *profile* then says so,
and gives runs and *cpu-clock* from the kernel's run-time statistics, in which
time asleep counts. So does *--prog all*, unless *-C* or another metric is
given. The statistics add two clock reads to every run of every program, and
end with ptool, even if it is killed. They have no distribution and no CPUs, so
*latency* and *-C* refuse such a program, or skip it under *all* or a glob.

A program that is unloaded keeps its figures. One that is loaded during the run
and matches a name, a tag or *all* is found within 10 ms, and gets a series of
its own: the statistics of *all* count it from its first run, and probes from
when they are attached. CPUs may be offline, and may come and go.

# LIMITS

- A program that is only reached by tail calls shows no runs, and neither does
  an extension program under the statistics.
- A program that is loaded and gone again within 10 ms can go unseen.
- A probed program stays in memory until ptool ends, and no extension can
  replace it meanwhile. Its owner can detach it as usual.
- At most 256 programs are probed.
- With *-C*, runs that the kernel skipped whole are in *lost_events*, since it
  does not say on which CPU they were.

# EXAMPLES

```
ptool profile --prog all -d 5s
ptool profile --prog xdp_filter -e cycles,instructions,itlb_misses -d 10s
ptool profile --prog 42,/sys/fs/bpf/lb -e cpu-clock,msr/tsc/ ./load-test
ptool latency --prog xdp_filter -n -d 5s
```

# SEE ALSO

*ptool*(1), *ptool-profile*(1), *ptool-latency*(1), *bpftool-prog*(8)
