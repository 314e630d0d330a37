"""perf.data files whose every record a test chooses."""
import os
import struct
from pathlib import Path

MMAP, LOST, COMM, EXIT, FORK, READ, SAMPLE, MMAP2, LOST_SAMPLES, KSYMBOL = (
    1, 2, 3, 4, 7, 8, 9, 10, 13, 17)
ATTR, BUILD_ID, FINISHED_ROUND, EVENT_UPDATE, FEATURE, COMPRESSED, COMPRESSED2 = (
    64, 67, 68, 78, 80, 81, 83)
KERNEL, USER, MMAP_BUILD_ID = 1, 2, 1 << 14
CONTEXT_KERNEL, CONTEXT_USER = 2**64 - 128, 2**64 - 512

# Identifier, ip, tid, time, call chain, cpu and period.
SAMPLE_TYPE = 0x101a7
SAMPLE_READ, SAMPLE_ID_ALL = 0x10, 1 << 18
ATTR_BUILD_ID = 1 << 34
SAMPLE_REGS_AND_STACK, REGS_ABI_64, X86_AX, X86_IP = 0x3000, 2, 1 << 0, 1 << 8
CALLCHAIN_DEFERRED, EVENT_TYPE, TRACING_DATA = 22, 65, 66
CONTEXT_DEFERRED = 2**64 - 640
TIMES_AND_ID, GROUP = 7, 8
FIRST_ID = 100
KERNEL_TEXT = 0xffffffff81000000
MS = 1_000_000


def padded(data):
    return data + bytes(-len(data) % 8)


def record(kind, body=b"", misc=0):
    return struct.pack("IHH", kind, misc, 8 + len(body)) + body


def _name(text):
    return padded(text.encode(errors="surrogateescape") + b"\0")


def _string(text):
    return struct.pack("I", len(_name(text))) + _name(text)


def stored_zstd(data, first):
    """Part of a zstd frame that never ends, as perf writes them, with one uncompressed block."""
    return b"\x28\xb5\x2f\xfd\x00\x58" * first + struct.pack("I", len(data) << 3)[:3] + data


