/* Naming code: the function, file and line of an address. */
#ifndef PK_SYMBOLS_H
#define PK_SYMBOLS_H

#include "../base/arena.h"

/* The files that have been read so far. For one thread at a time. */
typedef struct pk_symbols pk_symbols;

/* Its texts live as long as the pk_symbols. */
typedef struct pk_symbol {
    const char *name;    /* demangled, with no compiler's stamp; "?" for code that has no symbol */
    const char *module;  /* the path of the program or library; "" if there is none */
    const char *file;    /* where the function's code begins; NULL without debug information */
    int64_t line;        /* or 0 */
    uint64_t start, end; /* offsets or addresses, as was asked. For "?", just the one byte */
} pk_symbol;

/* NULL if libdw is loaded, which this does on its first call. Otherwise a sentence that says what
 * to install, and then every name is "?". */
PK_INTERNAL const char *pk_why_no_symbols(void);

/* NULL if out of memory. */
PK_INTERNAL pk_symbols *pk_symbols_open(void);

/* Takes NULL too. If memory ran out meanwhile, so that names may be missing, it sets `*failed`. */
PK_INTERNAL void pk_symbols_close(pk_symbols *self, bool *failed);

/* The code at an offset in a file. The path "[vdso]" is the kernel's library. */
PK_INTERNAL __attribute__((unused)) pk_symbol pk_symbol_in_file(pk_symbols *self, const char *path,
                                                                uint64_t offset);

/* The code at an address in this process, as it was mapped at the first such call. */
PK_INTERNAL __attribute__((unused)) pk_symbol pk_symbol_here(pk_symbols *self, uintptr_t address);

#endif
