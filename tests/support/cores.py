"""The core, built in other ways: under sanitizers, and against another libpapi."""

import platform

from support import BUILD, C_FLAGS, ROOT, built, run, skip_outside_ci

INCLUDE = f"-I{ROOT}/core/include"
LIBRARIES = ["-lpapi", "-ljansson", "-lm", "-ldl"]
NEWER_LIBPAPI = BUILD / "conda/papi"
# Optimising would triple the time that these take to compile.
SANITIZERS = {
    "asan": ["-O0", "-fsanitize=address,undefined", "-fno-sanitize-recover=all"],
    "tsan": ["-O0", "-fsanitize=thread"],
}
# The sanitizers' fixed address ranges can collide with a recent kernel's randomised ones.
FIXED_ADDRESSES = ["setarch", platform.machine(), "-R"]
SANITIZER_ENV = {
    "LSAN_OPTIONS": f"suppressions={ROOT}/tests/support/leaks.supp:print_suppressions=0",
}


def core_object(name, *flags, compiler="cc"):
    source = ROOT / "core/papikit.c"
    return built(
        f"core-{name}.o",
        [source],
        lambda out: run(compiler, *C_FLAGS, *flags, "-c", source, "-o", out),
    )


def sanitized_core(sanitizer):
    return core_object(sanitizer, *SANITIZERS[sanitizer])


def has_newer_libpapi():
    return (NEWER_LIBPAPI / ".complete").exists()


def newer_libpapi():
    """The prefix of conda-forge's libpapi 7.2."""
    if not has_newer_libpapi():
        skip_outside_ci("libpapi 7.2 comes from conda-forge, which needs micromamba")
    return NEWER_LIBPAPI


def core_on_newer_libpapi():
    """A folder with a libpapikit.so.1 that is built against libpapi 7.2."""
    prefix = newer_libpapi()

    def make(folder):
        folder.mkdir(exist_ok=True)
        run(
            *("cc", *C_FLAGS, "-O0", "-shared", "-fPIC", ROOT / "core/papikit.c"),
            *(
                f"-I{prefix}/include",
                f"-L{prefix}/lib",
                *LIBRARIES,
                "-o",
                folder / "libpapikit.so.1",
            ),
            f"-Wl,-rpath,{prefix}/lib,-soname,libpapikit.so.1,-z,now,-Bsymbolic-functions",
            f"-Wl,--version-script={ROOT}/core/abi/papikit.map",
        )

    return built("core-on-7.2", [], make)