class MadeUp:
    """Records are added in the order of the file. sockets gives the socket of each CPU."""

    def __init__(self, sockets=(0, 0, 1, 1)):
        self.sockets, self.attrs, self.names, self.records = sockets, [], [], []

    def event(self, name, period=1, group_read=False, tracepoint=0):
        """Returns its id. A period of 0 makes a counter."""
        attr = struct.pack("IIQQQQQ", 2 if tracepoint else 1, 128, tracepoint, period,
                           SAMPLE_TYPE | SAMPLE_READ * group_read,
                           TIMES_AND_ID | GROUP * group_read, SAMPLE_ID_ALL)
        self.attrs.append(attr.ljust(128, b"\0"))
        self.names.append(name)
        return FIRST_ID + len(self.attrs) - 1

    def mmap_build_ids(self):
        """Mark the first event as one whose mappings have their build ids."""
        attr = bytearray(self.attrs[0])
        struct.pack_into("Q", attr, 40, SAMPLE_ID_ALL | ATTR_BUILD_ID)
        self.attrs[0] = bytes(attr)

    def copy_stacks(self, event, registers):
        """Give the event's samples a user stack, and the registers in that mask."""
        attr = bytearray(self.attrs[event - FIRST_ID])
        sample_type, = struct.unpack_from("Q", attr, 24)
        struct.pack_into("Q", attr, 24, sample_type | SAMPLE_REGS_AND_STACK)
        struct.pack_into("Q", attr, 80, registers)
        self.attrs[event - FIRST_ID] = bytes(attr)

    def add(self, kind, body=b"", misc=0):
        self.records.append(record(kind, body, misc))

    def sideband(self, kind, body, time, misc=0, cpu=0, event=0):
        self.add(kind, body + struct.pack("iiQiIQ", 0, 0, time, cpu, 0, event), misc)

    def scale(self, event, scale, unit):
        self.add(EVENT_UPDATE, struct.pack("QQd", 1, event, scale))
        self.add(EVENT_UPDATE, struct.pack("QQ", 0, event) + _name(unit))

    def comm(self, tid, name, time=0, pid=None):
        self.sideband(COMM, struct.pack("ii", pid or tid, tid) + _name(name), time)

    def fork(self, parent, tid, time, pid=None, kind=FORK):
        self.sideband(kind, struct.pack("iiiiQ", pid or tid, parent, tid, parent, time), time)

    def exit(self, tid, time):
        self.fork(1, tid, time, kind=EXIT)

    def map(self, pid, start, length, path, time=0, offset=0, build_id=b"", inode=0, device=0):
        identity = (struct.pack("B3x20s", len(build_id), build_id) if build_id else
                    struct.pack("IIQ8x", os.major(device), os.minor(device), inode))
        body = struct.pack("iiQQQ24sII", pid, pid, start, length, offset, identity, 5, 2)
        self.sideband(MMAP2, body + _name(str(path)), time,
                      (KERNEL if pid == -1 else USER) | MMAP_BUILD_ID * bool(build_id))

    def ksymbol(self, start, length, name, time):
        self.sideband(KSYMBOL, struct.pack("QIHH", start, length, 1, 0) + _name(name), time)

    def sample(self, tid, ip, time, period=1, cpu=0, event=FIRST_ID, chain=(), pid=None, group=(),
               user=None):
        """group holds (id, count) for each member, and user the registers and the stack."""
        body = struct.pack("QQiiQiIQ", event, ip, pid or tid, tid, time, cpu, 0, period)
        if group:
            body += struct.pack(f"{3 + 2 * len(group)}Q", len(group), 0, 0,
                                *(word for member in group for word in reversed(member)))
        body += struct.pack(f"{1 + len(chain)}Q", len(chain), *chain)
        if user:
            registers, stack = user
            body += struct.pack(f"{2 + len(registers)}Q", REGS_ABI_64, *registers, len(stack))
            body += stack + struct.pack("Q", len(stack))
        self.add(SAMPLE, body, KERNEL if ip >> 63 else USER)

    def deferred_chain(self, tid, cookie, time, *addresses):
        body = struct.pack(f"{2 + len(addresses)}Q", cookie, len(addresses), *addresses)
        self.add(CALLCHAIN_DEFERRED, body + struct.pack("iiQiIQ", tid, tid, time, 0, 0, 0))

    def tracing_data(self, system, name, number):
        """The format of one tracepoint, as a pipe has it."""
        def sized(text):
            return struct.pack("Q", len(text)) + text.encode()
        data = padded(b"\x17\x08Dtracing0.5\0" + struct.pack("=BBI", 0, 8, 4096) +
                      b"header_page\0" + sized("page") + b"header_event\0" + sized("event") +
                      struct.pack("II", 0, 1) + system.encode() + b"\0" + struct.pack("I", 1) +
                      sized(f"name: {name}\nID: {number}\nformat:\n") + bytes(8))
        self.records.append(record(TRACING_DATA, struct.pack("II", len(data), 0)) + data)

    def reading(self, event, cpu, time, value, enabled=10 * MS, running=None):
        body = struct.pack("iiQQQQ", -1, -1, value, enabled,
                           enabled if running is None else running, event)
        self.sideband(READ, body, time, cpu=cpu, event=event)

    def round(self):
        self.add(FINISHED_ROUND)

    def compress(self, kind, piece):
        """Replace the records by compressed ones, each of which holds piece bytes of them."""
        data, self.records = b"".join(self.records), []
        for start in range(0, len(data), piece):
            packed = stored_zstd(data[start:start + piece], start == 0)
            self.add(kind, padded(struct.pack("Q", len(packed)) + packed)
                     if kind == COMPRESSED2 else packed)

    def features(self):
        count = len(self.sockets)
        return {
            7: struct.pack("II", count, count),
            12: struct.pack("II", len(self.attrs), 128) + b"".join(
                attr + struct.pack("I", 1) + _string(name) + struct.pack("Q", FIRST_ID + index)
                for index, (attr, name) in enumerate(zip(self.attrs, self.names))),
            13: struct.pack("II", 0, 0) + b"".join(
                struct.pack("II", cpu, socket) for cpu, socket in enumerate(self.sockets)),
        }

    @property
    def data_offset(self):
        return 104 + (8 + 144) * len(self.attrs)

    def as_file(self, finished=True):
        count, data, features = len(self.attrs), b"".join(self.records), self.features()
        head = struct.pack("8s6Q16xQ24x", b"PERFILE2", 104, 144, 104 + 8 * count, 144 * count,
                           self.data_offset, len(data) * finished,
                           sum(1 << bit for bit in features))
        head += struct.pack(f"{count}Q", *range(FIRST_ID, FIRST_ID + count))
        for index, attr in enumerate(self.attrs):
            head += attr + struct.pack("QQ", 104 + 8 * index, 8)
        index, position = b"", len(head) + len(data) + 16 * len(features)
        for contents in features.values():
            index += struct.pack("QQ", position, len(contents))
            position += len(contents)
        return head + data + (index + b"".join(features.values())) * finished

    def as_pipe(self):
        return b"".join([
            struct.pack("8sQ", b"PERFILE2", 16),
            *(record(ATTR, attr + struct.pack("Q", FIRST_ID + index))
              for index, attr in enumerate(self.attrs)),
            *(record(FEATURE, struct.pack("Q", bit) + contents)
              for bit, contents in self.features().items()),
            *self.records])

    def write(self, path="perf.data"):
        Path(path).write_bytes(self.as_file())
        return path


def one_event():
    file = MadeUp()
    file.event("cycles")
    return file


def two_sockets():
    """40 ms of two tasks, one on each socket, and of a counter that speeds up halfway."""
    file = MadeUp()
    file.event("cycles")
    counter = file.event("uncore_imc/cas_count_read/", period=0)
    file.scale(counter, 0.5, "MiB")
    for tid, name in (10, "left"), (20, "right"):
        file.comm(tid, name)
        file.map(tid, 0x1000, 0x1000, f"/no/such/{name}.so")
    for step in range(4):
        start = 1000 * MS + 10 * MS * step
        for tick in range(3):
            file.sample(10, 0x1100 + step // 2, start + tick * MS, period=100, cpu=1,
                        chain=(CONTEXT_USER, 0x1100, 0x9000))
        file.sample(20, 0x1200, start + 5 * MS, period=50, cpu=2)
        file.reading(counter, 0, start + 10 * MS, 100 if step < 2 else 300)
        file.reading(counter, 2, start + 10 * MS, 7)
        file.round()
    return file
