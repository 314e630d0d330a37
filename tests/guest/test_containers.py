"""User functions and stacks in containers, and functions by address and through the PLT."""
import contextlib
import os
import shutil
from pathlib import Path

from harness import case, equal, run, workload
from harness.cgroups import CGROUPS, cgroup
from harness.debug_files import address_of, split
from harness.host_files import libraries
from harness.latency import CALLS, NANOSLEEP, Live, calls, latency, release, timing, waiting

NEEDS = "bpf"
USER_CALLS = workload("user_calls")
POD = CGROUPS / "pod"


def make_image(root):
    """A root that holds a stripped program, its libraries, and a debug file behind a link."""
    for library in libraries(USER_CALLS):
        Path(root + library).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(library, root + library)
    split(USER_CALLS, f"{root}/opt/app", f"{root}/symbols/app.debug", link=True)
    os.makedirs(f"{root}/usr/lib/debug/opt")
    os.symlink("/symbols/app.debug", f"{root}/usr/lib/debug/opt/app.debug")
    os.mkdir(f"{root}/old")


@case(also=["arm64"])
def test_a_cgroup_means_the_files_of_its_processes():
    """A container and a chroot, each with a libc of its own. The host's is used outside."""
    make_image("image")
    os.mkdir("root")
    with cgroup("pod"), cgroup("pod/one"), cgroup("pod/two"):
        targets = [
            waiting("unshare", "-m", "sh", "-ec",
                    f"echo $$ >{POD}/one/cgroup.procs; mount -t tmpfs none root;"
                    "cp -a image/* root; cd root; pivot_root . old; exec /opt/app library"),
            waiting("sh", "-ec",
                    f"echo $$ >{POD}/two/cgroup.procs; exec chroot image /opt/app library"),
            waiting(USER_CALLS, "library")]
        try:
            live = Live(None, "-a", "--cgroup", "/pod",
                        *timing("libc:malloc", "app:timed_import", "/opt/app:timed_tail"))
        finally:
            for target in targets:
                release(target)
        equal([calls(series) for series in live.finish()["series"]], [(200, 0, 0)] * 3)


@contextlib.contextmanager
def overlays(lower, *names):
    """A folder of each name, which shows lower as a container sees its image."""
    with contextlib.ExitStack() as mounts:
        for name in names:
            for folder in name, f"{name}.upper", f"{name}.work":
                os.mkdir(folder)
            run("mount", "-t", "overlay", "-o",
                f"lowerdir={lower},upperdir={name}.upper,workdir={name}.work", "overlay", name)
            mounts.callback(run, "umount", "-l", name)
        yield


@case(also=["6.1", "arm64"])
def test_containers_of_one_image_count_each_call_once():
    """The third has changed its program, and so has a copy of its own."""
    make_image("image")
    with overlays("image", "one", "two", "three"):
        os.chmod("three/opt/app", 0o700)
        targets = [waiting("chroot", root, "/opt/app", "library")
                   for root in ("one", "two", "three")]
        live = Live(None, "-p", ",".join(str(target.pid) for target in targets),
                    *timing("libc:malloc", "app:timed_import"))
        for target in targets:
            release(target)
        found = live.finish(end_command=False)
    equal([calls(series) for series in found["series"]], [(300, 0, 0)] * 2)


@case(also=["6.1"])
def test_a_program_that_was_changed_in_its_container_has_whole_stacks():
    os.mkdir("image")
    shutil.copy(CALLS, "image")
    with overlays("image", "root"):
        os.chmod("root/calls", 0o700)
        found = latency(None, "-T", NANOSLEEP, "--slowest", 1, "root/calls", "sleeps", 1, 1)
    slowest, = found["series"][0]["slowest"]
    assert {"sleeps", "main"} < set(slowest["user_stack"]), slowest


@case(also=["arm64"])
def test_an_address_a_label_and_the_plt():
    program = workload("spellings")
    run("strip", "-o", "bare", program)
    by_address = f"./bare:{address_of(program, 'plain_c'):#x}"
    found = latency(None, *timing(by_address, f"{program}:bare_label", f"{program}:printf@plt"),
                    "sh", "-c", f"./bare; ./bare; {program}")["series"]
    equal([(series["name"], calls(series)) for series in found],
          [(by_address, (2, 0, 0)), (f"{program}:bare_label", (1, 0, 0)),
           (f"{program}:printf@plt", (4, 0, 0))])
