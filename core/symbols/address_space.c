/* Which file's code a process has at each address. */
#include "../os/proc.h"
#include "symbols.h"

#include <stdlib.h>
#include <sys/sysmacros.h>
#include <unistd.h>

/* The position of the first mapping that ends after the address. */
static size_t first_mapping_past(const pk_address_space *space, uint64_t address) {
    size_t low = 0, high = space->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (space->mappings[middle].end <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

const pk_mapping *pk_mapping_at(const pk_address_space *space, uint64_t address) {
    size_t at = first_mapping_past(space, address);
    return at < space->count && space->mappings[at].start <= address ? &space->mappings[at] : NULL;
}

/* The kernel does not report munmap, so old code goes only when new code takes its place. */
static bool insert_mapping(pk_address_space *space, pk_mapping added) {
    pk_mapping *all = realloc(space->mappings, (space->count + 2) * sizeof *all);
    if (!all)
        return false;
    space->mappings = all;
    size_t first = first_mapping_past(space, added.start), past = first, count = 0;
    while (past < space->count && all[past].start < added.end)
        past++;
    pk_mapping pieces[3];
    if (past > first && all[first].start < added.start) {
        pieces[count] = all[first];
        pieces[count++].end = added.start;
    }
    pieces[count++] = added;
    if (past > first && all[past - 1].end > added.end) {
        pieces[count] = all[past - 1];
        pieces[count].offset += added.end - pieces[count].start;
        pieces[count++].start = added.end;
    }
    memmove(all + first + count, all + past, (space->count - past) * sizeof *all);
    memcpy(all + first, pieces, count * sizeof *all);
    space->count += count - (past - first);
    return true;
}

static bool is_anonymous_memory(const char *path) {
    static const char *const prefixes[] = {"//anon", "/memfd:", "/dev/zero", "/anon_hugepage",
                                           "/SYSV",  "[anon",   "[heap]"};
    return !*path || pk_has_any_prefix(path, prefixes, PK_COUNT(prefixes));
}

void pk_map_code(pk_symbols *symbols, pk_address_space *space, const pk_file_identity *file,
                 uint64_t offset) {
    static const char mark[] = " (deleted)";
    pk_mapping mapping = {file->start, file->end, offset, NULL};
    pk_file_identity plain = *file;
    size_t length = strlen(file->path), kept = length - (sizeof mark - 1);
    plain.is_deleted = length >= sizeof mark && strcmp(file->path + kept, mark) == 0;
    if (plain.is_deleted)
        plain.path = pk_intern_printf(&symbols->arena, "%.*s", (int)kept, file->path);
    if (is_anonymous_memory(plain.path))
        space->has_anonymous_code = true;
    else
        mapping.module = pk_module_of(symbols, &plain);
    /* Only the process leads to a deleted file, and it may end before a sample is read. */
    if (mapping.module && plain.is_deleted)
        pk_module_address(mapping.module, offset, &(uint64_t){0});
    if (mapping.start < mapping.end && !insert_mapping(space, mapping))
        symbols->arena.failed = true;
}

void pk_read_mappings(pk_symbols *symbols, pk_address_space *space, pid_t process) {
    pk_proc_maps maps = pk_open_maps(process);
    for (pk_proc_mapping mapping; pk_next_mapping(&maps, &mapping);) {
        pk_file_identity file = {.path = mapping.path,
                                 .process = process ? process : getpid(),
                                 .start = mapping.start,
                                 .end = mapping.end,
                                 .inode = mapping.inode,
                                 .device = makedev(mapping.major, mapping.minor)};
        if (mapping.access[2] == 'x')
            pk_map_code(symbols, space, &file, mapping.offset);
    }
    pk_close_maps(&maps);
}

const pk_address_space *pk_own_address_space(pk_symbols *symbols) {
    if (!symbols->has_read_own)
        pk_read_mappings(symbols, &symbols->own, 0);
    symbols->has_read_own = true;
    return &symbols->own;
}
