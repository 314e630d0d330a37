ptool-diff(1)

# NAME

ptool-diff - compare two saved results, and gate on the change

# SYNOPSIS

*ptool diff* [*--fail-if* _RULE_]... [*-o* _FILE_] _OLD.json_ _NEW.json_

# DESCRIPTION

*diff* shows how each figure changed between two JSON results of *latency*, or
two of *profile*, and whether noise could explain the change. It needs no
privileges. Either file can be *-*, for stdin.

```
ptool latency -b -T vfs_read --repeat 5 -o old.json ./bench
ptool latency -b -T vfs_read --repeat 5 -o new.json ./bench
ptool diff old.json new.json --fail-if 'p99>+10%'
```

The figures are *count*, *total*, *avg*, *min*, *p50*, *p90*, *p99*, *p99.9*,
*max*, and for a profile *self*. Each is taken from every run on its own. OLD and
NEW are its means across runs, and the 95% interval is Welch's interval of their
difference, as a percentage of OLD. A percentile's interval is wider by the
resolution of its buckets, at most 1.6% each way.

The verdict is *slower* or *faster* (*more* or *fewer* for the count) if the
interval excludes zero, and else *inconclusive*. If either file has a single run,
*diff* says that it can't judge noise, and every verdict is *inconclusive*.

## Causes

If both results were measured with *latency --why*, each series also gets the time per
call of each cause, for all calls, the typical ones and the tail. These are judged as the
figures are. A line for each of the three then says which cause grew by the most time,
among those whose growth is beyond noise; with a single run, among all:

```
  grew most in the tail: asleep, +20.0 ms per call
```

Each run has its own tail. It is the calls past *--slower* if all runs had the same time
for that, and else the slowest 1%. Places are not compared.

## Runs

A result of *--repeat* holds several runs. So does a file of results joined with
*cat*(1), which is how to repeat a profile, or to alternate old and new runs on a
machine that drifts. The intervals of *-i* output are added up into one run.

## Series

Series are paired by name, and by their values if both results have the same terms
of *--by*. Other groups are added up first, and so are pids and tids, which differ
from run to run. So are BPF programs of one name. If each result holds user
functions of just one binary, they are paired even if the two paths differ, and
are shown under the old path.

# OPTIONS

*--fail-if*=_RULE_
	Exit 1 if the change in any paired series is past a bound and beyond noise.
	_RULE_ is a figure, then *>*, *>=*, *<* or *<=*, then a signed change: a
	percentage of the old value, a time, or for the count a number. Examples
	are *'p99>+10%'*, *'avg>+5us'* and *'count<-1%'*. Quote it for the shell.
	Repeat the option, or separate rules with commas, to give several.

	A change is beyond noise if its interval excludes zero. A rule that demands
	a gain, such as *'p50>-10%'*, trips if the whole interval is past the bound.
	With a single run on either side, the bound alone decides.

*-o*, *--output*=_FILE_
	Write to _FILE_ instead of stdout, as JSON if its name ends in _.json_.

*--format*=_FORMAT_
	*text* or *json*.

Whatever the rules are, the gate also fails if:

- a result, or one of its runs, has no timed call;
- a result has lost events or missed calls, which may have been the slow ones;
- a result was cut short;
- no series has calls in both results;
- an ungrouped series of *latency* has calls in every old run, and none in NEW.

Unfinished calls are shown, and do not fail the gate.

# EXIT STATUS

0 if the gate passed or there is none, and 1 if it failed. 125 for bad usage, and
for a file that is damaged, not ptool's, or of a newer format version. A file is
damaged if it is not whole JSON, lacks a key, or has counts or percentiles that
contradict its buckets. Re-indenting, CRLF and a byte order mark do no harm.

# LIMITS

The interval covers the noise between runs in one file. It cannot see what
differed between the two measurements, such as another machine, load or engine.

Each interval stands alone, so about one unchanged figure in twenty gets a
verdict by chance. Gate on few figures, with a bound that matters.

Results of *report*, and the counters of *profile --prog*, are refused.

# SEE ALSO

*ptool*(1), *ptool-latency*(1), *ptool-profile*(1)
