"""Makes a wheel that was built with ./dev wheel's tools stand alone: WHEEL PLATFORM OUTPUT.

auditwheel grafts the libraries, and checks the platform. This does what it cannot know of. Run it
with the tools' own Python, whose prefix is where the libraries are.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[1]
TOOLS = Path(sys.prefix).resolve()
LIBDW = "libpapikit-dw.so.1"  # as scripts/wheel.sh tells the core


class Package(NamedTuple):
    files: str  # a pattern for the names of what the wheel has of it
    licence: str
    source: str  # with {0} for the version
    feedstock: str


# By their names on conda-forge.
PACKAGES = {
    "papi": Package(
        "libpapi-|libpfm-",
        "BSD-3-Clause AND MIT",
        "https://icl.utk.edu/projects/papi/downloads/papi-{0}.tar.gz",
        "papi",
    ),
    "jansson": Package(
        "libjansson-", "MIT", "https://github.com/akheron/jansson/archive/v{0}.tar.gz", "jansson"
    ),
    "elfutils": Package(
        "libpapikit-dw|libelf-",
        "LGPL-3.0-or-later",
        "https://sourceware.org/elfutils/ftp/{0}/elfutils-{0}.tar.bz2",
        "elfutils",
    ),
    "zstd": Package(
        "libzstd-", "BSD-3-Clause", "https://github.com/facebook/zstd/archive/v{0}.tar.gz", "zstd"
    ),
    "liblzma": Package(
        "liblzma-",
        "0BSD",
        "https://github.com/tukaani-project/xz/releases/download/v{0}/xz-{0}.tar.gz",
        "xz",
    ),
    "bzip2": Package(
        "libbz2-", "bzip2-1.0.6", "https://sourceware.org/pub/bzip2/bzip2-{0}.tar.gz", "bzip2"
    ),
    "valgrind": Package(
        "papikit-simulator",
        "GPL-3.0-or-later",
        "https://sourceware.org/pub/valgrind/valgrind-{0}.tar.bz2",
        "valgrind",
    ),
}

NOTICE = """\
This wheel carries the files below, from conda-forge's builds of other projects. Their licences are
in the folders beside this file; the LGPL adds to the GPL, whose text is in valgrind/COPYING.
The libraries are shared ones, so you may replace them. papikit-simulator is valgrind's core linked
with core/simulator, in the source of this release of papikit.
"""


def run(*command):
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"dev: failed: {' '.join(map(str, command))}\n{done.stdout}{done.stderr}")
    return done.stdout


def only(folder, pattern):
    (path,) = folder.glob(pattern)
    return path


def unpack(wheel, folder):
    run("wheel", "unpack", "--dest", folder, wheel)
    return only(folder, "*")


def pack(tree, folder):
    folder.mkdir()
    run("wheel", "pack", "--dest-dir", folder, tree)
    return only(folder, "*.whl")


def files_in(tree):
    return sorted(path for path in tree.rglob("*") if path.is_file())


def binaries_in(tree):
    return [path for path in files_in(tree) if path.read_bytes().startswith(b"\x7fELF")]


def graft(wheel, platform, work):
    """The core loads libdw only for a profile, so auditwheel sees it only while we say so."""
    tree = unpack(wheel, work / "plain")
    run("patchelf", "--add-needed", "libdw.so.1", only(tree, "papikit/_native*.so"))
    repair = "auditwheel", "repair", "--plat", platform, "--only-plat"
    run(*repair, "--wheel-dir", work / "repaired", pack(tree, work / "with-libdw"))

    tree = unpack(only(work / "repaired", "*.whl"), work / "grafted")
    libdw = only(tree, "papikit.libs/libdw-*")
    run("patchelf", "--remove-needed", libdw.name, only(tree, "papikit/_native*.so"))
    run("patchelf", "--set-soname", LIBDW, libdw.rename(libdw.with_name(LIBDW)))
    return tree


def serve_the_commands(tree):
    """No fixed path leads from an environment's bin to its packages, so the commands and the C
    library get a copy of the libraries. A process loads only one, since the names are the same."""
    prefix = only(tree, "*.data/data")
    binaries = binaries_in(prefix)
    libraries = shutil.copytree(tree / "papikit.libs", prefix / "lib/papikit/libs")
    for binary in binaries:
        if binary.name == "papikit-simulator":  # It is static.
            continue
        if "libpapi-" in run("patchelf", "--print-needed", binary):
            path = f"$ORIGIN/{os.path.relpath(libraries, binary.parent)}"
            run("patchelf", "--force-rpath", "--set-rpath", path, binary)
        else:
            run("patchelf", "--remove-rpath", binary)


def blank_own_paths(tree):
    """conda writes its prefix into valgrind, as a default that the command always overrides."""
    prefix = os.fsencode(TOOLS)
    for binary in binaries_in(tree):
        blank = b"/nonexistent".ljust(len(prefix), b"/")[: len(prefix)]
        binary.write_bytes(binary.read_bytes().replace(prefix, blank))


def copy_licences(name, record, folder):
    shutil.copytree(Path(record["extracted_package_dir"], "info/licenses"), folder / name)
    if name == "papi":  # It comes with libpfm, whose licence is only at the head of each file.
        header = (TOOLS / "include/perfmon/pfmlib.h").read_text()
        (folder / name / "LICENSE.libpfm").write_text(header[: header.index("*/\n") + 3])


def add_licences(tree):
    folder = only(tree, "*.dist-info") / "licenses/third-party"
    carried = {path.name for path in binaries_in(tree)}
    uncovered = {path.name for path in (tree / "papikit.libs").iterdir()}
    notice = NOTICE
    for name, package in PACKAGES.items():
        record = json.loads(only(TOOLS, f"conda-meta/{name}-[0-9]*.json").read_text())
        files = sorted(file for file in carried if re.match(package.files, file))
        if not files:
            sys.exit(f"dev: the wheel has nothing of {name}")
        uncovered -= set(files)
        copy_licences(name, record, folder)
        notice += (
            f"\n{name} {record['version']}, build {record['build']}\n"
            f"  files:               {' '.join(files)}\n"
            f"  licence:             {package.licence}\n"
            f"  source:              {package.source.format(record['version'])}\n"
            f"  recipe and patches:  https://github.com/conda-forge/{package.feedstock}-feedstock\n"
        )
    if uncovered:
        sys.exit(f"dev: add the licence of {', '.join(sorted(uncovered))} to {__file__}")
    (folder / "NOTICE").write_text(notice)
    declare_licences(folder.parent)


def declare_licences(folder):
    metadata = folder.with_name("METADATA")
    text = metadata.read_text()
    own = re.search(r"^License-Expression: (.*)\n(License-File: .*\n)*", text, re.MULTILINE)
    terms = " AND ".join([own[1], *(package.licence for package in PACKAGES.values())])
    lines = [f"License-Expression: {' AND '.join(dict.fromkeys(terms.split(' AND ')))}\n"]
    lines += [f"License-File: {path.relative_to(folder)}\n" for path in files_in(folder)]
    metadata.write_text(text.replace(own[0], "".join(lines), 1))


def refuse_own_paths(tree):
    for path in files_in(tree):
        for place in ROOT, TOOLS:
            if re.search(rb"(?<![\w./])" + re.escape(os.fsencode(place)) + b"/", path.read_bytes()):
                sys.exit(f"dev: {path.relative_to(tree)} names {place}")


def main(wheel, platform, output):
    with tempfile.TemporaryDirectory() as name:
        work = Path(name)
        tree = graft(wheel, platform, work)
        serve_the_commands(tree)
        blank_own_paths(tree)
        add_licences(tree)
        refuse_own_paths(tree)
        finished = pack(tree, work / "finished")
        os.makedirs(output, exist_ok=True)
        print(shutil.copy(finished, output))


if __name__ == "__main__":
    main(*sys.argv[1:])
