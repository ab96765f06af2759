# shellcheck shell=bash disable=SC2154
# ./dev docs: each language's reference, from its doc comments. A warning, or a public name that has
# no comment, is a failure. Each function writes index.html into the folder that it is given.

docs_languages=(c fortran python ocaml haskell julia)

pages() {
    python3 "$root/scripts/docs/pages.py" "$@"
}

docs_c() {
    install_packages clang python3
    pages c "$1"
}

docs_fortran() {
    install_packages python3
    pages fortran "$1"
}

docs_python() {
    ensure_parts core python
    prepare_python_tools
    python_enter
    "$build/venv/bin/python" "$root/scripts/docs/python.py" "$1"
}

docs_ocaml() {
    install_packages ocaml ocaml-odoc python3
    local work=$1/work
    mkdir "$work"
    ocamlc -w +50 -warn-error +50 -bin-annot -c bindings/ocaml/papi.mli -o "$work/papi.cmi"
    odoc compile --warn-error --package papikit "$work/papi.cmti"
    quietly odoc link --warn-error "$work/papi.odoc"
    odoc html-generate --output-dir "$1" "$work/papi.odocl"
    odoc support-files --output-dir "$1"
    rm -r "$work"
    pages odoc "$1"
}

docs_haskell() {
    install_packages ghc
    local report module modules hidden=()
    mapfile -t modules < <(find bindings/haskell/src -name '*.hs')
    for module in "${modules[@]}"; do
        module=${module#bindings/haskell/src/} module=${module%.hs} module=${module//\//.}
        [[ $module == System.PAPI || $module == System.PAPI.Extra ]] || hidden+=("--hide=$module")
    done
    report=$(LC_ALL=C.UTF-8 haddock --html --title papikit -o "$1" "${hidden[@]}" \
        "${modules[@]}" 2>&1) || fail "$report"
    # Haddock exits with 0 whatever it finds. That it cannot link to base is no fault of ours.
    if grep -Eq 'is (out of scope|ambiguous)' <<<"$report" ||
        (($(grep -Ec "100% .* in 'System\.PAPI(\.Extra)?'" <<<"$report") != 2)); then
        fail "$report"
    fi
}

docs_julia() {
    ensure_parts core julia
    julia_enter
    command -v julia >/dev/null || fail "Julia is not on PATH, and conda-forge's could not be had"
    julia --startup-file=no --compile=min "$root/scripts/docs/julia.jl" "$1"
}

run_docs() {
    local language chosen=("$@")
    (($#)) || chosen=("${docs_languages[@]}")
    cd "$root" || exit
    for language in "${chosen[@]}"; do
        [[ " ${docs_languages[*]} " == *" $language "* ]] ||
            fail "there is no reference for $language; try: ${docs_languages[*]}"
    done
    for language in "${chosen[@]}"; do
        rm -rf "$build/docs/$language"
        mkdir -p "$build/docs/$language"
        "docs_$language" "$build/docs/$language"
        echo "$build/docs/$language/index.html"
    done
}
