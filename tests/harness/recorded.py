"""Looks into what "ptool record" wrote: record by record, through ptool, and through perf."""
import collections
import contextlib
import os
import shutil
import struct
from pathlib import Path

from harness import Skip, between, equal, ptool, result, run, start, workload

FAULTS = workload("faults")
EACH_FAULT = ("-e", "page-faults:u", "-c", "1")
HANDSHAKE = ("sh", "-c", "echo; read line")
LOST, READ, SAMPLE, LOST_SAMPLES, AUXTRACE = 2, 8, 9, 13, 71

Reading = collections.namedtuple("Reading", "value enabled running id time cpu")


def need_sampling():
    paranoia = Path("/proc/sys/kernel/perf_event_paranoid")
    if not paranoia.exists() or os.geteuid() and int(paranoia.read_text()) > 2:
        raise Skip("kernel.perf_event_paranoid lets this user sample nothing")


def records(path="perf.data"):
    """(type, body) for each record. They must fill the data section exactly."""
    data = Path(path).read_bytes()
    at, size = struct.unpack_from("QQ", data, 40)
    end = at + size
    while at < end:
        kind, _, size = struct.unpack_from("IHH", data, at)
        body = size + (struct.unpack_from("Q", data, at + 8)[0] if kind == AUXTRACE else 0)
        yield kind, data[at + 8:at + body]
        at += body
    assert at == end <= len(data), f"the records end at {at}, not at {end} of {len(data)}"


def count(kind, path="perf.data"):
    return sum(found == kind for found, _ in records(path))


def readings(path="perf.data"):
    """{(id, cpu): [Reading]}"""
    found = collections.defaultdict(list)
    for kind, body in records(path):
        if kind == READ:
            reading = Reading(*struct.unpack_from("8x4Q8xQI", body))
            found[reading.id, reading.cpu].append(reading)
    return found


def perf(*arguments, **options):
    if not shutil.which("perf"):
        raise Skip("perf is not installed")
    return run("perf", *arguments, **options)


def perf_samples(fields, path="perf.data"):
    """How many samples perf sees with each value of the fields, which it puts in its own order."""
    done = perf("script", "-f", "-G", "-i", path, "-F", fields)
    assert "failed" not in done.stderr, done.stderr
    return collections.Counter(tuple(line.split()) for line in done.stdout.splitlines())


def rows(keys, path="perf.data"):
    """How many samples ptool sees with each value of the sort keys."""
    found = collections.Counter()
    for event in result("report", "-i", path, "--sort", keys)["events"]:
        for row in event["rows"]:
            found[tuple(row[key] for key in keys.split(","))] += row["samples"]
    return found


def touches(path="perf.data"):
    """The samples of the faults that the workload took on purpose."""
    return rows("comm,sym", path)["faults", "touch"]


@contextlib.contextmanager
def running(before, after):
    """The workload, once it has taken the steps before. It takes those after in attach()."""
    with start(FAULTS, *before, "say", "hear", *after, "say", "hear") as process:
        try:
            process.stdout.readline()
            yield process
        finally:
            process.kill()


def attach(process, *options):
    """Record for as long as the running workload takes its later steps."""
    return ptool("record", *options, *HANDSHAKE, stdin=process.stdout, stdout=process.stdin)


@contextlib.contextmanager
def relaying(chains, microseconds):
    """Chains of short threads. In attach(), each makes 100 calls of getpgid and 100 faults."""
    with start("nice", "-n19", workload("relays"), chains, microseconds) as process:
        try:
            process.stdout.readline()
            yield process
        finally:
            process.kill()


def check_chains(chains, microseconds):
    """A group's counter starts with its samples. The other one misses a few earlier faults."""
    events = "{page-faults:u,page-faults:uN},minor-faults:uN"
    with relaying(chains, microseconds) as process:
        done = attach(process, "-e", events, "-c", 1, "-p", process.pid)
    equal(done.stderr.splitlines()[:-1], [])
    found = rows("sym")
    equal(found["touch",], 100 * chains)
    grouped, alone = (counter["value"] for counter in result("report")["counters"])
    equal(grouped, sum(found.values()))
    between(alone, 100 * chains, grouped + 49)
