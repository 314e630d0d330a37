"""ptool report's kernel symbols, with perf report as the judge."""
import struct
from pathlib import Path

from harness import case, equal, ptool, workload
from harness.made_up import MadeUp
from harness.reports import assert_same_as_perf, folded, perf_record, report, table

LIVE_LISTS = True


@case(needs="x86")
def test_kernel_symbols_equal_perfs():
    path = perf_record("-N", "-e", "cpu-clock:k", "-c", 2000000, "-g", workload("hotspots"), 10)
    # Not by binary: perf 6.1 files the symbols of modules under the kernel.
    assert_same_as_perf(path, "sym")
    event, = report(path)["events"]
    assert any(dso == "[kernel.kallsyms]" and not sym.startswith("0x")
               for dso, sym in table(event, "dso", "sym"))
    assert any(";do_syscall_64;" in stack
               for stack in folded(ptool("report", "--format", "folded").stdout))


def build_id(notes):
    data = Path(notes).read_bytes()
    start = data.index(struct.pack("II4s", 20, 3, b"GNU")) + 12
    return data[start:start + 20]


def test_kernel_and_module_of_another_boot():
    """They lay elsewhere then. Under another build id the same addresses get no names."""
    module, size, *_, base = Path("/proc/modules").read_text().splitlines()[0].split()[:6]
    lines = Path("/proc/kallsyms").read_text()

    def line_with(text):
        at = lines.index(text)
        return lines[lines.rfind("\n", 0, at) + 1:lines.index("\n", at)].split()
    text, vfs_read = (int(line_with(f" {name}\n")[0], 16) for name in ("_text", "vfs_read"))
    inside, _, name, _ = next(
        words for words in (line.split() for line in lines[lines.index("\t["):].splitlines()[1:])
        if words[1] in "tT" and words[3] == f"[{module}]" and not words[2].startswith("_"))

    for same in True, False:
        file, shift = MadeUp(), -0x200000
        file.event("cycles")
        file.map(-1, text + shift, 1 << 24, "[kernel.kallsyms]_text", offset=text + shift,
                 build_id=build_id("/sys/kernel/notes") if same else b"other")
        file.map(-1, int(base, 16) + 2 * shift, int(size), f"/lib/modules/x/{module}.ko.xz",
                 build_id=build_id(f"/sys/module/{module}/notes/.note.gnu.build-id")
                 if same else b"other")
        file.sample(0, vfs_read + shift + 1, 1, period=2)
        file.sample(0, int(inside, 16) + 2 * shift + 1, 1)
        found = report(file.write())
        rows = found["events"][0]["rows"]
        equal([row["dso"] for row in rows], ["[kernel.kallsyms]", f"[{module}]"])
        if same:
            equal([row["sym"] for row in rows], ["vfs_read", name])
        else:
            assert all(row["sym"].startswith("0x") for row in rows)
            equal([binary["changed"] for binary in found["unresolved"]], [True, True])
