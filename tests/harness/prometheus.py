"""Checks on Prometheus's text format, and a throw-away server on loopback that scrapes a folder."""
import contextlib
import json
import re
import shutil
import subprocess
import urllib.error
import urllib.parse
import urllib.request
from pathlib import Path

from harness import Skip, run, wait_for


def installed(*names):
    for name in names:
        if shutil.which(name):
            return name
    raise Skip(f"{names[0]} is not installed")


def samples(text):
    """The value of each sample, by its name and labels as written."""
    pairs = [line.rsplit(" ", 1) for line in text.splitlines() if not line.startswith("#")]
    assert len(dict(pairs)) == len(pairs), "a sample appears twice"
    return {name: float(value) for name, value in pairs}


def lint(text):
    run(installed("promtool"), "check", "metrics", stdin=None, input=text)


@contextlib.contextmanager
def serving(program, *arguments):
    """Start a server on a port that it picks itself, and give its address."""
    log = Path(f"{program}.log")

    def address():
        assert server.poll() is None, log.read_text()
        return re.search(r'Listening on" address=(127\.0\.0\.1:[1-9]\d*)', log.read_text())

    with log.open("w") as output, subprocess.Popen(
            [program, "--web.listen-address=127.0.0.1:0", *arguments], stdin=subprocess.DEVNULL,
            stdout=output, stderr=output) as server:
        try:
            yield wait_for(address, f"{program} to listen")[1]
        finally:
            server.kill()


@contextlib.contextmanager
def scraping(folder):
    """Give a function that answers a query with (labels, value) pairs."""
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def query(expression):
        url = f"http://{server}/api/v1/query?{urllib.parse.urlencode({'query': expression})}"
        try:
            with opener.open(url, timeout=60) as reply:
                found = json.load(reply)["data"]["result"]
        except urllib.error.HTTPError as error:
            assert error.code == 503, error.read()
            return []
        return [(each["metric"], float(each["value"][1])) for each in found]

    with serving(installed("prometheus-node-exporter", "node_exporter"),
                 "--collector.disable-defaults", "--collector.textfile",
                 f"--collector.textfile.directory={folder}") as exporter:
        Path("prometheus.yml").write_text(json.dumps({"scrape_configs": [{
            "job_name": "node", "scrape_interval": "1s",
            "static_configs": [{"targets": [exporter]}]}]}))
        with serving(installed("prometheus"), "--config.file=prometheus.yml",
                     "--storage.tsdb.path=tsdb") as server:
            yield query
