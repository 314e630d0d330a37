"""What each format makes of the causes and places of --why, with chosen figures."""
import json

from harness import between, equal, ptool, result, run
from harness.browser import browser
from harness.pprof import pprof_stacks
from harness.prometheus import lint, samples
from harness.reports import folded
from harness.results import (RENDER, account, explained, intervals, lines, measured, place,
                             render, save, slow_call)

US, MS = 1000, 1000_000
SYSCALL = " do_syscall_64 entry_SYSCALL_64_after_hwframe"
MARKUP = "<img;src=x>\x1b[2J"


def task(comm, pid, role, stack="", user_stack="", tid=None):
    return {"comm": comm, "pid": pid, "tid": tid or pid, "role": role, "stack": stack.split(),
            "user_stack": user_stack.split()}


JOURNAL = task("jbd2/vda1-8", 311, "woke", "try_to_wake_up autoremove_wake_function "
               "__wake_up_common __wake_up jbd2_journal_commit_transaction kjournald2 kthread")
COMMIT = ("__schedule schedule jbd2_log_wait_commit ext4_sync_file __x64_sys_fsync" + SYSCALL,
          "__internal_syscall_cancel fsync commit_batch main")
WRITE = ("__schedule schedule io_schedule folio_wait_writeback ext4_sync_file __x64_sys_fsync"
         + SYSCALL, COMMIT[1])
DISK = {"interrupt": "virtio0", "stack": ["try_to_wake_up", "folio_end_writeback"]}


def commits(asleep_ns=36_620 * US, **keys):
    return explained(
        "fsync",
        account(5012, place("io", 340 * US, *WRITE, by=DISK), running=62 * US, runqueue=8 * US),
        account(4900, running=70 * US, io=600 * US),
        account(101, place("sleep", asleep_ns, *COMMIT, by=JOURNAL),
                place("runqueue", 1100 * US, *COMMIT, by=task("gzip", 4410, "had_cpu")),
                running=70 * US, io=410 * US), **keys)


def text_of(*all_series, **keys):
    text = render("-", [measured(*all_series, why=True, **keys)])
    return text[text.index("# where the time went"):]


def place_lines(*places, **causes):
    text = text_of(explained("f", account(1, *places, **causes)))
    return [line[16:] for line in text.partition("by place\n")[2].splitlines()]


def test_text():
    equal(text_of(commits()), """\
# where the time went, per call        typical           tail
                         calls            5012            101
                      duration          410 us        38.2 ms
                       running      62 us  15%     70 us   0%
             waiting for a CPU       8 us   2%    1.1 ms   3%
                blocked on I/O     340 us  83%    410 us   1%
                        asleep                   36.6 ms  96%

# the tail's time, by place
  96%  36.6 ms  asleep in jbd2_log_wait_commit < ext4_sync_file, called from commit_batch
                woken by jbd2/vda1-8 (311) in jbd2_journal_commit_transaction
   3%   1.1 ms  waiting for a CPU that gzip (4410) had
   1%   410 us  blocked on I/O, place unknown
""")
    assert "page faults               3" in text_of(explained("f", account(2, running=9, faults=3)))
    assert "where the time" not in render("-", [measured(explained("f", only_ran=[5]))])


def test_each_kind_of_place_in_words():
    futex = "__schedule schedule futex_wait_queue __futex_wait do_futex __x64_sys_futex" + SYSCALL
    unlock = "try_to_wake_up wake_up_q futex_wake do_futex __x64_sys_futex" + SYSCALL
    mutex = "schedule schedule_preempt_disabled __mutex_lock.constprop.0 pipe_read vfs_read"
    equal(place_lines(
        place("futex", 90, futex, "__lll_lock_wait pthread_mutex_lock@@GLIBC_2.2.5 get main",
              by=task("pool", 7, "woke", unlock, "__lll_lock_wake pthread_mutex_unlock put", 9)),
        place("lock", 80, mutex, "libc.so.6+0x8f read drain", lock="mutex in pipe_read",
              by=task("cat", 8, "held_lock", "wake_up_q __mutex_unlock_slowpath pipe_write")),
        place("io", 70, *WRITE, by=DISK),
        place("sleep", 60, "schedule do_nanosleep __x64_sys_nanosleep" + SYSCALL,
              by={"interrupt": "timer", "stack": ["hrtimer_wakeup", "hrtimer_interrupt"]}),
        place("running", 50, "", "__memcpy_avx __GI_fread parse main", sampled=True),
        place("running", 40, "_raw_spin_unlock_irq _raw_spin_lock clear_page", "touch",
              sampled=True),
        place("throttled", 30, *COMMIT, by={"cgroup": "/batch"}),
        place("irq", 20, by={"interrupt": "net_rx softirq"}),
        place("runqueue", 10, by=task("swapper/0", 0, "had_cpu")),
        place("runqueue", 9, by=task(MARKUP, 5, "had_cpu"))
    ), ["waiting on a futex in pthread_mutex_lock@@GLIBC_2.2.5, called from get",
        "woken by pool (7, thread 9) in pthread_mutex_unlock, called from put",
        "waiting for a kernel lock (mutex) in pipe_read < vfs_read, called from drain",
        "held by cat (8) in pipe_write",
        "blocked on I/O in folio_wait_writeback < ext4_sync_file, called from commit_batch",
        "woken by an interrupt (virtio0) in folio_end_writeback",
        "asleep in do_nanosleep", "woken by an interrupt (timer)",
        "running in __memcpy_avx < parse",
        "running in _raw_spin_lock < clear_page, called from touch",
        "throttled by the CPU limit of cgroup /batch", "interrupted by net_rx softirq",
        "waiting for a CPU that was idle", "waiting for a CPU that <img;src=x>?[2J (5) had"])


