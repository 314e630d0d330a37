"""A program on a terminal of its own, and what a person would see there."""
import os
import re
import select
import termios

from harness import TIMEOUT, start

ERASE = "\r\033[K"


class Terminal:
    """Both the program's stdout and its stderr go to it."""

    def __init__(self, *argv: object, columns: int = 200) -> None:
        self.ours, its = os.openpty()
        termios.tcsetwinsize(its, (24, columns))
        self.process = start(*argv, stdout=its, stderr=its, env={**os.environ, "TERM": "xterm"})
        os.close(its)
        self.received = b""

    def read(self) -> bool:
        assert select.select([self.ours], [], [], TIMEOUT)[0], self.received
        try:
            self.received += os.read(self.ours, 65536)
        except OSError:
            return False
        return True

    def wait_for(self, pattern: str) -> None:
        while not re.search(pattern.encode(), self.received):
            assert self.read(), f"{pattern!r} never came: {self.received!r}"

    def finish(self, status: int = 0) -> str:
        """Wait for the program to exit. Returns what stays on the screen, without colours."""
        while self.read():
            pass
        os.close(self.ours)
        self.process.communicate()
        assert self.process.returncode == status, self.received
        lines = [line.split(ERASE)[-1] for line in self.received.decode().split("\r\n")]
        return re.sub(r"\033\[[\d;]*m", "", "\n".join(lines))

    def erased(self) -> list[str]:
        """All that was shown for a while."""
        return [text for line in self.received.decode().split("\r\n")
                for text in line.split(ERASE)[:-1]]
