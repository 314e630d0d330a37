"""--if, --by and --show, on calls whose arguments and results are known."""
import os
import re
import socket
from pathlib import Path

from harness import ARCH, BUILD, case, equal, huge_pages, ptool, run, start, wait_for, workload
from harness.latency import Live, latency, timing

NEEDS = "bpf"
VALUES = workload("values")
FILTERED = "(filtered)"
UNREADABLE = "(unreadable)"
PROBES = ["fentry", "kprobe"]


def groups(found, figure="count", name=None):
    """{the values of a group: its figure}, for the series in which that is not 0."""
    chosen = [series for series in found["series"]
              if series.get(figure) and name in (None, series["name"])]
    table = {tuple(series.get("group", {}).values()): series[figure] for series in chosen}
    equal(len(table), len(chosen))
    return table


def outcomes(found):
    return tuple(sum(series.get(figure, 0) for series in found["series"])
                 for figure in ("count", "missed", "unfinished", "filtered"))


def wrong(*arguments):
    """The message, and the text that the carets are under."""
    done = ptool("latency", *arguments, "touch", "started", status=125)
    assert not Path("started").exists() and not done.stdout
    message, excerpt, carets = done.stderr.splitlines()[-3:]
    return message, excerpt[carets.index("^"):len(carets)]


@case(everywhere=True)
def test_the_known_reads():
    """It runs on every kernel, so one run has a filter at each end and every kind of term."""
    found = latency(None, "-T", "vfs_read", "--if", "count == 7 || count > 9", "--if",
                    "ret < 0 || ret == count", "--by", "path(file),ret,count,caller",
                    VALUES, "reads")
    equal(groups(found), {("/dev/zero", 7, 7, "ksys_read"): 100,
                          ("/proc/sys", "-EISDIR", 16, "ksys_read"): 300})
    equal(list(found["series"][0]["group"]), ["path(file)", "ret", "count", "caller"])
    equal(outcomes(found), (400, 0, 0, 200))
    equal(groups(found, "filtered"), {(FILTERED,) * 4: 200})


@case(each=PROBES)
def test_a_filter_or_a_group_alone(engine):
    def reads(*options):
        return latency(engine, "-T", "vfs_read", *options, VALUES, "reads")

    found = reads("--if", "count == 7")
    equal((len(found["series"]), outcomes(found)), (1, (100, 0, 0, 500)))
    equal(groups(reads("--by", "path(file)")),
          {("/dev/zero",): 100, ("/dev/urandom",): 200, ("/proc/sys",): 300})
    found = reads("--if", 'ret < 0 && caller ~ "ksys_*"', "--by", "ret")
    equal((groups(found), outcomes(found)), ({("-EISDIR",): 300}, (300, 0, 0, 300)))


def test_members_and_functions_of_the_kernel():
    terms = ["sym(file->f_op)", "log2(count)", "file->f_path.dentry->d_name.name[0]",
             "current->mm->owner->real_parent->comm == comm"]
    found = latency(None, "-T", "vfs_read", "--by", ", ".join(terms), "--if",
                    '(file->f_inode->i_mode & 0170000) == 020000 && comm == "values" && '
                    'path(file.f_path.dentry) ~ "/[uz]*" && !current->in_iowait && '
                    'current->pid == tid && current->pid_links[PIDTYPE_TGID].pprev && '
                    '!(current->bio_list->head == 0) && !(current->bio_list->head != 0)',
                    VALUES, "reads")
    equal(groups(found), {("zero_fops", 2, ord("z"), 0): 100,
                          ("urandom_fops", 3, ord("u"), 0): 200})
    equal(outcomes(found), (300, 0, 0, 300))


def test_paths():
    """Each is read once, with a size that nothing else uses."""
    here = Path.cwd()
    deep = Path("outer", "inner", *["d" * 100] * 3)
    expected = {}

    def read(fd, name):
        expected[(name,)] = 1
        os.set_blocking(fd, False)
        try:
            os.read(fd, 1234)
        except OSError:
            pass
        os.close(fd)

    def read_file(path, name, remove=False):
        fd = os.open(path, os.O_RDONLY | os.O_CREAT)
        if remove:
            os.unlink(path)
        read(fd, name)

    live = Live(None, "-p", os.getpid(), "-T", "vfs_read", "--if", "count == 1234",
                "--by", "path(file)")
    try:
        for folder in ("outer", "outer/inner"):
            os.mkdir(folder)
            run("mount", "-t", "tmpfs", "none", folder)
        deep.mkdir(parents=True)
        os.mkdir("outer/bound")
        run("mount", "--bind", deep, "outer/bound")
        read_file("outer/inner/a <b>\n", f"{here}/outer/inner/a <b>\n")
        read_file("outer/bound/file", f"{here}/outer/bound/file")
        read_file("outer/gone", f"{here}/outer/gone (deleted)", remove=True)
        read_file(deep / "file", "..." + f"{here}/{deep}/file"[-256:])
        fits = "outer/" + "f" * (256 - len(f"{here}/outer/"))
        read_file(fits, f"{here}/{fits}")
    finally:
        run("umount", "-R", "outer")
    read(os.open("/", os.O_RDONLY), "/")
    for fd in (os.pipe()[0], socket.socketpair()[0].detach(), os.eventfd(0), os.memfd_create("m")):
        read(fd, os.readlink(f"/proc/self/fd/{fd}"))
    equal(groups(live.finish()), expected)


