/* Naming code: programs and libraries, their functions, and where they are mapped. Here an address
 * is one of the ELF file's own, wherever the file was loaded. */
#ifndef PK_SYMBOLS_H
#define PK_SYMBOLS_H

#include "../base/keyed_list.h"
#include "libdw.h"

#include <sys/stat.h>
#include <sys/types.h>

/* The files that have been read so far. For one thread at a time. */
typedef struct pk_symbols pk_symbols;

/* Its texts live as long as the pk_symbols. */
typedef struct pk_symbol {
    const char *name;   /* demangled, with no compiler's stamp; "?" for code that has no symbol */
    const char *module; /* the path of the program or library; "" if there is none */
    const char *file;   /* where the function's code begins; NULL without debug information */
    int64_t line;       /* or 0 */
} pk_symbol;

/* NULL if libdw is loaded, which this does on its first call. Otherwise a sentence that says what
 * to install, and then every name is "?". */
PK_INTERNAL const char *pk_why_no_symbols(void);

/* NULL if out of memory. */
PK_INTERNAL pk_symbols *pk_symbols_open(void);

/* Takes NULL too. If memory ran out meanwhile, so that names may be missing, it sets `*failed`. */
PK_INTERNAL void pk_symbols_close(pk_symbols *self, bool *failed);

/* A function of a module. There is one of these for each, so its address identifies it. */
typedef struct pk_routine {
    struct pk_module *module;
    const char *linker_name;
    uint64_t address, size;
    int32_t rank;       /* among the symbols at one address, the lowest names it */
    bool has_source;    /* in `details`, if there is any */
    pk_symbol *details; /* once they have been looked up */
} pk_routine;

/* What is known of a file that a process mapped. By the time we read it, the path may be another's.
 * What is unknown is zero. */
typedef struct pk_file_identity {
    const char *path;
    bool is_deleted;
    pid_t process;
    uint64_t start, end; /* of the mapping */
    uint8_t build_id[20], build_id_size;
    uint64_t inode;
    int64_t mapped_ns; /* since the epoch */
} pk_file_identity;

typedef struct pk_module {
    pk_symbols *owner;
    pk_file_identity identity;
    bool was_opened, was_listed, has_units;
    bool is_lost; /* it was deleted or replaced before it could be read */
    bool is_haskell, has_system_debug_file;
    int descriptor;
    struct stat opened_as;
    Elf *elf;
    Elf *symbol_file; /* the one whose symbols name it: itself, or its debug file */
    Dwfl *session;
    Dwfl_Module *handle; /* NULL if the file cannot be read */
    uint64_t bias;       /* what libdw adds to symbols' addresses */
    uint64_t entry;
    int64_t samples;    /* that fell in it */
    pk_list segments;   /* of Elf64_Phdr, those with code */
    pk_list routines;   /* by address */
    pk_list units;      /* see source_lines.c */
    pk_routine unnamed; /* for all its code that has no symbol */
} pk_module;

/* Executable memory. It has no module if it is anonymous, as a JIT compiler's is. */
typedef struct pk_mapping {
    uint64_t start, end, offset;
    pk_module *module;
} pk_mapping;

/* A process's mappings, in order. Zero is empty, and its owner frees `mappings`. */
typedef struct pk_address_space {
    pk_mapping *mappings;
    size_t count;
    bool has_anonymous_code;
} pk_address_space;

struct pk_symbols {
    pk_arena arena;
    pk_index modules; /* by path and identity */
    pk_address_space own;
    bool has_read_own;
};

/* ---- demangle.c, demangle_rust.c ---- */

/* The name as its language writes it. Only a module's other symbols tell GHC's names from C's. */
PK_INTERNAL const char *pk_readable_name(pk_arena *arena, const char *symbol, bool is_haskell);

/* Only C++ is demangled, as in the `hotspots` of release 1.0. */
PK_INTERNAL const char *pk_released_name(pk_arena *arena, const char *symbol);

/* False if it is not a Rust symbol, and then `text` is as it was. */
PK_INTERNAL bool pk_demangle_rust(pk_text *text, const char *symbol);

/* ---- modules.c ---- */

/* Finds or adds a module, which is read only when it is needed. NULL if out of memory. */
PK_INTERNAL pk_module *pk_module_of(pk_symbols *self, const pk_file_identity *identity);

/* Reads the module if need be. False if it is unreadable, or has no code at the offset. */
PK_INTERNAL bool pk_module_address(pk_module *self, uint64_t offset, uint64_t *address);

/* Whether more may be read from the file: nothing has written to it since it was opened. */
PK_INTERNAL bool pk_module_is_intact(const pk_module *self);

/* ---- address_space.c ---- */

/* Adds a mapping in place of whatever it overlaps. */
PK_INTERNAL void pk_map_code(pk_symbols *symbols, pk_address_space *space,
                             const pk_file_identity *file, uint64_t offset);

/* Adds the mappings that a live process has now. 0 is the caller. */
PK_INTERNAL void pk_read_mappings(pk_symbols *symbols, pk_address_space *space, pid_t process);

PK_INTERNAL const pk_mapping *pk_mapping_at(const pk_address_space *space, uint64_t address);

/* This process's, read at the first call. */
PK_INTERNAL const pk_address_space *pk_own_address_space(pk_symbols *symbols);

/* ---- source_lines.c ---- */

/* Fills in `file` and `line`, if the module's debug information has them. */
PK_INTERNAL void pk_find_source(const pk_routine *routine, pk_symbol *symbol);

/* ---- routines.c ---- */

/* The function at an offset in the file, or the module's `unnamed`. */
PK_INTERNAL pk_routine *pk_routine_at(pk_module *module, uint64_t offset);

/* Its name, and its source, which may take a long time to read. */
PK_INTERNAL pk_symbol pk_describe_routine(pk_routine *routine, bool with_source);

#endif
