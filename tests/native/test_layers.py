"""scripts/check-layers, on small trees that break one rule each."""
from pathlib import Path

from harness import ROOT, case, equal, run

# Each file with what it includes, and what the check must say.
OFFENCES = {
    "upwards": ({"util/model/a.h": '"util/stats/b.h"'},
                ["util/model/a.h:1: includes util/stats/b.h", "not below util/model"]),
    "upwards-from-a-subfolder": ({"util/perf/data/a.c": '"util/render/b.h"'},
                                 ["util/render is not below util/perf"]),
    "upwards-by-a-relative-path": ({"util/base/a.c": '"../run/b.h"', "util/run/b.h": "<stdio.h>"},
                                   ["includes util/run/b.h", "not below util/base"]),
    "from-the-tests": ({"cmd/a.c": '"tests/unit/unit.h"'}, ["tests is not below cmd"]),
    "cycle-in-a-row": ({"util/sys/a.c": '"util/state/b.h"', "util/state/b.c": '"util/sys/a.h"'},
                       ["cycle", "util/sys/a.c:1", "util/state/b.c:1"]),
    "cycle-with-a-subfolder": ({"util/render/a.c": '"util/render/text/b.h"',
                                "util/render/text/b.c": '"util/render/a.h"'},
                               ["cycle", "util/render/a.c:1", "util/render/text/b.c:1"]),
    "cycle-of-three": ({f"util/perf/{first}/x.c": f'"util/perf/{second}/x.h"'
                        for first, second in ("ab", "bc", "ca")},
                       ["util/perf/a -> util/perf/b", "util/perf/b -> util/perf/c",
                        "util/perf/c -> util/perf/a"]),
    "cycle-through-a-subfolder": ({"util/uprobe/x86/a.c": '"util/probe/b.h"',
                                   "util/probe/b.c": '"util/uprobe/c.h"'}, ["cycle"]),
    "renderer-and-engine": ({"util/render/a.c": '"util/perf/data/b.h"'}, ["know no engine"]),
    "libbpf-in-cmd": ({"cmd/a.c": "<bpf/libbpf.h>"}, ["only an engine"]),
    "programs-elsewhere": ({"util/ftrace/a.c": '"bpf_skel/b.h"'}, ["only util/bpf"]),
    "new-folder": ({"util/new/a.c": "<stdio.h>"}, ["util/new has no row"]),
}


def check(files, status):
    for name, header in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(f"#include {header}\n")
    return run(ROOT / "scripts" / "check-layers", ".", status=status).stdout


@case(each=OFFENCES)
def test_refused(name):
    files, says = OFFENCES[name]
    printed = check(files, status=1)
    for words in says:
        assert words in printed, printed


def test_includes_that_point_one_way_pass():
    equal(check({"cmd/a.c": '"util/base/b.h"', "util/uprobe/a.c": '"util/probe/b.h"',
                 "util/render/a.c": '"util/render/text/b.h"',
                 "util/render/text/b.c": '"util/perf/report/c.h"',
                 "util/bpf/a.c": '"bpf_skel/b.h"', "bpf_skel/b.h": "<bpf/bpf_helpers.h>"},
                status=0), "")
