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
    local header place=$build/haskell
    unset GHC_PACKAGE_PATH # which Cabal refuses
    mkdir -p "$place/setup"
    ghc -O0 -dynamic -outputdir "$place/setup" -o "$place/setup/Setup" Setup.hs
    rm -rf "$haskell_database" # An earlier version would stay registered, with the same files.
    ghc-pkg init "$haskell_database"
    # Cabal and GHC do not see what C files and foreign imports include.
    find "$place" \( -path '*/core/papikit.*o' -o -path '*/cbits/*o' \) -delete
    for header in core/include/*.h bindings/haskell/cbits/*.h; do
        if [[ $header -nt $place/dist/setup-config ]]; then rm -rf "$place/dist"; fi
    done
    "$place/setup/Setup" configure --builddir="$place/dist" --prefix="$prefix" \
        --libdir="$prefix/lib/haskell" --dynlibdir="$prefix/lib/haskell" \
        --package-db="$haskell_database" --ipid=papikit
    "$place/setup/Setup" build --builddir="$place/dist"
    "$place/setup/Setup" install --builddir="$place/dist"
}

haskell_enter() {
    # The final colon keeps GHC's own packages.
    if [[ -d $haskell_database ]]; then
        export GHC_PACKAGE_PATH=$haskell_database:${GHC_PACKAGE_PATH:-}
    fi
}
