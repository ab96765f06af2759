"""Running Julia from the tests."""

import shutil

from support import run, skip_outside_ci


def julia(*options):
    """The command line of a Julia that reads no start-up file and treats deprecations as errors."""
    if not shutil.which("julia"):
        skip_outside_ci("Julia is not on PATH, and conda-forge's could not be installed")
    return ["julia", "--startup-file=no", "--depwarn=error", *options]


def run_julia(*arguments, env=None, **options):
    # BLAS is not used, and its threads spin at start-up.
    return run(*julia(*arguments), env={"OPENBLAS_NUM_THREADS": 1, **(env or {})}, **options)
