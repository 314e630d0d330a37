"""What a terminal shows during a slow step. A server that holds its answer back makes one."""
import os
import socket
import time
from pathlib import Path

from harness import PTOOL, TIMEOUT, equal, start, wait_for, workload
from harness.debug_files import split
from harness.terminal import Terminal

LIST = [PTOOL, "list", "./bare:plain_c"]
LISTED = "./bare:plain_c\n"
DELAY_S = 0.5


class SlowServer:
    """Has the debug file of ./bare."""

    def __init__(self):
        split(workload("spellings"), "bare", "bare.debug")
        self.contents = Path("bare.debug").read_bytes()
        os.remove("bare.debug")
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.listener.settimeout(TIMEOUT)
        os.environ["DEBUGINFOD_URLS"] = f"http://127.0.0.1:{self.listener.getsockname()[1]}"
        os.environ["DEBUGINFOD_CACHE_PATH"] = f"{os.getcwd()}/cache"

    def send_half(self):
        self.client = self.listener.accept()[0]
        self.client.recv(65536)
        self.client.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n" % len(self.contents))
        self.client.sendall(self.contents[:len(self.contents) // 2])

    def send_rest(self):
        self.client.sendall(self.contents[len(self.contents) // 2:])
        self.client.close()


def test_a_slow_step_is_shown_and_then_erased():
    server = SlowServer()
    terminal = Terminal(*LIST)
    terminal.wait_for(r"ptool: downloading symbols of bare: \d+ s")
    server.send_half()
    terminal.wait_for(r"ptool: downloading symbols of bare: (49|50)%, \d+ s")
    server.send_rest()
    equal(terminal.finish(), LISTED)


def test_the_line_fits_a_narrow_terminal():
    server = SlowServer()
    terminal = Terminal(*LIST, columns=20)
    terminal.wait_for("ptool: downloading")
    server.send_half()
    server.send_rest()
    equal(terminal.finish(), LISTED)
    equal(max(map(len, terminal.erased())), 19)


def test_nothing_is_shown_without_a_terminal():
    server = SlowServer()
    process = start(*LIST)
    server.send_half()
    time.sleep(2 * DELAY_S)
    server.send_rest()
    equal(process.communicate(), (LISTED, ""))


def test_nothing_is_shown_for_a_quick_step():
    def was_quick_and_silent():
        began = time.monotonic()
        terminal = Terminal(PTOOL, "list", f"{workload('calls')}:main")
        terminal.finish()
        if time.monotonic() - began >= DELAY_S:
            return False
        equal(terminal.erased(), [])
        return True

    wait_for(was_quick_and_silent, "a run that the machine does not hold up")
