"""Simulated stacks across OCaml's exceptions and effects."""

import json
import re

from support import ocaml, run
from support.stacks import function, stacks_of, under


def profile_of(program):
    flags = "--simulate", "-e", "TOT_INS", "--hotspots", "--json", "-"
    return json.loads(run("papikit", "stat", *flags, program).stdout)


def test_an_exception_ends_the_calls_that_it_leaves():
    source = ocaml.TESTS / "stacks.ml"
    result = profile_of(ocaml.compile_program("stacks", [source], ["ocamlfind", "ocamlopt"]))
    batch, lookup, probe = (
        function(result, f"Stacks.{name}") for name in ("batch", "lookup", "probe")
    )
    assert under(result, "Stacks.batch;Stacks.lookup$") == lookup["self_count"]
    assert under(result, "Stacks.batch;Stacks.lookup;Stacks.probe$") == probe["self_count"]
    assert lookup["count"] == lookup["self_count"] + probe["self_count"] > batch["self_count"]


def test_effects_and_a_stack_that_moves():
    source, env = ocaml.TESTS / "ocaml5/effect_stacks.ml", ocaml.conda_environment()
    result = profile_of(ocaml.compile_program("5-effect-stacks", [source], ["ocamlopt"], env))
    paths = [path.replace("Effect_stacks.", "") for path in stacks_of(result)]
    burning = {re.sub("^_start;.*;entry;|(?<=deep;)(deep;)+", "", p) for p in paths if "burn" in p}
    assert burning == {
        "run;burn",
        "run;handler;burn",
        "run;caml_runstack;fiber;burn",
        "run;caml_runstack;fiber;deep;burn",
    }
