"""ptool report on truncated and damaged files: what is readable, and where it broke."""
import itertools
import json
import random
import struct
from pathlib import Path

from harness import case, equal, made_up, ptool, refused
from harness.made_up import MS, MadeUp, record, two_sockets
from harness.reports import report


def read(data, *arguments):
    """The result, or None if the file is refused. Anything else fails the case."""
    Path("input").write_bytes(data)
    done = ptool("report", "-i", "input", "--format", "json", *arguments, status=None, timeout=20)
    if done.returncode:
        assert done.returncode == 125 and len(done.stderr.splitlines()) == 1, done.stderr
        return None
    return {**json.loads(done.stdout), "stderr": done.stderr}


def samples(found):
    return sum(event["samples"] for event in found["events"]) if found else 0


@case(each=("file", "pipe"))
def test_cut_anywhere(form):
    file = two_sockets()
    data = file.as_file() if form == "file" else file.as_pipe()
    first = data.index(b"".join(file.records))
    ends = list(itertools.accumulate(map(len, file.records), initial=first))
    cuts = [(size, read(data[:size]), sum(end <= size for end in ends[1:]))
            for size in range(0, len(data), 29)]
    for _, found, whole in cuts:
        equal(samples(found), sum(r[0] == made_up.SAMPLE for r in file.records[:whole]))
        assert not found or form == "pipe" or "damage" in found
    # A pipe that ends between two records is whole.
    among_records = [(found, ends[whole]) for size, found, whole in cuts
                     if samples(found) and size < ends[-1] and (form == "file" or size not in ends)]
    assert len(among_records) > 20
    for found, offset in among_records:
        equal(found["damage"]["offset"], offset)
        assert f"damaged at byte {offset}" in found["stderr"]


def test_writer_was_killed():
    data = two_sockets().as_file(finished=False)
    found = read(data)
    equal((samples(found), found["unfinished"], found["events"][0]["name"]),
          (16, True, "cpu-clock"))
    assert "not finished" in found["stderr"] and "damage" not in found
    equal([(c["socket"], c["value"]) for c in found["counters"]], [(-1, 828)])
    equal(samples(read(data[:-20])), 16)


def sample_with_depth(depth):
    file = MadeUp()
    file.sample(1, 1, 1)
    return file.records[0][:-8] + struct.pack("Q", depth)


def compressed(data):
    return record(made_up.COMPRESSED, made_up.stored_zstd(data, first=True))


BAD_RECORDS = {
    "zeros": bytes(64),
    "size_too_small": struct.pack("IHH", made_up.SAMPLE, 0, 4),
    "size_too_large": struct.pack("IHH", made_up.SAMPLE, 0, 65528),
    "short_sample": record(made_up.SAMPLE, struct.pack("Q", 100)),
    "endless_chain": sample_with_depth(2**61 + 1),
    "no_trailer": record(made_up.COMM, bytes(8)),
    "endless_name": record(made_up.COMM, b"x" * 16 + bytes(32)),
    "not_zstd": record(made_up.COMPRESSED, b"not zstd"),
    "zstd_in_zstd": compressed(compressed(b"")),
    "zstd_size": record(made_up.COMPRESSED2, struct.pack("Q", 2**63)),
    "trace_in_zstd": compressed(record(71, bytes(40))),
}


@case(each=BAD_RECORDS)
def test_bad_record(kind):
    file = two_sockets()
    file.records.insert(13, BAD_RECORDS[kind])
    position = file.data_offset + sum(map(len, file.records[:13]))
    found = read(file.as_file())
    equal((samples(found), found["damage"]["offset"]), (4, position))
    done = ptool("report", "-i", "input", "-D")
    assert f"damaged at byte {position}" in done.stderr and "PERF_RECORD_READ" in done.stdout
    file.records[:13] = []
    refused("report", "-i", file.write(), says=[f"damaged at byte {file.data_offset}"])


def test_unknown_records_are_passed_over():
    file = two_sockets()
    file.sample(1, 1, 1, event=999)
    file.records[8:8] = [record(60, bytes(40)), record(99), file.records.pop()]
    found = report(file.write())
    assert samples(found) == 16 and "3 records" in found["stderr"] and "damage" not in found


def test_header_that_lies():
    data = two_sockets().as_file()
    index = len(data) - sum(16 + len(part) for part in two_sockets().features().values())
    for position in (*range(8, 104, 8), 248, 256, *range(index, index + 64, 8)):
        for lie in 0, 1, 2**31, 2**63, 2**64 - 1:
            found = read(data[:position] + struct.pack("Q", lie) + data[position + 8:])
            assert position < index or samples(found) == 16


