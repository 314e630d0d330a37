ptool(1)

# NAME

ptool - how long a function takes, and why the slow calls are slow

# SYNOPSIS

*ptool* _SUBCOMMAND_ [_OPTION_...] [_COMMAND_...]

*ptool help* [_SUBCOMMAND_]

*ptool --version*

# DESCRIPTION

ptool traces and profiles a live Linux machine. It accounts for every call: one
that can't be timed is counted as such. It undoes each change to the kernel,
even after SIGKILL, and leaves other tracers' settings alone.

```
sudo ptool latency -a -T mutex_lock sleep 1
```

_Documentation/recipes.md_ goes from a symptom to a command.

*ptool-trace*(1)
	The kernel's call graph. It is the default: *ptool -G vfs_read ls* is
	*ptool trace -G vfs_read ls*.

*ptool-latency*(1)
	A histogram and percentiles of kernel functions, user functions, pairs of
	events or BPF programs, and why the slow calls are slow.

*ptool-profile*(1), *ptool-profile-prog*(1)
	A table of time per kernel function, or of counters per BPF program.

*ptool-record*(1), *ptool-report*(1)
	Samples and counter readings in perf.data, and cycles from Intel PT.

*ptool-diff*(1)
	Compares two saved results, and gates on the change.

*ptool-list*(1)
	What can be traced.

*ptool-check*(1)
	What this kernel and this user can do, and the remedy for each gap.

*trace*, *latency* and *profile* need root, but see *ptool-latency*(1). Results go to
stdout, and notes and errors to stderr. What can be checked is checked before the command starts.

*--version* prints the release, and a line for each optional part that this build lacks.

# WHAT TO MEASURE

*trace*, *latency*, *profile* and *record* take these options.

_COMMAND_...
	Run it and measure it, with all its threads and children, from its execve
	to its exit. It starts at the first word that is not an option, so its own
	options need no *--*. With *-p*, *--tid*, *-a* or *-C* it only sets how
	long the run lasts.

*-p*, *--pid*=_PIDS_
	Running processes, separated by commas or white space: all their threads,
	later ones too, and their later children. The run ends when the listed
	tasks have exited. Ids are those of ptool's pid namespace, which must be the
	one that _/proc_ shows. A name, such as *nginx*, stands for all the processes
	that have it at the start, as *ps -e* shows it or as their program's file is
	called. A path stands for those that run that program.

*--tid*=_TIDS_
	Just these threads. One that gives up its id in execve no longer keeps the
	run going.

*--no-inherit*
	Leave child processes out. Threads stay in.

*--inherit*
	Follow child processes, which is the default.

*-a*, *--all-cpus*
	Every task but ptool's own. It is implied when there is no command, *-p*
	or *--tid*, and contradicts the last two.

*-C*, *--cpu*=_CPUS_
	Every task on these CPUs, such as *0,2-3*; with *-p* or *--tid*, those
	tasks there. A call belongs to the CPU on which it began.

*--cgroup*=_PATH_
	Of those tasks, only the calls that begin in this cgroup or below it. _PATH_ is as
	in /proc/_PID_/cgroup, or a folder of the mounted cgroup2 hierarchy; version 1 does
	not work. *record* lacks it, and *latency* uses BPF for it.

	*trace* and *profile* follow the tasks that move in and out. The kernel still records
	those outside, so add *-p* or *-T* on a busy machine. A process that is started
	straight into another cgroup, and exits before ptool has read its first record,
	counts with its parent. They refuse it inside a pid or cgroup namespace.

*-D*, *--delay*=_MS_
	Start the command at once, and measuring _MS_ milliseconds later.

*-d*, *--duration*=_TIME_
	Stop after measuring for _TIME_, such as *500ms* or *10s*. A bare number
	is seconds.

A run also ends at SIGINT, SIGTERM, SIGQUIT or SIGHUP (except under *nohup*),
and still gives its result. It ends quietly when the reader of its output goes
away. A command that is still running then gets that signal, or else SIGTERM,
as do its descendants; SIGKILL follows after 5 seconds. Ctrl-C reaches them just
once. After a signal during set-up, the command is not started.

