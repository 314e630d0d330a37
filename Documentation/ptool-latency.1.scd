ptool-latency(1)

# NAME

ptool-latency - show how long each call of a function takes

# SYNOPSIS

*ptool latency* *-T* _FUNCTION_... [_OPTION_...] [_COMMAND_...]

*ptool latency* *-e* _BEGIN_,_END_ [*--key* _EXPR_] [_OPTION_...] [_COMMAND_...]

*ptool latency* *-e* *block*|*runqueue*|*syscalls*|*locks* [_OPTION_...] [_COMMAND_...]

*ptool latency* *--prog* _PROGRAM_ [_OPTION_...] [_COMMAND_...]

# DESCRIPTION

Times every call, and prints a histogram with percentiles for each function.
*ptool*(1) describes how to choose tasks, CPUs, the time, the buffer and the output
file. The formats are text, *json*, *html* and *prometheus*, and with *--why* also
*folded* and *pprof*.

Kernel functions are timed with the function_graph tracer, or with *-b* in the kernel
by BPF, which costs the traced code less and needs no buffer. An option that needs BPF
selects it. ptool also moves to BPF, and says so, if function_graph is missing or in
use, _/run_ is read-only, memory is too short for the default buffer, or the user is not
root but has CAP_BPF and CAP_PERFMON. Such a user can time plain names, but no globs.

A duration is the time from entry to return, with sleep and interrupts. Nested and
recursive calls each get their own.

# WHAT TO TIME

*-T*, *--trace-funcs*=_FUNCTION_
	A kernel function or a glob, either with an optional *:mod:*_MODULE_ (see
	*ptool-list*(1)); or _BINARY_:_FUNCTION_, such as *./server:handle* or
	*libc:malloc*, which needs BPF (see user-functions.md). It can be repeated. Each
	function is a series, and several get a summary table. A match of a glob that
	can't be traced is skipped and listed. More than 1024 kernel functions are refused,
	and so are more than 4096 user functions. Those can be C, C++, Rust or Go.

*-e*, *--events*=_BEGIN_,_END_
	The time from one event to the next hit of another on the same thread. Each is a
	tracepoint, as _SYSTEM_:_NAME_ or a _NAME_ that only one system has, or a USDT probe,
	as _BINARY_:_NAME_ or _BINARY_:_PROVIDER_:_NAME_. A second _BEGIN_ before the _END_
	counts the first as missed. An event that is paired with itself gives the time between
	its hits. Events that are known to fire in different tasks need *--key*. It can be
	given up to 16 times, and needs BPF. pairs.md has the details.

	In place of two events, it takes a ready-made pair:

	*block*
		Each block request, from issue to completion, by disk. It covers the whole
		machine, so a command only sets how long to watch.

	*runqueue*
		Each wait of a task for a CPU, after a wake-up or a preemption.

	*syscalls*
		Each system call, by name.

	*locks*
		Each wait for a kernel lock, by lock.

*--key*=_EXPR_[,_EXPR_]
	Pair the events of the *-e* before it by this value, across tasks, CPUs and
	interrupts: one expression for both events, or one for each. Task filters, groups
	and stacks refer to the beginning. A second beginning for a key, and a full table,
	count as missed. Ends that find no beginning are counted above the figures.

*--prog*=_PROGRAM_
	The run times of loaded BPF programs, chosen as in *ptool-profile-prog*(1). A
	command only sets how long to watch. It does not go with *-T*, *-e*, *--attach*,
	*--why*, *--if*, *--by*, *--cgroup*, *--slowest* or *--slower*.

*--if*=_EXPR_
	Time only the calls for which this holds, as in *'count >= 64K'* or *'ret < 0'*,
	and count the others as filtered. If it is repeated, all must hold.
	*ptool-expressions*(7) has the language. Needs BPF.

# HOW

*-b*, *--use-bpf*
	Use BPF, which needs Linux 6.1. A kernel function gets the cheapest probe that
	loses no calls on the kernel as it is running; *-v* and *ptool check* say which,
	and why. That is fentry and fexit where the kernel does not preempt its own code.
	Where it does, or may, it is a kprobe session from Linux 6.14 on, and a kprobe with
	a kretprobe before.

	A function also gets those kprobes if fentry refuses it, or if it has another
	tracer's fentry programs. So do 32 functions or more, to which fentry is slow to
	attach, where the kernel has kprobe.multi and they take little memory.
	*ptool-list*(1) has the other cases.

*--attach*=*fentry*|*kprobe*
	Use only that kind of BPF probe. On a kernel that preempts, *fentry* costs less and
	can lose most calls; they are counted as missed or lost.

*--repeat*=_N_
	Run the command _N_ times, up to 1000. The result is the merge of the runs, and
	keeps each run's figures for *ptool-diff*(1). The exit status is that of the first
	run that failed. A signal ends the series, and the runs so far are the result. It does
	not go with *-i*.

# WHAT TO SHOW

*--why*
	Where the time of the typical calls and of the slowest 1% went: *running*, *irq*,
	*runqueue*, *throttled*, *io*, *lock*, *futex* or *sleep*. Then the places of the
	slow calls' time, with their stacks and who was to blame. The page gets flame
	graphs of both, and *folded* and *pprof* give the tail's stacks. why.md defines the
	causes, and has the limits. Needs BPF.

*--by*=_EXPR_,...
	A series for each group of calls that agree in up to 4 terms, such as *pid*, *tid*,
	*comm*, *cpu*, *cgroup*, *ret*, *caller* or *'path(file)'*. Past 4096 series in a run or
	interval, the calls of further groups go into one overflow series per function.
	Needs BPF.

