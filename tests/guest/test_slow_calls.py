"""latency --slower, stuck calls, and the user stacks of slow calls."""
import json
import shutil
import time
from datetime import datetime
from pathlib import Path

from harness import PTOOL, TIMEOUT, between, case, equal, ptool, run, start, wait_for, workload
from harness.latency import NANOSLEEP, READV, by_name, calls, release, timing, waiting

NEEDS = "bpf"
SLOW = workload("slow_calls")
CALLERS = ["nap", "handle", "serve"]


def lines_of(path: str) -> list[dict]:
    """The whole lines that the file has so far."""
    text = Path(path).read_text() if Path(path).exists() else ""
    return [json.loads(line) for line in text.split("\n")[:-1]]


def slow_calls_of(path: str) -> list[dict]:
    return [line["slow_call"] for line in lines_of(path) if "slow_call" in line]


def own(stack: list[str]) -> list[str]:
    """Without libc's wrapper of the system call."""
    return stack[1:] if stack[0] == "syscall" else stack


def await_reader(pid: int) -> None:
    wait_for(lambda: any("do_readv" in stack.read_text()
                         for stack in Path(f"/proc/{pid}/task").glob("*/stack")), "the reader")


@case(machine="icount")
def test_slow_calls_are_printed_with_their_callers() -> None:
    """One process calls execve after its calls. The other is the last of its container."""
    Path("box").mkdir()
    boxed = f"mount -t tmpfs none box; cp {SLOW} box/app; box/app naps 2 300"
    before = time.time()
    ptool("latency", "-T", NANOSLEEP, "--slower", "20 ms", "--slowest", 5, "-o", "slow.json",
          "sh", "-c", f"{SLOW} exec 3 30; unshare --mount sh -c '{boxed}'")
    found, measured = slow_calls_of("slow.json"), lines_of("slow.json")[-1]
    series = measured["series"][0]
    equal((calls(series), measured["thinned"]), ((55, 0, 0), 0))
    equal([call["comm"] for call in found], ["slow_calls"] * 3 + ["app"] * 2)
    for call, top in zip(found, ["naps_then_exec"] * 3 + ["naps"] * 2):
        equal((call.pop("name"), own(call["user_stack"])[:4]), (NANOSLEEP, CALLERS + [top]))
        assert "main" in call["user_stack"] and call["stack"] and "unfinished" not in call, call
        between(datetime.fromisoformat(call["wall_time"]).timestamp(), before, time.time())
    slowest = sorted(series["slowest"], key=lambda call: call["time_ns"])
    for call in found + slowest:
        del call["wall_time"]
    equal(slowest, found)
    ptool("diff", "slow.json", "slow.json")


@case(machine="icount", needs="x86")
def test_text_folds_the_stacks_of_a_user_function() -> None:
    """Another tracer has replaced a return address that is on the way."""
    shutil.copy(SLOW, "app")
    offset = next(line.split()[0] for line in run("nm", "app").stdout.splitlines()
                  if line.endswith(" serve"))
    events, switch = (Path("/sys/kernel/tracing", name)
                      for name in ("uprobe_events", "events/uprobes/other/enable"))
    events.write_text(f"r:other {Path('app').resolve()}:0x{offset}\n")
    try:
        switch.write_text("1")
        text = ptool("latency", "-T", "./app:nap", "--slower", "20ms", "--slowest", 3, "./app",
                     "naps", 3, 30).stdout
    finally:
        switch.write_text("0")
        events.write_text("")
    lines = [line.strip() for line in text.splitlines()]
    equal(lines[1:4], ["handle", "serve", "naps"])
    equal((text.count(" app pid "), lines.count("handle")), (3, 2))
    assert "the same stack, 3 calls in a row" in lines, text
    equal(lines[lines.index("3 calls with this stack:") + 1], "handle")


@case(machine="icount")
def test_a_flood_is_thinned_and_counted() -> None:
    ptool("latency", "-T", NANOSLEEP, "--slower", "1ns", "-o", "slow.json",
          SLOW, "flood", 20000, 50)
    *lines, measured = lines_of("slow.json")
    equal(measured["series"][0]["count"], 20001)
    equal(len(lines) + measured["thinned"], 20001)
    between(len(lines), 500, 1500)
    assert lines[-1]["slow_call"]["duration_ns"] >= 50_000_000, "the slowest call was left out"
    equal(sum(line.get("thinned", 0) for line in lines), measured["thinned"])


@case(also=["6.1", "arm64"])
def test_stuck_calls_are_shown_while_they_are_stuck() -> None:
    target = waiting(SLOW, "stuck")
    await_reader(target.pid)
    user = ["fetch", "spin", "leave"]
    tracer = start(PTOOL, "latency", "-p", "slow_calls", "--slower", "100ms", "--slowest", 2,
                   *timing(READV, *(f"{SLOW}:{name}" for name in user)), "-o", "slow.json")
    wait_for(lambda: Path("slow.json").exists() or tracer.poll() is not None, "the start")
    target.stdin.write("\n")
    target.stdin.flush()
    expected = {(READV, "early_reader", True), (READV, "late_reader", False),
                ("fetch", "early_reader", True), ("fetch", "late_reader", False),
                ("spin", "spinner", False)}

    def summary(found: list[dict]) -> set[tuple[str, str, bool]]:
        for call in found:
            assert call["unfinished"] and call["pid"] == target.pid, call
            assert len(call["user_stack"]) > 2, call
        return {(call["name"].rpartition(":")[2], own(call["user_stack"])[1],
                 call.get("began_earlier", False)) for call in found}

    wait_for(lambda: len(slow_calls_of("slow.json")) >= len(expected) or tracer.poll() is not None,
             "the stuck calls")
    found = slow_calls_of("slow.json")
    assert tracer.poll() is None, tracer.stderr.read()
    tracer.terminate()
    equal(tracer.wait(TIMEOUT), 0)
    release(target)
    equal(summary(found), expected)
    for call in found:
        assert call["duration_ns"] >= 10**9, call
        assert "spin" in call["stack"] or "do_readv" in call["stack"], call
    measured = lines_of("slow.json")[-1]
    equal(calls(by_name(measured)[READV]), (0, 0, 1))
    equal(summary(measured["already_inside"] + [{**call, "name": series["name"]}
                                                for series in measured["series"]
                                                for call in series["slowest"]]), expected)


def test_a_target_that_is_already_inside_is_not_idle() -> None:
    target = waiting(SLOW, "stuck")
    await_reader(target.pid)
    for options in ["-T", READV], ["-T", f"{SLOW}:fetch"]:
        text = ptool("latency", "-p", target.pid, "-d", "50ms", *options).stdout
        assert "no calls" not in text and "already inside" in text, text
        equal((text.count("and still running"), text.count("  do_readv\n")), (1, 1))
    assert " early_reader\n" in text, text
