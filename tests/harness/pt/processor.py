"""A processor that traces user mode: it turns executed instructions into a stream of packets."""
import collections
import dataclasses
import random

from harness.pt import packets as pt

START_TSC = 1 << 40
NOMINAL_RATIO, CORE_RATIO = 24, 32  # so a cycle takes 3/4 of a tick
TICKS_PER_CRYSTAL_CYCLE = 100
MTC_SHIFT = 3
MTC_TICKS = TICKS_PER_CRYSTAL_CYCLE << MTC_SHIFT


@dataclasses.dataclass(frozen=True)
class Features:
    cyc: bool = True
    cyc_threshold: int = 0  # the field of the event's config
    tsc: bool = True
    mtc: bool = True
    compress_returns: bool = True
    defer_tips: bool = False
    tnt_bits: int = 6
    psb_bytes: int = 2048
    interrupt_every: int = 1500  # instructions, on average


def cost_of(ip):
    """Made-up cycles for an instruction: mostly 0 or 1, and sometimes a miss in the cache."""
    mixed = ip * 0x9e3779b1 >> 12
    return 90 if mixed % 61 == 0 else mixed % 2


class Processor:
    """The stream is in data. Cycles count from the start, and the TSC follows from them."""

    def __init__(self, features=Features(), seed=1):
        self.features = features
        self.packets = pt.Packets()
        self.data = self.packets.data
        self.psb_offsets, self.tsc_offsets = [], []
        self.cycles = 0
        self._random = random.Random(seed)
        self._told = 0  # the cycles that CYC packets have given
        self._beat = START_TSC // MTC_TICKS
        self._bits, self._first_bit_at, self._deferred = [], 0, []
        self._returns = collections.deque(maxlen=64)

    @property
    def tsc(self):
        return START_TSC + self.cycles * NOMINAL_RATIO // CORE_RATIO

    def _date(self, cycles):
        threshold = (1 << self.features.cyc_threshold) // 2 or 1
        if self.features.cyc and cycles - self._told >= threshold:
            self.packets.add(pt.CYC, cycles - self._told)
            self._told = cycles

    def _flush(self):
        if self._bits:
            self._date(self._first_bit_at)
            self.packets.add_bits(self._bits)
        for target in self._deferred:
            self.packets.add_address(pt.TIP, target)
        self._bits, self._deferred = [], []

    def emit(self, kind, *payload):
        """A packet, after the branches that came before it and with its cycle count."""
        self._flush()
        self._date(self.cycles)
        if kind in (pt.FUP, pt.TIP, pt.TIP_PGE, pt.TIP_PGD):
            self.packets.add_address(kind, *payload)
        else:
            self.packets.add(kind, *payload)

    def _bit(self, taken):
        if not self._bits:
            self._first_bit_at = self.cycles
        self._bits.append(taken)
        if len(self._bits) == self.features.tnt_bits or self._random.random() < 0.1:
            self._flush()

    def spend(self, cycles):
        end = self.cycles + cycles
        while self.features.mtc and self.features.tsc:
            ticks = (self._beat + 1) * MTC_TICKS - START_TSC
            beat_at = -(-ticks * CORE_RATIO // NOMINAL_RATIO)
            if beat_at > end:
                break
            self._beat += 1
            self.cycles = beat_at
            self.emit(pt.MTC, self._beat % 256)
        self.cycles = end

    def _tell_time(self):
        if self.features.tsc:
            self.emit(pt.TSC, self.tsc)
            self.tsc_offsets.append(len(self.data) - 7)
            if self.features.mtc:
                crystal, ticks = divmod(self.tsc, TICKS_PER_CRYSTAL_CYCLE)
                self.packets.add(pt.TMA, crystal % (1 << 16), ticks)
        self.packets.add(pt.CBR, CORE_RATIO)

    def synchronise(self, ip=None):
        """A PSB and its header. ip is the next instruction, if tracing is on."""
        self._flush()
        self.psb_offsets.append(len(self.data))
        self.packets.add(pt.PSB)
        self._tell_time()
        self.packets.add(pt.MODE, *pt.MODE_64_BIT)
        if ip is not None:
            self.packets.add_address(pt.FUP, ip)
        self.packets.add(pt.PSBEND)
        self._returns.clear()

    def sleep_until(self, tsc):
        """Trace nothing, as when another task has the CPU."""
        self.cycles = max(self.cycles, (tsc - START_TSC) * CORE_RATIO // NOMINAL_RATIO)
        self._told, self._beat = self.cycles, self.tsc // MTC_TICKS
        self._returns.clear()

    def enable(self, ip):
        """Start to trace, as when the task is given the CPU."""
        self.spend(1)
        if self.data:
            self._tell_time()
        else:
            self.synchronise()
        self.resume(ip)

    def resume(self, ip):
        """Come back from the kernel."""
        self.spend(self._random.randrange(300, 900))
        self.emit(pt.TIP_PGE, ip)

    def interrupt(self, ip):
        """Enter the kernel before the instruction at ip."""
        self.emit(pt.FUP, ip)
        self.packets.add_address(pt.TIP_PGD, None)

    def overflow(self, ip):
        """Say that packets were dropped, and that the trace goes on at ip."""
        self.emit(pt.OVF)
        self.packets.last_ip = 0
        self.packets.add_address(pt.FUP, ip)
        self._returns.clear()

    def _branch(self, step, target):
        after = step.ip + step.size
        if step.kind == "conditional":
            self._bit(target != after)
        elif step.kind == "return":
            expected = self._returns.pop() if self._returns else None
            if self.features.compress_returns and expected == target:
                self._bit(True)
            else:
                self.emit(pt.TIP, target)
        elif step.kind == "syscall":
            self.emit(pt.TIP_PGD, None)
            if target is not None:
                self.resume(target)
        elif step.kind != "call":
            if self.features.defer_tips and self._bits:
                self._deferred.append(target)
            else:
                self.emit(pt.TIP, target)
        if step.kind.endswith("call") and step.kind != "syscall" and target != after:
            self._returns.append(after)

    def execute(self, steps, first=0, end=None):
        """Run steps[first:end], with tracing on. The last step of all is the exit."""
        for i in range(first, len(steps) if end is None else end):
            step = steps[i]
            if len(self.data) - self.psb_offsets[-1] >= self.features.psb_bytes:
                self.synchronise(step.ip)
            if self._random.random() * self.features.interrupt_every < 1:
                self.interrupt(step.ip)
                self.resume(step.ip)
            self.spend(cost_of(step.ip))
            if step.kind != "other":
                self._branch(step, steps[i + 1].ip if i + 1 < len(steps) else None)

    def run(self, steps, first=0, end=None):
        """One turn on the CPU, which an interrupt ends unless the program does."""
        self.enable(steps[first].ip)
        self.execute(steps, first, end)
        if end is not None and end < len(steps):
            self.interrupt(steps[end].ip)
        return self
