"""Counts that were wrong under default settings, unless the user knew better."""

import json
import sys

import pytest

from support import PREFIX, ROOT, machines, pmus, run

FIRST_BLOCK = """
#include <papiex.h>
#include <papikit.h>
#include <stdio.h>

int main(void) {
    papikit_set set;
    int64_t count;
    papikit_set_open("PAGE_FAULTS", NULL, &set);
    papikit_set_start(set);
    fputs("started\\n", stderr);
    papikit_set_read(set, &count, 1);
    papikit_set_accum(set, &count, 1);
    papikit_region_begin("region");
    papikit_region_end("region");
    PAPIEX_START();
    PAPIEX_STOP();
    return papikit_set_stop(set, &count, 1);
}
"""


@pytest.mark.parametrize(
    "compiler",
    ["gcc -xc", "clang -xc -O0", "clang -xc -O2 -fno-pic -no-pie", "clang++ -xc++ -O2"],
)
def test_no_call_is_bound_inside_a_measurement(compiler, tmp_path):
    flags = "-Wall", "-Wextra", "-Werror", f"-I{ROOT}/core/include", f"-L{PREFIX}/lib"
    build = *compiler.split(), *flags, "-", "-lpapikit", "-Wl,-z,lazy", "-o", tmp_path / "first"
    run(*build, input=FIRST_BLOCK)
    before, during = run(tmp_path / "first", env={"LD_DEBUG": "bindings"}).stderr.split("started\n")
    assert "`papikit_set_stop'" in before
    assert [line for line in during.splitlines() if "symbol `papi" in line] == []


@pytest.mark.parametrize(("handler", "quality"), [("SIG_DFL", "exact"), ("SIG_IGN", "estimated")])
def test_rusage_admits_to_a_program_that_ignores_sigchld(handler, quality, tmp_path):
    program = sys.executable, "-c", f"from signal import *; signal(SIGCHLD, {handler})"
    saved = tmp_path / "run.json"
    stat = "papikit", "stat", "-e", "PAGE_FAULTS", "--json", saved
    run(*stat, *program, env={"PAPIKIT_SOURCES": "rusage"})
    assert json.loads(saved.read_text())["totals"]["PAGE_FAULTS"]["quality"] == quality


def test_rusage_admits_to_a_descendant_that_ignores_sigchld():
    """It lives until the command has woken a few times, however busy the machine is."""
    script = r"""if True:
        import re, signal, sys, time
        def wakings():
            with open(f"/proc/{sys.argv[1]}/status") as status:
                return int(re.search(r"\nvoluntary_ctxt_switches:\s*(\d+)", status.read())[1])
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        last = wakings() + 10
        while wakings() < last:
            time.sleep(0.01)
    """
    stat = "papikit", "stat", "-e", "PAGE_FAULTS", "--json", "-"
    program = "sh", "-c", '"$0" -c "$1" $PPID; true', sys.executable, script
    done = run(*stat, *program, env={"PAPIKIT_SOURCES": "rusage"})
    assert json.loads(done.stdout)["totals"]["PAGE_FAULTS"]["quality"] == "estimated"


@pytest.mark.parametrize(("source", "ticks"), [("perf", 300), ("perf", 4), ("rusage", 300)])
def test_a_clock_that_includes_much_stolen_time_says_so(source, ticks, tmp_path):
    """The program itself moves the machine's times on, in a file that stands for /proc/stat."""
    times = tmp_path / "stat"
    times.write_text("cpu  1000 0 0 5000 0 0 0 1000 0 0\n")
    mount = "-o", "bind", times, "/proc/stat"
    if not pmus.can_mount(*mount) or not machines.perf_counts("task-clock:u"):
        pytest.skip("this needs perf_event_open and a mount namespace")
    script = f"""if True:
        import time
        while time.process_time() < 0.1: pass
        open("{times}", "w").write("cpu  1060 20 20 9000 9 0 0 {1000 + ticks} 7 0")
    """
    stat = "papikit", "stat", "-e", "TASK_CLOCK", "--json", "-", sys.executable, "-Sc", script
    done = run(*pmus.with_mount(*mount), *stat, env={"PAPIKIT_SOURCES": source})
    noted = [{"kind": "stolen-time", "figures": {"percent": 75}}] * (
        (source, ticks) == ("perf", 300)
    )
    assert json.loads(done.stdout).get("note_kinds", []) == noted
