"""The header may grow without a hand-written change, and 1.0 programs keep compiling."""

import re

import pytest

from support import ghc, run
from support.grown import tree_with_appended_field

RELEASED = ghc.HERE / "released"
ECHO_STUB = """
#include "papikit.h"
void echo(const papikit_sampling *sampling, papikit_hotspot *hotspot) {
    if (sampling->size == sizeof *sampling && hotspot->size == sizeof *hotspot)
        *hotspot = (papikit_hotspot){.function = "", .module = "", .appended = sampling->appended};
    hotspot->appended++;
}
"""
ECHO = """
import Foreign.Ptr
import System.PAPI.Foreign.Structs
foreign import ccall echo :: Ptr Sampling -> Ptr Hotspot -> IO ()
main = withSampling zeroSampling {samplingAppended = 41} (receiveHotspot . echo)
  >>= print . hotspotAppended
"""


@pytest.mark.long
def test_an_appended_field_reaches_the_internal_records(tmp_path):
    source = tree_with_appended_field(tmp_path) / "bindings/haskell/src"
    run("ghc", "-fno-code", *ghc.WARNINGS, *source.rglob("*.hs"), cwd=source)

    (source / "echo_stub.c").write_text(ECHO_STUB)
    (source / "Echo.hs").write_text(ECHO)
    run("ghc", "-dynamic", f"-I{tmp_path}/core/include", "Echo.hs", "echo_stub.c", cwd=source)
    assert run(source / "Echo").stdout == "42\n"


def test_a_released_client_compiles(tmp_path):
    # The one constructor that has been added since, as the changelog says.
    last, added = "  MixedSource -> MixedSource\n", "  RuntimeSource -> RuntimeSource\n"
    client = tmp_path / "Client.hs"
    client.write_text((RELEASED / "Client.hs").read_text().replace(last, last + added))
    run("ghc", "-fno-code", *ghc.WARNINGS, "-Wincomplete-uni-patterns", client)


def test_the_main_module_exports_its_released_names(tmp_path):
    (tmp_path / "All.hs").write_text("module All (module System.PAPI) where\nimport System.PAPI\n")
    run("ghc", "-fno-code", "-fwrite-interface", "All.hs", cwd=tmp_path)
    interface = run("ghc", "--show-iface", tmp_path / "All.hi").stdout
    exports = re.search(r"^exports:\n((?:  .*\n)+)", interface, re.M)[1]
    names = {name.rpartition(".")[2] for name in re.findall(r"[\w.']+", exports)}
    released = set((RELEASED / "exports.txt").read_text().split())
    assert released <= names
