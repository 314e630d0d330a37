"""Finds the cases of a tier, and runs them in this process."""
import collections
import fnmatch
import functools
import importlib
import os
import tempfile
import time
import traceback

from harness import KERNELS, ROOT, Skip

Case = collections.namedtuple("Case", "name call machine kernels live_lists")


def selected(name, patterns):
    return not patterns or any(fnmatch.fnmatchcase(name, f"*{word}*") for word in patterns)


def find(tier, patterns):
    for path in sorted((ROOT / "tests" / tier).glob("test_*.py")):
        module = importlib.import_module(f"{tier}.{path.stem}")
        for name, function in vars(module).items():
            if not name.startswith("test_"):
                continue
            for value in getattr(function, "each", (None,)):
                label = f"{path.stem[5:]}.{name[5:]}" + ("" if value is None else f":{value}")
                if selected(label, patterns):
                    yield Case(label,
                               function if value is None else functools.partial(function, value),
                               getattr(function, "machine", "duo"),
                               getattr(function, "kernels", KERNELS),
                               getattr(function, "live_lists", False)
                               or hasattr(module, "LIVE_LISTS"))


def outcome(name, call, scratch=None):
    """Run one case in a new folder. Returns its report, which opens with ok, skip or FAIL."""
    began = time.monotonic()
    with tempfile.TemporaryDirectory(dir=scratch, prefix="ptool-test-") as folder:
        os.chmod(folder, 0o755)
        os.chdir(folder)
        try:
            call()
            return f"ok   {name} ({time.monotonic() - began:.1f} s)"
        except Skip as reason:
            return f"skip {name}: {reason}"
        except Exception:
            return f"FAIL {name}\n" + "\n".join(
                "     | " + line for line in traceback.format_exc().splitlines()[-40:])
        finally:
            os.chdir(ROOT)
