ptool-trace(1)

# NAME

ptool-trace - print the kernel's calls as they happen, or only the slow ones

# SYNOPSIS

*ptool trace* [_OPTION_...] [_COMMAND_...]

*ptool* _OPTION_... [_COMMAND_...]

*ptool trace -F* [_GLOB_]

# DESCRIPTION

Streams the kernel functions that the chosen tasks call, in the layout of the
kernel's own trace files. It takes the options of *perf ftrace trace*, and
_Documentation/switching.md_ has the differences. *ptool*(1) describes how to choose
tasks, CPUs, the time, the buffer and the output file.

The *function_graph* tracer, the default, prints each call with its duration and
the calls inside it. The *function* tracer prints one line per call, with its
caller, and costs less. Both need Linux 5.7, and print the layout of current kernels
on older ones too. Times are on CLOCK_MONOTONIC; see *ptool*(1).

Without *-T*, and so also with *-G* alone, the kernel hooks every function in order
to find the calls to record. Until the run ends, that slows the kernel code of all
processes, traced or not: six to seven times in the emulator. A run without a command
says so when it starts. On a busy machine, name the functions with *-T*. That and *-N* make
tracing cheaper; *-g*, *depth* and *thresh* only shorten the output.

# OPTIONS

_FUNC_ is a name or a glob, either with an optional *:mod:*_MODULE_; see
*ptool-list*(1). The four options that take one can be repeated and combined:
a call shows if it passes them all, so *-G vfs_read -T kfree* shows the calls of
kfree inside vfs_read.

*-G*, *--graph-funcs*=_FUNC_
	Only these functions and what they call. Selects function_graph.

*-g*, *--nograph-funcs*=_FUNC_
	Neither these functions nor what they call. Selects function_graph.

*-T*, *--trace-funcs*=_FUNC_
	Only these functions. Selects the function tracer, unless *-t*, *-G*, *-g*
	or *--slower* is given.

*-N*, *--notrace-funcs*=_FUNC_
	Not these functions, though what they call still shows. Selects the tracer
	as *-T* does.

*-t*, *--tracer*=_TRACER_
	*function_graph* or *function*.

*-F*, *--funcs*[=_GLOB_]
	List the functions that can be traced, as *ptool list* does, and exit. The
	glob may be the next word.

*--slower*=_TIME_
	Print only the outermost calls that took longer than _TIME_, such as *1ms*,
	not counting the cost of tracing, each with its whole tree. See *SLOW CALLS*.

*--graph-opts*=_LIST_
	Options of function_graph, separated by commas:

	*depth*=_N_
		Only the outermost _N_ levels.

	*thresh*=_US_
		Only the closing line of each call that took at least _US_
		microseconds. A unit may be given, as in *thresh=2ms*.

	*nosleep-time*
		Leave time off the CPU out of the durations.

	*noirqs*
		Leave out the calls made in hard interrupts. Otherwise they show as calls,
		without the arrows that an arm64 kernel draws around them.

	*verbose*
		Add the time, the task and the interrupt flags to each line.

	*tail*
		Name the function at each closing brace.

	*retval*, *retval-hex*
		Show return values. *retval* prints error numbers in decimal.

	*args*
		Show each call's parameters, named by BTF, as the kernel prints them:
		*ksys_write(fd=0x1, buf=0x7f3a00, count=0x200)*. Signed values and enums
		are decimal and the rest hexadecimal. The whole register is shown, so
		an *int* of -100 can read 4294967196. *...* stands for parameters that
		the kernel did not record. A function without BTF, such as a compiler's
		clone, shows none. Needs Linux 6.15 and CONFIG_FUNCTION_TRACE_ARGS.

	*retaddr*
		Show each call's caller.

	*retval* and *retval-hex* need Linux 6.5 and CONFIG_FUNCTION_GRAPH_RETVAL, and
	*retaddr* needs Linux 6.13 and CONFIG_FUNCTION_GRAPH_RETADDR. A kernel that
	lacks an option refuses it. Debian's kernels lack these three, so they are tested
	on made-up events only.

*--func-opts*=_LIST_
	Options of the function tracer, separated by commas:

	*call-graph*
		Print the kernel stack after each call. For all tasks it needs *-T*,
		since a stack for every function can stall the machine.

	*irq-info*
		Add the column of interrupt and preemption flags.

# SLOW CALLS

*--slower* holds each task's events back until its outermost traced call returns,
so the trees of different tasks never interleave. A line heads each tree:

