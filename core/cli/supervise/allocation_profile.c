/* --hotspots=ALLOC_BYTES: a profile from the stacks that the preloaded library has logged. */
#include "../../profile/native/native.h"
#include "supervise.h"

#include <stdlib.h>

enum {
    HEADER_WORDS = sizeof(log_entry) / sizeof(uint64_t),
    MAPPING_WORDS = sizeof(logged_mapping) / sizeof(uint64_t)
};

static void add_logged_mapping(pk_symbols *symbols, pk_address_space *space, const uint64_t *data,
                               size_t words) {
    const logged_mapping *logged = (const logged_mapping *)data;
    char *path = allocated(strndup(logged->path, (words - MAPPING_WORDS) * sizeof *data));
    pk_file_identity file = {.path = path,
                             .start = logged->start,
                             .end = logged->end,
                             .inode = logged->inode,
                             .mapped_ns = logged->modified_ns};
    pk_map_code(symbols, space, &file, logged->offset);
    free(path);
}

/* The program can write anything here, so each entry is checked. */
static void read_log(pk_native_profile *tree, const allocation_table *table) {
    uint64_t threads = recorded_threads(table), end = logged_words(table);
    pk_sampled_process *spaces = allocated(calloc(threads + 1, sizeof *spaces));
    for (uint64_t at = 0, words; at + HEADER_WORDS < end; at += words) {
        const log_entry *entry = (const log_entry *)&table->log[at];
        uint64_t thread = entry->thread;
        words = entry->words;
        if (words <= HEADER_WORDS + 1 || words > end - at || thread >= threads)
            break;
        size_t data_words = words - HEADER_WORDS;
        spaces[thread].id = table->threads[thread].pid;
        if (entry->kind == LOG_MAPPING && data_words > MAPPING_WORDS)
            add_logged_mapping(tree->symbols, &spaces[thread].space, entry->data, data_words);
        else if (entry->kind == LOG_STACK)
            pk_add_return_addresses(tree, &spaces[thread], &entry->data[1], data_words - 1,
                                    (int64_t)(entry->data[0] & ((1ULL << 48) - 1)));
    }
    for (uint64_t i = 0; i < threads; i++)
        free(spaces[i].space.mappings);
    free(spaces);
}

void add_allocation_profile(pk_node *whole, const allocation_table *table) {
    static pk_symbols *symbols; /* for all runs, so that each file is read once */
    const char *event = table->profiled == TOTAL_BYTES ? "ALLOC_BYTES" : "ALLOC_COUNT";
    int position = pk_position_of(whole, event);
    pk_value total = position < 0 ? (pk_value){0} : pk_value_at(whole, (size_t)position);
    if (!total.quality)
        return;
    symbols = symbols ? symbols : allocated(pk_symbols_open());
    pk_native_profile tree = {.symbols = symbols};
    pk_begin_native_profile(&tree);
    read_log(&tree, table);

    pk_profile about = {event, PK_SAMPLED, total.reason, .quality = total.quality};
    bool is_sampled = table->flags & TABLE_IS_SAMPLED;
    if (tree.count < total.count && (!is_sampled || table->log_words > TABLE_LOG_WORDS))
        pk_add_lone_frame(&tree, PK_CALLEE_NOT_RECORDED, total.count - tree.count);
    if (is_sampled && about.quality == PAPIKIT_QUALITY_EXACT) {
        about.quality = PAPIKIT_QUALITY_ESTIMATED;
        about.reason = "the stacks of small allocations are sampled";
    }
    pk_finish_native_profile(&tree, whole, whole, about);
    pk_arena_end(&tree.arena, &pk_arena_of(whole)->failed);
}
