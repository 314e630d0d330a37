"""ptool report on binaries that are not at their paths: rebuilt, deleted, or in a container."""
import contextlib
import fcntl
import os
import shutil
import signal
import struct
from pathlib import Path

from harness import PTOOL, case, equal, ptool, run, start, wait_for, workload
from harness.debug_files import (add_mini_debug_info, address_of, build_id, debuginfod,
                                 need_namespaces, split)
from harness.made_up import BUILD_ID, KERNEL_TEXT, USER, one_event, padded
from harness.recorded import need_sampling
from harness.reports import perf, perf_record, report, table

HOTSPOTS = workload("hotspots")
SAMPLING = ("-e", "cpu-clock:u", "-c", "500000")
SYS_WRITE = {"x86_64": "1", "aarch64": "64"}[os.uname().machine]


def symbols(found, dso="app"):
    return {sym for name, sym in table(found["events"][0], "dso", "sym") if name == dso}


def one_sample(path, address, pid=5, **identity):
    file = one_event()
    file.map(pid, 0, 0x100000, path, **identity)
    file.sample(pid, address, 1)
    return file


@contextlib.contextmanager
def container(script, *options):
    """A process whose folder "inside" is a file system that only it has."""
    need_namespaces()
    os.makedirs("inside", exist_ok=True)
    process = start("unshare", "--map-root-user", "--mount", *options, "sh", "-ec",
                    f"mount -t tmpfs none inside; {script}; echo; read line")
    assert process.stdout.readline(), process.stderr.read()
    try:
        yield process
    finally:
        process.communicate("\n")


@case(each=("ptool", "perf"))
def test_rebuilt_binary_comes_from_the_cache(recorder):
    os.environ["HOME"] = os.getcwd()
    split(HOTSPOTS, "app", "app.debug", link=True)
    if recorder == "perf":
        perf_record(*SAMPLING, "./app", 10)
    else:
        need_sampling()
        ptool("record", *SAMPLING, "./app", 10)
    before = report("perf.data")
    assert "hot_leaf" in symbols(before)
    os.remove("app")
    if recorder == "ptool":  # perf keeps only a debug file that it finds by build id
        os.remove("app.debug")
    shutil.copy(workload("faults"), "app")
    after = report("perf.data")
    equal((after["events"], after["stderr"]), (before["events"], ""))


def test_what_record_keeps():
    os.environ["HOME"] = os.getcwd()
    shutil.copy(HOTSPOTS, "app")
    need_sampling()
    ptool("record", "-N", *SAMPLING, "./app", 2)
    ptool("record", "-o", "/dev/null", *SAMPLING, "./app", 2)
    assert not os.path.exists(".debug")

    ptool("record", *SAMPLING, "./app", 10)
    copy = Path(f".debug{os.getcwd()}/app/{build_id('app')}/elf")
    equal(copy.stat().st_mode & 0o777, 0o600)
    # A copy, unlike a link, survives a write in place.
    Path("app").write_bytes(Path(workload("faults")).read_bytes())
    assert "hot_leaf" in symbols(report("perf.data"))
    assert "hot_leaf" in perf("report", "--stdio").stdout

    shutil.rmtree(".debug")
    Path(".debug").touch()
    said = ptool("record", *SAMPLING, HOTSPOTS, 2).stderr
    assert "wrote" in said and "not all kept: cannot make" in said, said


def test_ctrl_c_ends_the_copying():
    os.environ["HOME"] = os.getcwd()
    need_sampling()
    # With its stderr full, ptool stops at the note that comes between the run and the copying.
    notes, full = os.pipe()
    os.write(full, bytes(fcntl.fcntl(full, fcntl.F_GETPIPE_SZ)))
    recorder = start(PTOOL, "record", *SAMPLING, HOTSPOTS, 10, stderr=full)
    os.close(full)
    # The line has the number of the call that it sleeps in, and then the first argument.
    call = Path(f"/proc/{recorder.pid}/syscall")
    wait_for(lambda: call.read_text().split()[:2] == [SYS_WRITE, "0x2"], "the note")
    recorder.send_signal(signal.SIGINT)
    with open(notes) as pipe:
        said = pipe.read().lstrip("\0")
    equal(recorder.wait(), 0)
    assert "not all kept: interrupted" in said, said
    assert not os.path.exists(".debug")
    assert "hot_leaf" in symbols(report("perf.data"), "hotspots")


