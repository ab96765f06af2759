"""Running out of memory and of disk."""

import pytest

from support import ROOT, c_program, cores, run

pytestmark = pytest.mark.stress
SAMPLE = ROOT / "tests/samples/version-1.json"


def run_with_failing_allocations(source, *arguments, cwd):
    wrapped = ["malloc", "calloc", "realloc", "strdup", "strndup", "asprintf", "vasprintf"]
    program = c_program(
        f"tests/faults/{source}",
        *cores.SANITIZERS["asan"],
        cores.sanitized_core("asan"),
        *cores.LIBRARIES,
        *(f"-Wl,--wrap={name}" for name in wrapped),
    )
    return run(*cores.FIXED_ADDRESSES, program, *arguments, env=cores.SANITIZER_ENV, cwd=cwd)


def test_regions_with_no_memory_keep_each_call_or_report_it_missing(tmp_path):
    run_with_failing_allocations("regions.c", cwd=tmp_path)


def test_each_allocation_fails_in_turn(tmp_path):
    done = run_with_failing_allocations("allocation.c", SAMPLE, cwd=tmp_path)
    assert [int(count) > 30 for count in done.stdout.split()] == [True] * 7


def test_a_journal_with_no_memory_keeps_each_call_or_is_incomplete(tmp_path):
    done = run_with_failing_allocations("journal.c", cwd=tmp_path)
    assert [int(count) > 20 for count in done.stdout.split()] == [True] * 2


def test_a_full_disk_leaves_the_old_file_whole(tmp_path):
    private = ["unshare", "--map-root-user", "--mount"]
    mount = f"mount -t tmpfs -o size=64k none {tmp_path}"
    if run(*private, "sh", "-c", mount, check=False).returncode:
        pytest.skip("a small file system cannot be mounted here")
    script = f"""
        {mount} && cd {tmp_path} && echo old >result.json
        cat /dev/zero >filler 2>/dev/null
        papikit report {SAMPLE} --json result.json
        echo $? && cat result.json && ls -A
    """
    done = run(*private, "sh", "-c", script)
    assert done.stdout.split() == ["2", "old", "filler", "result.json"]
    assert "result.json: No space left on device" in done.stderr
