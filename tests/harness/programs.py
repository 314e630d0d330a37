"""Loads and runs BPF programs with known costs, and watches them with ptool."""
import contextlib
import json
from pathlib import Path

from harness import PTOOL, TIMEOUT, equal, start, workload

XDP_DROP, XDP_PASS = 1, 2


def fdinfo(path):
    return dict(line.split(":\t", 1) for line in Path(path).read_text().splitlines())


class Programs(contextlib.AbstractContextManager):
    """The programs of tests/workloads/programs.c, loaded until the block ends."""

    def __init__(self, *names):
        self.process = start(workload("programs"), *names)
        self.fds = dict(zip(names, self.answer().split()))
        self.ids = {name: int(self.info(name)["prog_id"]) for name in names}

    def __exit__(self, *_):
        self.process.kill()
        self.process.communicate()

    def answer(self):
        line = self.process.stdout.readline()
        assert line, self.process.stderr.read()
        return line

    def info(self, name):
        return fdinfo(f"/proc/{self.process.pid}/fdinfo/{self.fds[name]}")

    def order(self, order, number=0, word=""):
        print(order, number, word, file=self.process.stdin, flush=True)
        return int(self.answer())

    def run(self, name, times):
        """Returns the program's verdict."""
        return self.order("run", times, self.fds[name])


class Watch(contextlib.AbstractContextManager):
    """A run of ptool that measures from before the block until after it."""

    def __init__(self, subcommand, *arguments, output="result.json"):
        self.output = Path(output)
        self.process = start(PTOOL, subcommand, "-o", output, *arguments, "sh", "-c", "echo; cat")
        assert self.process.stdout.readline(), self.process.stderr.read()

    def __exit__(self, failure, *_):
        self.stderr = self.process.communicate(timeout=TIMEOUT)[1]
        assert failure or self.process.returncode == 0, self.stderr

    def wait_for_note(self, words):
        assert any(words in line for line in self.process.stderr), f"ptool never said {words!r}"

    def holds(self, program_id):
        for path in Path(f"/proc/{self.process.pid}/fdinfo").iterdir():
            with contextlib.suppress(OSError):
                if f"prog_id:\t{program_id}\n" in path.read_text():
                    return True
        return False

    @property
    def result(self):
        return json.loads(self.output.read_text())

    @property
    def series(self):
        """By name."""
        series = self.result["series"]
        named = {one["name"]: one for one in series}
        equal(len(named), len(series))
        return named


def tally(series):
    return series["count"], series["missed"], series["unfinished"]
