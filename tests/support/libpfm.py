"""Stand-ins for Debian's libpfm, so that Debian's libpapi counts on a CPU that it does not know.

As a program, it prints the folder that ./dev must put on LD_LIBRARY_PATH, if there is need of one.
"""

from pathlib import Path

from support import C_FLAGS, SUPPORT, built, cores, first_on_library_path, machines, run

LIBRARY = "libpfm.so.4"


def newer():
    """A folder that holds only conda-forge's libpfm, which knows more CPUs."""

    def make(folder):
        folder.mkdir(exist_ok=True)
        (folder / LIBRARY).unlink(missing_ok=True)
        (folder / LIBRARY).symlink_to(cores.NEWER_LIBPAPI / "lib" / LIBRARY)

    return built("libpfm-newer", [], make)


def shim():
    """A folder with the libpfm of libpfm_shim.c, for a CPU that no libpfm knows."""
    source = SUPPORT / "libpfm_shim.c"

    def make(folder):
        folder.mkdir(exist_ok=True)
        real = Path(run("cc", f"-print-file-name={LIBRARY}").stdout.strip()).resolve()
        # The shim has the real library's name, so it must ask for that one by its path. The linker
        # records a library's soname, hence an empty library whose soname is the path.
        by_path = folder / "by-path.so"
        run("cc", "-shared", "-xc", "/dev/null", f"-Wl,-soname,{real}", "-o", by_path)
        run(
            *("cc", *C_FLAGS, "-shared", "-fPIC", source),
            *("-Wl,--no-as-needed", by_path, "-o", folder / LIBRARY),
        )

    return built("libpfm-shim", [source], make)


def stand_in():
    """The first folder whose libpfm makes libpapi work. None if it works as it is, or with none."""
    if machines.cpu_component().pmus:
        return None
    for make_folder in [newer, shim] if cores.has_newer_libpapi() else [shim]:
        folder = make_folder()
        if machines.cpu_component(**first_on_library_path(folder)).pmus:
            return folder
    return None


if __name__ == "__main__":
    print(stand_in() or "")
