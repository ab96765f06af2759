# shellcheck shell=bash disable=SC2034,SC2154
# The Python package, built for the caller's python3 into $build/python, with no pip.

python_commands=(python3)
python_packages=(python3 python3-dev swig)
python_test_packages=(ninja-build python3-venv)
python_sources=(CMakeLists.txt core swig bindings/python)

python_identity() {
    python3 -IS -c 'import _imp; print(_imp.extension_suffixes()[0])' 2>/dev/null || true
}

python_build() {
    local site=$build/python work
    work=$build/cmake-python$(python_identity)
    cmake -S "$root" -B "${work%.so}" -DCMAKE_BUILD_TYPE=Release -DPAPIKIT_PYTHON=ON \
        -DPython_EXECUTABLE="$(python3 -c 'import sys; print(sys.executable)')" \
        -DPAPIKIT_PYTHON_DESTINATION="$site" -DPAPIKIT_PREBUILT_CORE="$prebuilt_core"
    cmake --build "${work%.so}" --target papikit_python --parallel "$(nproc)"
    cmake --install "${work%.so}" --component python
    python3 -m compileall -q "$site"

    # What pip would record, so that pytest finds the plugin.
    mkdir -p "$site/papikit.dist-info"
    printf 'Metadata-Version: 2.1\nName: papikit\nVersion: %s\n' \
        "$(sed -n 's/^version = "\(.*\)"/\1/p' pyproject.toml)" >"$site/papikit.dist-info/METADATA"
    printf '[pytest11]\npapikit = pytest_papikit\n' >"$site/papikit.dist-info/entry_points.txt"
}

python_enter() {
    prepend PYTHONPATH "$build/python"
}

python_place() {
    if [[ $1 == 3.9 ]]; then echo "$build/conda/python"; else echo "$build/conda/python$1"; fi
}

# A Python from conda-forge. The oldest also has the manual's route for users without root.
python_environment() {
    local packages place
    place=$(python_place "$1")
    case $1 in
    3.9) packages=(python=3.9 swig pkg-config papi jansson) ;;
    *t) packages=("python-freethreading=${1%t}") ;;
    *) packages=("python=$1") ;;
    esac
    conda_environment "${place##*/}" pip "${packages[@]}"
}

# The oldest Python that the package supports; the newest, with and without the GIL; and for the
# long tests, those between, and a root to install a wheel in.
python_prepare_tests() {
    local version place versions=(3.9 3.15 3.14t)
    if [[ ${PAPIKIT_STRESS:-} == long ]]; then
        versions+=(3.10 3.11 3.12 3.13 3.14)
        install_packages debootstrap
    fi
    for version in "${versions[@]}"; do
        python_environment "$version" || continue
        # From PyPI, because conda-forge builds it for a new Python only months later.
        place=$(python_place "$version")
        [[ $version == 3.9 || -d $place/lib/python$version/site-packages/greenlet ]] ||
            quietly "$place/bin/python" -m pip install greenlet
    done
}
