/* What DWARF says of an address: its function, the functions inlined there, and its source line.
 * Each compilation unit and each function is read when an address first falls in it. */
#include "symbols.h"

#include <stdlib.h>

enum {
    TAG_LEXICAL_BLOCK = 0x0b,
    TAG_INLINED_SUBROUTINE = 0x1d,
    TAG_MODULE = 0x1e,
    TAG_SUBPROGRAM = 0x2e,
    TAG_NAMESPACE = 0x39,
    ATTRIBUTE_NAME = 0x03,
    ATTRIBUTE_DECL_FILE = 0x3a,
    ATTRIBUTE_DECL_LINE = 0x3b,
    ATTRIBUTE_LINKAGE_NAME = 0x6e,
    ATTRIBUTE_MIPS_LINKAGE_NAME = 0x2007,
    LANGUAGE_HASKELL = 0x18,
    DEEPEST_ENTRY = 256
};

/* ---- Ranges of addresses ---- */

typedef struct scope_range {
    uint64_t start, end;
    pk_scope *scope;
} scope_range;

static int compare_scope_ranges(const void *left, const void *right) {
    return PK_ORDER(((const scope_range *)left)->start, ((const scope_range *)right)->start);
}

static int compare_address_to_range(const void *key, const void *item) {
    uint64_t address = *(const uint64_t *)key;
    const scope_range *range = item;
    return (address >= range->end) - (address < range->start);
}

static pk_scope *scope_in(pk_list ranges, uint64_t address) {
    const scope_range *found = ranges.count ? bsearch(&address, ranges.items, ranges.count,
                                                      sizeof *found, compare_address_to_range)
                                            : NULL;
    return found ? found->scope : NULL;
}

/* Adds the ranges of `entry` to a list. `*scope` is made from `model` if it is NULL and there are
 * any. Code that the linker dropped is at zero. */
static void add_ranges(pk_list *ranges, pk_dwarf_die *entry, pk_scope model, pk_scope **scope) {
    pk_arena *arena = &model.module->owner->arena;
    uint64_t base, start, end;
    for (ptrdiff_t at = 0; (at = pk_libdw()->dwarf_ranges(entry, at, &base, &start, &end)) > 0;) {
        if (!start || start >= end)
            continue;
        if (!*scope && (*scope = pk_arena_take(arena, sizeof model)))
            **scope = model;
        PK_PUSH(arena, ranges, scope_range, {start, end, *scope});
    }
}

