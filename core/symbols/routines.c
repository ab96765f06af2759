/* A module's functions, from its symbol table. libdw's own search reads the whole table for each
 * address, so we sort it once. */
#include "symbols.h"

#include <stdlib.h>

/* Penalties in a routine's `rank`. Each leading underscore adds 1 too, so that malloc is preferred
 * to its alias __libc_malloc. */
enum { RANK_LABEL = 1 << 12, RANK_LOCAL = 1 << 10, MOST_UNDERSCORES = 1 << 8 };
enum { FRAME_DUMMY_BYTES = 9 };

static int compare_routines(const void *left, const void *right) {
    const pk_routine *a = left, *b = right;
    int order = PK_ORDER(a->address, b->address) ?: PK_ORDER(a->rank, b->rank);
    order = order ?: PK_ORDER(strlen(a->linker_name), strlen(b->linker_name));
    return order ?: strcmp(a->linker_name, b->linker_name);
}

static bool is_code_address(const pk_module *module, uint64_t address) {
    PK_EACH (const Elf64_Phdr, segment, module->segments)
        if (address - segment->p_vaddr < segment->p_filesz)
            return true;
    return false;
}

/* A label has no size. It may reach to the end of its section, if that is code. */
static uint64_t reach_of_label(Elf *elf, uint32_t section_index, const Elf64_Sym *symbol) {
    Elf_Scn *section = pk_libdw()->elf_getscn(elf, section_index);
    Elf64_Shdr header;
    if (!section || !pk_libdw()->gelf_getshdr(section, &header) ||
        !(header.sh_flags & SHF_EXECINSTR) || symbol->st_value - header.sh_addr >= header.sh_size)
        return 0;
    return header.sh_addr + header.sh_size - symbol->st_value;
}

static void add_routine(pk_module *module, int index) {
    Elf64_Sym symbol;
    uint64_t address;
    uint32_t section;
    Elf *elf;
    const char *name = pk_libdw()->dwfl_module_getsym_info(module->handle, index, &symbol, &address,
                                                           &section, &elf, NULL);
    /* Arm's $x and $d only mark code and data. */
    if (!name || !*name || *name == '$')
        return;
    module->is_haskell |= strncmp(name, "stg_", 4) == 0;
    address -= module->bias;
    if (section == SHN_UNDEF || ELF64_ST_TYPE(symbol.st_info) == STT_TLS ||
        !is_code_address(module, address))
        return;
    module->symbol_file = elf;
    pk_routine routine = {module, name, address, symbol.st_size,
                          .rank = (int32_t)(strspn(name, "_") % MOST_UNDERSCORES)};
    if (ELF64_ST_BIND(symbol.st_info) == STB_LOCAL)
        routine.rank += RANK_LOCAL;
    if (!routine.size) {
        routine.is_label = true;
        routine.rank += RANK_LABEL;
        routine.size = reach_of_label(elf, section, &symbol);
    }
    /* The C runtime's last label comes just before the program's own code, which may have none. */
    if (!symbol.st_size && strcmp(name, "frame_dummy") == 0 && routine.size > FRAME_DUMMY_BYTES)
        routine.size = FRAME_DUMMY_BYTES;
    if (routine.size)
        PK_PUSH(&module->owner->arena, &module->routines, pk_routine, routine);
}

/* Keeps one symbol for each address. A label ends where the next symbol begins, and a symbol inside
 * a function is dropped. */
static void separate_routines(pk_list *routines) {
    pk_routine *all = routines->items, *last = all;
    for (const pk_routine *next = all + 1; next < all + routines->count; next++) {
        bool overlaps = next->address - last->address < last->size;
        if (next->address == last->address || (overlaps && !last->is_label))
            continue;
        if (overlaps)
            last->size = next->address - last->address;
        *++last = *next;
    }
    routines->count = (uint32_t)(last - all + 1);
}

static void list_routines(pk_module *module) {
    module->was_listed = true;
    int count = pk_libdw()->dwfl_module_getsymtab(module->handle);
    if (count > 0)
        pk_list_reserve(&module->owner->arena, &module->routines, (size_t)count,
                        sizeof(pk_routine));
    for (int i = 1; i < count; i++)
        add_routine(module, i);
    pk_add_plt_stubs(module);
    if (!module->routines.count)
        return;
    pk_list_sort(module->routines, sizeof(pk_routine), compare_routines);
    separate_routines(&module->routines);
}

static int compare_address_to_routine(const void *key, const void *item) {
    uint64_t address = *(const uint64_t *)key;
    const pk_routine *routine = item;
    return address < routine->address ? -1 : address - routine->address >= routine->size;
}

pk_routine *pk_routine_at(pk_module *module, uint64_t offset) {
    uint64_t address;
    if (!pk_module_address(module, offset, &address))
        return &module->unnamed;
    if (!module->was_listed)
        list_routines(module);
    if (!module->routines.count)
        return &module->unnamed;
    pk_routine *found = bsearch(&address, module->routines.items, module->routines.count,
                                sizeof *found, compare_address_to_routine);
    return found ? found : &module->unnamed;
}

const char *pk_routine_name(pk_routine *routine) {
    pk_module *module = routine->module;
    if (routine->name)
        return routine->name;
    pk_arena *arena = &module->owner->arena;
    const char *name = pk_readable_name(arena, routine->linker_name, module->is_haskell);
    routine->name = routine->is_stub ? pk_intern_printf(arena, "%s@plt", name) : name;
    return routine->name;
}
