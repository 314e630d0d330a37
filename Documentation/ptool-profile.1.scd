ptool-profile(1)

# NAME

ptool-profile - tabulate the time spent in each kernel function

# SYNOPSIS

*ptool profile* [_OPTION_...] [_COMMAND_...]

*ptool profile --prog* _PROGRAM_ [*-e* _EVENT_]... [_OPTION_...] [_COMMAND_...]

# DESCRIPTION

Times every call of every kernel function that the chosen tasks run, with the
function_graph tracer, and prints a row per function. Nothing is sampled. It takes
the options of *perf ftrace profile*, and prints the same five columns in the same
widths. *ptool*(1) describes how to choose tasks, CPUs, the time, the buffer and the
output file. It needs Linux 5.7.

Without *-T*, and so also with *-G* alone, the run slows the kernel code of all processes;
see *ptool-trace*(1). On a busy machine, name the functions with *-T*.

With *--prog* it reads counters around BPF programs instead; see
*ptool-profile-prog*(1).

# OPTIONS

_FUNC_ is a name or a glob, either with an optional *:mod:*_MODULE_; see
*ptool-list*(1). The four options that take one can be repeated and combined:
a call counts if it passes them all.

*-G*, *--graph-funcs*=_FUNC_
	Only these functions and what they call.

*-g*, *--nograph-funcs*=_FUNC_
	Neither these functions nor what they call.

*-T*, *--trace-funcs*=_FUNC_
	Only these functions.

*-N*, *--notrace-funcs*=_FUNC_
	Not these functions, though what they call still counts.

*-s*, *--sort*=_KEY_
	Sort by *total* (the default), *avg*, *max*, *count* or *name*; or by *self*,
	*min*, *p50*, *p90*, *p99* or *p99.9*, each of which adds its column before the
	function's name.

*--graph-opts*=_LIST_
	As in *ptool-trace*(1). *depth*=_N_ counts only the outermost _N_ levels, and
	*thresh*=_US_ only the calls that took at least _US_ microseconds.
	*nosleep-time* leaves out time off the CPU, and *noirqs* the calls made in hard
	interrupts. The other words shape a trace's text and change nothing here.

*--prog*=_PROGRAM_, *-e*, *--event*=_EVENT_
	See *ptool-profile-prog*(1).

# THE FIGURES

*Total*
	The time that tasks spent inside the function, asleep or not. A call inside
	another call of the same function adds nothing, since the outer one holds
	its time.

*Count*, *Avg*, *Min*, *Max*, *P99*
	Of all calls that returned, recursive ones too. So for a recursive function,
	Avg times Count is more than Total. P99 is within 1%; the others are exact.

*Self*
	The time in the function less that in the calls it made that have rows of
	their own. An interrupt is such a call. The self times under a function add
	up to its total exactly.

Functions that share a name share a row. A call that had not returned when its task
or the run ended is *unfinished*, and one that lost an event to a full buffer is
*missed*. Neither has a time; stderr and the JSON result count them. On PREEMPT_RT
a rare call of *irq_exit_rcu* is missed with no event counted as lost: its
interrupt came while the kernel was writing other records.

Tracing makes every call longer, which inflates small functions and, once for each
call beneath them, their callers. Each run ends by timing a system call of its own
with and without the tracer, and states that cost on stderr. It is measured with
warm caches, and is not subtracted. To keep it small, trace fewer functions, with
*-T* or *-N*; the calls that *-g*, *depth* and *thresh* hide are still traced.

ptool's own wake-ups, and the time for which it holds the CPU of a task that it has
preempted, are in no row and no total; see *ptool-trace*(1). *nosleep-time* leaves all
waits out.

Modules may come and go during a run: each call has the name that its address had at
the time.

# FORMATS

The text is the table. *json* has a series per function, which *ptool-diff*(1) can
compare; see _Documentation/json.md_. *html* is a page with a flame graph, and *folded* and
*pprof* are its stacks; see _Documentation/formats.md_.

Memory grows with the number of functions, and for html, folded and pprof with the
number of distinct stacks, but not with the number of calls.

# EXAMPLES

Where a command spends its time in the kernel:

	ptool profile -s self ls -R /usr

The slowest calls of a file system, over ten seconds:

	ptool profile -a -d 10s -T '\*:mod:ext4' -s p99

A flame graph of one system call:

	ptool profile -G \_\_x64_sys_openat -o openat.html make

# SEE ALSO

*ptool*(1), *ptool-trace*(1), *ptool-profile-prog*(1), *ptool-latency*(1), *ptool-diff*(1)
