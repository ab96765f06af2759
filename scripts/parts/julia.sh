# shellcheck shell=bash disable=SC2034,SC2154
# The Julia package, precompiled under $build/julia, and the tools of the Rust and Go examples.
# Debian has no Julia: it is the one on PATH, or else conda-forge's, or else this part is left out.

julia_commands=(julia)
julia_packages=()
julia_test_packages=()
command -v rustc >/dev/null || julia_test_packages+=(rustc rustfmt rust-clippy)
command -v go >/dev/null || julia_test_packages+=(golang-go)
julia_sources=(bindings/julia/Project.toml bindings/julia/src)

julia_of_the_system() {
    local found
    while read -r found; do
        [[ $found == "$build/julia/bin/julia" ]] || { echo "$found" && return; }
    done < <(type -aP julia)
}

# Installing Julia or micromamba later calls for another try.
julia_identity() {
    local found
    found=$(julia_of_the_system)
    if [[ $found ]]; then
        echo "$found"
    elif [[ -f $build/conda/julia/.complete ]] || command -v micromamba >/dev/null; then
        echo conda-forge
    fi
}

julia_build() {
    rm -f "$build/julia/bin/julia"
    if [[ -z $(julia_of_the_system) ]]; then
        conda_environment julia 'julia>=1.10' || return 0
        # Only julia goes on PATH: the environment also has its own git, curl and perl.
        mkdir -p "$build/julia/bin"
        ln -s "$build/conda/julia/bin/julia" "$build/julia/bin/julia"
    fi
    julia_enter
    # Code for this CPU would be rejected on the simulator's, and compiled again there for many minutes.
    julia --startup-file=no --cpu-target=generic -e 'using Papikit'
}

# A download that failed before gets another try.
julia_prepare_tests() {
    [[ $(julia_identity) == conda-forge && ! -x $build/julia/bin/julia ]] || return 0
    rm -f "$build/stamps/julia"
    ensure_parts core julia
}

# An empty entry in Julia's paths stands for its defaults. New caches go to the first depot.
julia_enter() {
    prepend PATH "$build/julia/bin"
    export JULIA_DEPOT_PATH=$build/julia/depot:${JULIA_DEPOT_PATH:-${HOME:+$HOME/.julia:}}
    export JULIA_LOAD_PATH=${JULIA_LOAD_PATH:-}:$root/bindings/julia
}
