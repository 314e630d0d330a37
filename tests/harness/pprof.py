"""What "go tool pprof" reads in a profile."""
import collections
import os
import re
import shutil

from harness import Skip, run


def pprof(*arguments: object) -> str:
    if not shutil.which("go"):
        raise Skip("go is not installed")
    done = run("go", "tool", "pprof", *arguments, env={**os.environ, "HOME": os.getcwd()})
    assert not done.stderr, done.stderr
    return done.stdout


def pprof_stacks(path: str, *options: object) -> dict[str, int]:
    """The weight of each stack, named as folded stacks would name it."""
    stacks: dict[str, int] = collections.Counter()
    for trace in re.split(r"^-+\+-+\n", pprof("-traces", "-unit=ns", *options, path),
                          flags=re.M)[1:-1]:
        found = re.fullmatch(r"(?: +comm:  (.*)\n)? *(\d+)(?:ns)?   ((?s:.*))", trace)
        assert found, trace
        comm, weight, frames = found.groups()
        names = [line.strip().replace(" (inline)", " (inlined)") for line in frames.splitlines()]
        stack = [comm, *reversed(names)] if comm else reversed(names)
        if int(weight):
            stacks[";".join(name.replace(";", ":") for name in stack)] += int(weight)
    return dict(stacks)
