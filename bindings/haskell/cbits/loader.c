/* Every interpreter that loads the package loads this first: see Setup.hs. A dynamic one finds the
 * C code in the package's shared library, and must not get a second copy. */
#include <Rts.h>
#include <dlfcn.h>

__attribute__((constructor)) static void load_core(void) {
    if (!rts_isDynamic() && dlopen(PAPIKIT_HS_CORE, RTLD_NOW | RTLD_GLOBAL) == NULL)
        errorBelch("papikit: %s", dlerror());
}
