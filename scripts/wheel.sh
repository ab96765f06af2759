# shellcheck shell=bash disable=SC2154
# ./dev wheel: manylinux wheels that carry every library, built with conda-forge's tools alone.

# The oldest glibc that has all that the commands call, such as memfd_create and <threads.h>.
wheel_glibc=2.28
wheel_tools=$build/conda/wheel

prepare_wheel_tools() {
    local platform=linux-${HOSTTYPE/x86_64/64}
    # Only the package cache has the licences, so this environment keeps a cache of its own.
    CONDA_PKGS_DIRS=$wheel_tools-packages conda_environment wheel \
        papi=7.2 jansson elfutils valgrind=3.27 "gcc_impl_$platform" "sysroot_$platform=$wheel_glibc" \
        cmake ninja pkg-config swig auditwheel patchelf wheel
}

# Builds a wheel for one Python into a folder. It still needs the tools' libraries.
build_plain_wheel() {
    local version=$1 folder=$2 compiler=$wheel_tools/bin/$HOSTTYPE-conda-linux-gnu
    # The kernel headers of that glibc's time lack this call. Its number is the same everywhere.
    CC=$compiler-gcc CFLAGS=-DSYS_pidfd_open=434 LDFLAGS='' \
        PAPI_DIR=$wheel_tools PYTHONPATH='' CPATH='' LIBRARY_PATH='' \
        "$(python_place "$version")/bin/python" -m pip wheel --no-deps --wheel-dir "$folder" "$root" \
        -C build-dir="$build/cmake-wheel$version" -C cmake.define.PAPIKIT_LIBDW=libpapikit-dw.so.1
}

run_wheel() {
    local version output=$root/dist
    if [[ ${1:-} == --output && $# -ge 2 ]]; then
        output=$2
        shift 2
    fi
    (($#)) || set -- "$(python3 -c 'import sys; print("%d.%d" % sys.version_info[:2] + sys.abiflags)')"
    for version; do
        [[ $version =~ ^3\.(9|1[0-9]|1[3-9]t)$ ]] ||
            fail "usage: ./dev wheel [--output DIR] [VERSION...], with Pythons from 3.9, as in: 3.12 3.14t"
    done
    command -v micromamba >/dev/null || fail "wheels are built with conda-forge's tools: install micromamba"
    prepare_wheel_tools || fail "conda-forge did not give the tools"
    stage=$(mktemp -d)
    trap 'rm -rf "$stage"' EXIT
    prepend PATH "$wheel_tools/bin"
    unset LD_LIBRARY_PATH
    for version; do
        python_environment "$version" || fail "conda-forge did not give Python $version"
        echo "dev: building a wheel for Python $version" >&2
        quietly build_plain_wheel "$version" "$stage/$version"
        "$wheel_tools/bin/python" -I "$root/scripts/repair_wheel.py" \
            "$stage/$version"/*.whl "manylinux_${wheel_glibc/./_}_$HOSTTYPE" "$output"
    done
}
