"""The stacks and the callers that ptool and perf find in a recording, in forms that compare."""
import collections
import re
from pathlib import Path

from harness import ptool
from harness.reports import folded, perf

Stack = tuple[str, ...]

# Where the tools differ in a name alone: see reports.py for the PLT. ptool names the code that a
# signal handler returns to, and perf looks one byte before it.
SPELLINGS = [(r".*@plt$|^\.plt.*|^_init$", "@plt"), (r"^__restore_rt$", "[libc.so.6]")]


def _spelled(name: str) -> str:
    for pattern, spelling in SPELLINGS:
        name = re.sub(pattern, spelling, name)
    return name


def _comparable(*stack: str) -> Stack:
    """perf 6.1 has no name for an entry of .plt.got, so that counts as other unnamed code does."""
    *callers, last = map(_spelled, stack)
    return (*callers, "[unnamed]" if last == "@plt" or last.startswith("[") else last)


def our_stacks(path: str, period: int, *options: str) -> collections.Counter[Stack]:
    """How many samples have each stack, which starts with the task's name."""
    text = ptool("report", "-i", path, "--format", "folded", *options).stdout
    found: collections.Counter[Stack] = collections.Counter()
    for stack, weight in folded(text).items():
        found[_comparable(*stack.split(";"))] += weight // period
    return found


def _perf_frame(line: str) -> str:
    match = re.fullmatch(r"\s*[0-9a-f]+ (.*) \((.*)\)", line)
    assert match, line
    symbol, binary = match.groups()
    if binary == "inlined":
        return f"{symbol} (inlined)"
    if symbol != "[unknown]":
        return symbol
    return binary if binary.startswith("[") else f"[{Path(binary).name}]"


def perf_stacks(path: str, *options: str) -> collections.Counter[Stack]:
    text = perf("script", "-f", "-i", path, "-F", "comm,ip,sym,dso", *options).stdout
    found: collections.Counter[Stack] = collections.Counter()
    for sample in text.strip("\n").split("\n\n"):
        comm, *lines = sample.splitlines()
        # perf marks a stack that it could not finish with a frame at -1.
        frames = [_perf_frame(line) for line in lines if "ffffffffffffffff" not in line]
        found[_comparable(comm.strip(), *reversed(frames))] += 1
    return found


def time_within(path: str, function: str) -> tuple[str, str]:
    """The option for both tools that keeps the samples from the first under function to the last.

    perf drops or invents callers in the loader, so a program's start and end can't be compared.
    """
    text = perf("script", "-f", "-i", path, "--ns", "--no-inline", "-F", "time,ip,sym").stdout
    times = [sample.split(":")[0].strip() for sample in text.split("\n\n")
             if function in sample.split()]
    return "--time", f"{times[0]},{times[-1]}"


def graph_lines(text: str) -> collections.Counter[str]:
    """The rows of a report and each line of their graphs, after the lines that lead to it.

    So the order of equal shares does not matter, but columns do. An address is left out, since
    perf shows that in the process and ptool that in the binary. An entry of the PLT counts as an
    address, since perf 6.1 names only some.
    """
    found: collections.Counter[str] = collections.Counter()
    path: list[tuple[int, str]] = []
    for line in re.sub(r"\b0x[0-9a-f]+|__restore_rt", "ADDRESS", text).splitlines():
        line = re.sub(r"\S*@plt|\.plt\S*|\b_init\b", "ADDRESS", line)
        if re.match(r" {1,6}\d+\.\d\d%", line):
            path = [(0, " ".join(line.split()))]
        elif match := re.fullmatch(r"([ |]+)(---|--[\d.]+%--|)([^ |].*)", line):
            indent, share, name = match.groups()
            # A branch's further frames stand 10 columns to the right of its share.
            column = len(indent) + {"": 0, "---": 3}.get(share, 10)
            while path[-1][0] > column or share and path[-1][0] == column:
                path.pop()
            path.append((column, f"{column}{share} {name}"))
        else:
            continue
        found[" / ".join(step for _, step in path)] += 1
    return found


def assert_same(ours: collections.Counter, theirs: collections.Counter) -> None:
    assert ours and ours == theirs, (f"only ptool has {(ours - theirs).most_common(5)}\n"
                                     f"only perf has {(theirs - ours).most_common(5)}")
