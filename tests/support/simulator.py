"""Compiling the simulator's files outside CMake."""

import functools

from support import run


@functools.cache
def tool_flags():
    arch, headers = (
        run("pkg-config", f"--variable={name}", "valgrind").stdout.strip()
        for name in ("arch", "includedir")
    )
    platform = [f"VGA_{arch}", "VGO_linux", f"VGP_{arch}_linux", f"VGPV_{arch}_linux_vanilla"]
    return [f"-isystem{headers}", *(f"-D{name}=1" for name in platform)]
