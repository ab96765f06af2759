"""Finding the command papikit, for those that put it before an interpreter."""

from __future__ import annotations

import shutil
import sysconfig


def papikit_command() -> str:
    """The one that pip installed with this package, or else the one on PATH."""
    for_user = sysconfig.get_path("scripts", "posix_user")
    is_users = __file__.startswith(sysconfig.get_path("platlib", "posix_user"))
    installed = for_user if is_users else sysconfig.get_path("scripts")
    command = shutil.which("papikit", path=installed) or shutil.which("papikit")
    if command is None:
        raise FileNotFoundError(f"the command papikit, which is not in {installed} or on PATH")
    return command
