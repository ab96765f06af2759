/* Collecting the regions and calipers that the program's processes left in the spool folder. */
#include "cli.h"

#include <dirent.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

static void copy_regions(pk_node *to, const pk_node *from) {
    PK_EACH_NODE (region, from->regions)
        pk_add_copy(to, &to->regions, region);
}

static const char *thread_key(pk_arena *arena, const pk_node *thread) {
    return pk_intern_printf(arena, "%" PRId64 "/%" PRId64, thread->pid, thread->tid);
}

/* A thread's totals stay those of its whole life. Only its regions come from the program. */
static void give_threads_their_regions(pk_node *whole, const pk_node *recorded) {
    pk_arena scratch = {0};
    pk_index followed = {0};
    bool any_shared = false;
    PK_EACH_NODE (thread, pk_facts_of(whole)->threads) {
        pk_entry *entry = pk_index_add(&scratch, &followed, thread_key(&scratch, thread));
        if (entry)
            entry->value = thread;
    }
    PK_EACH_NODE (thread, pk_facts_of(recorded)->threads) {
        const pk_entry *owner = pk_index_find(&followed, thread_key(&scratch, thread));
        any_shared |= thread->tid == 0;
        if (owner)
            copy_regions((pk_node *)owner->value, thread);
    }
    if (any_shared && followed.entries.count)
        pk_add_note(whole, "past a process's first 64 exited threads, regions and calipers are in "
                           "the sums only");
    pk_arena_end(&scratch, &pk_arena_of(whole)->failed);
}

/* The program repeats what the command has said about the events. */
static bool is_noted(const pk_node *whole, const char *note) {
    PK_EACH (const char *, known, pk_facts_of(whole)->notes)
        if (strncmp(note, *known, strlen(*known)) == 0)
            return true;
    return false;
}

static void add_recorded_facts(pk_node *whole, const pk_facts *recorded) {
    PK_EACH (const char *, note, recorded->notes)
        if (!pk_is_gap_line(*note) && !is_noted(whole, *note))
            pk_add_note(whole, "%s", *note);
    /* The program's totals are sums of regions, and the command's are counted apart. */
    PK_EACH (const pk_gap, gap, recorded->gaps) {
        pk_gap in_regions = *gap;
        in_regions.where = PK_TOUCHES_REGIONS;
        pk_record_gap(whole, in_regions);
    }
    /* Only the program knows its runtime. */
    pk_list *settings = &pk_edit_facts(whole)->environment;
    PK_EACH (const pk_setting, setting, recorded->environment)
        if (!pk_setting_in(*settings, setting->name))
            PK_PUSH(pk_arena_of(whole), settings, pk_setting,
                    {pk_name(whole, setting->name), pk_name(whole, setting->value)});
}

static void add_recorded(pk_node *whole, papikit_result **parts, size_t count) {
    /* Each process chooses the scope of its regions, and the result has the command's. */
    for (size_t i = 0; i < count; i++)
        pk_edit_facts(parts[i])->scope = PAPIKIT_SCOPE_THREAD;
    papikit_result *sum;
    must(
        papikit_result_merge((const papikit_result *const *)parts, count, PAPIKIT_MERGE_SUM, &sum));
    copy_regions(whole, sum);
    give_threads_their_regions(whole, sum);
    add_recorded_facts(whole, pk_facts_of(sum));
    papikit_result_free(sum);
}

static int is_spooled(const struct dirent *entry) {
    return strncmp(entry->d_name, "regions.", 8) == 0;
}

void add_regions(pk_node *whole, const char *spool) {
    struct dirent **entries;
    int count = spool ? scandir(spool, &entries, is_spooled, versionsort) : -1;
    if (count < 0) {
        pk_add_note(whole, "any regions and calipers are missing: they need a writable TMPDIR");
        return;
    }
    papikit_result **parts = allocated(calloc((size_t)count + 1, sizeof(papikit_result *)));
    size_t loaded = 0;
    for (int i = 0; i < count; i++) {
        char *path = text_of("%s/%s", spool, entries[i]->d_name);
        loaded += papikit_result_load(path, &parts[loaded]) == PAPIKIT_OK;
        unlink(path);
        free(path);
        free(entries[i]);
    }
    if (loaded)
        add_recorded(whole, parts, loaded);
    if (loaded < (size_t)count)
        pk_add_lost_regions_gap(whole, count - (int64_t)loaded);
    while (loaded)
        papikit_result_free(parts[--loaded]);
    free(parts);
    free(entries);
}
