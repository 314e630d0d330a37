"""Finds the cases of a tier, with what each has declared."""
import fnmatch
import functools
import importlib
import re
from typing import Callable, NamedTuple

from harness import ROOT
from harness.matrix import KERNELS, MACHINES

SECONDS = 300
# A value of each= that holds one of these words, between commas or before "=", needs BPF.
BPF_WORDS = {"kprobe", "session", "bpf", "-b", "--by"}


class Case(NamedTuple):
    name: str
    call: Callable
    machines: tuple
    kernels: tuple
    also: tuple
    needs: frozenset
    everywhere: bool
    live_lists: bool
    seconds: float


def selected(name, patterns):
    return not patterns or any(fnmatch.fnmatchcase(name, f"*{word}*") for word in patterns)


def words(value):
    return tuple(value.split() if isinstance(value, str) else value)


def implied_needs(value):
    """Forced on a kernel that preempts, fentry loses calls. test_preemption.py is about that."""
    parts = set(re.split("[,=]", str(value)))
    if "fentry" in parts:
        return {"bpf", "voluntary"}
    return {"bpf"} if parts & BPF_WORDS else set()


def cases_of(module, function_name):
    function = getattr(module, function_name)
    declared = getattr(function, "declared", {})

    def setting(name, default):
        return declared.get(name, getattr(module, name.upper(), default))

    name = f"{module.__name__.partition('.test_')[2]}.{function_name.removeprefix('test_')}"
    machines, kernels = words(declared.get("machine", "duo")), words(declared.get("kernels", ()))
    also = words(declared.get("also", ()))
    needs = frozenset(words(declared.get("needs", ())) + words(getattr(module, "NEEDS", ())))
    features = {feature for kernel in KERNELS.values() for feature in kernel.features.split()}
    unknown = {*machines} - {*MACHINES} | {*kernels, *also} - {*KERNELS} | needs - features
    assert not unknown, f"{name} asks for {unknown}, which harness/matrix.py does not have"

    case = Case(name, function, machines, kernels, also, needs, setting("everywhere", False),
                setting("live_lists", False), declared.get("seconds", SECONDS))
    if "each" not in declared:
        yield case
    for value in declared.get("each", ()):
        yield case._replace(name=f"{name}:{value}", call=functools.partial(function, value),
                            needs=needs | implied_needs(value))


def in_module(tier, stem):
    module = importlib.import_module(f"{tier}.test_{stem}")
    return [case for name in list(vars(module)) if name.startswith("test_")
            for case in cases_of(module, name)]


def find(tier, patterns=()):
    return [case for path in sorted((ROOT / "tests" / tier).glob("test_*.py"))
            for case in in_module(tier, path.stem.removeprefix("test_"))
            if selected(case.name, patterns)]
