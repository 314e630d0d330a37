"""Kernel functions by every kind of name, on each engine, and names that are refused."""
import collections
import json
import random
import re
from pathlib import Path

from harness import (ENGINES, KERNEL, PTOOL, TRACEFS, between, case, equal, ptool, refused, run,
                     syscall_function, workload)
from harness.latency import CALLS, GETPGID, by_name, calls, latency, timing

LIVE_LISTS = True
NAMED_CALLS = workload("named_calls")
ROUNDS = 20
KPTR_RESTRICT = Path("/proc/sys/kernel/kptr_restrict")

# Clones, duplicates and varargs have no fentry, so plain -b stands in: it takes what it can.
FLAGS = {**ENGINES, "fentry": ["-b"]}


@case(each=ENGINES, needs="x86")
def test_clones_duplicates_aliases_and_modules(engine):
    module = "ovl_getattr" if engine == "kprobe" else "ovl_getattr:mod:overlay"
    names = timing("ep_item_poll", "vfs_statfs", "m_show", "__x64_sys_getppid", module,
                   "seq_printf", "__do_sys_getppi?")
    done = ptool("latency", *FLAGS[engine], *names, "-o", "out.json", NAMED_CALLS, "all", ROUNDS)
    mounts, modules = map(int, done.stdout.split())
    measured = json.loads(Path("out.json").read_text())
    series = by_name(measured)
    equal(measured["engine"], "mixed" if engine == "fentry" else engine)
    # m_show() also runs, but prints no line, for the guest's mounts outside its root: rootfs, /sys
    # and the overlay's two layers, and from Linux 7.0 nullfs.
    hidden = 5 if KERNEL >= (7, 0) else 4
    assert mounts > 3 and modules > 3
    between(series.pop("m_show")["count"], mounts + modules, mounts + modules + hidden)
    assert series.pop("seq_printf")["count"] >= modules
    equal({name: calls(one) for name, one in series.items()},
          {"ep_item_poll": (ROUNDS, 0, 0), "vfs_statfs": (3 * ROUNDS, 0, 0),
           "__x64_sys_getppid": (ROUNDS, 0, 0), "ovl_getattr": (ROUNDS, 0, 0)})
    # Debian 11's compiler made no clone of it.
    assert ("ep_item_poll.isra.0" in done.stderr) == (KERNEL >= (6, 1)), done.stderr


@case(also=["6.1"], needs="bpf")
def test_plain_names_are_looked_up_in_the_kernel():
    listed = (TRACEFS / "available_filter_functions").read_text().splitlines()
    symbols = [line.split() for line in Path("/proc/kallsyms").read_text().splitlines()]
    copies = collections.Counter(symbol[2].split(".")[0] for symbol in symbols)
    only = {name for _, kind, name, *_ in symbols if kind in "tT" and copies[name] == 1}
    plain = [line for line in listed if line.split()[0] in only]
    lines = [plain[0], plain[-1], *random.Random(1).sample(plain, 13), "ovl_getattr [overlay]"]
    # The missing binary ends the run after the kernel's names, and before anything is attached.
    done = ptool("latency", "-v", *timing(*(line.split()[0] for line in lines), "/none:f"), "true",
                 status=125)
    found = re.findall(r"(\S+): one function, in (\S+)", done.stderr)
    equal([f"{name} [{module}]".removesuffix(" [vmlinux]") for name, module in found], lines)


@case(needs="bpf")
def test_a_name_whose_first_copy_is_not_traceable():
    """fentry would bind to ftrace's own t_next(). The one that can be traced is in /proc/tty."""
    done = ptool("latency", "-b", "-T", "t_next", "-o", "out.json", "cat", "/proc/tty/drivers")
    measured = json.loads(Path("out.json").read_text())
    equal(measured["engine"], "kprobe")
    assert 0 < measured["series"][0]["count"] <= len(done.stdout.splitlines())
    refused("latency", "--attach", "fentry", "-T", "t_next", "true", says=["not supported"])


@case(needs="bpf x86")
def test_what_a_trampoline_calls_is_traced_without_one():
    """A trampoline on getpgid would add four calls of __rcu_read_lock to the one it makes."""
    measured = latency(None, "-b", *timing("__rcu_read_*lock", "rcu_read_unlock_special",
                                           "migrate_*able", GETPGID), CALLS, "loop", 10000)
    between(by_name(measured)["__rcu_read_lock"]["count"], 10000, 30000)
    equal(measured["engine"], "kprobe")
    refused("latency", "--attach", "fentry", "-T", "__rcu_read_lock", "true",
            says=["__rcu_read_lock", "kprobe"])


@case(needs="bpf x86")
def test_names_that_cannot_be_traced():
    marker = ["touch", "started"]
    refused("latency", "-T", "vfs_raed", *marker, says=["no such function", "mean vfs_read?"])
    refused("latency", "-b", "-T", "native_sched_clock", *marker, says=["exists", "not traceable"])
    # On 6.1 this one starts with a nop that is not ftrace's, which fentry would overwrite.
    refused("latency", "-b", "-T", "int80_emulation", *marker, says=["int80_emulation", "trace"])
    refused("trace", "-G", "list_empty", *marker, says=["no such function", "inlined"])
    assert not Path("started").exists()


def test_bad_values_name_the_option():
    for option, value, accepted in [
            ("-T", "vfs_[", "[a-z]"), ("-T", "", "vfs_read"), ("-C", "0-", "0-3"),
            ("-C", "99", "0-1"), ("-p", "999999", "process"), ("-m", "8Q", "8M"),
            ("-d", "soon", "500ms")]:
        refused("latency", "-T", "vfs_read", option, value, says=[option, f"'{value}'", accepted])


def test_list():
    lines = ptool("list").stdout.splitlines()
    kernel = (TRACEFS / "available_filter_functions").read_text().splitlines()
    equal({line for line in kernel if "invalid_address" not in line} - set(lines), set())
    equal(lines, sorted(set(lines)))
    assert syscall_function("getppid") in lines and "ovl_getattr [overlay]" in lines
    assert "native_sched_clock" not in lines
    equal(ptool("list", "-e", "sys_e[nx]??", "raw_*:*er").stdout.split(),
          ["raw_syscalls:sys_enter", "raw_syscalls:sys_exit"])
    denied = run("setpriv", "--reuid=65534", "/proc/self/fd/0", "list", status=125,
                 stdin=open(PTOOL))
    assert "sudo" in denied.stderr, denied.stderr


@case(needs="bpf")
def test_hidden_addresses():
    before = KPTR_RESTRICT.read_text()
    KPTR_RESTRICT.write_text("2")
    try:
        equal(ptool("trace", "-F", "vfs_rea?").stdout, "vfs_read\n")
        refused("profile", "-T", GETPGID, "true", says=["kernel.kptr_restrict=1"])
        measured = latency(None, "-T", GETPGID, CALLS, "loop", 10)
        assert "hides its addresses" in measured["stderr"], measured["stderr"]
        equal(calls(measured["series"][0]), (10, 0, 0))
    finally:
        KPTR_RESTRICT.write_text(before)


@case(needs="bpf")
def test_event_pairs():
    measured = latency(None, "-e", " sys_enter_getpgid, syscalls:sys_exit_getpgid",
                       CALLS, "loop", 50)
    equal(calls(measured["series"][0]), (50, 0, 0))
    refused("latency", "-e", "sys_enetr,sys_exit", "true", says=["mean raw_syscalls:sys_enter?"])
    refused("latency", "-e", "sys_enter", "true", says=["sys_enter,sys_exit"])
