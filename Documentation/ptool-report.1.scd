ptool-report(1)

# NAME

ptool-report - show the samples and counter readings in a perf.data file

# SYNOPSIS

*ptool report* [*-i* _FILE_] [*-n*] [*--sort* _KEYS_] [*--socket*] [*-I* _MS_]
\[*--children*] [*-g* _ORDER_] [_FILTER_...] [*--itrace*[=_LETTERS_]] [*-o* _FILE_]

*ptool report* [*-i* _FILE_] *-D*

# DESCRIPTION

Reads what *ptool-record*(1) or *perf record* wrote: files and pipes, with or
without zstd, from 32-bit and 64-bit machines. It prints the table of
*perf report --stdio --no-children -g none* for each event, and then the total
of each counter. Overhead is a row's share of the event's period. The events of
a group share a table, with a column each.

The formats are text, json, html, folded and pprof; see *-o* and *--format* in
*ptool*(1). The page has a flame graph and the table for each event. A stack
opens with the task's name and weighs its period, and a frame with no symbol
shows as [_BINARY_]. Documentation/json.md lists the JSON keys.

# OPTIONS

*-i*, *--input*=_FILE_
	The recording, which may be a folder of perf's *--threads* or *--kcore*,
	or *-* for stdin. The default is stdin if that is a pipe
	with something in it, else *perf.data*. While a pipe is read, the first
	Ctrl-C ends only its writer, so that the result is still printed.

*-s*, *--sort*=_KEYS_
	What tells rows apart, and the order of the columns: a list of *comm*,
	*pid*, *dso*, *sym*, *symoff*, *cpu* and *socket*. The default is
	*comm,dso,sym*. As in perf, *pid* is the thread, and two functions of
	one name are two rows. *symoff* gives a row per instruction.

*-n*, *--show-nr-samples*
	Show each row's number of samples.

*--socket*
	Give a *# Socket:* section of the profile for each socket, whose shares
	add up to 100%, and then the counters' totals for each. In JSON and on
	the page, rows gain a socket. Socket -1 holds what has no CPU in the
	file: perf records the CPU of a command only under *--sample-cpu*.

*-I*, *--interval*=_MS_
	In place of the profile, give a row per interval: when it began, each
	counter's rate per second, and the top three symbols. With *--socket*
	there is a row per interval and socket. A unit is accepted, from *1us*
	to *24h*. A reading is spread evenly over the time since the one before
	it, so intervals shorter than that show no more detail. Times count from
	the first sample or reading. A line gives that moment on CLOCK_MONOTONIC
	if the file uses that clock, as ptool's do unless they hold Intel PT.

*--event*=_NAME_
	The event that *-I* and folded stacks show, and that the page and pprof
	open with. The default is the first that has samples; under *--itrace*, the
	first synthesised one.

*--itrace*[=_LETTERS_]
	Synthesise samples from an Intel PT trace: *y* cycles, *i* instructions,
	an interval such as *100i*, *10us* or *0ns*, *A* approximate, *e* list
	errors, *g* call chains. After *y* or *i* the interval is 100 us unless
	given; with neither, both events are sampled at every instruction. A
	file with a trace and no *--itrace* gives *iy0nsg*. The events are marked
	as synthesised, and with both each row has its instructions per cycle.
	Documentation/intel-pt.md says what the cycles can and cannot resolve.

*-D*, *--dump-raw-trace*
	List the records in the order of the file, one per line, with their
	offsets. Times are on the file's clock. A reading has its time, CPU,
	event and value.

*--stdio*, *-f*, *--force*
	Accepted, so that perf's command lines work. They change nothing.

# CALLERS

These need a recording with call chains. As in perf, either of *--children* and
*-g* brings the other, unless *-g none* or *--no-children* is given.

*--children*, *--no-children*
	Count each sample for every row in its stack, once however often the
	stack passes through that row. _Children_ is that share, and orders the
	rows; _Self_ is the row's own. JSON and the page have it too.

*-g*, *--call-graph*[=_ORDER_[,_PERCENT_]]
	In text, draw a graph under each row. *caller* starts at the outer end of
	the stacks and leads to what the row calls; *callee* starts at the inner
	end and leads to who called it; *none* draws nothing. The default is
	*caller*, or *callee* with *--no-children*. A branch with less than
	_PERCENT_ of the event, 0.5 by default, is left out. As in perf, a row's
	own samples bring their whole stacks. perf's words *graph*, *function*
	and *percent* are accepted. The value may be the next argument.

