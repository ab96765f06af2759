# shellcheck shell=bash disable=SC2034,SC2154
# The OCaml library, laid out by dune as findlib expects it.

ocaml_commands=(ocamlfind ocaml ocamlc ocamlopt dune)
ocaml_packages=(ocaml ocaml-dune ocaml-findlib libfindlib-ocaml-dev pkg-config libpapi-dev
    libjansson-dev)
ocaml_test_packages=(libalcotest-ocaml-dev liblwt-ocaml-dev ocaml-odoc ocp-indent)
ocaml_sources=(dune dune-project papikit.opam bindings/ocaml core)

ocaml_build() {
    # Dune cannot see that the bytecode stubs hold a copy of the prebuilt core.
    rm -f "$build"/ocaml/default/bindings/ocaml/dll*.so
    PAPIKIT_PREBUILT_CORE=$prebuilt_core dune build --root . --build-dir "$build/ocaml" --profile release \
        --promote-install-files=false @install
}

ocaml_enter() {
    prepend OCAMLPATH "$build/ocaml/install/default/lib"
    prepend CAML_LD_LIBRARY_PATH "$build/ocaml/install/default/lib/stublibs"
}

# The guide's route without root. Where it cannot be had, its tests say so.
ocaml_prepare_tests() {
    conda_environment ocaml5 'ocaml=5.3' ocaml-dune c-compiler papi jansson || true
}