def test_random_bytes_changed():
    chance, data = random.Random(7), two_sockets().as_file()
    for _ in range(100):
        changed = bytearray(data)
        for _ in range(4):
            changed[chance.randrange(len(data))] = chance.choice((0, 1, 0x80, 0xff))
        assert samples(read(changed, "--socket", "-I", "10s")) <= 16


def test_group_member_with_other_user_registers():
    """A sample's registers are laid out by its leader's mask, whatever a member's says."""
    file = MadeUp()
    group = file.event("cycles", group_read=True), file.event("instructions", group_read=True)
    file.copy_stacks(group[0], registers=made_up.X86_IP)
    file.copy_stacks(group[1], registers=made_up.X86_IP | made_up.X86_AX)
    file.map(1, 0x1000, 0x2000, "/no/such/leaf")
    file.map(1, 0x5000, 0x2000, "/no/such/bystander")
    # Read by the member's mask, the size of the stack would be taken for the address.
    file.sample(1, 0x1100, 1, group=[(event, 10) for event in group],
                user=([0x1100], bytes(0x5000)))
    found = read(file.as_file(), "--children", "--sort", "dso")
    equal([[row["dso"] for row in event["rows"]] for event in found["events"]],
          [["leaf"], ["leaf"]])


def test_small_file_cannot_ask_for_much_memory():
    file = two_sockets()
    file.sample(10, 1, 3600_000 * MS)
    refused("report", "-i", file.write(), "-I", 1, says=["intervals", "-I"])
    file = two_sockets()
    file.reading(101, 0, 36000_000 * MS, 1)
    refused("report", "-i", file.write(), "-I", 1, says=["rates", "-I"])
    file = large_family()
    for child in range(100, 3100):
        file.map(child, 0, 2**40, "/b", time=2001 * MS)
    refused("report", "-i", file.write(), says=["mappings"])


def large_family():
    """3000 children of a process with 3000 mappings."""
    file = two_sockets()
    for index in range(3000, 0, -1):
        file.map(10, 0x1000 * index, 0x1000, "/a")
    for child in range(100, 3100):
        file.fork(10, child, 2000 * MS)
    return file


def test_children_share_their_mappings():
    file = large_family()
    file.map(100, 0x5000, 0x1000, "/own", time=2001 * MS)
    for child in 100, 101:
        file.sample(child, 0x5000, 2002 * MS)
    rows = report(file.write(), "--sort", "pid,dso")["events"][0]["rows"]
    equal([(row["pid"], row["dso"]) for row in rows[-2:]], [(100, "own"), (101, "a")])


@case(each=("sample", "reading"))
def test_damaged_time_costs_only_its_record(kind):
    def records(*times):
        file = two_sockets()
        for time in times:
            if kind == "sample":
                file.sample(10, 1, time)
            else:
                file.reading(101, 0, time, 1)
            file.records.insert(13, file.records.pop())
        return file

    whole, file = read(records().as_file(), "-I", 10), records()
    for times in (2**62,), (2**64 - 1,), (2**50, 2**60):
        found = read(records(*times).as_file(), "-I", 10)
        equal((found["intervals"], found["counters"]), (whole["intervals"], whole["counters"]))
        equal(found["damage"]["offset"], file.data_offset + sum(map(len, file.records[:13])))


@case(each=(1, 2**62, 2**64 - 1))
def test_damaged_time_among_the_first(damaged):
    for place in range(3):
        file = MadeUp()
        file.event("cycles")
        for step in range(5):
            file.sample(10, 1, damaged if step == place else 2**50 + step * MS, chain=(1, 2))
            file.round()
        found = read(file.as_file(), "-I", 10)
        equal([interval["samples"] for interval in found["intervals"]], [4])
        equal(found["damage"]["offset"], file.data_offset + sum(map(len, file.records[:2 * place])))


def test_damaged_time_of_a_mapping_spares_the_later_ones():
    file = MadeUp()
    file.event("cycles")
    file.map(9, 0x1000, 0x1000, "/damaged", time=2**62)
    for step in range(1, 6):
        file.map(10, 0x1000 * step, 0x1000, "/sound", time=2**50 + step * MS)
        file.sample(10, 0x1000 * step, 2**50 + step * MS + 1)
        file.round()
    for arguments in (), ("-I", 10):
        rows = read(file.as_file(), "--sort", "dso", *arguments)["events"][0]["rows"]
        equal([(row["dso"], row["samples"]) for row in rows], [("sound", 5)])
