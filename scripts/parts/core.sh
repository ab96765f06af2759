# shellcheck shell=bash disable=SC2034,SC2154
# The C library, the commands and the Fortran module's source, installed under $prefix.

core_commands=(cc)
core_packages=(gcc libc6-dev cmake make pkg-config libpapi-dev libjansson-dev libdw1 valgrind)
core_test_packages=(g++ gfortran git clang clang-format clang-tidy libclang-rt-dev shellcheck
    abigail-tools linux-perf papi-tools openmpi-bin libopenmpi-dev mpich libmpich-dev chromium
    fonts-dejavu-core man-db libpfm4-dev libdw-dev libbenchmark-dev papi-examples)
core_sources=(CMakeLists.txt core bindings/fortran docs/man)

core_build() {
    cmake -S "$root" -B "$build/cmake" -DCMAKE_BUILD_TYPE=RelWithDebInfo \
        -DCMAKE_INSTALL_PREFIX="$prefix" -DCMAKE_INSTALL_LIBDIR=lib \
        -DPAPIKIT_INCREMENTAL="${prebuilt_core:+ON}"
    cmake --build "$build/cmake" --parallel "$(nproc)"
    cmake --install "$build/cmake"
}

core_enter() {
    prepend PATH "$prefix/bin"
    prepend LD_LIBRARY_PATH "$prefix/lib"
    prepend LIBRARY_PATH "$prefix/lib"
    prepend CPATH "$prefix/include"
    prepend PKG_CONFIG_PATH "$prefix/lib/pkgconfig"
    prepend CMAKE_PREFIX_PATH "$prefix"
}

# Without conda-forge, the tests against libpapi 7.2 and the newest valgrind report a skip.
core_prepare_tests() {
    [[ ${PAPIKIT_STRESS:-} != long ]] || install_packages slurmctld slurmd slurm-client munge \
        ghc libghc-criterion-dev ocaml ocaml-findlib libbenchmark-ocaml-dev
    conda_environment papi papi=7.2 jansson || true
    conda_environment valgrind valgrind || true
}
