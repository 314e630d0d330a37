"""What perf makes of a trace."""
import collections
import re
import shutil

from harness import Skip, run


def _script(perf, path, letters, fields, errors):
    if not shutil.which(perf):
        raise Skip("perf is not installed")
    done = run(perf, "script", "-f", "-i", path, f"--itrace={letters}e", "-F", fields)
    lines = done.stdout.splitlines()
    complaints = [line for line in lines if "trace error" in line]
    assert len(complaints) == errors, "\n".join(complaints[:5]) + done.stderr
    samples = [line for line in lines if "trace error" not in line]
    assert samples, done.stderr
    return samples


def profile(path, interval, errors=0, perf="perf"):
    """{event: {(tid, ip): period}} for an interval such as "100i" or "0nsA".

    perf 6.1 has no cycles event, but gives the same cycles with each instructions sample's IPC.
    """
    events = {"cycles": collections.Counter(), "instructions": collections.Counter()}
    for line in _script(perf, path, f"i{interval}", "tid,period,ip,ipc", errors):
        tid, period, ip, *ipc = line.split()
        key = int(tid), int(ip, 16)
        events["instructions"][key] += int(period)
        if ipc:
            events["cycles"][key] += int(re.search(r"/(\d+)\)", line)[1])
    return events


def cycles(path, interval, perf, errors=0):
    """{(tid, ip): period} of the cycles event itself, which perf has from 6.3 on."""
    periods = collections.Counter()
    for line in _script(perf, path, f"y{interval}", "tid,period,ip", errors):
        tid, period, ip = line.split()
        periods[int(tid), int(ip, 16)] += int(period)
    return periods
