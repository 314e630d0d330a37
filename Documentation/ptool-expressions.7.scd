ptool-expressions(7)

# NAME

ptool-expressions - the language of --if, --by, --show and --key

# SYNOPSIS

```
ptool latency -T vfs_read --if 'count >= 64K' --by 'comm,path(file)'
ptool latency -T 'may_*' --if 'ret < 0' --by ret,caller -p 1234
ptool latency -T ./server:handle --by 'str(arg2)' --why
ptool latency -T vfs_write --slower 50ms --show 'path(file),count,ret'
```

# DESCRIPTION

An expression names something about a call: an argument, the result, the task.
It is written as in C, and evaluated in the kernel, on every kind of probe but
*--prog*. No compiler is needed. *ptool list -v* _FUNCTION_ shows the names that exist.

A wrong expression ends ptool with status 125 before the command starts, with
carets under the fault. A function that only a glob matched, and that the
expression does not fit, is skipped and listed.

# NAMES

_PARAMETER_, *arg1*, *arg2*, ...
	A function's parameter, by name or by position; a tracepoint's field; a USDT
	probe's argument.

*ret*
	A function's result.

*pid*, *tid*, *comm*, *cpu*, *cgroup*
	The task's process, thread, name, CPU and cgroup.

*current*
	The task's *struct task_struct*.

*caller*
	The function that the call returns to. Events have none. After a tail call it
	is the caller of the function that jumped, and may be unreadable if that has a
	probe too.

*arg.*_NAME_
	A parameter or field that has the name of a built-in, as in *arg.pid*.

*end.*_NAME_
	In a pair, a field of the second event. If the first has no field of that
	name, *end.* can be left out.

Everything is read when the call begins, since it may be freed by the return.
Only *ret*, *end.*_NAME_, a kernel function's *caller*, and memory that is found
through these are read when it ends. An array of the first event is gone by then,
so its index or length cannot be one of them.

## Kernel functions

Names and types come from the BTF of the kernel and of its modules. Where BTF
lacks the function, or several of its name differ, *arg1* to *arg6* and *ret* are
the plain registers, as signed 64-bit numbers. An *int* fills only half of one, so
0xfffff001 to 0xffffffff count as -4095 to -1, and *ret < 0* finds errors of either
width. A cast, as in *(int)arg2* or *(long)ret*, says which it is.

A clone, such as _NAME_.isra.0 or _NAME_.part.0, may take other parameters than
its source says, so they and its result are never read. If the function also
exists under its own name, that is timed, and the clones are listed as skipped.
Otherwise it is refused.

## User functions

Names, types and enumerators come from DWARF, in the file or its debug file.
Without it there are the plain registers, as above. A function that has a clone is refused.

Floating-point numbers and structs that are passed by value can't be read.
Parameters after such a struct can only where DWARF names their register. The
same holds for all parameters in Go and Rust, where *arg1* to *arg6* are always
the registers that their conventions pass arguments in. A Go string takes two:
*str(arg1, arg2)*. Go's assembly, and programs from before Go 1.18, are refused.

# MEMBERS AND FUNCTIONS

_P_*->*_MEMBER_, _S_*.*_MEMBER_, _A_*[*_N_*]*
	As in C, with bit-fields and anonymous unions. *.* and *->* are
	interchangeable. An array of characters is a text.

*str(*_P_*)*, *str(*_P_*,* _N_*)*
	The string at an address, or at most _N_ bytes of it. An address that belongs
	to a system call's event or to a user function is read as the task's, and
	any other as the task's or the kernel's, whichever it is.

*path(*_P_*)*
	The path of a *struct file* or *struct path*, across mounts, as the task sees
	it in _/proc/self/fd_: *pipe:[*_INODE_*]* for a pipe, and with *(deleted)* after a
	file that is gone. That of a *struct dentry* starts at its file system's root.

*sym(*_P_*)*
	The function or variable at an address, as in *sym(file->f_op)*.

*log2(*_N_*)*
	The highest bit that is set, for classes of sizes: 12 for 4096 to 8191. For
	a number that is not above 0, it is -1.

*(*_TYPE_*)*_N_
	A cast to an integer type, such as *int*, *unsigned long* or *u8*.

# CONSTANTS

*4096*, *0x10*, *0644*, *64K* (also *M* and *G*), *"text"*, *'c'*, error numbers such as
*-EPERM*, and enumerators such as *REQ_OP_WRITE*. Macros, such as *O_CREAT*, leave no
trace in BTF: write their numbers.

# OPERATORS

From the tightest to the loosest:

[[ *! -*
:[ not; minus
|  *< <= > >=*
:  the order of numbers
|  *== != ~*
:  equality of numbers or texts; whether a text matches a glob
|  *&*
:  the bits that both have
|  *&&*
:  and
|  *||*
:  or

Numbers are ordered by their values, whatever their types, so an unsigned one is
never below 0. A pointer from -4095 to -1 is an error, and is below 0. As in C, an
unsigned number with all its bits set equals -1.

A glob takes \*, ? and sets such as [a-z]; see *glob*(7). A star matches slashes
too. A *char* pointer that is compared with a text stands for its string.

In the kernel, *caller* and *sym()* can be compared with a name or a glob. A
program's symbols can only be grouped by and shown. *cgroup* can be compared with a path, as in
*cgroup ~ "/system.slice/\*"*, except where the call's task is not the current one.

*flags & 1 == 1* and *1 < n < 5* are refused, since C would not do what they say.

# VALUES

An enum prints by name, a pointer in hexadecimal, and a signed or pointer result
from -4095 to -1 as an error, such as *-EISDIR*. A condition is 0 or 1. In JSON a
number is a number, and the rest are strings; so is a number from 2^63 up, in
hexadecimal.

A value that can't be read is *(unreadable)*. It forms a group, and a comparison
with it is false, even with *!=*. That is the fate of a member behind a null
pointer, of the result of a call that never returned, and of user memory that is
not present, such as a string constant that the program has not touched yet.

A text is cut at 256 bytes: a string at its end and a path at its start, marked by
*...* there. A text that was cut equals no constant, and a glob sees what is left.
Neither sees the marks.

# COUNTING

The calls that *--if* leaves out count as *filtered*. Under *--by*, those of a function
are one series whose values are all *(filtered)*; text gives just their number.

Conditions that *&&* joins are each tried as soon as they can be, and a call that
is left out at its entry is not timed. One that fails to return before the rest can
be tried is *unfinished*.

What is evaluated at the entry comes before the clock is read. With *--if*, a kernel
function's return reads the clock only after it has found its call, which adds some
tens of instructions to each duration.

# LIMITS

An option has at most 1024 bytes, and 256 names, constants and operators. Brackets
and prefix operators nest 16 deep. *--by* takes 4 terms and *--show* 8. A glob has at
most 63 characters besides its stars, and a name's glob may match in 512 places.

An open call holds its texts, and whatever else does not fit in 13 bytes, in one of
up to 32,768 blocks, which take at most 32 MB. A call that finds none is *missed*.
Groups with such values are told apart by a 64-bit hash, with a key that is new in
each run.

*path()* takes no lock, so a rename at that moment can give a mix of two paths.

# SEE ALSO

*ptool-latency*(1), *ptool-list*(1)
