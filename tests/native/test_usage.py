"""The dispatcher, and the mistakes that are refused before anything is traced."""
from pathlib import Path

from harness import case, equal, ptool, refused

MISTAKES = {
    "-C 0-": ["-C '0-'", "0,2"],
    "-C 8191": ["-C '8191'", "not online"],
    "-p 99999999": ["-p '99999999'", "no process"],
    "-p one": ["-p 'one'", "1234"],
    "--tid 0": ["--tid '0'", "1234"],
    "-a -p 1": ["-a contradicts"],
    "-m 8Q": ["-m '8Q'", "8M"],
    "-m 8": ["-m '8'", "8K"],
    "-d soon": ["-d 'soon'", "500ms"],
    "-d 0": ["-d '0'", "above zero"],
    "-D -1": ["-D '-1'"],
    "-i 1us": ["-i '1us'", "at least"],
    "--show ret": ["--show", "--slowest"],
    "--attach uprobe": ["--attach 'uprobe'", "fentry or kprobe"],
    "--slowest 101": ["--slowest '101'", "1 to 100"],
    "--cgroup /no/such": ["--cgroup '/no/such'"],
    "--repeat 2 -i 1s": ["--repeat", "-i"],
    "--prog 1": ["--prog does not go with -T"],
    "--min-latency 5": ["--bucket-range"],
    "--bucket-range 0": ["--bucket-range '0'"],
    "--bucket-range 500ns": ["--bucket-range '500ns'", "-n"],
    "--bucket-range 1 --max-latency 5000": ["1024"],
    "--bucket-range 1 --min-latency 9 --max-latency 9": ["--max-latency '9'"],
    "--top -1": ["--top '-1'", "all"],
    "--format yaml": ["--format 'yaml'", "json"],
    "-o x.folded": ["folded", "--why"],
    "-o no/such/x.json": ["no/such/x.json", "-o"],
}


@case(each=MISTAKES)
def test_mistake(words):
    refused("latency", "-T", "vfs_read", *words.split(), "touch", "ran", says=MISTAKES[words])
    equal(list(Path().iterdir()), [])


def test_a_fault_in_an_expression_is_marked():
    done = ptool("latency", "-T", "vfs_read", "--if", "count = 7", "touch", "ran", status=125)
    equal(done.stderr.splitlines(), ["ptool: --if: = is not an operator; compare with ==",
                                     "    count = 7", "          ^"])
    equal(list(Path().iterdir()), [])


def test_nothing_to_time():
    refused("latency", "true", says=["name a function", "-e syscalls"])


def test_unknown_option():
    assert "--help" in ptool("latency", "--frobnicate", status=125).stderr


def test_misspelt_subcommand():
    assert "did you mean 'ptool latency'" in ptool("latncy", status=127).stderr
    assert "did you mean 'ptool report'" in ptool("help", "reprot", status=125).stderr


def test_help_and_version():
    assert ptool("--version").stdout.startswith("ptool 0.")
    assert "latency" in ptool(status=125).stderr
    equal(ptool("help", "latency").stdout, ptool("latency", "--help").stdout)
    assert "--trace-funcs" in ptool("latency", "-h").stdout


def test_full_stdout_fails():
    with open("/dev/full", "w") as full:
        assert "stdout" in ptool("--version", stdout=full, status=125).stderr
