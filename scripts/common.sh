# shellcheck shell=bash disable=SC2154
# Installing packages and building parts. ./dev sets root and build.
#
# scripts/parts/NAME.sh defines:
#   NAME_commands       the programs that use the part, its compiler first
#   NAME_packages       the Debian packages that building it needs
#   NAME_test_packages  those that only its tests need
#   NAME_sources        the paths whose change calls for a rebuild
#   NAME_build          builds it, from the root
#   NAME_enter          puts it on the paths, quickly, and harmlessly if it is not built
#   NAME_identity       optional: prints what else the build depends on, such as an interpreter
#   NAME_prepare_tests  optional: fetches what its tests need from outside Debian

# shellcheck disable=SC2034
prefix=$build/prefix
# The core is compiled once, file by file, into this folder, and every language links it from there.
# With PAPIKIT_SINGLE_UNIT set there is none: each compiles core/papikit.c, as its package does.
prebuilt_core=$build/cmake
[[ -z ${PAPIKIT_SINGLE_UNIT:-} ]] || prebuilt_core=
parts=()
for part in core python ocaml haskell julia; do
    [[ -f $root/scripts/parts/$part.sh ]] || continue
    parts+=("$part")
    # shellcheck source=/dev/null
    source "$root/scripts/parts/$part.sh"
done

fail() {
    echo "dev: $*" >&2
    exit 1
}

# Runs a command with its output in a log, which is shown only on failure.
quietly() {
    local log status
    log=$(mktemp)
    # Not in an `if` or `||`, where bash would switch errexit off for a whole function.
    set +e
    (
        set -e
        "$@"
    ) </dev/null >"$log" 2>&1
    status=$?
    set -e
    ((status == 0)) || cat "$log" >&2
    rm -f "$log"
    ((status == 0)) || fail "failed: $*"
}

install_packages() {
    (($#)) || return 0
    if ! command -v apt-get >/dev/null; then
        echo "dev: assuming that this system has its equivalents of Debian's $*" >&2
        return
    fi
    local installed package missing=() as_root=()
    installed=$(dpkg-query -W -f '${db:Status-Status} ${Package}\n' "$@" 2>/dev/null || true)
    for package; do
        [[ $'\n'$installed$'\n' == *$'\n'"installed $package"$'\n'* ]] || missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    if ((EUID != 0)); then
        command -v sudo >/dev/null || fail "ask root to run: apt-get install ${missing[*]}"
        as_root=(sudo)
    fi
    echo "dev: installing ${missing[*]}" >&2
    mkdir -p "$build"
    (
        flock 9 # apt-get update fails instead of waiting for another.
        quietly "${as_root[@]}" apt-get update
        quietly "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
            apt-get -o DPkg::Lock::Timeout=300 install -y --no-install-recommends "${missing[@]}"
    ) 9>"$build/apt.lock"
}

# Makes the conda-forge environment $build/conda/NAME. Fails where it cannot be had.
conda_environment() {
    local place=$build/conda/$1
    shift
    [[ -f $place/.complete ]] && return
    command -v micromamba >/dev/null || return 1
    echo "dev: installing $* from conda-forge" >&2
    micromamba create -y -q -p "$place" --override-channels -c conda-forge "$@" >&2 &&
        touch "$place/.complete"
}

part_identity() {
    echo "$root" "$prebuilt_core"
    if declare -F "$1_identity" >/dev/null; then "$1_identity"; fi
}

part_is_fresh() {
    local -n sources=$1_sources
    local stamp=$build/stamps/$1
    [[ -f $stamp && $(<"$stamp") == "$(part_identity "$1")" ]] || return 1
    [[ -z $(cd "$root" && find "scripts/parts/$1.sh" "${sources[@]}" -name __pycache__ -prune \
        -o -type f -newer "$stamp" -print -quit) ]]
}

build_part() {
    local -n packages=$1_packages
    local stamp=$build/stamps/$1
    mkdir -p "$build/stamps"
    (
        flock 9
        part_is_fresh "$1" && exit
        install_packages "${packages[@]}"
        echo "dev: building $1" >&2
        part_identity "$1" >"$stamp.new"
        cd "$root" || exit
        quietly "$1_build"
        mv "$stamp.new" "$stamp"
    ) 9>"$stamp.lock"
}

ensure_parts() {
    local part
    for part; do
        [[ " ${parts[*]} " == *" $part "* ]] || fail "no part is called $part; try: ${parts[*]}"
        part_is_fresh "$part" || build_part "$part"
    done
}

# C and Python always; another language if its compiler is here or the command is one of its own.
ensure_parts_for() {
    local part
    for part in "${parts[@]}"; do
        local -n commands=${part}_commands
        if [[ $part == core || $part == python || " ${commands[*]} " == *" ${1##*/} "* ]] ||
            command -v "${commands[0]}" >/dev/null; then
            ensure_parts "$part"
        fi
    done
}

prepend() {
    export "$1=$2${!1:+:${!1}}"
}

enter_built_tree() {
    local part
    for part in "${parts[@]}"; do "${part}_enter"; done
}