```
# calls, pid 212, tid 212, CPU 0, at 9.114870: took 300 ms, 300 ms off the CPU; about 300 ms without tracing
 0)               |  __x64_sys_nanosleep() {
 0)   0.151 us    |    get_timespec64();
 0)               |    hrtimer_nanosleep() {
 ...
 0) @ 300012.3 us |        schedule();
 0)               |          /* blocked for 300 ms, woken by an interrupt, then runnable for 12.1 us */
 ...

# the slow calls, by where each spent the most time
#    CALLS      TOTAL  PLACE
#        3     901 ms  blocked in do_nanosleep < hrtimer_nanosleep, woken by an interrupt
```

The CPU and the time are those at which the call began. A call that has lasted
longer than _TIME_ when its task or the run ends is printed as far as it got, and
its heading says *unfinished*. A call whose entry or return was lost to a full
buffer has no known duration and is not printed; other losses leave gaps in its tree.

A comment stands for each wait, below the call in which it happened. The task was
*blocked* until it was woken, by a task (with its thread id), an interrupt or a soft
interrupt, and then *runnable* until it got a CPU. A task that was preempted was
runnable all along, *behind* the task that had the CPU last; others may have had it too.

Calls that repeat those just before them are folded into them, up to 16 in a row, as
in a loop. Such a line ends with the number of *times*, and its duration is their sum;
*once* gives the longest, if it took more than half of that. Calls with different CPUs,
arguments or results stay apart, and *verbose* folds nothing.

The digest at the end counts each slow call once, under the place where it spent the
most time: blocked in a function, runnable, or running in the innermost function that
had over half of its time on a CPU. *TOTAL* is the duration of those calls. The ten most
frequent places are listed.

Tracing a call costs more than most kernel functions take, so a call is judged by
its time *without tracing*: its duration, less that cost for each traced call inside
it, but no less than its time off the CPU. The cost is an estimate. Without *-T* it
is the lower quartile of the latest gaps between the run's own records; with *-T*
ptool times a system call of its own before the run. Caches that tracing has made
cold are not allowed for, so a call of very many calls can still seem slow. The
durations in the tree, and *thresh*, keep the cost in. A heading omits the figure
when there is nothing to subtract.

Memory is bounded by the calls in flight. A tree holds at most 50,000 calls and waits, about
10 MB. Past that it sheds its shortest calls, and a second heading line says how
many, and how short. *thresh*=_US_ sheds the calls and waits under _US_ from the start.

# PTOOL'S OWN WORK

The kernel wakes ptool with an interrupt when a buffer fills, and with a timer. ptool
can then take the CPU from a traced task. Without *-T*, the calls of that interrupt, of
the timer's wake-up and of the task switch are left out of the output and of the
durations around them. With or without it, so is the time for which ptool holds the
CPU of a task that it preempted. The call in which the task yielded, such as
*\_\_cond_resched*, still shows. A timeline keeps the real times, and so has a gap there.

The tracer reads the clock for each line. So where the clock source's function can be
traced, as *arch_counter_read* and *read_hpet* can, it is left out unless *-T* names it.

# FILES THAT GROW

Text reaches *-o* _FILE_ within about 0.2 s, so *tail -F* follows it, and what has
reached it survives a kill. An older _FILE_ is replaced once the run has started, and
is kept if the set-up fails. A timeline appears whole, at the end of the run.

# TIMELINE

With *--format chrome*, or *-o* _FILE_*.json*, the output is in the Trace Event
format. Each thread has a track, and so
has each CPU's idle task. A call is a slice from its entry to its return, sleep
included. With the function tracer it is an instant. *--slower* and *thresh* choose
the calls as they do for text, and *--slower* adds the slices *(blocked)* and
*(runnable)*, whose *by* is the waker or the task that had the CPU. A run that was cut short has the cause in a
top-level key *cut_short*. The format is meant for viewers such as Perfetto and
chrome://tracing. The tests check the file's structure, but no viewer has been tried.

# LOST EVENTS

Behind a pager that has stopped reading, the run goes on, and ptool holds up to 64M
of text. Past that it waits, with the tracer on and whatever *-d* says, until the
pager reads or a signal comes. Use *-o* for a long trace.

Records that ptool has no time for, then or because several CPUs are busy, wait
in temporary files. If those reach their limit or a buffer overflows, the text
has a *CPU:*_N_ *[LOST* _COUNT_ *EVENTS]* line at the gap and the timeline a
*lost events* marker. The total goes to stderr. When the reader of a pipe goes away,
the run and the command end quietly.

# EXAMPLES

What one read does:

	ptool trace -G vfs_read cat /etc/hostname

Why some of a server's fsync calls are slow, without the small calls:

	ptool trace -G ext4_sync_file --slower 10ms --graph-opts thresh=50 -p 1234

Who sends signals, and from where:

	ptool trace -a -T do_send_sig_info --func-opts call-graph

A timeline of a command:

	ptool trace -o make.json --graph-opts depth=4 make

# SEE ALSO

*ptool*(1), *ptool-profile*(1), *ptool-latency*(1), *ptool-list*(1)
