"""The instructions that a real program executes, and what it had mapped."""
import collections
import functools
from pathlib import Path

from harness import BUILD, Skip, run

Step = collections.namedtuple("Step", "ip size kind")
Mapping = collections.namedtuple("Mapping", "start end offset path")
Program = collections.namedtuple("Program", "name steps mappings")

FOLDER = BUILD / "tests" / "intel_pt"
ROUNDS = 12


def need_libipt():
    if "-lipt" not in (BUILD / "flags").read_text().split():
        raise Skip("this build has no libipt")


@functools.cache
def stepped(name, rounds=ROUNDS):
    """The "static" or the "dynamic" test program, from its first instruction to its last."""
    need_libipt()
    done = run(FOLDER / "step", FOLDER / name, rounds, env={}, timeout=600)
    lines, _, maps = done.stdout.partition("\n\n")
    steps = [Step(int(ip, 16), int(size), kind)
             for ip, size, kind in map(str.split, lines.splitlines())]
    mappings = []
    for fields in (line.split(maxsplit=5) for line in maps.splitlines()):
        if "x" in fields[1] and fields[-1].startswith(("/", "[vdso]")):
            start, end = (int(address, 16) for address in fields[0].split("-"))
            mappings.append(Mapping(start, end, int(fields[2], 16), fields[-1]))
    return Program(name, steps, mappings)


def nameless(program):
    """The program on copies of its files that have no symbols, so that each address is a row."""
    mappings = []
    for mapping in (m for m in program.mappings if m.path != "[vdso]"):
        image = bytearray(Path(mapping.path).read_bytes())
        image[0x28:0x30], image[0x3c:0x40] = bytes(8), bytes(4)  # no section headers
        image = image.replace(b"\3\0\0\0GNU\0", b"\3\0\0\0---\0")  # no build id
        copy = Path(Path(mapping.path).name).resolve()
        copy.write_bytes(image)
        mappings.append(mapping._replace(path=str(copy)))
    return program._replace(mappings=mappings)


def place(mappings, ip):
    """The name of the file that an address is in, and the offset there."""
    mapping = next(m for m in mappings if m.start <= ip < m.end)
    return Path(mapping.path).name, ip - mapping.start + mapping.offset
