ptool-check(1)

# NAME

ptool-check - what this kernel and this user can do

# SYNOPSIS

*ptool check* [*-o* _FILE_] [*--format* *text*|*json*]

# DESCRIPTION

Prints a line for each engine and each kind of counter: *yes* and what it is
for, or *no* with the cause and the remedy. It needs no privilege; run it as the
user who will trace.

A last line says which probe *latency -b* gives a kernel function, and why.

As root it first clears what was left in tracefs by runs whose processes were
all killed. It leaves live runs and other tracers alone.

The exit status is 0 even if there are gaps. The options are in *ptool*(1).

# FEATURES

*ftrace*
	The function_graph tracer is there and free, _/run_ is writable, and there
	is memory for the default buffer. If not, *latency* moves to BPF.

*fentry*, *kprobe*, *uprobe*, *tracepoint*
	The ways in which *ptool latency* attaches BPF programs. Each is tried.

*bpf-programs*
	Loaded BPF programs can be listed and opened, for *--prog*.

*pmu*, *software*
	Hardware and software events can sample this user's tasks.

*kernel-samples*, *all-cpus*
	Samples can be taken in the kernel, and on whole CPUs.

*without-root*
	*kernel.perf_event_paranoid* lets any user sample their own command.

*intel-pt*, *intel-pt-decode*
	The CPU offers Intel PT, and this build can decode it.

*debuginfod*
	Its client can be loaded, which a static ptool lacks. No server is asked.

# JSON

*features* has an object for each name above, with *works* and, if that is
false, *reason*. *cleared_runs* is the number of killed runs that were cleared.
*default_probe* has the *kind* of that probe and the *reason*, where BPF works.

```
ptool check --format json | jq -e .features.fentry.works
```

# SEE ALSO

*ptool*(1)