*--inline*, *--no-inline*
	Where a binary or its debug file has DWARF, each function that the
	compiler inlined is a frame of its own, named _NAME_ *(inlined)*, in
	every format. Its samples stay the _Self_ of the function that holds it.
	*--no-inline* leaves these frames out, and saves reading the DWARF.

A recording made with *--call-graph dwarf*, by ptool or by perf, has a copy of
the top of each sample's user stack. It is unwound by *.eh_frame* or
*.debug_frame*, through signal handlers and the vDSO, and by frame pointers
through code that has neither, such as a JIT's. That needs the recorded
binaries, and a 64-bit x86 or arm64 task. A stack ends where its copy does, or
after 127 frames: if stacks don't reach *main*, record with a larger size.

# FILTERS

Each takes a list with commas, and can be repeated. A sample must pass all that
are given. As in perf, shares stay those of the whole event, except under
*--time*. Counters are filtered only by *--time*.

*-c*, *--comm*=_NAMES_, *--comms*=_NAMES_
	Only the tasks with these names.

*--pid*=_IDS_, *--tid*=_IDS_
	Only these processes, with all their threads; or only these threads.

*-d*, *--dsos*=_NAMES_
	Only code in these binaries. Of a path, the last part counts.

*-S*, *--symbols*=_NAMES_
	Only these functions, named as the report shows them. A name also stands
	for its versions, such as _NAME_*@@GLIBC_2.17*, and its inlined copies.

	These two choose rows. Stacks in other formats are those of the samples
	that count in a row: in the function itself, or with *--children*
	anywhere below it.

*--time*=_START_,_STOP_
	Only samples and readings in this time, which includes its ends. They
	are seconds on the file's clock, as *-D* shows them, and either may be
	left out. Spaces divide several ranges. *0%-10%* and *10%/2* are the
	first and the second tenth of the time from the first sample to the
	last; they need a file, which is read twice. An Intel PT trace can't be
	cut.

# SYMBOLS

_Documentation/symbols.md_ says where binaries and their symbols are found, also after a
rebuild, in a container and for generated code. C++ and Rust names are demangled. An
address with no symbol is a row of its own, and shows its offset in the binary.

A binary or kernel of which only another build is found gives no symbols, and is
named on stderr and in the result. Where the recording has no build id, as in
perf's pipes, the same holds for a file that was changed afterwards or is another
inode. Binaries that are missing are named too: five of them, or all with *-v*.

# COUNTERS

A counter is an event recorded with the *N* modifier. Text shows its total in
its unit; JSON has the count, with the scale and unit beside it. One that took
turns on the hardware is scaled up to the whole time, and marked as an estimate.

# DAMAGED FILES

A truncated or damaged file gives all that comes before the damage, and a note
with the byte at which it broke. The exit status is then 0, or 125 if nothing
was left to show. A file whose recorder was killed is read to its end. If that
was perf, the file lacks event names, sockets and build ids.

Under *-I*, a sample or reading whose time lies more than a day and a thousand
intervals from its neighbours counts as damage too, and only it is left out.

# LIMITS

Memory follows the number of rows, stacks and live tasks, and not the size of
the file. Samples that wait for older records, and trace data from a pipe, go to
a nameless file in *$TMPDIR*. A report has at most a million interval rows, and
the recorded tasks at most a hundred million mappings at once, or four million
that were replaced. Binaries, and a file with copies of stacks, are mapped: if one
is truncated while it is read, the report ends with status 125.

Of stacks recorded with perf's *--call-graph lbr*, only the kernel's part
shows. Files in the other byte order are refused.

# EXAMPLES

A flame graph and a profile for pprof, of a program without frame pointers; and
who calls *malloc*:

```
ptool record --call-graph dwarf ./server
ptool report -o flame.html
ptool report -o cpu.pb.gz
ptool report -g callee -S malloc
```

*ptool-record*(1) has examples with counters.

# SEE ALSO

*ptool*(1), *ptool-record*(1), *perf-report*(1)