def test_a_cgroup_is_compared_by_its_path():
    """The cgroups are made while ptool runs."""
    top = Path("/sys/fs/cgroup")
    script = "".join(f"mkdir {top}/{name}; echo $$ >{top}/{name}/cgroup.procs; {VALUES} reads;"
                     for name in ("web", "other", "web/a"))
    try:
        found = latency(None, "-T", "vfs_read", "--by", 'cgroup,cgroup == "/web"', "--if",
                        'count == 7 && cgroup ~ "/web*"', "sh", "-c", script)
    finally:
        for name in ("web/a", "web", "other"):
            (top / name).rmdir()
    equal(groups(found), {("/web", 1): 100, ("/web/a", 0): 100})


def test_a_glob_skips_the_functions_that_lack_a_name():
    """Their parameter is in different places, and so many share one program."""
    found = latency("kprobe", *timing("vfs_*", "rw_verify_are[a]"), "--if", "count == 9",
                    "--by", "count,pid", VALUES, "reads")
    counted = {series["name"]: (series["group"]["count"], series["count"], series["comm"])
               for series in found["series"] if series["count"]}
    equal(counted, {"vfs_read": (9, 200, "values"), "rw_verify_area": (9, 200, "values")})
    skipped = {each["name"]: each["reason"] for each in found["skipped"]}
    equal(skipped["vfs_fsync"], "--if: no count in vfs_fsync")


@case(kernels=["newest"], live_lists=True)
def test_modules_and_clones():
    functions = Path("/sys/kernel/tracing/available_filter_functions").read_text().split("\n")
    names = [line.split(".")[0] for line in functions]
    clone = next(line for line in functions
                 if re.fullmatch(r"\w+\.isra\.0", line) and names.count(line.split(".")[0]) == 1)
    message, _ = wrong("-T", clone.split(".")[0], "--by", "arg1")
    assert f"the clone {clone}" in message, message
    run("modprobe", "brd", "rd_nr=1")
    try:
        found = latency(None, "-T", "brd_submit_bio", "--by",
                        "bio->bi_bdev->bd_disk->disk_name,bio->bi_iter.bi_size", "--if",
                        "(bio->bi_opf & 0xff) == REQ_OP_READ", "dd", "if=/dev/ram0",
                        "of=/dev/null", "iflag=direct", "bs=8K", "count=5")
    finally:
        run("rmmod", "brd")
    equal(groups(found), {("ram0", 8192): 5})


def test_intervals_causes_and_slow_calls_keep_their_groups():
    """Each read waits for its line. The last one never returns."""
    def intervals():
        return live.output.exists() and len(live.output.read_text().splitlines())

    reader = start("cat")
    live = Live(None, "-p", reader.pid, "-T", "vfs_read", "--by", "path(file),ret", "-i", "300ms",
                "--why", "--slowest", 1, "--show", "str(file->f_inode->i_sb->s_id),ret")
    pipe = os.readlink(f"/proc/{reader.pid}/fd/0")
    for line in ("first", "a", "b", "ccc"):
        print(line, file=reader.stdin, flush=True)
        reader.stdout.readline()
        seen = intervals()
        wait_for(lambda: intervals() > seen + 1, "two intervals")
    last = live.finish()
    timed = [series for interval in live.intervals for series in interval["series"]
             if series["count"] and series["group"]["ret"] != len("first\n")]
    equal([(*series["group"].values(), series["count"]) for series in timed],
          [(pipe, 2, 1), (pipe, 2, 1), (pipe, 4, 1)])
    for series in timed:
        equal(list(series["slowest"][0]["values"].values()), ["pipefs", series["group"]["ret"]])
        assert "pipe_read" in " ".join(series["why"]["all"]["places"][0]["stack"]), series
    equal(groups(last, "unfinished"), {(pipe, UNREADABLE): 1})
    stuck, = (call for series in last["series"] for call in series.get("slowest", []))
    equal((stuck["unfinished"], *stuck["values"].values()), (True, "pipefs", UNREADABLE))


