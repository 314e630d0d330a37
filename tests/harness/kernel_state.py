"""All that a tracer could leave behind in the kernel. The runner compares it around each case."""
import ctypes
import os
import re
import time

from harness import ARCH, TRACEFS

SETTINGS = """buffer_percent buffer_size_kb current_tracer dynamic_events enabled_functions
    events/enable max_graph_depth saved_cmdlines_size set_event_notrace_pid set_event_pid
    set_ftrace_filter set_ftrace_notrace set_ftrace_notrace_pid set_ftrace_pid set_graph_function
    set_graph_notrace trace_clock trace_options tracing_cpumask tracing_on
    tracing_thresh""".split()
SYSCTLS = ("ftrace_enabled", "bpf_stats_enabled")
PAGE_PAYLOAD = 4080
SYS_BPF = {"x86": 321, "arm64": 280}[ARCH]
BPF_NEXT_ID = {"BPF programs": 11, "BPF links": 31}


def bpf_ids(command):
    attribute, found = (ctypes.c_uint32 * 3)(), []
    while ctypes.CDLL(None).syscall(SYS_BPF, command, attribute, ctypes.sizeof(attribute)) == 0:
        attribute[0] = attribute[1]
        found.append(attribute[0])
    return found


def read(path):
    with open(path, "rb", buffering=0) as file:
        return file.read().decode()


def buffer_pages(size):
    """An unexpanded buffer counts with the size that it expands to, which is in whole pages."""
    numbers = re.findall(r"\d+", size)
    return -(-int(numbers[-1]) * 1024 // PAGE_PAYLOAD) if numbers else size


def snapshot():
    if "lockdown=confidentiality" in read("/proc/cmdline"):  # tracefs is empty then
        return {name: bpf_ids(command) for name, command in BPF_NEXT_ID.items()}
    state = {name: read(f"{TRACEFS}/{name}") for name in SETTINGS}
    state["buffer_size_kb"] = buffer_pages(state["buffer_size_kb"])
    for name in os.listdir(TRACEFS / "options"):
        if name.startswith(("func", "sleep-", "graph-")):
            state[name] = read(f"{TRACEFS}/options/{name}")
    state["instances"] = sorted(os.listdir(TRACEFS / "instances"))
    state.update({name: read(f"/proc/sys/kernel/{name}") for name in SYSCTLS})
    state.update({name: bpf_ids(command) for name, command in BPF_NEXT_ID.items()})
    return state


def assert_restored(before, seconds=5):
    """The kernel frees BPF objects a little after their last descriptor is closed."""
    deadline = time.monotonic() + seconds
    while (now := snapshot()) != before:
        changes = {name: (before.get(name), value) for name, value in now.items()
                   if before.get(name) != value}
        assert time.monotonic() < deadline, f"left behind (before, after): {changes}"[:2000]
        time.sleep(0.1)
