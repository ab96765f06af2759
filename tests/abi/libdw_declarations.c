/* Compiles only if core/symbols/libdw.h agrees with elfutils' own headers. */
#include <elfutils/libdwelf.h>
#include <elfutils/libdwfl.h>
#include <zlib.h>

#include "symbols/libdw.h"

#define SAME_FIELD(ours, theirs, field)                                                            \
    _Static_assert(offsetof(ours, field) == offsetof(theirs, field), #field)

_Static_assert(sizeof(pk_dwarf_op) == sizeof(Dwarf_Op), "Dwarf_Op");
_Static_assert(sizeof(pk_dwarf_die) == sizeof(Dwarf_Die), "Dwarf_Die");
_Static_assert(sizeof(pk_dwfl_callbacks) == sizeof(Dwfl_Callbacks), "Dwfl_Callbacks");
_Static_assert((int)PK_ELF_C_READ == ELF_C_READ, "ELF_C_READ");
_Static_assert((int)PK_ELF_C_READ_MMAP == ELF_C_READ_MMAP, "ELF_C_READ_MMAP");
_Static_assert(sizeof(pk_dwarf_attribute) == sizeof(Dwarf_Attribute), "Dwarf_Attribute");
SAME_FIELD(pk_dwarf_attribute, Dwarf_Attribute, cu);
SAME_FIELD(pk_elf_data, Elf_Data, d_buf);
SAME_FIELD(pk_elf_data, Elf_Data, d_size);
SAME_FIELD(pk_dwarf_op, Dwarf_Op, atom);
SAME_FIELD(pk_dwarf_op, Dwarf_Op, number);
SAME_FIELD(pk_dwarf_op, Dwarf_Op, number2);
SAME_FIELD(pk_dwfl_callbacks, Dwfl_Callbacks, find_elf);
SAME_FIELD(pk_dwfl_callbacks, Dwfl_Callbacks, find_debuginfo);

#define pk_elf_data Elf_Data
#define pk_dwarf_op Dwarf_Op
#define pk_dwarf_attribute Dwarf_Attribute
#define pk_dwarf_die Dwarf_Die
#define pk_dwfl_callbacks Dwfl_Callbacks
#define SAME_TYPE(result, name, ...)                                                               \
    _Static_assert(__builtin_types_compatible_p(__typeof__(name), result(__VA_ARGS__)), #name);

PK_LIBDW_FUNCTIONS(SAME_TYPE)
