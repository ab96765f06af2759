# shellcheck shell=bash disable=SC2034,SC2154
# The Haskell package, registered in a database of its own under $prefix.

haskell_commands=(ghc ghci runghc runhaskell ghc-pkg)
haskell_packages=(ghc gcc libc6-dev pkg-config libpapi-dev libjansson-dev)
haskell_test_packages=(cabal-install libghc-hspec-dev hlint git)
haskell_sources=(papikit.cabal Setup.hs bindings/haskell core)

haskell_database=$prefix/lib/haskell/package.conf.d

haskell_identity() {
    stat -L -c '%n %Y' "$(command -v ghc)" 2>/dev/null || true
}

haskell_build() {
    local place=$build/haskell
    local setup=$place/setup/Setup dist=$place/dist
    unset GHC_PACKAGE_PATH # which Cabal refuses
    export PAPIKIT_PREBUILT_CORE=$prebuilt_core
    mkdir -p "$place/setup"
    [[ $setup -nt Setup.hs && $(<"$place/identity") == "$(part_identity haskell)" ]] || {
        ghc -O0 -dynamic -outputdir "$place/setup" -o "$setup" Setup.hs
        touch "$setup"
        part_identity haskell >"$place/identity"
    }
    # Cabal and GHC do not see what C files and foreign imports include.
    if [[ ! -f $dist/setup-config || -n $(find "$setup" papikit.cabal core/include \
        bindings/haskell/cbits/*.h -type f -newer "$dist/setup-config") ]]; then
        rm -rf "$dist" "$haskell_database" # An earlier version would stay registered.
        ghc-pkg init "$haskell_database"
        "$setup" configure --builddir="$dist" --prefix="$prefix" \
            --libdir="$prefix/lib/haskell" --dynlibdir="$prefix/lib/haskell" \
            --package-db="$haskell_database" --ipid=papikit
    fi
    rm -f "$dist"/build/core/papikit.*o
    if [[ $prebuilt_core ]]; then
        # Cabal keeps an object that is newer than its source.
        install -D "$prebuilt_core/embedded.o" "$dist/build/core/papikit.o"
        install -D "$prebuilt_core/embedded.o" "$dist/build/core/papikit.dyn_o"
    fi
    "$setup" build --builddir="$dist"
    "$setup" install --builddir="$dist"
}

haskell_enter() {
    # The final colon keeps GHC's own packages.
    if [[ -d $haskell_database ]]; then
        export GHC_PACKAGE_PATH=$haskell_database:${GHC_PACKAGE_PATH:-}
    fi
}
