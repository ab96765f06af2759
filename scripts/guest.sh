# shellcheck shell=bash disable=SC2034,SC2154
# ./dev guest: an emulated arm64 machine whose PMU counts instructions exactly.

guest_packages=(qemu-system-arm cpio device-tree-compiler)
if [[ $HOSTTYPE == aarch64 ]]; then
    guest_packages+=(gcc libc6-dev)
else
    guest_packages+=(gcc-aarch64-linux-gnu libc6-dev-arm64-cross)
fi

guest_apt() {
    local tool=$1 state=$build/guest/apt
    shift
    "$tool" -oAPT::Architecture=arm64 -oAPT::Architectures=arm64 -oAPT::Sandbox::User=root \
        -oDir::State::Lists="$state/lists" -oDir::State::status="$state/status" \
        -oDir::Cache="$state/cache" "$@"
}

guest_dependency() {
    guest_apt apt-cache depends "$1" | awk -v want="$2" '$1 == "Depends:" && $2 ~ want && !n++ {print $2}'
}

# Unpacks Debian's arm64 kernel and libraries, under an apt state of our own.
fetch_guest() {
    local guest=$build/guest package libraries=lib/aarch64-linux-gnu
    mkdir -p "$guest"/{apt/lists/partial,apt/cache,debs,sysroot,base/{bin,dev,proc,sys,tmp,$libraries}}
    touch "$guest/apt/status"
    guest_apt apt-get update
    cd "$guest/debs" || exit
    guest_apt apt-get download busybox-static libc6 libpfm4 libpapi-dev libjansson4 libjansson-dev \
        valgrind libdw1 libelf1 zlib1g liblzma5 libbz2-1.0 \
        "$(guest_dependency linux-image-cloud-arm64 ^linux-image)" \
        "$(guest_dependency libpapi-dev ^libpapi)"
    for package in *.deb; do
        dpkg-deb --fsys-tarfile "$package" | tar -x -C "$guest/sysroot" --exclude=modules
    done
    cd "$guest" || exit
    cp sysroot/boot/vmlinuz-* Image
    find sysroot -path '*/bin/busybox' -type f -exec cp {} base/bin \;
    find sysroot -regex '.*-gnu/\(ld-linux-aarch64\|lib\(c\|m\|papi\|pfm\|jansson\)\)\.so\.[0-9.]*' \
        -exec cp -P {} "base/$libraries" \;
    find sysroot -regex '.*-gnu/lib\(dw\|elf\|z\|lzma\|bz2\)\.so\.[0-9]\(\.0\)?' \
        -exec cp -L {} "base/$libraries" \;
    ln -sf aarch64-linux-gnu/ld-linux-aarch64.so.1 base/lib
    rm -rf apt debs
    touch fetched
}

# Binding symbols at load keeps the loader out of the first measured window.
guest_cc() {
    local usr=$build/guest/sysroot/usr
    aarch64-linux-gnu-gcc -O2 -pthread -D_GNU_SOURCE= -I"$root/core/include" -idirafter "$usr/include" \
        -idirafter "$usr/include/aarch64-linux-gnu" -L"$build/guest/base/lib" \
        -Wl,-z,now,-rpath-link,"$build/guest/base/lib/aarch64-linux-gnu" "$@" \
        "$usr"/lib/aarch64-linux-gnu/lib{papi,jansson}.so -lm
}

# Through CMake, so that the flags that users get are the ones tested.
build_guest_simulator() {
    local usr=$build/guest/sysroot/usr work=$build/guest/simulator
    local libraries=$usr/lib/aarch64-linux-gnu
    mkdir -p "$work/lib/pkgconfig"
    sed "s|^prefix=.*|prefix=$usr|" "$libraries/pkgconfig/valgrind.pc" >"$work/lib/pkgconfig/valgrind.pc"
    cmake -S "$root" -B "$work" -DCMAKE_C_COMPILER=aarch64-linux-gnu-gcc -DVALGRIND_DIR="$work" \
        -Dpapi_library="$libraries/libpapi.so" -Djansson_library="$libraries/libjansson.so" \
        -DCMAKE_INSTALL_LIBDIR=lib
    cmake --build "$work" --target papikit-simulator
    cmake --install "$work/core/simulator" --prefix "$build/guest/base"
}

