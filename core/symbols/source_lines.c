/* The source file and line at which a function begins. */
#include "symbols.h"

#include <stdlib.h>

/* Code that one compilation unit describes. */
typedef struct unit_range {
    uint64_t start, end;
    pk_dwarf_die unit;
} unit_range;

static int compare_unit_ranges(const void *left, const void *right) {
    uint64_t a = ((const unit_range *)left)->start, b = ((const unit_range *)right)->start;
    return (a > b) - (a < b);
}

/* libdw's own search by address needs .debug_aranges, which clang does not write. */
static void list_units(pk_module *module) {
    const pk_libdw_functions *dw = pk_libdw();
    module->has_units = true;
    uint64_t bias, base, start, end;
    Dwarf *dwarf =
        pk_module_is_intact(module) ? dw->dwfl_module_getdwarf(module->handle, &bias) : NULL;
    if (!dwarf)
        return;
    pk_dwarf_die unit;
    for (Dwarf_CU *at = NULL; dw->dwarf_get_units(dwarf, at, &at, NULL, NULL, &unit, NULL) == 0;)
        for (ptrdiff_t next = 0; (next = dw->dwarf_ranges(&unit, next, &base, &start, &end)) > 0;)
            if (start && start < end) /* Code that the linker dropped is at zero. */
                PK_PUSH(&module->owner->arena, &module->units, unit_range, {start, end, unit});
    if (module->units.count)
        qsort(module->units.items, module->units.count, sizeof(unit_range), compare_unit_ranges);
}

static int compare_address_to_unit(const void *key, const void *item) {
    uint64_t address = *(const uint64_t *)key;
    const unit_range *range = item;
    return (address >= range->end) - (address < range->start);
}

static uint64_t address_of_row(Dwarf_Lines *rows, size_t index) {
    uint64_t address = 0;
    pk_libdw()->dwarf_lineaddr(pk_libdw()->dwarf_onesrcline(rows, index), &address);
    return address;
}

/* The first row is the function's own. Later ones at its address may be of code inlined into it. */
static Dwarf_Line *first_row_from(pk_dwarf_die *unit, uint64_t address, uint64_t size) {
    Dwarf_Lines *rows;
    size_t count;
    if (pk_libdw()->dwarf_getsrclines(unit, &rows, &count) != 0)
        return NULL;
    size_t low = 0;
    for (size_t high = count; low < high;) {
        size_t middle = (low + high) / 2;
        if (address_of_row(rows, middle) < address)
            low = middle + 1;
        else
            high = middle;
    }
    for (; low < count && address_of_row(rows, low) - address < size; low++) {
        Dwarf_Line *row = pk_libdw()->dwarf_onesrcline(rows, low);
        bool ends_sequence = true;
        pk_libdw()->dwarf_lineendsequence(row, &ends_sequence);
        if (!ends_sequence)
            return row;
    }
    return NULL;
}

typedef struct source_place {
    uint64_t address;
    const char *file;
    int line;
} source_place;

/* Returns whether to stop looking. */
static int take_declaration(pk_dwarf_die *function, void *context) {
    source_place *place = context;
    if (pk_libdw()->dwarf_haspc(function, place->address) <= 0)
        return false;
    place->file = pk_libdw()->dwarf_decl_file(function);
    pk_libdw()->dwarf_decl_line(function, &place->line);
    return true;
}

/* Rust gives a function with no prologue no row of its own. Its declaration is slower to find. */
static source_place place_of_routine(pk_dwarf_die *unit, const pk_routine *routine) {
    enum { LANGUAGE_RUST = 0x1c };
    source_place place = {.address = routine->address};
    if (pk_libdw()->dwarf_srclang(unit) == LANGUAGE_RUST)
        pk_libdw()->dwarf_getfuncs(unit, take_declaration, &place, 0);
    Dwarf_Line *row = place.file ? NULL : first_row_from(unit, routine->address, routine->size);
    if (row && pk_libdw()->dwarf_lineno(row, &place.line) == 0)
        place.file = pk_libdw()->dwarf_linesrc(row, NULL, NULL);
    return place;
}

/* The compiler's working directory, or NULL if a reproducible build has hidden it. */
static const char *folder_of_unit(pk_dwarf_die *unit) {
    Dwarf_Files *files;
    const char *const *folders;
    size_t count;
    if (pk_libdw()->dwarf_getsrcfiles(unit, &files, &count) != 0 ||
        pk_libdw()->dwarf_getsrcdirs(files, &folders, &count) != 0 || !count)
        return NULL;
    return folders[0] && *folders[0] == '/' ? folders[0] : NULL;
}

void pk_find_source(const pk_routine *routine, pk_symbol *symbol) {
    pk_module *module = routine->module;
    if (!module->has_units)
        list_units(module);
    if (!module->units.count)
        return;
    unit_range *range = bsearch(&routine->address, module->units.items, module->units.count,
                                sizeof *range, compare_address_to_unit);
    source_place place = range ? place_of_routine(&range->unit, routine) : (source_place){0};
    const char *file = place.file;
    if (!file)
        return;
    const char *folder = *file == '/' ? NULL : folder_of_unit(&range->unit);
    pk_arena *arena = &module->owner->arena;
    symbol->file = folder ? pk_intern_printf(arena, "%s/%s", folder, file) : pk_intern(arena, file);
    symbol->line = place.line > 0 ? place.line : 0;
}