# OTHER SHARED OPTIONS

Each subcommand's *--help* says which of these it has.

*-m*, *--buffer-size*=_SIZE_
	The ring buffer of each CPU, from *8K* to *4G*. A thread on each CPU
	empties it, into memory and then into up to 4G of files in *TMPDIR*. Events
	that don't fit are counted, in the result and on stderr.

*-o*, *--output*=_FILE_
	Where the result goes; *-* is stdout, the default. Without *--format* the
	extension decides: *.json*, *.html*, *.folded*, *.pb.gz*, *.prom*, or else
	text. The file appears whole or not at all, so an older one survives a failure.
	Only perf.data and the text or JSON of *latency -i* and *--slower* grow, by whole
	records, and the text of *trace*, as it happens.

*--format*=_FORMAT_
	*text*, *json*, *html*, *folded*, *pprof*, *chrome* or *prometheus*, as
	far as the subcommand writes it.

*-v*, *--verbose*
	Say what was resolved and attached, and show libbpf's log.

*-h*, *--help*
	List the subcommand's options.

Times take the units *ns*, *us*, *ms*, *s*, *m* and *h*, and sizes *K*, *M* and
*G*, which are powers of 1024. Fractions such as *1.5s* work, and the case of a
unit does not matter.

# TIMES

Every point in time is on CLOCK_MONOTONIC: in the text and the timeline of *trace*, for
a slow call of *latency*, and where an interval *began at*. That is also the clock of
*journalctl -o short-monotonic*, but not that of *dmesg*, which can be some way off.
Recordings use it too, but for those with Intel PT; see *ptool-record*(1).

# COMPLETION

In bash and zsh, Tab completes subcommands, options and their values: functions, events,
process names, and for the filters of *report* the names in its file. Within an
expression it offers what the line's *-T* and *-e* have: parameters, fields, built-in
names, members after *->* or *.*, and enumerators after *==*. Open a quote before typing
*->*, which the shell would take for a redirection.

Tab runs as you, even on a line that starts with *sudo*. Without root it offers no fields of
tracepoints, and takes kernel functions and tracepoints from _/proc/kallsyms_, so some of
them cannot be traced.

# EXIT STATUS

As with *env*(1), it is the command's own, or 128 + _N_ if signal _N_ ended the
command. Otherwise:

*0*
	There was no command, or ptool ended it because the run was over.

*1*
	The gate of *diff --fail-if* tripped.

*125*
	ptool failed, or was used wrongly. Or the run was cut short, because
	something interfered with the measuring: the result then has what was measured
	until then, and a command has run to its end.

*126*
	The command can't be run.

*127*
	The command was not found, or the first word is neither a subcommand nor
	a program.

# ENVIRONMENT

*NO_COLOR*, *TERM*
	Colour, the live counter and the progress of slow steps appear only on a terminal, and not if
	*NO_COLOR* has a value or *TERM* is *dumb*.

*PATH*
	Where the command, and the program of a user function, are looked for.

*LD_LIBRARY_PATH*, *LD_PRELOAD*
	Used as the loader does, to find the library of a user function.

*DEBUGINFOD_URLS*
	The debuginfod servers to ask for symbols that are not on this machine; see
	_Documentation/symbols.md_. Without it, ptool asks none.

*TMPDIR*
	Where nameless files hold what is too large for memory. The default is
	_/tmp_.

# FILES

_/run/ptool_
	The locks and the journal of changes to tracefs. If every ptool process is
	killed at once, the next run or *ptool check* undoes the changes from it.

_~/.debug_
	perf's cache of binaries by build id, which *record* adds to.

_share/doc/ptool_, under the installation's prefix
	The README, and the pages that these manuals cite as _Documentation/_.

# SEE ALSO

*ptool-expressions*(7), *perf*(1), *bpftool*(8)
