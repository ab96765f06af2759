/* Loading libdw. */
#include "symbols.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>

/* A wheel carries its own, under a name that no other library in the process asks for. */
#ifndef PAPIKIT_LIBDW
#define PAPIKIT_LIBDW "libdw.so.1"
#endif

static pk_libdw_functions libdw_functions;
static char libdw_trouble[400];

static void explain_missing_libdw(void) {
    const char *error = dlerror();
    snprintf(libdw_trouble, sizeof libdw_trouble,
             "naming functions needs elfutils' libdw: install libdw1 (Debian), elfutils-libs "
             "(Fedora) or elfutils (conda-forge). The loader says: %s",
             error ? error : "nothing");
}

static void load_libdw(void) {
#define PK_NAME_AND_PLACE(result, name, ...) {#name, offsetof(pk_libdw_functions, name)},
    static const struct {
        char name[32];
        size_t offset;
    } wanted[] = {PK_LIBDW_FUNCTIONS(PK_NAME_AND_PLACE)};
    void *library = dlopen(PAPIKIT_LIBDW, RTLD_LAZY | RTLD_LOCAL);
    for (size_t i = 0; i < PK_COUNT(wanted); i++) {
        void *function = library ? dlsym(library, wanted[i].name) : NULL;
        if (!function) {
            explain_missing_libdw();
            return;
        }
        *(void **)(void *)((char *)&libdw_functions + wanted[i].offset) = function;
    }
    libdw_functions.elf_version(EV_CURRENT);
}

const char *pk_why_no_symbols(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_libdw);
    return *libdw_trouble ? libdw_trouble : NULL;
}

const pk_libdw_functions *pk_libdw(void) {
    return pk_why_no_symbols() ? NULL : &libdw_functions;
}