#define EACH_CHILD(child, parent)                                                                  \
    for (int child##_ended = pk_libdw()->dwarf_child(parent, &(child)); !child##_ended;            \
         child##_ended = pk_libdw()->dwarf_siblingof(&(child), &(child)))

/* ---- Units, their functions, and what is inlined in those ---- */

/* libdw's own search by address needs .debug_aranges, which clang does not write. */
static pk_scope *unit_at(pk_module *module, uint64_t address) {
    if (module->has_units || !module->handle)
        return scope_in(module->units, address);
    const pk_libdw_functions *dw = pk_libdw();
    module->has_units = true;
    uint64_t bias;
    Dwarf *dwarf =
        pk_module_is_intact(module) ? dw->dwfl_module_getdwarf(module->handle, &bias) : NULL;
    pk_dwarf_die unit;
    for (Dwarf_CU *at = NULL;
         dwarf && dw->dwarf_get_units(dwarf, at, &at, NULL, NULL, &unit, NULL) == 0;)
        add_ranges(&module->units, &unit, (pk_scope){module, .entry = unit}, &(pk_scope *){NULL});
    pk_list_sort(module->units, sizeof(scope_range), compare_scope_ranges);
    return scope_in(module->units, address);
}

/* GHC gives a function only the range of its first basic block. The others are lexical blocks. */
static void add_ghc_blocks(pk_scope *unit, pk_dwarf_die *parent, pk_scope *function, int depth) {
    pk_dwarf_die child;
    EACH_CHILD (child, parent) {
        if (pk_libdw()->dwarf_tag(&child) != TAG_LEXICAL_BLOCK || depth == DEEPEST_ENTRY)
            continue;
        add_ranges(&unit->inner, &child, *function, &function);
        add_ghc_blocks(unit, &child, function, depth + 1);
    }
}

/* Most functions are at the top of a unit or a namespace. Lambdas and contained procedures may be
 * inside any other entry, and visiting all of those takes ten times as long. */
static void list_functions(pk_scope *unit, pk_dwarf_die *parent, int depth) {
    pk_dwarf_die child;
    EACH_CHILD (child, parent) {
        int tag = pk_libdw()->dwarf_tag(&child);
        pk_scope *function = NULL;
        if (tag == TAG_SUBPROGRAM)
            add_ranges(&unit->inner, &child, (pk_scope){unit->module, .entry = child}, &function);
        if (function && pk_libdw()->dwarf_srclang(&unit->entry) == LANGUAGE_HASKELL)
            add_ghc_blocks(unit, &child, function, 0);
        bool descends = unit->searches > 1 || tag == TAG_NAMESPACE || tag == TAG_MODULE;
        if (descends && depth < DEEPEST_ENTRY)
            list_functions(unit, &child, depth + 1);
    }
}

static pk_scope *function_at(pk_module *module, uint64_t address) {
    pk_scope *unit = unit_at(module, address);
    pk_scope *found = unit ? scope_in(unit->inner, address) : NULL;
    while (unit && !found && unit->searches < 2) {
        unit->searches++;
        unit->inner.count = 0;
        list_functions(unit, &unit->entry, 0);
        pk_list_sort(unit->inner, sizeof(scope_range), compare_scope_ranges);
        found = scope_in(unit->inner, address);
    }
    return found;
}

static void list_inlined(pk_scope *holder, pk_dwarf_die *parent, int depth) {
    pk_dwarf_die child;
    EACH_CHILD (child, parent) {
        int tag = pk_libdw()->dwarf_tag(&child);
        if (tag == TAG_INLINED_SUBROUTINE)
            add_ranges(&holder->inner, &child, (pk_scope){holder->module, holder, .entry = child},
                       &(pk_scope *){NULL});
        else if (tag == TAG_LEXICAL_BLOCK && depth < DEEPEST_ENTRY)
            list_inlined(holder, &child, depth + 1);
    }
}

pk_scope *pk_scope_at(pk_module *module, uint64_t address) {
    pk_scope *scope = module->has_system_debug_file ? NULL : function_at(module, address);
    for (int depth = 0; scope && depth < DEEPEST_ENTRY; depth++) {
        if (!scope->searches) {
            scope->searches = 1;
            list_inlined(scope, &scope->entry, 0);
            pk_list_sort(scope->inner, sizeof(scope_range), compare_scope_ranges);
        }
        pk_scope *inlined = scope_in(scope->inner, address);
        if (!inlined)
            break;
        scope = inlined;
    }
    if (scope && !scope->address)
        scope->address = address;
    return scope;
}

/* ---- Files and lines ---- */

/* One header is reached by many paths through "..", which would make many functions of one. */
static const char *plain_source_path(pk_symbols *symbols, const char *path) {
    if (!path || *path != '/' || !(strstr(path, "./") || strstr(path, "//")))
        return path;
    pk_entry *entry = pk_index_add(&symbols->arena, &symbols->plain_paths, path);
    if (entry && !entry->value) {
        char *real = realpath(path, NULL);
        entry->value = real ? pk_intern(&symbols->arena, real) : path;
        free(real);
    }
    return entry ? entry->value : path;
}

/* A relative name is from the compiler's working directory, unless a reproducible build hid it. */
static const char *full_source_path(pk_module *module, pk_dwarf_die *unit, const char *name) {
    pk_arena *arena = &module->owner->arena;
    Dwarf_Files *files;
    const char *const *folders;
    size_t count = 0;
    bool has_folder = name && *name != '/' &&
                      pk_libdw()->dwarf_getsrcfiles(unit, &files, &count) == 0 &&
                      pk_libdw()->dwarf_getsrcdirs(files, &folders, &count) == 0 && count &&
                      folders[0] && *folders[0] == '/';
    return plain_source_path(module->owner, has_folder
                                                ? pk_intern_printf(arena, "%s/%s", folders[0], name)
                                                : pk_intern(arena, name));
}

static pk_source_line line_of_row(pk_scope *unit, Dwarf_Line *row) {
    int line;
    if (!row || pk_libdw()->dwarf_lineno(row, &line) != 0)
        return (pk_source_line){0};
    const char *name = pk_libdw()->dwarf_linesrc(row, NULL, NULL);
    return (pk_source_line){full_source_path(unit->module, &unit->entry, name),
                            line > 0 ? line : 0};
}

pk_source_line pk_line_at(pk_module *module, uint64_t address) {
    pk_scope *unit = unit_at(module, address);
    return line_of_row(unit, unit ? pk_libdw()->dwarf_getsrc_die(&unit->entry, address) : NULL);
}

static uint64_t address_of_row(Dwarf_Lines *rows, size_t index) {
    uint64_t address = 0;
    pk_libdw()->dwarf_lineaddr(pk_libdw()->dwarf_onesrcline(rows, index), &address);
    return address;
}

/* Later rows at the same address may be of code that is inlined into it. */
static pk_source_line first_row_of(const pk_routine *routine) {
    pk_scope *unit = routine->size ? unit_at(routine->module, routine->address) : NULL;
    Dwarf_Lines *rows;
    size_t count, low = 0;
    if (!unit || pk_libdw()->dwarf_getsrclines(&unit->entry, &rows, &count) != 0)
        return (pk_source_line){0};
    for (size_t high = count; low < high;) {
        size_t middle = (low + high) / 2;
        if (address_of_row(rows, middle) < routine->address)
            low = middle + 1;
        else
            high = middle;
    }
    for (; low < count && address_of_row(rows, low) - routine->address < routine->size; low++) {
        Dwarf_Line *row = pk_libdw()->dwarf_onesrcline(rows, low);
        bool ends_sequence = true;
        pk_libdw()->dwarf_lineendsequence(row, &ends_sequence);
        if (!ends_sequence)
            return line_of_row(unit, row);
    }
    return (pk_source_line){0};
}

/* ---- Declarations ---- */

static const char *text_attribute(pk_scope *scope, unsigned name) {
    pk_dwarf_attribute found;
    return pk_libdw()->dwarf_formstring(
        pk_libdw()->dwarf_attr_integrate(&scope->entry, name, &found));
}

const char *pk_scope_name(pk_scope *scope) {
    pk_module *module = scope->module;
    const char *name = text_attribute(scope, ATTRIBUTE_NAME);
    const char *linked = text_attribute(scope, ATTRIBUTE_LINKAGE_NAME);
    linked = linked ? linked : text_attribute(scope, ATTRIBUTE_MIPS_LINKAGE_NAME);
    /* GHC's linkage name for a private function is a serial number, and so is its name for one
     * that the optimiser made. */
    if (module->is_haskell && name && linked && pk_is_ghc_label(linked))
        return pk_is_ghc_label(name) ? "?" : name;
    name = linked ? linked : name;
    return name && *name ? pk_readable_name(&module->owner->arena, name, module->is_haskell) : "?";
}

/* Not dwarf_decl_file(), which in elfutils 0.188 refuses DWARF 5's file 0: clang's main source. */
pk_source_line pk_scope_declaration(pk_scope *scope) {
    const pk_libdw_functions *dw = pk_libdw();
    pk_dwarf_attribute file, line;
    uint64_t index, number;
    pk_dwarf_die unit;
    Dwarf_Files *files;
    if (dw->dwarf_formudata(dw->dwarf_attr_integrate(&scope->entry, ATTRIBUTE_DECL_LINE, &line),
                            &number) != 0 ||
        dw->dwarf_formudata(dw->dwarf_attr_integrate(&scope->entry, ATTRIBUTE_DECL_FILE, &file),
                            &index) != 0 ||
        !dw->dwarf_cu_die(file.cu, &unit, NULL, NULL, NULL, NULL, NULL, NULL) ||
        dw->dwarf_getsrcfiles(&unit, &files, NULL) != 0)
        return (pk_source_line){0};
    const char *name = dw->dwarf_filesrc(files, index, NULL, NULL);
    return (pk_source_line){full_source_path(scope->module, &unit, name), (int64_t)number};
}

pk_source_line pk_scope_start(pk_scope *scope) {
    uint64_t base, start, end;
    if (pk_libdw()->dwarf_ranges(&scope->entry, 0, &base, &start, &end) <= 0)
        return (pk_source_line){0};
    return first_row_of(&(pk_routine){scope->module, .address = start, .size = end - start});
}

/* The first row at an address may be the last of the function before, so it is the second choice.
 */
pk_source_line pk_first_line_of(const pk_routine *routine) {
    pk_scope *function = routine->size ? function_at(routine->module, routine->address) : NULL;
    pk_source_line declared = function ? pk_scope_declaration(function) : (pk_source_line){0};
    return declared.file ? declared : first_row_of(routine);
}