def test_a_library_address_gives_way_to_the_programs_function():
    futex = "schedule futex_wait_queue do_futex __x64_sys_futex" + SYSCALL
    equal(place_lines(place("futex", 9, futex, "libc.so.6+0x90d8f take_job work"),
                      place("futex", 8, futex, "libc.so.6+0x85f16 libc.so.6+0x90d8f")),
          ["waiting on a futex in take_job < work", "waiting on a futex in libc.so.6+0x90d8f"])


def test_places_that_read_the_same_are_one():
    pipe = "schedule pipe_read vfs_read"
    equal(place_lines(
        *(place("sleep", 200, pipe, f"read get caller{pid}", by=task("sh", pid, "woke"))
          for pid in (1, 2, 3)),
        *(place("sleep", 100, pipe, "read get", by=task("db", 4, "woke", tid=tid))
          for tid in (5, 6)),
        *(place("runqueue", 100, stack, by=task("gzip", 9, "had_cpu")) for stack in "ab")
    ), ["asleep in pipe_read < vfs_read, called from get", "woken by sh (3 processes): 60%",
        "woken by db (4, 2 threads): 20%", "waiting for a CPU that gzip (9) had"])
    many = place_lines(*(place("sleep", 100, f"wait{number}") for number in range(25)))
    equal((len(many), many[-1]), (11, "at 15 more places"))


def test_slower_sets_the_tail():
    past = {**account(3, sleep=MS + 2), "slower": True}
    found = explained("f", account(5, io=MS - 1), past, only_ran=[10] * 92)
    text = render("r.json", [measured(found, why=True, slower_ns=MS)])
    why = json.loads(text)["series"][0]["why"]
    equal([why["tail"][key] for key in ("count", "total_ns", "low_ns")], [3, 3 * MS + 6, MS])
    assert "# no call was slower than 1.00 s" in text_of(commits(), slower_ns=1000 * MS)


def test_json():
    found = json.loads(render("r.json", [measured(commits(only_ran=[999] * 7), why=True)]))
    why = found["series"][0]["why"]
    equal((why["all"]["count"], why["all"]["total_ns"]),
          (found["series"][0]["count"], found["series"][0]["total_ns"]))
    for band in (why[name] for name in ("all", "typical", "tail")):
        equal(list(band["causes"]),
              ["running", "irq", "runqueue", "throttled", "io", "lock", "futex", "sleep"])
        equal(sum(band["causes"].values()), band["total_ns"])
        equal(sum(each["ns"] for each in band["places"]), band["total_ns"])
    journal = {key: value for key, value in JOURNAL.items() if key != "user_stack"}
    equal(why["tail"]["places"][0], place("sleep", 101 * 36_620 * US, *COMMIT, by=journal))
    between(38_200 * US, why["tail"]["low_ns"], why["tail"]["high_ns"])
    again = json.loads(render("again.json", [found]))["series"][0]["why"]
    equal([again[name]["causes"] for name in ("all", "typical", "tail")],
          [why[name]["causes"] for name in ("all", "typical", "tail")])


def test_folded_stacks_of_the_tail():
    stacks = folded(render("tail.folded", intervals(2 * [measured(commits(), why=True)])))
    call = ";".join(["fsync", *reversed(" ".join(COMMIT).split())])
    equal(stacks, {
        f"{call};[sleep];[woken by jbd2/vda1-8 in jbd2_journal_commit_transaction]":
            202 * 36_620 * US,
        f"{call};[runqueue];[gzip had the CPU]": 202 * 1100 * US,
        "fsync;[io]": 202 * 410 * US, "fsync;[running]": 202 * 70 * US})


def test_pprof_has_the_stacks_of_the_tail():
    results = intervals(2 * [measured(commits(), why=True)])
    run(RENDER, "tail.pb.gz", stdin=None, input=lines(results))
    equal(pprof_stacks("tail.pb.gz"), folded(render("tail.folded", results)))


