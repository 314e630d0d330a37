"""Completion in bash and zsh. In each line, a bar is where Tab is pressed."""
import os
import shutil
import subprocess
from pathlib import Path

from harness import case, equal, ptool, recorded, refused, shells, workload

LINES = r"""
ptool lat|ency
ptool help rec|ord
ptool record --stat-r|ead-interval
ptool record -F 99 --no-in|herit
ptool record --buffer-s|ize
ptool record -e cpu-clock,major|-faults
ptool report --itrace --show-n|r-samples
ptool report -i some|.data
ptool report --input=some|.data
ptool report -isome|.data
ptool report --format fo|lded
ptool report --format pp|rof
ptool report --symb|ols
ptool report -s comm,symo|ff
ptool diff --format fo|
ptool diff --format=j|son
ptool diff some|.data
ptool --graph-f|uncs
ptool --graph-opts noirqs,dep|th=
ptool latency --wh|y
ptool latency --attach k|probe
ptool latency -p 1,rarely|-named
ptool latency -b -T ./fau|lts
ptool latency -b -T ./faults:take_f|aults
ptool latency -bT ~/faults:take_f|aults
ptool latency --trace-funcs=libc:getpgi|d
ptool latency -T ./throws:shop::hag|gle\(int\)
ptool latency -e runq|ueue
ptool latency -e ./usdt:ord|er,
ptool latency --events=./usdt:order,./usdt:shop:shi|pped
ptool latency -T ./values:handle --if meth|od
ptool latency -T ./values:handle --by comm,request.nex|t
ptool latency -T ./values:handle --by request-\>nex|t
ptool latency -T ./values:handle --show 'name,request->next->lev|el
ptool latency -T './values:handle' --if 'ret < 0 && request->po|rt
ptool latency -T ./values:handle --if "comm == \"a b\" && request->po|rt
ptool latency -T ./values:handle --if 'comm == "a b" && cg|roup
ptool latency -T ./values:handle --by 'lo|g2(
ptool latency -T ./values:handle --by lo|g2\(
ptool trace -G ksys_pwr|ite64
ptool list libc:getpgi|d
ptool list --events ./usdt:shi|pped
ptool record -e cpu-clock:u --freq=99 md5su|m
ptool record -a cat some|.data
ptool record -a -- cat some|.data
ptool record true --stat-r|
sudo ptool latency -T ./values:handle --if 'ret < 0 && request->po|rt
sudo ptool latency -e ./usdt:order,./usdt:shi|pped
"""
BUILT_IN = {"pid", "tid", "comm", "cpu", "cgroup", "current", "str(", "path(", "sym(", "log2("}
HANDLE = "-T", f"{workload('values')}:handle"


def sleeper(name):
    return subprocess.Popen([shutil.copy("/bin/sleep", f"./{name}"), "300"])


@case(each=["bash", "zsh"])
def test_completes(shell):
    Path("some.data").touch()
    for name in "faults", "usdt", "values":
        shutil.copy(workload(name), name)
    shutil.copy(workload("user_throws"), "throws")
    sleeper("rarely-named")
    with shells.completer(shell) as complete:
        for line in LINES.strip().splitlines():
            equal(complete(line.partition("|")[0]).rstrip(":"), line.replace("|", ""))


@case(each=["bash", "zsh"])
def test_a_name_stays_text(shell):
    name = "odd$(x)'\"`y;"
    sleeper(name)
    with shells.completer(shell) as complete:
        for quote in "", "'", '"':
            word = complete(f"ptool latency -p {quote}odd").removeprefix("ptool latency -p ")
            equal(shells.expanded(shell, word), name)


def test_names_that_part_within_an_escape_stay_text():
    """The first Tab leaves half of the escape on the line, and the second must not pair with it."""
    names = ["twin\\$(x)", "twin$y"]
    for name in names:
        sleeper(name)
    with shells.completer("bash") as complete:
        for quote in "", '"':
            word = complete(f"ptool latency -p {quote}twin\t").removeprefix("ptool latency -p ")
            assert word in (f"{quote}twin", f"{quote}twin\\"), word


def test_names_of_an_expression():
    own = {"request", "name", "method", "arg.pid", "ret", "caller"}
    assert shells.offered("latency", *HANDLE, "--if", "") >= own | BUILT_IN
    equal(shells.offered("latency", "--by", "me", *HANDLE, cursor=2), {"method"})
    equal(shells.offered("latency", "--by", ""), BUILT_IN)
    equal(shells.offered("latency", "-T", "./absent:main", "--by", ""), BUILT_IN)
    equal(shells.offered("latency", *HANDLE, "--by", "arg.p"), {"pid"})
    assert shells.offered("latency", *HANDLE, "--by", "arg") >= {"arg1", "arg2"}
    members = shells.offered("latency", *HANDLE, "--by", "request->")
    assert {"next", "port"} < members and not members & BUILT_IN, members
    for text in "log2(request -> next.", "!(request->next)->", "pid>1&&request->next[0].":
        equal(shells.offered("latency", *HANDLE, "--if", text), members)
    for text in 'comm == "pi', "method->", "nothing.", "->", "))).", "64":
        equal(shells.offered("latency", *HANDLE, "--if", text), set())
    equal(shells.offered("latency", *HANDLE, "--if", "method != "), {"GET", "PUT", "DELETE"})


def test_each_end_of_a_key_has_its_own_names():
    usdt = workload("usdt")
    pair = "-e", f"{usdt}:order,{usdt}:shipped"
    equal(shells.offered("latency", *pair, "-e", "locks", "--key", "hol"),
          {"holder", "holder_comm", "holder_pid", "holder_tid"})
    equal(shells.offered("latency", *pair, "--key", "arg"), {"arg1", "arg2", "arg3", "arg4"})
    equal(shells.offered("latency", *pair, "--key", "arg1,arg"), {"arg1", "arg2"})
    equal(shells.offered("latency", *pair, "--show", "end."), {"arg1", "arg2"})


def test_listed_words_are_those_of_help():
    for subcommand, option in ("profile", "--sort"), ("trace", "--tracer"), ("trace", "--format"):
        words = shells.offered(subcommand, option, "")
        assert words and all(word in ptool(subcommand, "--help").stdout for word in words), words


def test_filters_take_the_names_in_the_recording():
    recorded.need_sampling()
    ptool("record", "-N", "-e", "page-faults:u", "-c", 1, workload("faults"), "touch=100")
    equal(shells.offered("report", "--comm", "sh,"), {"faults"})
    equal(shells.offered("report", "--dsos=fau"), {"faults"})
    equal(shells.offered("report", "--event", ""), {"page-faults:u"})
    os.rename("perf.data", "other.data")
    equal(shells.offered("report", "-S", "tou"), set())
    equal(shells.offered("report", "-S", "tou", "-i", "other.data", cursor=2), {"touch"})


def test_a_pipe_is_not_read():
    os.mkfifo("perf.data")
    equal(shells.offered("report", "--comm", ""), set())


def test_bad_requests():
    for words in [], ["0"], ["1", "latency"], ["x", "latency"]:
        refused("--complete", *words, says=["index of a word"])
