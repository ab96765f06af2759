/* Names for the stubs through which x86-64 code calls other modules. They have no symbols, but each
 * jumps through a slot of the GOT, whose relocation names the callee. */
#include "symbols.h"

/* Those of .plt.got may be half as long. */
enum { STUB_BYTES = 16, STUB_ALIGNMENT = 8, JUMP_BYTES = 6 };

typedef struct got_slot {
    uint64_t address;
    const char *callee;
} got_slot;

static pk_elf_data section_contents(Elf_Scn *section) {
    const pk_elf_data *data = pk_libdw()->elf_getdata(section, NULL);
    return data && data->d_buf ? *data : (pk_elf_data){0};
}

static void add_got_slots(pk_arena *scratch, pk_keyed_list *slots, Elf *elf, Elf_Scn *section,
                          uint32_t symbol_table) {
    const pk_libdw_functions *dw = pk_libdw();
    Elf_Scn *table = dw->elf_getscn(elf, symbol_table);
    pk_elf_data *relocations = dw->elf_getdata(section, NULL),
                *symbols = dw->elf_getdata(table, NULL);
    Elf64_Shdr header;
    if (!dw->gelf_getshdr(table, &header))
        return;
    Elf64_Rela relocation;
    for (int i = 0; dw->gelf_getrela(relocations, i, &relocation); i++) {
        uint32_t type = ELF64_R_TYPE(relocation.r_info);
        Elf64_Sym symbol;
        if ((type != R_X86_64_JUMP_SLOT && type != R_X86_64_GLOB_DAT) ||
            !dw->gelf_getsym(symbols, (int)ELF64_R_SYM(relocation.r_info), &symbol))
            continue;
        got_slot slot = {relocation.r_offset, dw->elf_strptr(elf, header.sh_link, symbol.st_name)};
        if (slot.callee && *slot.callee)
            pk_keyed_add(scratch, slots, PK_SHAPE(got_slot, callee), &slot);
    }
}

/* A stub is `jmp *slot(%rip)`, perhaps after `endbr64` and `bnd`. Zero if this is none. */
static uint64_t slot_of_stub(const uint8_t *code, size_t size, uint64_t address) {
    size_t at = size >= 4 && memcmp(code, "\xf3\x0f\x1e\xfa", 4) == 0 ? 4 : 0;
    at += at < size && code[at] == 0xf2;
    if (at + JUMP_BYTES > size || memcmp(code + at, "\xff\x25", 2) != 0)
        return 0;
    int32_t distance;
    memcpy(&distance, code + at + 2, sizeof distance);
    return address + at + JUMP_BYTES + (uint64_t)distance;
}

/* Backwards, so that each stub ends where the next begins. */
static void add_stubs_of(pk_module *module, const pk_keyed_list *slots, pk_elf_data code,
                         uint64_t start) {
    pk_arena *arena = &module->owner->arena;
    size_t end = code.d_size;
    for (size_t i = code.d_size / STUB_ALIGNMENT; i-- > 0;) {
        size_t at = i * STUB_ALIGNMENT, size = end - at < STUB_BYTES ? end - at : STUB_BYTES;
        got_slot slot = {.address =
                             slot_of_stub((const uint8_t *)code.d_buf + at, size, start + at)};
        uint32_t found = pk_keyed_find(slots, PK_SHAPE(got_slot, callee), &slot);
        if (found == PK_NO_ITEM)
            continue;
        PK_PUSH(arena, &module->routines, pk_routine,
                {module, pk_intern_printf(arena, "%s@plt", PK_AT(got_slot, *slots, found).callee),
                 start + at, size, .is_stub = true});
        end = at;
    }
}

void pk_add_plt_stubs(pk_module *module) {
    const pk_libdw_functions *dw = pk_libdw();
    Elf *elf = module->elf;
    Elf64_Ehdr file;
    size_t names;
    if (!pk_module_is_intact(module) || !dw->gelf_getehdr(elf, &file) ||
        file.e_machine != EM_X86_64 || dw->elf_getshdrstrndx(elf, &names) != 0)
        return;
    pk_arena scratch = {0};
    pk_keyed_list slots = {0};
    Elf64_Shdr header;
    for (Elf_Scn *section = NULL; (section = dw->elf_nextscn(elf, section));)
        if (dw->gelf_getshdr(section, &header) && header.sh_type == SHT_RELA &&
            header.sh_flags & SHF_ALLOC)
            add_got_slots(&scratch, &slots, elf, section, header.sh_link);
    for (Elf_Scn *section = NULL; (section = dw->elf_nextscn(elf, section));) {
        const char *name =
            dw->gelf_getshdr(section, &header) ? dw->elf_strptr(elf, names, header.sh_name) : NULL;
        if (name && strncmp(name, ".plt", 4) == 0)
            add_stubs_of(module, &slots, section_contents(section), header.sh_addr);
    }
    pk_arena_end(&scratch, &module->owner->arena.failed);
}