@case("parallel")
def test_texts_of_calls_that_run_at_once():
    found = latency(None, "-T", "vfs_read", "--by", "comm,path(file)", "--if", "ret != 9",
                    VALUES, "threads", 40)
    equal(groups(found), {("values", "/dev/zero"): 4000, ("values", "/proc/sys"): 12000})
    equal(outcomes(found), (16000, 0, 0, 8000))


@case(also=["arm64", "6.1"])
def test_user_functions():
    def requests(*options, program=VALUES):
        return latency(None, "-T", f"{program}:handle", *options, program, "requests")

    found = requests("--by", "str(name),method,caller,ret", "--if",
                     "arg.pid == -1 && arg5 == -1 && ninth == -9 && eighth == 8 && "
                     "method != DELETE", "--slowest", 30,
                     "--show", "request->verb,path(current->mm->exe_file)")
    equal(groups(found), {("ead", "GET", "serve_one", 12): 10,
                          (UNREADABLE, "PUT", "serve_two", "-ENOENT"): 20})
    equal(sorted(tuple(call["values"].values()) for series in found["series"]
                 for call in series["slowest"]), [("head", VALUES)] * 10 + [("last", VALUES)] * 20)
    found = requests("--by", "request->verb,request->next->port,request->level,sym(request->done)",
                     "--if", "request->is_urgent && request->octets[1][2] == 6 && name[0] == 'e'")
    equal((groups(found), outcomes(found)), ({("head", 443, -4, "reads"): 10}, (10, 0, 0, 20)))
    if ARCH != "x86":
        return
    run("strip", "--strip-debug", "-o", "bare", VALUES)
    found = requests("--by", "str(arg1),(int)arg3,ret,(long)ret", program="./bare")
    equal(groups(found), {("head", 0, 12, 12): 10, ("last", 1, "-ENOENT", 2**32 - 2): 20})
    assert "no DWARF" in wrong("-T", "./bare:handle", "--by", "name")[0]
    assert "the clone cloned." in wrong("-T", f"{VALUES}:cloned", "--by", "arg2")[0]
    assert "floating-point" in wrong("-T", f"{VALUES}:handle", "--by", "weight")[0]


@huge_pages.disabled()
def test_go_passes_arguments_in_other_registers():
    program = BUILD / "tests/go/with_c"
    found = latency(None, "-T", f"{program}:main.survive", "--if", "n == arg1 && n < 3",
                    "--by", "n,ret", program, "shapes")
    equal((groups(found), outcomes(found)),
          ({(0, 0): 1, (1, "-EPERM"): 1, (2, 2): 1}, (3, 0, 0, 7)))
    assert "on the stack" in wrong("-T", f"{program}:runtime.nanotime1", "--by", "ret")[0]


def test_the_fields_of_events():
    found = latency(None, "-e", "sys_enter_openat,sys_exit_openat", "--if", "dfd == -100",
                    "--by", "str(filename),end.ret", VALUES, "opens")
    equal(groups(found), {("/dev/null", 3): 1, ("/no/such/file", "-ENOENT"): 2,
                          ("/dev/null/x", "-ENOTDIR"): 3})
    found = latency(None, "-e", "sched_process_exec,sched_process_exit", "--by",
                    "filename,end.comm,arg.pid == pid,end.pid == old_pid", VALUES, "opens")
    equal(groups(found), {(VALUES, "values", 1, 1): 1})


@case(kernels=["6.12"])
def test_wrong_expressions_and_prototypes():
    message, marked = wrong("-T", "vfs_read", "--if", "ret < 0 && cuont > 1")
    assert "no cuont in vfs_read; did you mean count? It has file, buf, count, pos" in message
    equal(marked, "cuont")
    message, marked = wrong("-T", "vfs_read", "--by", "comm, file->f_inod")
    assert "no f_inod in struct file; did you mean f_inode" in message, message
    equal(marked, "f_inod")
    message, marked = wrong("-e", "sched_process_exec,sched_process_exit", "--by",
                            "str(filename, end.prio)")
    assert "filename is gone by the end of the call" in message, message
    equal(marked, "filename")
    listed = ptool("list", "-v", "vfs_read", f"{VALUES}:serve_one").stdout.splitlines()
    assert re.fullmatch(r"ssize_t vfs_read\(struct file \*file, char \*buf, size_t count, "
                        r"loff_t \*pos\)", listed[-1]), listed
    equal(listed[0], f"void {VALUES}:serve_one(struct request *request)")
    fields = ptool("list", "-v", "--events", "sched_switch").stdout
    assert re.match(r"sched:sched_switch\n +char prev_comm\[.*\]\n +pid_t prev_pid\n", fields)
