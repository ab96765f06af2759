/* The part of elfutils' libdw that profiles use. It is loaded on first use and declared here, so
 * that nothing else pays for it, and papikit builds without it. A test checks these declarations
 * against elfutils' own headers. */
#ifndef PK_LIBDW_H
#define PK_LIBDW_H

#include "../base/base.h"

#include <elf.h>

typedef struct Elf Elf;
typedef struct Elf_Scn Elf_Scn;
typedef struct Dwfl Dwfl;
typedef struct Dwfl_Module Dwfl_Module;
typedef struct Dwarf Dwarf;
typedef struct Dwarf_CU Dwarf_CU;
typedef struct Dwarf_CFI_s Dwarf_CFI;
typedef struct Dwarf_Frame_s Dwarf_Frame;
typedef struct Dwarf_Lines_s Dwarf_Lines;
typedef struct Dwarf_Line_s Dwarf_Line;
typedef struct Dwarf_Files_s Dwarf_Files;

enum { PK_ELF_C_READ = 1, PK_ELF_C_READ_MMAP = 8 };

/* The start of Elf_Data. */
typedef struct pk_elf_data {
    void *d_buf;
    unsigned d_type, d_version;
    size_t d_size;
} pk_elf_data;

typedef struct pk_dwarf_op {
    uint8_t atom;
    uint64_t number, number2, offset;
} pk_dwarf_op;

typedef struct pk_dwarf_die {
    void *opaque[4];
} pk_dwarf_die;

typedef struct pk_dwarf_attribute {
    unsigned code, form;
    unsigned char *value;
    Dwarf_CU *cu;
} pk_dwarf_attribute;

typedef struct pk_dwfl_callbacks {
    int (*find_elf)(Dwfl_Module *, void **, const char *, uint64_t, char **, Elf **);
    int (*find_debuginfo)(Dwfl_Module *, void **, const char *, uint64_t, const char *,
                          const char *, uint32_t, char **);
    void *section_address;
    char **debuginfo_path;
} pk_dwfl_callbacks;

