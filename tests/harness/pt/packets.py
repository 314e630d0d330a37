"""Packets, written by libipt's encoder."""
import ctypes
import struct

from harness.pt.steps import need_libipt

# enum pt_packet_type
(PAD, PSB, PSBEND, FUP, TIP, TIP_PGE, TIP_PGD, TNT_8, TNT_64, MODE, PIP, VMCS, CBR, TSC, TMA, MTC,
 CYC, STOP, OVF, MNT, EXSTOP, MWAIT, PWRE, PWRX, PTW) = range(2, 27)

# The member of struct pt_packet's union for each type, as a format of the struct module.
PAYLOADS = {FUP: "IQ", TIP: "IQ", TIP_PGE: "IQ", TIP_PGD: "IQ", TNT_8: "BQ", TNT_64: "BQ",
            MODE: "II", PIP: "QI", CBR: "B", TSC: "Q", TMA: "HH", MTC: "B", CYC: "Q", PTW: "QBB"}
MODE_64_BIT, MODE_32_BIT = (0x00, 1), (0x00, 2)
MODE_IN_TRANSACTION, MODE_COMMITTED, MODE_ABORTED = (0x20, 1), (0x20, 0), (0x20, 2)

# enum pt_ip_compression
SUPPRESSED, UPDATE_16, UPDATE_32, SIGN_EXTEND_48 = range(4)


class Packets:
    """Collects packets in data, and compresses their addresses."""

    def __init__(self):
        need_libipt()
        self.data = bytearray()
        self.last_ip = 0
        self._room = ctypes.create_string_buffer(32)
        self._libipt = ctypes.CDLL("libipt.so.2")
        self._libipt.pt_alloc_encoder.restype = ctypes.c_void_p
        begin = ctypes.addressof(self._room)
        config = struct.pack("NPP", struct.calcsize("NPP"), begin, begin + len(self._room))
        self._encoder = ctypes.c_void_p(self._libipt.pt_alloc_encoder(config))
        assert self._encoder

    def add(self, kind, *payload):
        packet = struct.pack("IB3x" + PAYLOADS.get(kind, ""), kind, 0, *payload).ljust(32, b"\0")
        self._libipt.pt_enc_sync_set(self._encoder, ctypes.c_uint64(0))
        size = self._libipt.pt_enc_next(self._encoder, packet)
        assert size > 0, f"libipt refuses packet {kind} with {payload}: {size}"
        self.data += self._room.raw[:size]
        if kind == PSB:
            self.last_ip = 0

    def add_address(self, kind, ip):
        """A packet with an address, or without one if ip is None."""
        if ip is None:
            return self.add(kind, SUPPRESSED, 0)
        changed, self.last_ip = ip ^ self.last_ip, ip
        if changed < 1 << 16:
            return self.add(kind, UPDATE_16, ip % (1 << 16))
        if changed < 1 << 32:
            return self.add(kind, UPDATE_32, ip % (1 << 32))
        return self.add(kind, SIGN_EXTEND_48, ip % (1 << 48))

    def add_bits(self, bits):
        self.add(TNT_8 if len(bits) <= 6 else TNT_64, len(bits),
                 int("".join("01"[bit] for bit in bits), 2))
