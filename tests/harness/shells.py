"""Presses Tab in a real shell that has ptool's completion."""
import contextlib
import os
import pty
import select
import shutil
import signal
from pathlib import Path

from harness import PTOOL, ROOT, TIMEOUT, Skip, run

FOLDER = ROOT / "scripts" / "completion"
BASH_COMPLETION = Path("/usr/share/bash-completion/bash_completion")

# Control-T prints the line between marks that nothing else prints, and clears it.
SET_UP = {
    "bash": f"""
        . {BASH_COMPLETION}; . '{FOLDER}/ptool.bash'
        show() {{ printf '\\2%s\\3' "$READLINE_LINE"; READLINE_LINE=; }}
        bind -x '"\\C-t": show'
    """,
    "zsh": f"""
        cp '{FOLDER}/ptool.zsh' _ptool; fpath=($PWD $fpath); autoload compinit; compinit -u -D
        show() {{ printf '\\2%s\\3' "$BUFFER"; BUFFER=; }}
        zle -N show; bindkey -e; bindkey '^T' show
    """,
}
ARGUMENTS = {"bash": ["--noprofile", "--rcfile", ".bashrc", "-i"], "zsh": ["-d", "-i"]}


def _read_until(terminal, mark):
    seen = b""
    while mark not in seen:
        assert select.select([terminal], [], [], TIMEOUT)[0], f"the shell is silent after {seen}"
        seen += os.read(terminal, 1)
    return seen.removesuffix(mark).decode()


@contextlib.contextmanager
def completer(shell):
    """A function from what is typed before a Tab to the line after it."""
    if not shutil.which(shell) or shell == "bash" and not BASH_COMPLETION.exists():
        raise Skip(f"{shell} or its completion is not installed")
    Path(f".{shell}rc").write_text(SET_UP[shell] + "PS1='ready> '\n")
    environment = {"PATH": f"{Path(PTOOL).parent}:/usr/bin:/bin", "HOME": os.getcwd(),
                   "TERM": "vt100"}
    pid, terminal = pty.fork()
    if pid == 0:
        os.execvpe(shell, [shell, *ARGUMENTS[shell]], environment)

    def complete(typed):
        os.write(terminal, typed.encode() + b"\t\x14")
        noise = _read_until(terminal, b"\2")
        assert f"{shell}:" not in noise and "_ptool" not in noise, noise
        return _read_until(terminal, b"\3").rstrip()

    try:
        _read_until(terminal, b"ready> ")
        yield complete
    finally:
        os.kill(pid, signal.SIGKILL)
        os.waitpid(pid, 0)
        os.close(terminal)


def expanded(shell, word):
    """What the shell makes of a word."""
    return run(shell, "-c", f"printf %s {word}").stdout


def offered(*words, cursor=None, program=PTOOL, **options):
    """The candidates that ptool gives a shell, by default for the last word."""
    index = len(words) - 1 if cursor is None else cursor
    kind, _, *lines = run(program, "--complete", index, *words, **options).stdout.splitlines()
    assert kind == "words", kind
    return {line.split("\t")[0].removesuffix(" ") for line in lines}
