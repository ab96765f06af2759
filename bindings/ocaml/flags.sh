#!/bin/sh
# Prints the flags to `compile` or `link` with libpapi and jansson, as a list for dune.
# Where neither PAPI_DIR nor pkg-config knows a library, the compiler's own paths are left to find
# it, and failing that the core's #error names the package.
#
# ./dev sets PAPIKIT_PREBUILT_CORE to a folder in which core/cmake/incremental.cmake built the core.
set -eu

# pkg-config's folders for one option, a line each, without their two-letter flag.
folders() {
    for package in $packages; do
        pkg-config "$1" "$package" 2>/dev/null | xargs -r -n 1 | cut -c 3-
    done
}

quoted() {
    sed 's/["\\]/\\&/g; s/.*/"&"/'
}

packages="papi jansson"
[ -z "${PAPI_DIR:-}" ] || packages=jansson

echo "("
if [ "$1" = compile ]; then
    [ -z "${PAPIKIT_PREBUILT_CORE:-}" ] || echo -DPAPIKIT_PREBUILT_CORE
    { [ -z "${PAPI_DIR:-}" ] || echo "$PAPI_DIR/include"; folders --cflags-only-I; } |
        sed 's/^/-I/' | quoted
else
    [ -z "${PAPIKIT_PREBUILT_CORE:-}" ] ||
        printf '%s\n' "-L$PAPIKIT_PREBUILT_CORE" -lpapikit_embedded | quoted
    { [ -z "${PAPI_DIR:-}" ] || echo "$PAPI_DIR/lib"; folders --libs-only-L; } |
        sed 'h; s/^/-L/p; g; s/^/-Wl,-rpath,/' | quoted
    echo -lpapi -ljansson -lrt -lm -ldl -lpthread
fi
echo ")"