def test_the_cache_stops_growing():
    os.environ["HOME"] = os.getcwd()
    need_sampling()
    earlier = Path(".debug/.build-id/00/11/elf")
    earlier.parent.mkdir(parents=True)
    earlier.touch()
    os.truncate(earlier, shutil.disk_usage(".").free // 2)  # a hole, which takes no space
    said = ptool("record", *SAMPLING, HOTSPOTS, 10).stderr
    assert "wrote" in said and "past a tenth of its disk's free space" in said, said
    equal(list(Path(".debug").rglob("elf")), [earlier])


def test_kernel_symbols_come_from_the_cache():
    """That kernel is not running, and lay elsewhere when its symbols were copied."""
    identity, text = bytes(range(20)), KERNEL_TEXT
    file = one_event()
    file.map(-1, text, 0x1000, "[kernel.kallsyms]_text", offset=text, build_id=identity)
    file.sample(5, text + 0x110, 1)
    folder = Path.home() / ".debug/.build-id" / identity.hex()[:2] / identity.hex()[2:]
    folder.mkdir(parents=True)
    lines = [(0, "_stext"), (0, "_text"), (0x100, "older_function"), (0x200, "_etext")]
    for moved, expected in (0xffffffff9a000000, "older_function"), (None, f"{text + 0x110:#x}"):
        (folder / "kallsyms").write_text("".join(
            f"{moved + offset if moved else 0:016x} T {name}\n" for offset, name in lines))
        equal(symbols(report(file.write()), "[kernel.kallsyms]"), {expected})


@case(each=("ptool", "perf"))
def test_running_container(recorder):
    """Its debug link is absolute, and the recorded process has exited."""
    split(HOTSPOTS, "app", "app.debug", link=True)
    here = os.getcwd()
    with container("mv app inside; mkdir inside/symbols; mv app.debug inside/symbols/kept;"
                   f"ln -s {here}/inside/symbols/kept inside/app.debug") as process:
        command = ("nsenter", f"--target={process.pid}", "--user", "--mount",
                   "--preserve-credentials", f"{here}/inside/app", 10)
        perf_record("-N", *SAMPLING, *command)
        if recorder == "ptool":
            ptool("record", "-N", *SAMPLING, *command)
        assert "hot_leaf" in symbols(report("perf.data"))
        equal(ptool("list", f"/proc/{process.pid}/root{here}/inside/app:hot_l*").stdout.count(
            "hot_leaf"), 1)
    assert "inside/app: it is missing" in report("perf.data")["stderr"]


@case(each=("unlisted", "listed"))
def test_container_without_build_id_never_gets_the_hosts_symbols(host_id):
    os.mkdir("inside")
    shutil.copy(HOTSPOTS, "inside/app")
    run("objcopy", "--remove-section=.note.gnu.build-id", "--redefine-sym=hot_leaf=in_container",
        HOTSPOTS, "own")
    path, address = f"{os.getcwd()}/inside/app", address_of(HOTSPOTS, "hot_leaf")
    with container("cp own inside/app") as process:
        status = os.stat(f"/proc/{process.pid}/root{path}")
        file = one_sample(path, address, inode=status.st_ino, device=status.st_dev)
        if host_id == "listed":
            file.mmap_build_ids()
            file.add(BUILD_ID, struct.pack("i24s", -1, bytes.fromhex(build_id(path))) +
                     padded(path.encode() + b"\0"), USER)
        equal(symbols(report(file.write())), {"in_container"})
    found = report("perf.data")
    equal(symbols(found), {f"{address:#018x}"})
    assert "another file had this path" in found["stderr"], found["stderr"]
    # One inode number on two file systems is two files.
    file = one_sample(path, address, inode=os.stat(path).st_ino, device=status.st_dev)
    if run("stat", "-f", "-c", "%T", ".").stdout.strip() not in ("overlayfs", "btrfs"):
        equal(symbols(report(file.write())), {f"{address:#018x}"})


def test_mini_debug_info():
    split(HOTSPOTS, "bare", "bare.debug")
    add_mini_debug_info("bare", "bare.debug", "hot_leaf", "app")
    file = one_sample(f"{os.getcwd()}/app", address_of(HOTSPOTS, "hot_leaf"))
    equal(symbols(report(file.write())), {"hot_leaf"})


def test_binary_that_only_debuginfod_has():
    os.mkdir("served")
    shutil.copy(HOTSPOTS, "served")
    identity = build_id(HOTSPOTS)
    one_sample("/no/such/app", address_of(HOTSPOTS, "hot_leaf"),
               build_id=bytes.fromhex(identity)).write()
    with debuginfod("served") as served:
        served.wait_for("executable", identity)
        assert "hot_leaf" in run(*served.client(), PTOOL, "report").stdout


def jit_samples(pid, *addresses):
    file = one_event()
    file.map(pid, 0x7000, 0x1000, "//anon")
    for period, address in enumerate(addresses):
        file.sample(pid, address, 1, period=100 - period)
    event, = report(file.write(), "--sort", "symoff")["events"]
    return [row["symoff"] for row in event["rows"]]


def test_reused_jit_address_takes_its_newest_name():
    described = Path(f"/tmp/perf-{os.getpid()}.map")
    described.write_text("7000 20 a_longer_old_name\n7000 10 _new\n"
                         "7110 10 old_within\n7100 40 new_around\n"
                         "7200 100 old_around\n7210 10 new_within\n")
    try:
        equal(jit_samples(os.getpid(), 0x7001, 0x7011, 0x7111, 0x7211, 0x7221),
              ["_new+0x1", "a_longer_old_name+0x11", "new_around+0x11", "new_within+0x1",
               "old_around+0x21"])
    finally:
        described.unlink()


def test_a_huge_jit_map_is_not_read():
    described = Path(f"/tmp/perf-{os.getpid()}.map")
    described.write_text("7000 20 compiled\n")
    file = one_event()
    file.map(os.getpid(), 0x7000, 0x1000, "//anon")
    file.sample(os.getpid(), 0x7001, 1)
    try:
        os.truncate(described, 513 << 20)
        assert "is larger than 512 MB" in report(file.write())["stderr"]
    finally:
        described.unlink()


def test_jit_in_a_container():
    """It has its own /tmp, and knows itself by another id."""
    with container("echo 7000 20 compiled >inside/perf-$$.map; mount --bind inside /tmp",
                   "--pid", "--fork") as process:
        pid = int(Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text())
        equal(jit_samples(pid, 0x7001), ["compiled+0x1"])