build_guest_core() {
    local base=$build/guest/base
    mkdir -p "$base/lib/papikit"
    guest_cc -shared -fPIC -fno-semantic-interposition -fno-plt \
        -Wl,-Bsymbolic-functions,-soname,libpapikit.so.1 "$root/core/papikit.c" \
        -o "$base/lib/libpapikit.so.1"
    ln -sf libpapikit.so.1 "$base/lib/libpapikit.so"
    cp "$(aarch64-linux-gnu-gcc -print-file-name=libgcc_s.so.1)" "$base/lib" # pthread_exit loads it
    guest_cc -O0 -DPK_INTERNAL= "$root"/core/cli/{,*/}*.c "$root/core/papikit.c" \
        -o "$base/bin/papikit"
    ln -f "$base/bin/papikit" "$base/bin/papiex"
    guest_cc -shared -fPIC "$root"/core/preload/*.c -Wl,--as-needed \
        -o "$base/lib/papikit/libpapikit-preload.so"
    build_guest_simulator
    touch "$build/guest/built"
}

prepare_guest() {
    local guest=$build/guest
    install_packages "${guest_packages[@]}"
    mkdir -p "$guest"
    (
        flock 9
        [[ -f $guest/fetched && -f $guest/base/lib/aarch64-linux-gnu/libdw.so.1 ]] || quietly fetch_guest
        [[ -f $guest/built && -z $(find "$root/core" -name '*.[ch]' -newer "$guest/built") ]] ||
            quietly build_guest_core
    ) 9>"$guest/lock"
}

# Gives each of two CPUs a PMU of its own kind. Their interrupts never fire, so they cannot sample,
# and a count must stay under 2^31.
make_hybrid_tree() {
    local tree=$1 cpu=$2 index kinds=(a53 a57)
    qemu-system-aarch64 -M "virt,dumpdtb=$tree" -cpu "$cpu" -smp 2 -m 512 -nic none -display none
    fdtput -r "$tree" /pmu
    for index in 0 1; do
        fdtput -c "$tree" "/pmu$index"
        fdtput -ts "$tree" "/pmu$index" compatible "arm,cortex-${kinds[index]}-pmu"
        fdtput "$tree" "/pmu$index" interrupts 0 $((200 + index)) 4
        fdtput "$tree" "/pmu$index" interrupt-affinity "$(fdtget "$tree" "/cpus/cpu@$index" phandle)"
    done
}

run_guest() {
    local cpu=cortex-a57 hybrid='' cores=(-smp 1) others=() other sources status
    while [[ ${1:-} == --hybrid || ${1:-} =~ ^--(cpu|with)$ && $# -ge 2 ]]; do
        case $1 in
            --hybrid) hybrid=yes ;;
            --cpu) cpu=$2 && shift ;;
            --with) others+=("$2") && shift ;;
        esac
        shift
    done
    [[ -f ${1:-} ]] || fail "usage: ./dev guest [--cpu NAME] [--hybrid] [--with A.c,B.c] FILE.c [ARGUMENT...]"
    [[ $cpu == *pmu=* ]] || cpu+=,pmu=on
    prepare_guest
    stage=$(mktemp -d)
    trap 'rm -rf "$stage"' EXIT
    cp -a "$build/guest/base" "$stage/root"
    guest_cc "$1" -lpapikit -o "$stage/root/bin/program"
    for other in "${others[@]}"; do
        IFS=, read -ra sources <<<"$other"
        guest_cc -I"$root/tests/support" "${sources[@]}" -lpapikit \
            -o "$stage/root/bin/$(basename "${sources[0]}" .c)"
    done
    cp "$root/scripts/guest-init" "$stage/root/init"
    printf '%s\n' "${@:2}" >"$stage/root/arguments"
    (cd "$stage/root" && find . | cpio --quiet -o -H newc -R 0:0) >"$stage/initrd"
    if [[ $hybrid ]]; then
        quietly make_hybrid_tree "$stage/tree" "$cpu"
        cores=(-smp 2 -dtb "$stage/tree")
    fi
    qemu-system-aarch64 -accel tcg -M virt -cpu "$cpu" "${cores[@]}" -m 512 -icount shift=0,sleep=off \
        -nic none -display none -monitor none -serial stdio -no-reboot \
        -kernel "$build/guest/Image" -initrd "$stage/initrd" \
        -append "console=ttyAMA0 loglevel=0 panic=-1" </dev/null | tr -d '\r' >"$stage/console"
    # QEMU exits 0 even after a panic, so the status travels on the console.
    status=$(sed -n 's/^guest-status: //p' "$stage/console")
    sed -n 's/^guest-stdout: //p' "$stage/console"
    sed -n 's/^guest-stderr: //p' "$stage/console" >&2
    [[ -n $status ]] || fail "the guest died: $(tail -n 20 "$stage/console")"
    exit "$status"
}
