ptool-list(1)

# NAME

ptool-list - list what can be traced, and the rules for names

# SYNOPSIS

*ptool list* [_PATTERN_...]

*ptool list* _BINARY_:_GLOB_...

*ptool list --events* [_GLOB_...]

# DESCRIPTION

Prints the kernel functions that can be traced, sorted, one to a line. A
function of a module is followed by *[*_MODULE_*]*. *-T*, *-N*, *-G* and *-g*
accept each line as it is. *ptool trace -F* prints the same.

With _BINARY_:_GLOB_ it prints the functions of a program or library, for
*ptool latency -T*, or its USDT probes if no function matches. This needs no root.

With *-v*, a function comes with its prototype, from BTF or DWARF, and a tracepoint
with its fields. These are the names for *ptool-expressions*(7).

A pattern that matches nothing is an error, with exit status 125.

# OPTIONS

*-e*, *--events*
	List what *ptool latency -e* takes: the ready-made pairs, and tracepoints as
	_SYSTEM_:_NAME_. A glob may match the whole or just _NAME_. With _BINARY_,
	_BINARY_:_GLOB_ or _BINARY_:_PROVIDER_:_GLOB_, list the USDT probes of a program or
	library, which needs no root.

# KERNEL FUNCTIONS

All subcommands read a pattern in the same way. Give one pattern per option.

_NAME_
	The function, with all of its code. Letter case counts.

_GLOB_
	Each function that matches, as a series of its own. A glob takes \*, ?
	and sets such as [a-z]; see *glob*(7). Matches that cannot be traced are
	skipped, and *latency* lists them.

_PATTERN_*:mod:*_MODULE_
	Only in that module, which may be a glob. *vmlinux* is the kernel itself.
	Without _PATTERN_, all of the module. If patterns that name different
	modules match one name, each gets a series, called _NAME_ [_MODULE_].

A name may stand for more or less than one symbol:

Clones
	The compiler renames a function that it specialises or splits, as in
	_NAME_.isra.0, _NAME_.constprop.0 and _NAME_.part.0. _NAME_ means all of
	them, and *latency* counts a call that passes from _NAME_ into its .part
	once. Write a clone's whole name to get just that one.

Duplicates
	Static functions can share a name, as the copies of *m_show* do. The name
	means every copy.

Aliases
	*\_\_x64_sys_getppid* and *\_\_do_sys_getppid* are one piece of code, and
	either name traces it. Code that several patterns match is counted once,
	under the first.

ptool prints a note when one of these applies, and *-v* shows each address.

## Names that are refused

"exists but is not traceable"
	The kernel has the function, but no hook in it: it is marked notrace or
	noinstr, is written in assembly, or ran at boot and was freed.

"no such function"
	The kernel has no symbol of that name. A name that is misspelt, a function
	that is inlined everywhere and one in a module that is not loaded look the
	same. ptool suggests up to three near names.

## Functions that get a kprobe

With BPF, these are timed with a kprobe in place of fentry, and *--attach
fentry* refuses them:

- clones, duplicates, and functions with variable arguments;
- what a BPF trampoline itself calls, such as *\_\_rcu_read_lock*, on which
  fentry crashes Linux 6.1. The run's other functions then get kprobes too, or
  their trampolines would add to its count;
- what can end the calling task, such as *get_signal*, where fexit would leak
  its trampoline.

# USER FUNCTIONS

_BINARY_ is a path, or the name of a program or library: *./server*, *bash*,
*libc*, *libssl.so.3*. _FUNCTION_ is a symbol, a C++ or Rust name, or a glob.
Documentation/user-functions.md has the rules and the limits.

# LIMITS

Where the compiler inlined a function into some of its callers, those calls do
not exist, and are not counted.

Names are resolved once, at the start. A module that is loaded later is not
traced.

With *kernel.kptr_restrict=2* the kernel hides its addresses from root too.
*list* then leaves aliases out, and *latency -b* takes only plain names of
functions that have one copy. Anything else is refused, with the remedy.

# EXAMPLES

```
ptool list 'vfs_*'
ptool list -v vfs_read
ptool list ':mod:overlay'
ptool list 'libc:*alloc'
ptool list --events 'sched:*'
```

# SEE ALSO

*ptool*(1), *ptool-latency*(1), *ptool-trace*(1)
