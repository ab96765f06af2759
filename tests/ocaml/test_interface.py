"""The header may grow without a hand-written change, and 1.0 programs keep compiling."""

import shutil

from support import run
from support.grown import tree_with_appended_field
from support.ocaml import TESTS, WARNINGS

ECHO_STUB = """
#include "structs.h"
value echo(value record) {
    papikit_hotspot hotspot = {.function = "f", .module = "m"};
    hotspot.appended = sampling_of_record(record, "echo").appended + 1;
    return record_of_hotspot(&hotspot);
}
"""
ECHO = """
open Papi_structs
external echo : Sampling.t -> Hotspot.t = "echo"
let () = Printf.printf "%Ld" (echo (Sampling.make ~appended:41L ())).appended
"""

# `sample` has gained an optional argument, which no call has to name.
AS_RELEASED = """
include Papi
let sample ?options ?warmup ?collect ?runs ?budget names f =
  sample ?options ?warmup ?collect ?runs ?budget names f
"""


def test_an_appended_field_reaches_the_internal_records(tmp_path):
    binding = tree_with_appended_field(tmp_path) / "bindings/ocaml"
    shutil.copy(binding / "effects/ocaml4.ml", binding / "papi_effects.ml")
    names = [path.name for path in binding.glob("*.ml*")]
    ordered = run("ocamldep", "-sort", *names, cwd=binding).stdout.split()
    run("ocamlc", "-c", *WARNINGS, *ordered, cwd=binding)

    (binding / "echo_stub.c").write_text(ECHO_STUB)
    (binding / "echo.ml").write_text(ECHO)
    sources = ["papi_structs.ml", "echo_stub.c", "echo.ml"]
    run("ocamlopt", "-I", tmp_path / "core/include", *sources, cwd=binding)
    assert run(binding / "a.out").stdout == "42"


def test_the_module_satisfies_its_released_signature(tmp_path):
    """This also pins each variant's constructors and each record's fields."""
    released = (TESTS / "released/papi_1_0.mli").read_text()
    # The one constructor that has been added since, as the changelog says.
    (tmp_path / "papi_1_0.mli").write_text(released.replace("`Mixed ]", "`Mixed | `Runtime ]"))
    (tmp_path / "papi_1_0.ml").write_text(AS_RELEASED)
    sources = ["papi_1_0.mli", "papi_1_0.ml"]
    run("ocamlfind", "ocamlc", "-package", "papikit", "-c", *WARNINGS, *sources, cwd=tmp_path)
