# shellcheck shell=bash disable=SC2154
# ./dev test and ./dev bench. pytest runs everything, the linters included.

prepare_python_tools() {
    local requirements=$root/tests/requirements.txt
    cmp -s "$requirements" "$build/venv/requirements.txt" && return
    install_packages python3 python3-venv
    echo "dev: installing the test tools" >&2
    quietly python3 -m venv "$build/venv"
    quietly "$build/venv/bin/pip" install -r "$requirements"
    cp "$requirements" "$build/venv/requirements.txt"
}

prepare_test_tools() {
    local part
    prepare_python_tools
    for part; do
        if declare -F "${part}_prepare_tests" >/dev/null; then "${part}_prepare_tests"; fi
    done
}

# PAPIKIT_PARTS="core ocaml" narrows what is prepared, for work on one language.
prepare_tests() {
    local part chosen wanted=("${guest_packages[@]}")
    read -ra chosen <<<"${PAPIKIT_PARTS:-${parts[*]}}"
    for part in "${chosen[@]}"; do
        local -n for_build=${part}_packages for_tests=${part}_test_packages
        wanted+=("${for_build[@]}" "${for_tests[@]}")
    done
    # Downloads, and each language's build, keep one processor busy at most.
    prepare_test_tools "${chosen[@]}" &
    local job started=($!)
    install_packages "${wanted[@]}"
    ensure_parts core
    for part in "${chosen[@]}"; do
        ensure_parts "$part" &
        started+=($!)
    done
    for job in "${started[@]}"; do wait "$job"; done
    enter_built_tree
    prepend PATH "$build/venv/bin"
    export PAPIKIT_BUILD_DIR=$build
    cd "$root" || exit
    use_a_libpfm_that_knows_the_cpu
}

# Otherwise nothing would test the papi source on a CPU that is newer than Debian's libpfm.
use_a_libpfm_that_knows_the_cpu() {
    local folder
    folder=$(PYTHONPATH=$root/tests python3 -m support.libpfm)
    [[ -n $folder ]] || return 0
    echo "dev: the system's libpfm does not know this CPU; using the one in $folder" >&2
    prepend LD_LIBRARY_PATH "$folder"
}

run_tests() {
    prepare_tests
    (($#)) || set -- --numprocesses 2 --dist worksteal
    exec python3 -m pytest "$@"
}

run_bench() {
    # Users get the single translation unit, which is the faster.
    export PAPIKIT_SINGLE_UNIT=1
    # shellcheck disable=SC2034
    prebuilt_core=
    prepare_tests
    prepend PYTHONPATH "$root/tests"
    exec python3 -m bench.main "$@"
}
