/* A set-user-id program, or one with capabilities, must not let its caller choose what it writes,
 * reads or loads. libpapi and libpfm call plain getenv(), so secure_getenv() in our own code would
 * not be enough. The variables are removed at load instead, as ld.so removes LD_PRELOAD. */
#include "base.h"

#include <sys/auxv.h>
#include <unistd.h>

static bool is_unsafe_variable(const char *variable) {
    static const char *const unsafe[] = {
        "PAPIKIT_",  "PAPIEX_",       "MPIP",
        "VALGRIND_",                                 /* ours, and those of what the commands run */
        "PAPI_",     "LIBPFM_",       "DEBUGINFOD_", /* libpapi's, libpfm's and libdw's */
        "ROCP_",     "HSA_TOOLS_LIB="                /* libpapi's rocm component's */
    };
    static const char *const harmless[] = {
        "PAPIKIT_EVENTS=", "PAPIKIT_SOURCES=", "PAPIKIT_REGIONS="};
    return pk_has_any_prefix(variable, unsafe, PK_COUNT(unsafe)) &&
           !pk_has_any_prefix(variable, harmless, PK_COUNT(harmless));
}

static void remove_unsafe_variables(void) {
    if (!getauxval(AT_SECURE) || !environ)
        return;
    char **kept = environ;
    for (char **variable = environ; *variable; variable++)
        if (!is_unsafe_variable(*variable))
            *kept++ = *variable;
    *kept = NULL;
}

/* It must run before every PK_AT_LOAD function, and `constructor` takes no priority below 101. */
__attribute__((used, section(".init_array.00100"))) static void (*first_at_load)(void) =
    remove_unsafe_variables;
