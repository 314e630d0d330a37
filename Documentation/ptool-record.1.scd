ptool-record(1)

# NAME

ptool-record - take samples into a perf.data, and read counters alongside

# SYNOPSIS

*ptool record* [_OPTION_...] [_COMMAND_...]

# DESCRIPTION

Samples a command, running tasks or the whole machine into a file that
*ptool-report*(1) reads, as do perf 6.1 and 6.12. Counters such as memory
bandwidth or clock frequency can go into the same file, on the samples' clock.

The options that choose the tasks, CPUs and time (*-a*, *-p*, *--tid*, *-C*,
*-D*, *-d*) are in *ptool*(1).

It needs no root for one's own tasks while *kernel.perf_event_paranoid* is 2 or
less. At 2, an event that names no mode is recorded in user mode, with a note.
*-a*, *-C* without *-p*, and uncore events need CAP_PERFMON or a level of 0.

# OPTIONS

*-e*, *--event*=_EVENTS_
	A comma-separated list in perf's syntax; the option can be repeated:
	*cycles:u*, *msr/tsc/N*, *cpu/event=0xc4/*, *{cycles,instructions}:N*,
	*sched:sched_switch*.
	_Documentation/events.md_ has the names, terms and modifiers. The
	default is *cycles*, or *cpu-clock* where there is no PMU. On an Intel
	hybrid CPU, a hardware event that names no PMU becomes one per kind of
	core, such as *cpu_core/cycles/* and *cpu_atom/cycles/*.

*-F*, *--freq*=_HZ_
	Samples per second of each event, or *max*. The default is 4000, or
	*kernel.perf_event_max_sample_rate* if that is lower. A value above
	that limit is refused.

*-c*, *--count*=_PERIOD_
	Take a sample every _PERIOD_ events instead. The clocks count
	nanoseconds, and take no period below 10000. An event's own *period=* or
	*freq=* term overrides both options. With neither option, a tracepoint
	takes a sample at every hit.

*-g*, *--call-chains*
	Record the call chain of each sample. User code needs frame pointers.

*--call-graph*=fp|dwarf[,_SIZE_]
	*fp* is *-g*. *dwarf* needs no frame pointers: each sample takes the user
	registers and the top _SIZE_ bytes of the user stack, 8192 by default
	and 65528 at most, which *ptool-report*(1) and perf unwind. That is 33 MB
	a second for each busy CPU at the default rate, so lower *-F* for a long
	run. The file then holds whatever the programs had on their stacks.

*--stat-read-interval*=_MS_
	Read the *N* events every _MS_ milliseconds, at least 1. Without it they
	are read only at the end.

*-m*, *--mmap-pages*=_SIZE_[,_AUX_], *--buffer-size*=_SIZE_[,_AUX_]
	The ring buffer of each CPU, such as *8M*, and the buffer for Intel PT.
	A bare number counts pages. Each is rounded up to a power of two, and
	can be 1G at most. The ring's default is 2M, or 8M with *dwarf*, shrunk
	as far as 512K to keep the total within 128M; that for Intel PT is 32M, as far as 4M
	within 512M. Both shrink further if the user may not lock that much.

*-N*, *--no-buildid-cache*
	Do not copy binaries to _~/.debug_; see *THE FILE*.

*-o*, *--output*=_FILE_
	The default is _perf.data_. The file gets mode 0600. Once set-up has
	succeeded, an earlier file becomes _FILE_.old. Pipes and devices get
	perf's pipe mode. So does *-*, which is stdout; the command's own output
	then goes to stderr.

# COUNTERS

An event with the *N* modifier counts and takes no samples. In *{a,b}:N* the
leader samples and the others count.

Readings are due at multiples of the interval from the start, so a late one does
not delay the next, and one more is taken at the end. There is one for each
counter and CPU, which holds the increase since the last and the time when it
was taken. In the file they are PERF_RECORD_READ, which *perf report -D* shows.

A counter follows the same tasks and CPUs as the samples. An uncore counter is
the exception: it counts for whole sockets, on the CPUs in its PMU's _cpumask_,
whatever is sampled.

# CHANGES DURING A RUN

A CPU that comes online is recorded too, even if it was offline at the start.
Under *-a* that begins a moment later, when the kernel has announced the CPU,
and a note names it.

Modules may come and go. The file gets the symbols of each that does, so that
*ptool report* can name its code later; a pipe does not.

With *-p*, a process that keeps starting threads takes longer to set up. Each of
its threads is then sampled and counted once.

# THE FILE

Besides samples, it has the names and mappings of tasks, the kernel's modules
and BPF programs, build ids, the CPU topology and the formats of its tracepoints,
whose samples hold their fields for *perf script*.

At the end, the binaries of the sampled processes and of their ancestors, their
debug files, and the kernel's symbols are copied to perf's build-id cache, _~/.debug_. Both
tools can then name them after a rebuild or an upgrade, or once their container
is gone. Each build is copied once, for this user only, and stays until
*perf buildid-cache --purge-all* or *rm* removes it. Nothing is copied for a pipe,
for a binary whose build id is not in the file, or into another user's home. The
cache grows only to a tenth of the space that its disk would have free without it;
a note says how many files did not fit. Ctrl-C ends the copying, and the recording stays whole.

Its times are on CLOCK_MONOTONIC, as are all that ptool prints. A recording with
Intel PT is the exception: a trace can be dated only on perf's own clock.

It is complete up to its last record at all times, and records wait in the rings
for at most 250 ms. So after SIGKILL all but that moment can be reported. A full
disk ends the run with status 125, and what fitted can be reported.

Records that find their ring full are counted, in the file and on stderr. So are
any that the kernel drops while the ring has room, which stderr tells apart.

# INTEL PT

*-e intel_pt/cyc/u* records a trace per CPU for *ptool report --itrace*; see
_Documentation/intel-pt.md_. Branch and TSC packets are on, and MTC packets
where the CPU has them, unless a term turns them off. There are no snapshots and
no address filters.

*Recording has not been tried on hardware.* The copying of the trace and the
records around it are tested on a ring in memory, and perf decodes the result.

# KERNELS

Samples, call chains and counters need Linux 5.1; the oldest that is tested is
5.10. What the kernel lacks is refused by name, or left out as follows:

- Before 5.12 the file has no build ids of what is mapped during the recording.
  *ptool report* then goes by each file's inode and time of change.
- *--no-inherit* and the *cgroup-switches* event need 5.13.
- Before 6.0 the kernel does not count the records lost in a ring that stays
  full until the end, though Debian's 5.10 does. Without that count, a note says
  when records may have been lost.

# LIMITS

- No hardware event has been counted on a real PMU; _Documentation/events.md_ says
  what is tested.
- *-p* takes a descriptor per event, thread and CPU. The kernel attaches to one
  thread at a time, so a chain of threads that each exit sooner than that takes
  cannot be caught; a note says so.
- The kernel does not announce the CPUs that come back after a suspend. Under
  *-a* they are not recorded from then on.
- There is no *--call-graph lbr*, and no compression.

# EXAMPLES

Memory reads beside the profile, every 10 ms:

```
ptool record -e 'cycles,uncore_imc/cas_count_read/N' \\
	--stat-read-interval 10 -a COMMAND
ptool report --socket
```

The same in a virtual machine, with the TSC as the counter:

```
ptool record -e cpu-clock,msr/tsc/N --stat-read-interval 10 -a COMMAND
ptool report -I 100
```

A flame graph of a running process:

```
ptool record -g -p PID -d 10s
ptool report -o flame.html
```

# SEE ALSO

*ptool*(1), *ptool-report*(1), *perf_event_open*(2)
