"""ptool report on perf's other ways of writing a recording: folders, deferred chains, old forms."""
import os
import struct
from pathlib import Path

from harness import case, equal, ptool, refused, workload
from harness import made_up
from harness.made_up import (CONTEXT_DEFERRED, CONTEXT_KERNEL, EVENT_TYPE, KERNEL_TEXT, MS, MadeUp,
                             one_event, padded)
from harness.reports import assert_same_as_perf, folded, perf_record, report, table


def samples_by(path, *keys):
    found = report(path, "--sort", ",".join(keys))
    equal(found["stderr"], "")
    return {key: samples for key, (samples, _) in table(found["events"][0], *keys).items()}


@case(each=("plain", "compressed"))
def test_folder_of_perfs_threads(form):
    path = perf_record("--threads", "-e", "cpu-clock:u", "-c", 500000,
                       *["-z"] * (form == "compressed"), workload("hotspots"), 15)
    found = assert_same_as_perf(path, "comm", "dso", "sym")
    assert found["events"][0]["samples"] > 100 and "damage" not in found
    equal(ptool("report", "-D").stdout.count("RECORD_SAMPLE"), found["events"][0]["samples"])
    refused("report", "-i", f"{path}/data", says=["name the folder"])


def test_files_of_a_folder_are_merged_by_time():
    """A task is renamed on one CPU, and sampled on the other, every 7 ms."""
    os.mkdir("folder")
    refused("report", "-i", "folder", says=["not one that perf record made"])
    head, sampled, renamed = one_event(), MadeUp(), MadeUp()
    head.comm(5, "first")
    head.write("folder/data")
    for step in range(1, 101):
        renamed.comm(5, f"name{step}", 7 * MS * step)
        sampled.sample(5, 0x1000, 7 * MS * step + 1)
    for index, part in enumerate((sampled, MadeUp(), renamed)):
        Path(f"folder/data.{index}").write_bytes(b"".join(part.records))
    equal(samples_by("folder", "comm"), {(f"name{step}",): 1 for step in range(1, 101)})

    Path("folder/data.2").write_bytes(b"".join(renamed.records[:10]) + bytes(8))
    found = report("folder", "--sort", "comm")
    equal(table(found["events"][0], "comm")["name10", ][0], 91)
    assert "in data.2: no record starts here" in found["stderr"], found["stderr"]


def test_deferred_call_chains():
    file = one_event()
    file.comm(5, "task")
    file.ksymbol(KERNEL_TEXT, 0x10, "in_kernel", time=1)
    for page, name in enumerate(("inner", "outer", "other"), 1):
        file.map(5, page << 12, 0x1000, f"/no/such/{name}")

    def sample(cookie, time, period):
        file.sample(5, KERNEL_TEXT, time * MS, period,
                    chain=(CONTEXT_KERNEL, KERNEL_TEXT, CONTEXT_DEFERRED, cookie))

    def chain(cookie, time, *addresses):
        file.deferred_chain(5, cookie, time * MS, *addresses)

    # The task moved, and the ring with the chain was drained first.
    chain(0x1001, 3, 0x1010, 0x2010)
    sample(0x1001, 1, period=1)
    sample(0x1001, 2, period=2)
    # The chain of one call is lost, and the next call sleeps through many rounds.
    sample(0x1002, 4, period=10)
    sample(0x1003, 5, period=100)
    for second in range(1, 9):
        file.round()
        file.comm(6, "bystander", 1000 * MS * second)
    chain(0x1003, 9000, 0x3010)
    # The recording ends within a call.
    sample(0x1004, 9001, period=1000)
    file.write()
    equal(folded(ptool("report", "--format", "folded").stdout),
          {"task;[outer];[inner];in_kernel": 3, "task;[other];in_kernel": 100,
           "task;in_kernel": 1010})
    equal(samples_by("perf.data", "sym"), {("in_kernel",): 5})
    assert "cookie=0x1001 chain=0x1010,0x2010" in ptool("report", "-D").stdout


def test_records_of_newer_perfs_are_known():
    file = one_event()
    for kind in 84, 85, 86:
        file.add(kind, bytes(64))
    file.sample(5, 0x1000, 1)
    equal(samples_by(file.write(), "pid"), {(5,): 1})


def test_mappings_without_prot_and_flags():
    """As the first kernels of CentOS 7 wrote them."""
    file = one_event()
    for start, path in (0x1000, b"/usr/lib64/short.so"), (0x2000, b"[heap]"):
        body = struct.pack("iiQQQ24x", 5, 5, start, 0x1000, 0) + padded(path + b"\0")
        file.sideband(made_up.MMAP2, body, 1, made_up.USER)
        file.sample(5, start, 2)
    equal(samples_by(file.write(), "dso"), {("short.so",): 1, ("[JIT] tid 5",): 1})


@case(each=("formats", "event_types"))
def test_tracepoints_of_an_old_pipe_have_their_names(source):
    file = MadeUp()
    event = file.event("", tracepoint=301)
    if source == "formats":
        file.tracing_data("sched", "sched_switch", 301)
    else:
        file.add(EVENT_TYPE, struct.pack("Q", 301) + padded(b"sched:sched_switch\0"))
    file.sample(5, 0x1000, 1, event=event)
    Path("pipe").write_bytes(file.as_pipe())
    found = report("pipe", "--sort", "pid")
    equal(([event["name"] for event in found["events"]], found["stderr"]),
          (["sched:sched_switch"], ""))
