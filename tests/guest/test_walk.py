"""The commands of Documentation/slow-reads.md lead where the page says."""
import os
import re
import shlex

from harness import ROOT, case, equal, ptool, workload

LIVE_LISTS = True
NEEDS = "bpf"


@case(machine="icount")
def test_slow_reads():
    os.symlink(workload("server"), "server")
    page = (ROOT / "Documentation" / "slow-reads.md").read_text()
    tail, why, who, inside, _, _, verdict = (
        ptool(*shlex.split(words)).stdout
        for words in re.findall(r"^\$ (?:sudo )?ptool (.*)", page, re.MULTILINE))
    assert re.search(r"16 - 32 +ms \| +10 \|", tail), tail
    assert re.search(r"by place\n.* asleep in \w*pipe_read .* called from serve\n"
                     r" +woken by server .* called from backend\n", why), why
    assert re.search(r" 1000 .* ms +vfs_read \[comm worker]", who), who
    assert re.search(r" worker\n.* worker\n +2 calls with this stack:\n +ksys_read\n", who), who
    equal(len(re.findall(r"pipe_read\(\) {\n.* schedule\(\);", inside)), 10)
    assert re.search(r"p99\.9 .* faster", verdict) and "gate: passed" in verdict, verdict
