"""Binaries whose symbols are kept elsewhere, and a debuginfod that nothing else can reach."""
import contextlib
import os
import re
import shutil
from pathlib import Path
from typing import Iterator

from harness import Skip, run, start, wait_for

PORT = 8002


def need(*programs: str) -> None:
    for program in programs:
        if not shutil.which(program):
            raise Skip(f"{program} is not installed")


def need_namespaces() -> None:
    if run("unshare", "--map-root-user", "--mount", "--net", "true", status=None).returncode:
        raise Skip("this user may not make namespaces")


def build_id(path: object) -> str:
    found = re.search(r"Build ID: (\w+)", run("readelf", "-n", path).stdout)
    assert found, f"{path} has no build id"
    return found[1]


def address_of(path: object, symbol: str) -> int:
    found = re.search(rf"(\w+) [tT] {symbol}\n", run("nm", path).stdout)
    assert found, f"{path} has no {symbol}"
    return int(found[1], 16)


def split(program: object, stripped: object, debug: object, link: bool = False) -> None:
    """Part a program from its symbols, as a distribution does."""
    for path in stripped, debug:
        Path(str(path)).parent.mkdir(parents=True, exist_ok=True)
    run("objcopy", "--only-keep-debug", "--compress-debug-sections", program, debug)
    run("objcopy", "--strip-all", *[f"--add-gnu-debuglink={debug}"] * link, program, stripped)


def add_mini_debug_info(stripped: str, debug: str, symbol: str, output: str) -> None:
    """Leaves the section's contents in mini.xz."""
    run("objcopy", "--strip-all", f"--keep-symbol={symbol}", debug, "mini")
    run("xz", "mini")
    run("objcopy", "--add-section", ".gnu_debugdata=mini.xz", stripped, output)


class Debuginfod:
    """Serves a folder. It listens on every address, so it gets a network with only a loopback."""

    def __init__(self, folder: str) -> None:
        need("debuginfod", "debuginfod-find")
        need_namespaces()
        self.log = Path("debuginfod.log")
        with self.log.open("w") as log:
            self.server = start(
                "unshare", "--map-root-user", "--net", "sh", "-ec",
                f"ip link set lo up; debuginfod -d :memory: -p {PORT} -c 1 -F {folder} >&2 &"
                "echo; read line || :; kill -9 $!; wait; echo; read line", stderr=log)
        assert self.server.stdout.readline(), self.log.read_text()

    def client(self, cache: str = "cache") -> list[str]:
        """What goes before a command that is to ask the server."""
        return ["nsenter", f"--target={self.server.pid}", "--user", "--net",
                "--preserve-credentials", "env", f"DEBUGINFOD_URLS=http://127.0.0.1:{PORT}",
                f"DEBUGINFOD_CACHE_PATH={os.getcwd()}/{cache}"]

    def stop(self) -> None:
        """Its network stays, for clients that are to find nobody there."""
        print(file=self.server.stdin, flush=True)
        self.server.stdout.readline()

    def wait_for(self, kind: str, identity: str) -> None:
        def is_served() -> bool:
            shutil.rmtree("probe", ignore_errors=True)
            return not run(*self.client("probe"), "debuginfod-find", kind, identity,
                           status=None).returncode
        wait_for(is_served, f"debuginfod to have the {kind}")


@contextlib.contextmanager
def debuginfod(folder: str) -> Iterator[Debuginfod]:
    served = Debuginfod(folder)
    try:
        yield served
    finally:
        served.server.communicate()
