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
    int32_t rank;     /* among the symbols at one address, the lowest names it */
    bool is_label;    /* its symbol has no size, so `size` is only the distance to the next */
    bool is_stub;     /* of the PLT */
    const char *name; /* see pk_routine_name() */
} pk_routine;

/* What is known of a file that a process mapped. By the time we read it, the path may be another's.
 * What is unknown is zero. */
typedef struct pk_file_identity {
    const char *path;
    bool is_deleted;
    pid_t process;
    uint64_t start, end; /* of the mapping */
    uint8_t build_id[20], build_id_size;
    uint64_t inode, device;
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
    int64_t count;      /* its part of the profile that is being named */
    pk_list segments;   /* of Elf64_Phdr, those with code */
    pk_list routines;   /* by address */
    pk_list units;      /* see debug_info.c */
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
    pk_index modules;     /* by path and identity */
    pk_index plain_paths; /* see debug_info.c */
    pk_address_space own;
    bool has_read_own;
};

/* ---- demangle.c, demangle_rust.c ---- */

/* The name as its language writes it. Only a module's other symbols tell GHC's names from C's. */
PK_INTERNAL const char *pk_readable_name(pk_arena *arena, const char *symbol, bool is_haskell);

/* Only C++ is demangled, as in the `hotspots` of release 1.0. */
PK_INTERNAL const char *pk_released_name(pk_arena *arena, const char *symbol);

/* Whether it is one of GHC's serial numbers, such as c2Sp or s2P7_info. */
PK_INTERNAL bool pk_is_ghc_label(const char *symbol);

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

/* ---- debug_info.c. The first call for a module or a compilation unit takes milliseconds. ---- */

/* `file` is NULL if it is unknown. */
typedef struct pk_source_line {
    const char *file;
    int64_t line;
} pk_source_line;

/* A function in the debug information, or one inlined call. Its address identifies it. */
typedef struct pk_scope {
    pk_module *module;
    struct pk_scope *holder; /* what it is inlined in, or NULL */
    uint64_t address;        /* the first for which pk_scope_at() gave it */
    pk_dwarf_die entry;
    pk_list inner; /* the ranges of the scopes directly inside it */
    int searches;  /* that have been made for those */
} pk_scope;

/* The innermost one, or NULL. A distribution's debug files are too slow to read for every profile,
 * and reading them only for some would move counts between functions, so they give none. */
PK_INTERNAL pk_scope *pk_scope_at(pk_module *module, uint64_t address);
PK_INTERNAL const char *pk_scope_name(pk_scope *scope);
PK_INTERNAL pk_source_line pk_scope_declaration(pk_scope *scope);

/* The line of a first instruction, for a function that has no declaration. */
PK_INTERNAL pk_source_line pk_scope_start(pk_scope *scope);
PK_INTERNAL pk_source_line pk_first_line_of(const pk_routine *routine);

PK_INTERNAL pk_source_line pk_line_at(pk_module *module, uint64_t address);

/* ---- plt.c ---- */

/* Adds routines such as strspn@plt to the module's, in no order. */
PK_INTERNAL void pk_add_plt_stubs(pk_module *module);

/* ---- routines.c ---- */

/* The function at an offset in the file, or the module's `unnamed`. */
PK_INTERNAL pk_routine *pk_routine_at(pk_module *module, uint64_t offset);

/* Demangled, with no compiler's stamp; "?" for `unnamed`. */
PK_INTERNAL const char *pk_routine_name(pk_routine *routine);

#endif
