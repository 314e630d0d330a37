"""Profiles for pprof, with go tool pprof as their reader."""
import os
from pathlib import Path

from harness import equal, ptool, refused, workload
from harness.made_up import LOST, MadeUp, two_sockets
from harness.pprof import pprof, pprof_stacks
from harness.reports import folded, perf_record


def test_report_has_the_folded_stacks():
    perf_record("-e", "cpu-clock:u", "-c", 500_000, "--call-graph", "dwarf", "--user-callchains",
                workload("stacks"), 20)
    ptool("report", "-o", "cpu.pb.gz")
    expected = folded(ptool("report", "--format", "folded").stdout)
    assert any(stack.endswith(";inner (inlined);spin") for stack in expected), expected
    equal(pprof_stacks("cpu.pb.gz"), expected)
    assert "cpu-clock:u/nanoseconds" in pprof("-raw", "cpu.pb.gz")


def test_each_event_is_a_measure_and_losses_are_told():
    file = MadeUp()
    events = file.event("cycles"), file.event("instructions")
    file.comm(1, "a\x1b[2J\udcff")
    file.map(1, 0x1000, 0x1000, "/no/such/lib.so")
    for event, period in zip(events, (2**40, 7)):
        file.sample(1, 0x1100, 5, period, event=event)
    file.sideband(LOST, bytes(8) + (3).to_bytes(8, "little"), 6, event=events[0])
    file.write()
    ptool("report", "--event", "instructions", "-o", "x.PPROF")
    equal(pprof_stacks("x.PPROF"), {"a?[2J?;[lib.so]": 7})
    equal(pprof_stacks("x.PPROF", "-sample_index=cycles"), {"a?[2J?;[lib.so]": 2**40})
    equal(pprof("-comments", "x.PPROF"), "3 events were lost\n")


def test_empty_profile_opens():
    file = MadeUp()
    file.event("cycles")
    file.round()
    file.write()
    ptool("report", "--format", "pprof", "-o", "empty")
    equal(pprof_stacks("empty"), {})


def test_refusals():
    two_sockets().write()
    refused("report", "--socket", "-o", "x.pb.gz", says=["--socket"])
    refused("latency", "-T", "vfs_read", "-o", "x.pb.gz", "true", says=["pprof", "--why"])
    refused("trace", "-o", "x.pb.gz", "true", says=["x.pb.gz", "text, chrome"])
    assert not Path("x.pb.gz").exists()
    master, terminal = os.openpty()
    assert "-o" in ptool("report", "--format", "pprof", stdout=terminal, status=125).stderr
    os.close(terminal)
    os.close(master)
