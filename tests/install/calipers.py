"""What must work in a prefix that pip has filled."""

import json

from support import SUPPORT, run, without_built_tree

CALIPERS = """
#include <papiex.h>
#include "workload.h"

int main(void) {
    workload_run("touch", 1);
    papiex_start(1, "touch");
    workload_run("touch", 1000);
    papiex_stop(1);
}
"""


def check_calipers(prefix, folder):
    """A makefile's -lpapiex links, and so do the flags that papiex-config gives."""
    env = without_built_tree()
    source, program, report = folder / "calipers.c", folder / "calipers", folder / "calipers.json"
    source.write_text(CALIPERS)
    by_hand = [f"-I{prefix}/include", f"-L{prefix}/lib", "-lpapiex", f"-Wl,-rpath,{prefix}/lib"]
    given = run(prefix / "bin/papiex-config", "--cflags", "--libs", env=env).stdout.split()
    for flags in by_hand, given:
        sources = "-D_GNU_SOURCE", "-pthread", f"-I{SUPPORT}", source, SUPPORT / "workload.c"
        run("cc", *sources, *flags, "-o", program, env=env)
        run(prefix / "bin/papikit", "stat", "-e", "faults", "--json", report, program, env=env)
        (caliper,) = json.loads(report.read_text())["regions"]
        assert "touch" in caliper["name"]
        assert 1000 <= caliper["totals"]["PAGE_FAULTS"]["value"] <= 1005
