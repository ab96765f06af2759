"""clang-tidy, as every language's tests run it."""

from support import LONG_STRESS, ROOT, run

# Its time is nearly all its analyser's, which follows each function's paths this far.
DEPTH = f"max-nodes={20000 if LONG_STRESS else 2000}"


def clang_tidy(paths, flags, *options):
    flags = [*flags, "-Xclang", "-analyzer-config", "-Xclang", DEPTH]
    # One at a time: the analyser carries state from one file to the next.
    runs = [
        run("clang-tidy", "--quiet", *options, path, "--", *flags, check=False, cwd=ROOT)
        for path in paths
    ]
    assert runs
    assert not any(done.returncode for done in runs), "".join(done.stdout for done in runs)