/* The lookup reaches libelf and zlib too, since libdw depends on them. */
#define PK_LIBDW_FUNCTIONS(X)                                                                      \
    X(unsigned long, crc32, unsigned long, const unsigned char *, unsigned)                        \
    X(unsigned, elf_version, unsigned)                                                             \
    X(Elf *, elf_begin, int, unsigned, Elf *)                                                      \
    X(Elf *, elf_memory, char *, size_t)                                                           \
    X(int, elf_end, Elf *)                                                                         \
    X(int, elf_getphdrnum, Elf *, size_t *)                                                        \
    X(int, elf_getshdrstrndx, Elf *, size_t *)                                                     \
    X(Elf_Scn *, elf_nextscn, Elf *, Elf_Scn *)                                                    \
    X(Elf_Scn *, elf_getscn, Elf *, size_t)                                                        \
    X(pk_elf_data *, elf_getdata, Elf_Scn *, pk_elf_data *)                                        \
    X(Elf64_Rela *, gelf_getrela, pk_elf_data *, int, Elf64_Rela *)                                \
    X(Elf64_Sym *, gelf_getsym, pk_elf_data *, int, Elf64_Sym *)                                   \
    X(char *, elf_strptr, Elf *, size_t, size_t)                                                   \
    X(Elf64_Ehdr *, gelf_getehdr, Elf *, Elf64_Ehdr *)                                             \
    X(Elf64_Phdr *, gelf_getphdr, Elf *, int, Elf64_Phdr *)                                        \
    X(Elf64_Shdr *, gelf_getshdr, Elf_Scn *, Elf64_Shdr *)                                         \
    X(long, dwelf_elf_gnu_build_id, Elf *, const void **)                                          \
    X(Dwfl *, dwfl_begin, const pk_dwfl_callbacks *)                                               \
    X(void, dwfl_end, Dwfl *)                                                                      \
    X(Dwfl_Module *, dwfl_report_module, Dwfl *, const char *, uint64_t, uint64_t)                 \
    X(const char *, dwfl_module_info, Dwfl_Module *, void ***, uint64_t *, uint64_t *, uint64_t *, \
      uint64_t *, const char **, const char **)                                                    \
    X(int, dwfl_build_id_find_debuginfo, Dwfl_Module *, void **, const char *, uint64_t,           \
      const char *, const char *, uint32_t, char **)                                               \
    X(Elf *, dwfl_module_getelf, Dwfl_Module *, uint64_t *)                                        \
    X(int, dwfl_module_getsymtab, Dwfl_Module *)                                                   \
    X(const char *, dwfl_module_getsym_info, Dwfl_Module *, int, Elf64_Sym *, uint64_t *,          \
      uint32_t *, Elf **, uint64_t *)                                                              \
    X(Dwarf *, dwfl_module_getdwarf, Dwfl_Module *, uint64_t *)                                    \
    X(Dwarf_CFI *, dwfl_module_eh_cfi, Dwfl_Module *, uint64_t *)                                  \
    X(Dwarf_CFI *, dwfl_module_dwarf_cfi, Dwfl_Module *, uint64_t *)                               \
    X(int, dwarf_cfi_addrframe, Dwarf_CFI *, uint64_t, Dwarf_Frame **)                             \
    X(int, dwarf_frame_info, Dwarf_Frame *, uint64_t *, uint64_t *, bool *)                        \
    X(int, dwarf_frame_cfa, Dwarf_Frame *, pk_dwarf_op **, size_t *)                               \
    X(int, dwarf_frame_register, Dwarf_Frame *, int, pk_dwarf_op *, pk_dwarf_op **, size_t *)      \
    X(int, dwarf_get_units, Dwarf *, Dwarf_CU *, Dwarf_CU **, uint16_t *, uint8_t *,               \
      pk_dwarf_die *, pk_dwarf_die *)                                                              \
    X(ptrdiff_t, dwarf_ranges, pk_dwarf_die *, ptrdiff_t, uint64_t *, uint64_t *, uint64_t *)      \
    X(int, dwarf_child, pk_dwarf_die *, pk_dwarf_die *)                                            \
    X(int, dwarf_siblingof, pk_dwarf_die *, pk_dwarf_die *)                                        \
    X(int, dwarf_tag, pk_dwarf_die *)                                                              \
    X(pk_dwarf_attribute *, dwarf_attr_integrate, pk_dwarf_die *, unsigned, pk_dwarf_attribute *)  \
    X(const char *, dwarf_formstring, pk_dwarf_attribute *)                                        \
    X(int, dwarf_formudata, pk_dwarf_attribute *, uint64_t *)                                      \
    X(pk_dwarf_die *, dwarf_cu_die, Dwarf_CU *, pk_dwarf_die *, uint16_t *, uint64_t *, uint8_t *, \
      uint8_t *, uint64_t *, uint64_t *)                                                           \
    X(const char *, dwarf_filesrc, Dwarf_Files *, size_t, uint64_t *, uint64_t *)                  \
    X(Dwarf_Line *, dwarf_getsrc_die, pk_dwarf_die *, uint64_t)                                    \
    X(int, dwarf_srclang, pk_dwarf_die *)                                                          \
    X(int, dwarf_getsrclines, pk_dwarf_die *, Dwarf_Lines **, size_t *)                            \
    X(int, dwarf_getsrcfiles, pk_dwarf_die *, Dwarf_Files **, size_t *)                            \
    X(int, dwarf_getsrcdirs, Dwarf_Files *, const char *const **, size_t *)                        \
    X(Dwarf_Line *, dwarf_onesrcline, Dwarf_Lines *, size_t)                                       \
    X(int, dwarf_lineaddr, Dwarf_Line *, uint64_t *)                                               \
    X(int, dwarf_lineno, Dwarf_Line *, int *)                                                      \
    X(int, dwarf_lineendsequence, Dwarf_Line *, bool *)                                            \
    X(const char *, dwarf_linesrc, Dwarf_Line *, uint64_t *, uint64_t *)

typedef struct pk_libdw_functions {
/* NOLINTNEXTLINE(bugprone-macro-parentheses): a type and a declared name */
#define PK_DECLARE_POINTER(result, name, ...) result (*name)(__VA_ARGS__);
    PK_LIBDW_FUNCTIONS(PK_DECLARE_POINTER)
} pk_libdw_functions;

/* NULL if it cannot be loaded: pk_why_no_symbols() then says why. */
PK_INTERNAL const pk_libdw_functions *pk_libdw(void);

#endif
