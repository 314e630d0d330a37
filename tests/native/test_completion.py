"""Completion in bash and zsh. In each line, a bar is where Tab is pressed."""
import shutil
from pathlib import Path

from harness import case, equal, shells, workload

LINES = """
ptool lat|ency
ptool help rec|ord
ptool record --stat-r|ead-interval
ptool record -F 99 --no-in|herit
ptool record --buffer-s|ize
ptool report --itrace --show-n|r-samples
ptool report -i some|.data
ptool report --input=some|.data
ptool report --format fo|lded
ptool diff --format fo|
ptool diff --format=j|son
ptool diff some|.data
ptool --graph-f|uncs
ptool latency --attach k|probe
ptool latency -b -T ./faults:take_f|aults
ptool latency --trace-funcs=libc:getpgi|d
ptool trace -G ksys_pwr|ite64
ptool list libc:getpgi|d
ptool record -e cpu-clock:u --freq=99 md5su|m
ptool record -a cat some|.data
ptool record true --stat-r|
"""


@case(each=["bash", "zsh"])
def test_completes(shell):
    Path("some.data").touch()
    shutil.copy(workload("faults"), "faults")
    with shells.completer(shell) as complete:
        for line in LINES.strip().splitlines():
            equal(complete(line.partition("|")[0]).rstrip("="), line.replace("|", ""))
