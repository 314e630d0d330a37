"""A perf.data file around Intel PT streams, as "perf record -e intel_pt//u" writes one."""
import struct
from pathlib import Path

from harness.made_up import ATTR, COMM, FORK, MMAP2, SAMPLE_ID_ALL, USER, padded, record
from harness.pt import processor

PMU_TYPE, EVENT_ID = 8, 77
PID = 4000
TIME_SHIFT, TIME_MULT, TIME_ZERO = 31, 894784853, 1000  # a TSC of 2.4 GHz

PASS_THROUGH, CYC, MTC, TSC, NO_RETURN_COMPRESSION, BRANCH = (
    1 << bit for bit in (0, 1, 9, 10, 11, 13))
MTC_PERIOD_AT, CYC_THRESHOLD_AT = 14, 19

AUX, ITRACE_START, SWITCH, SWITCH_CPU_WIDE, AUXTRACE_INFO, AUXTRACE = 11, 12, 14, 15, 70, 71
FEATURE_ARCH = 6
MISC_EXEC = MISC_SWITCH_OUT = 1 << 13

SAMPLE_IP_TID_IDENTIFIER, SAMPLE_TIME, SAMPLE_CPU = 0x10003, 0x4, 0x80
EXCLUDE_KERNEL, CONTEXT_SWITCH = 1 << 5, 1 << 26


def time_of(tsc):
    return TIME_ZERO + (tsc * TIME_MULT >> TIME_SHIFT)


class PerfData:
    """Records are added in the order of the file. Times are given as values of the TSC."""

    def __init__(self, features=processor.Features(), per_cpu=False, snapshot=False,
                 tsc_per_crystal=(processor.TICKS_PER_CRYSTAL_CYCLE, 1),
                 nominal_ratio=processor.NOMINAL_RATIO):
        self.features, self.per_cpu = features, per_cpu
        self.config = (PASS_THROUGH | BRANCH | CYC * features.cyc | TSC * features.tsc |
                       MTC * features.mtc | processor.MTC_SHIFT << MTC_PERIOD_AT |
                       NO_RETURN_COMPRESSION * (not features.compress_returns) |
                       features.cyc_threshold << CYC_THRESHOLD_AT)
        self.records = [record(AUXTRACE_INFO, struct.pack(
            "II17Q", 1, 0, PMU_TYPE, TIME_SHIFT, TIME_MULT, TIME_ZERO, 1, TSC,
            NO_RETURN_COMPRESSION, 2 * per_cpu, snapshot, per_cpu, MTC, 15 << MTC_PERIOD_AT,
            *tsc_per_crystal, CYC, nominal_ratio, 0))]

    def _sideband(self, kind, body, pid, tid, tsc, cpu=0, misc=0):
        trailer = struct.pack("ii", pid, tid)
        trailer += struct.pack("Q", time_of(tsc)) * self.features.tsc
        trailer += struct.pack("iI", cpu, 0) * self.per_cpu + struct.pack("Q", EVENT_ID)
        self.records.append(record(kind, padded(body) + trailer, misc))

    def name(self, pid, tid, comm, tsc, misc=0):
        self._sideband(COMM, struct.pack("ii", pid, tid) + comm.encode() + b"\0", pid, tid, tsc,
                       misc=misc)

    def map(self, pid, mapping, tsc):
        body = struct.pack("iiQQQ24xII", pid, pid, mapping.start, mapping.end - mapping.start,
                           mapping.offset, 5, 2)
        self._sideband(MMAP2, body + mapping.path.encode() + b"\0", pid, pid, tsc, misc=USER)

    def execute(self, pid, program, tsc=processor.START_TSC - 1000):
        self.name(pid, pid, program.name, tsc, MISC_EXEC)
        for mapping in program.mappings:
            self.map(pid, mapping, tsc + 10)

    def clone(self, pid, tid, tsc=processor.START_TSC - 500):
        body = struct.pack("iiiiQ", pid, pid, tid, pid, time_of(tsc))
        self._sideband(FORK, body, pid, pid, tsc)

    def start(self, cpu, pid, tid, tsc):
        self._sideband(ITRACE_START, struct.pack("ii", pid, tid), pid, tid, tsc, cpu)

    def switch(self, cpu, pid, tid, tsc, out=False):
        self._sideband(SWITCH, b"", pid, tid, tsc, cpu, MISC_SWITCH_OUT * out)

    def switch_cpu_wide(self, cpu, old, new, tsc):
        """From one (pid, tid) to another, as a recording of the whole machine has it."""
        self._sideband(SWITCH_CPU_WIDE, struct.pack("ii", *new), *old, tsc, cpu, MISC_SWITCH_OUT)
        self._sideband(SWITCH_CPU_WIDE, struct.pack("ii", *old), *new, tsc + 10, cpu)

    def aux_was_full(self, offset, tsc, cpu=0, tid=PID):
        self._sideband(AUX, struct.pack("QQQ", 0, offset, 1), tid, tid, tsc, cpu)

    def trace(self, data, offset=0, ring=0, tid=PID, reference=processor.START_TSC):
        """One chunk of the AUX area of CPU ring, or of a thread."""
        data = padded(bytes(data))
        owner = (-1, ring) if self.per_cpu else (tid, -1)
        self.records.append(record(AUXTRACE, struct.pack(
            "QQQIiiI", len(data), offset, reference, ring, *owner, 0)) + data)

    def chunks(self, data, cuts, **stream):
        for start, end in zip([0, *cuts], [*cuts, len(data)]):
            self.trace(data[start:end], start, **stream)

    def _attribute(self):
        sample_type = (SAMPLE_IP_TID_IDENTIFIER | SAMPLE_TIME * self.features.tsc |
                       SAMPLE_CPU * self.per_cpu)
        flags = EXCLUDE_KERNEL | SAMPLE_ID_ALL | CONTEXT_SWITCH * self.per_cpu
        attr = struct.pack("IIQQQQQ", PMU_TYPE, 128, self.config, 1, sample_type, 0, flags)
        return attr.ljust(128, b"\0")

    def piped(self):
        """The bytes of the same recording in pipe mode."""
        return b"".join([struct.pack("8sQ", b"PERFILE2", 16),
                         record(ATTR, self._attribute() + struct.pack("Q", EVENT_ID)),
                         *self.records])

    def write(self, path="perf.data"):
        attr = self._attribute() + struct.pack("QQ", 104, 8)
        start, size = 112 + len(attr), sum(map(len, self.records))
        header = struct.pack("8s6Q16xQ24x", b"PERFILE2", 104, len(attr), 112, len(attr), start,
                             size, 1 << FEATURE_ARCH)
        arch = struct.pack("QQI64s", start + size + 16, 68, 64, b"x86_64")
        with open(path, "wb") as file:
            file.writelines([header, struct.pack("Q", EVENT_ID), attr, *self.records, arch])
        return Path(path)


def of_one_thread(program, cpu, path="perf.data"):
    """Write the stream of a processor that ran nothing but the program."""
    file = PerfData(cpu.features)
    file.execute(PID, program)
    file.chunks(cpu.data, cpu.psb_offsets[3::4])
    return file.write(path)
