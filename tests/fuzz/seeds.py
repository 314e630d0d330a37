"""Write the first inputs of a fuzz target into a folder: seeds TARGET FOLDER."""
import os
import sys
import tempfile
from pathlib import Path

from harness import BUILD, ROOT, made_up, ptool, results, run, workload
from harness.pt.seeds import traces

# One byte more chooses the fuzz target's options.
CHOICES = (0, 1, 2, 3, 0x10, 0x21, 0x30, 0xf0)
TRACE_CHOICES = (0, 5, 10, 12)


def recorded():
    """What ptool record writes."""
    for events in "cpu-clock:u", "{cpu-clock:u,task-clock:uN},page-faults:u":
        ptool("record", "-e", events, "-F", 1000, "-g", workload("hotspots"), 2)
        # Reading libc's symbols would take most of the time of each run.
        yield Path("perf.data").read_bytes().replace(b"/lib", b"/LIB")


def stack_copies():
    """Samples for the unwinder, with the binary that they need. They must fit in a short input."""
    ptool("record", "-e", "cpu-clock:u", "-F", 1000, "--call-graph", "dwarf,512",
          workload("stacks"), 3)
    yield Path("perf.data").read_bytes().replace(b"/lib", b"/LIB")


def other_forms():
    """What only perf writes: pipes, compression and deferred chains."""
    file = made_up.MadeUp()
    file.event("", tracepoint=301)
    file.tracing_data("sched", "sched_switch", 301)
    for cookie in 1, 2, 3:
        file.sample(5, 2**63, cookie, chain=(2**63, made_up.CONTEXT_DEFERRED, cookie))
        file.deferred_chain(5, 2 * cookie, cookie + 1, 0x1000, 0x2000)
        file.round()
    yield file.as_pipe()
    yield made_up.two_sockets().as_pipe()
    for kind in made_up.COMPRESSED, made_up.COMPRESSED2:
        file = made_up.two_sockets()
        file.compress(kind, 500)
        yield file.as_file()


def busy_machine():
    """Tasks that come and go, code that is replaced, code in the kernel, and a sampled group."""
    file, kernel = made_up.MadeUp(), 0xffffffffc0000000
    group = file.event("cycles", group_read=True), file.event("instructions", group_read=True)
    file.map(-1, kernel, 0x2000, "[no_such_module]")
    file.ksymbol(kernel + 0x1000, 0x100, "bpf_prog_1", 1)
    for index in range(10, 0, -1):
        file.map(1, 0x2000 * index, 0x1800, "//anon" if index % 2 else "/a", time=1)
    for child in range(2, 7):
        time = child * 6000 * made_up.MS
        file.fork(child - 1, child, time)
        file.comm(child, f"task {child}", time + 1)
        file.map(child, 0x2100 * child, 0x3000, "/b", time=time + 3)
        for ip in 0x2200 * child, kernel + 0x400 * child:
            file.sample(child, ip, time + 2, group=[(event, time + ip % 999) for event in group])
        file.exit(child - 1, time + 4)
        file.round()
    yield file.as_file()


def report_seeds():
    for source in recorded, stack_copies, other_forms, busy_machine, traces:
        for data in source():
            for choice in TRACE_CHOICES if source is traces else CHOICES:
                yield data + bytes([choice])


def diff_seeds():
    """An old and a new result, with a form feed between them."""
    def run_of(ns):
        causes = {"running": ns // 2, "io": ns // 2}
        call = results.slow_call(ns, "dd", ["f"]) | {
            "causes": causes, "values": {"count": 1},
            "places": [results.place("io", 9, "f", by={"interrupt": "virtio0"})]}
        why = {"buckets": [{"low_ns": ns, "count": 1, "causes": causes}]}
        return results.measured(
            results.series("f", [10, ns], group={"pid": 1, "comm": "dd"}, slowest=[call], why=why),
            why=True)

    old, new = [run_of(100), run_of(104)], [run_of(120), run_of(124)]
    repeated = results.measured(results.series("f", [10, 10, 100, 104]), runs=old)
    yield (ROOT / "tests" / "output" / "version-1.json").read_bytes()
    for sides in (old, new), (results.intervals(old), [repeated]):
        yield "\f".join(map(results.lines, sides)).encode()


def elf_seeds():
    """Each layout of the PLT, and a library with DWARF."""
    for path in sorted((BUILD / "tests" / "symbols").glob("*.so")):
        yield path.read_bytes()
    run("cc", "-O2", "-g", "-shared", "-fPIC", "-nostdlib", "-Wl,-z,noseparate-code", "-o",
        "debug.so", ROOT / "tests" / "symbols" / "library.c")
    yield Path("debug.so").read_bytes()


def main():
    seeds = {"report": report_seeds, "diff": diff_seeds, "elf": elf_seeds}[sys.argv[1]]
    corpus = Path(sys.argv[2]).resolve()
    corpus.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        os.environ["HOME"] = scratch  # for the cache of binaries
        for index, data in enumerate(seeds()):
            (corpus / f"seed-{index}").write_bytes(data)


if __name__ == "__main__":
    main()