*-i*, *--interval*=_TIME_
	A result for each _TIME_, of 10 ms or more. A call belongs to the interval in
	which it ends, so the intervals add up to the run. Text and JSON grow by a record
	per interval, the page gets a heat map, and the Prometheus file is replaced with the
	sums so far.

*--slowest*=_N_
	List each function's _N_ slowest calls, up to 100, with task, CPU, the time when
	they began on CLOCK_MONOTONIC, and stacks; see *SLOW AND STUCK CALLS*. With *--by*,
	each is listed under its group. They are chosen in the kernel,
	where a faster call costs a comparison. Needs BPF, and is refused if the records of
	all functions and CPUs would take over 256 MB.

*--slower*=_TIME_
	Print each call that takes _TIME_ or longer, such as *50ms*, as soon as it ends:
	the local time when it began, its duration, function, task and stacks. The result
	follows at the end. The file of *-o* grows line by line, so it can be followed with
	*tail -f*, and keeps its calls if ptool is killed. Formats other than text and *json*
	take it only with *--why*, whose tail it sets. Needs BPF.

	A flood is thinned in the kernel: after the first 500, at most 100 calls a second
	are printed. Calls from 4 times _TIME_, from 16 times and so on each have such a
	budget of their own, so the worst still get through. Calls are also left out while
	the output's reader is behind. They are all counted and in the histogram, and the
	target never waits.

*--show*=_EXPR_,...
	Up to 8 values to print with each call of *--slowest* or *--slower*.

*-n*, *--use-nsec*
	Rows and statistics in nanoseconds, not in microseconds with three decimals.

*--bucket-range*=_WIDTH_
	Linear rows of this width, not powers of two. It and the next two count in
	microseconds, or in nanoseconds with *-n*, unless they have a unit. There can be up
	to 1024 rows.

*--min-latency*=_TIME_
	Where the linear rows begin; 0 by default. One row holds all faster calls.

*--max-latency*=_TIME_
	Where the linear rows end; 20 rows on by default. One row holds all slower calls.

*--hide-empty*
	Leave out the rows without calls, as *--why* does.

*--top*=_N_
	With several series, the text has the summary table and then only the first _N_ of
	them in full; the others show just their slowest calls. *0* leaves the table, and *all*
	shows every series. The default is 3 on a terminal, and *all* in a pipe or file.

# OUTPUT

The histogram has perf's 22 rows. The first is below 1 us, and each further one runs from
a power of two up to the next, so a call of 40 ms is in *32 - 64 ms*.

In the statistics, the count, total, minimum and maximum are exact, and the percentiles
are within 1%. These figures add up to the calls that began:

*count*
	The calls that were timed.

*missed*
	Those that could not be timed, such as one that interrupted ptool's own probe.

*unfinished*
	Those that had not returned when their task or the run ended.

*filtered*
	Those that *--if* left out, if there are any.

*lost events* is the number of records that function_graph's buffer dropped, and of
calls nested too deep for it. With BPF it
is the calls that the kernel skipped, where it is not known whose they were.
guarantees.md has the limits of both engines.

A last line *# cut short* says that the measuring ended early, and why.

# SLOW AND STUCK CALLS

A slow call of a kernel function has up to 32 callers in the kernel and then, after a line
*--*, those in user space. A user function has its callers there. User stacks are unwound
from a copy of their top 12 to 16 KB, and need no frame pointers. They are named even if
the process has exited since. For that ptool follows what the machine's processes map.
Calls with equal stacks are listed together, above one stack and their number; under
*--slower*, those that follow one another.

A call that is *still running* is shown with its age, and with the stacks that its thread
has now. *--slowest* ranks it by that age, from 10 ms up. *--slower* prints it once it has
run for _TIME_ and for at least a second, and again when it or the run ends; up to 100
of each function at a time. A call that *--if* will judge at its return is shown
meanwhile.

No probe sees the entry of a call that began before the run. So at the start ptool looks
at the threads of *-p*, *--tid* or *--cgroup*, with or without these options. Up to 100 that are
*already inside* a function are listed, if they still are at the end or if the function had no
calls. Their ages count from the start. Under *-e syscalls* each has the name of its system
call, except in a 32-bit task.

The kernel leaves the scheduler's functions and the sleeping locks, such as *mutex_lock*,
out of the present stack of a thread that sleeps, so a thread is not found to be already
inside those. Nor is it in a function that has ended by jumping to another, unless that is
a system call's. While a process's memory map is locked, its stuck calls have no user stack.

# EXAMPLES

recipes.md has more, by symptom.

Every call on the machine, for one second:

	ptool latency -a -T mutex_lock sleep 1

Who makes the slow reads, and from where:

	ptool latency -T vfs_read --by comm --slowest 5 -d 10s

Which files the large reads are of:

	ptool latency -T vfs_read --if 'count >= 64K' --by 'comm,path(file)' -d 10s

Every write that takes 50 ms, or hangs, all night:

	ptool latency -T vfs_write -p postgres --slower 50ms -o slow.log

A histogram for node_exporter's textfile collector:

	ptool latency -b -T vfs_read -i 10s -o /var/lib/prometheus/node-exporter/ptool.prom

# SEE ALSO

*ptool*(1), *ptool-diff*(1), *ptool-expressions*(7), *ptool-list*(1), *ptool-trace*(1)
