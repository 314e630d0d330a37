"""What "trace" and "profile" refuse before they touch the kernel."""
from pathlib import Path

from harness import case, refused

REFUSALS = {
    "tracer": (["trace", "-t", "nop"], ["-t 'nop'", "function_graph"]),
    "graph-word": (["trace", "--graph-opts", "tail, nosleep"], ["'nosleep'", "nosleep-time"]),
    "no-depth": (["profile", "--graph-opts", "depth"], ["--graph-opts", "depth=5"]),
    "bad-depth": (["trace", "--graph-opts", "depth=-1"], ["depth=-1", "1024"]),
    "bad-threshold": (["trace", "--graph-opts", "thresh=soon"], ["thresh=soon"]),
    "bad-flag": (["trace", "--graph-opts", "tail=yes"], ["tail=yes"]),
    "func-word": (["trace", "--func-opts", "stack"], ["--func-opts", "call-graph, irq-info"]),
    "no-unit": (["trace", "--slower", "5"], ["--slower '5'", "ms"]),
    "no-durations": (["trace", "-t", "function", "--slower", "1ms"], ["--slower", "-t"]),
    "every-stack": (["trace", "-a", "-t", "function", "--func-opts", "call-graph"], ["-T"]),
    "trace-format": (["trace", "-o", "x.folded"], ["x.folded", "text, chrome"]),
    "profile-format": (["profile", "--format", "chrome"], ["chrome", "folded"]),
    "sort-key": (["profile", "-s", "slow"], ["-s 'slow'", "self"]),
    "both-kinds": (["profile", "--prog", "7", "-G", "vfs_read"], ["-G", "--prog"]),
    "no-folder": (["profile", "-o", "none/x.html"], ["none/x.html"]),
}


@case(each=REFUSALS)
def test_refused(name):
    arguments, says = REFUSALS[name]
    refused(*arguments, "touch", "ran", says=says)
    assert not Path("ran").exists()