def test_prometheus_counts_seconds_by_cause():
    one = explained("f", account(4, sleep=MS, running=US, faults=2), only_ran=[500] * 3,
                    group={"cause": "x"})
    text = render("ptool.prom", intervals(2 * [measured(one, why=True)]))
    lint(text)
    found, labels = samples(text), 'function="f",by1_cause="x"'
    equal([found[f'ptool_latency_cause_seconds_total{{{labels},cause="{cause}"}}']
           for cause in ("sleep", "running", "io")], [0.008, 0.000011, 0])
    equal(found[f"ptool_latency_page_faults_total{{{labels}}}"], 16)
    assert "cause" not in render("plain.prom", [measured(explained("f", only_ran=[5]))])


def test_diff_says_which_cause_grew():
    for path, base in (("old.json", 10 * MS), ("new.json", 30 * MS)):
        save(path, *(json.loads(render("run.json", [measured(commits(base + run * US), why=True)]))
                     for run in range(3)))
    why = result("diff", "old.json", "new.json")["series"][0]["why"]
    equal([why[band]["grew"] for band in ("all", "typical", "tail")], ["sleep", None, "sleep"])
    equal([why["tail"]["causes"]["sleep"][key] for key in ("old", "new", "verdict")],
          [10 * MS + US, 30 * MS + US, "slower"])
    equal(why["tail"]["causes"]["io"]["verdict"], "inconclusive")
    text = ptool("diff", "old.json", "new.json").stdout
    assert "  grew most in the tail: asleep, +20.0 ms per call\n" in text, text
    assert "  no cause grew in the typical calls beyond noise\n" in text, text

    plain = measured(explained("fsync", only_ran=[5]))
    assert "only one side has causes" in ptool("diff", save("plain.json", plain), "new.json").stdout
    mixed = save("mixed.json", json.load(open("run.json")), plain)
    assert "why" not in result("diff", mixed, "new.json")["series"][0]


def test_page():
    call = {**slow_call(3 * MS, "db", ["outer"]), "faults": 0, "causes": {"sleep": 3 * MS},
            "places": [place("sleep", 3 * MS, *COMMIT, by=JOURNAL)]}
    other = explained("fsync", account(9, place("futex", 90, "", MARKUP)), group={"comm": "cp"})
    render("why.html", intervals(3 * [measured(commits(group={"comm": "db"}, slowest=[call]), other,
                                               why=True)]))
    with browser() as page:
        page.open("why.html")
        equal([[cell for cell in row if cell] for row in page.rows("#causes")], [
            ["calls", "15,036", "303"], ["duration", "410 µs", "38.2 ms"],
            ["running", "62 µs", "15%", "70 µs", "0%"],
            ["waiting for a CPU", "8 µs", "2%", "1.1 ms", "3%"],
            ["blocked on I/O", "340 µs", "83%", "410 µs", "1%"], ["asleep", "36.6 ms", "96%"]])
        equal(page.rows("#places")[0], [
            "95.86%", "36.6 ms",
            "asleep in jbd2_log_wait_commit < ext4_sync_file, called from commit_batch",
            "woken by jbd2/vda1-8 (311) in jbd2_journal_commit_transaction"])
        assert "woken by jbd2/vda1-8 (311)" in page.rows("#slowest")[0][-2]

        # The distribution and the strip below it have sleep only where the slow calls are.
        for chart in ("#distribution", "#shares"):
            io, sleep = (page.each(f"{chart} [data-cause={cause}]", "e.x.baseVal.value")
                         for cause in ("io", "sleep"))
            assert min(io) + 500 < min(sleep), (io, sleep)
        page.hover("#shares .reach:last-of-type")
        assert "95.9% asleep" in page.texts("#tip")[0], page.texts("#tip")
        equal(len(page.texts("#history [data-cause=sleep]")), 3)

        def frames(graph):
            return {name: rest for name, *rest in page.each(
                f"{graph} .frame", "[e.textContent, Math.round(100 * e.offsetWidth"
                " / e.parentNode.offsetWidth), e.style.background]")}

        culprit = "[woken by jbd2/vda1-8 in jbd2_journal_commit_transaction]"
        tail, typical = frames("#tail"), frames("#typical")
        colours = dict(page.each(".legend > span",
                                 "[e.textContent, e.firstChild.style.background]"))
        equal(tail[culprit], [96, colours["asleep"]])
        equal(typical["folio_wait_writeback"], [83, colours["blocked on I/O"]])
        assert "jbd2_log_wait_commit" not in typical
        page.click("#tail .frame", "[sleep]")
        equal(frames("#tail")[culprit][0], 100)
        page.press("Escape")
        equal(frames("#tail"), tail)
        page.type("#find", "writeback")
        equal(page.texts("#typical .match, #tail .match"),
              ["folio_wait_writeback", "[woken by an interrupt (virtio0) in folio_end_writeback]"])

        page.click("td", "fsync [comm cp]")
        equal(set(frames("#tail")), {"all", MARKUP, "[futex]"})
        equal(page.texts("img"), [])

        render("quick.html", [measured(commits(), why=True, slower_ns=1000 * MS)])
        page.open("quick.html")
        equal(page.texts("#tail"), ["No stacks."])
