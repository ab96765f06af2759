"""Roots of Debian, for installing into a system other than the host's."""

import os

import pytest

from support import run


def make_root(folder, suite, *packages):
    if os.geteuid() != 0 or run("unshare", "--mount", "--net", "true", check=False).returncode:
        pytest.skip("making a root and entering it need root, with namespaces")
    run("debootstrap", "--variant=minbase", f"--include={','.join(packages)}", suite, folder)


def inside(root, line, **options):
    """Runs a shell line in /home. The mounts end with it."""
    mounts = 'for part in proc sys dev; do mount --rbind "/$part" "$0/$part"; done'
    enter = 'chroot "$0" env -i -C /home PATH=/venv/bin:/usr/bin:/bin sh -ec "$1"'
    script = f"{mounts}; exec {enter}"
    return run("unshare", "--mount", "--net", "sh", "-ec", script, root, line, **options)
