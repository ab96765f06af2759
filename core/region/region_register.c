/* What regions count, every thread's recorder, and what exited threads left behind. */
#include "../base/run.h"
#include "regions.h"

#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Past this many, exited threads share one tree, so that memory does not grow with them. */
enum { EXITED_THREADS_KEPT = 64, MAX_SHARED_REGIONS = 4 * PK_MAX_REGIONS };

/* Guarded by PK_LOCK_REGIONS, which is taken before any recorder's lock. */
static struct region_register {
    pk_region_setup setup;
    pk_recorder *recorders;
    pk_tree exited[EXITED_THREADS_KEPT + 1];
    size_t exited_count;
    char *notes[PK_MAX_REGION_NOTES];
    bool notes_dropped;
} registry;

/* The setup's version, for checking without the lock. */
static atomic_uint setup_version;

static _Thread_local pk_recorder *recorder_here;

pk_recorder *pk_recorder_here(void) {
    return recorder_here;
}

static void keep_note(const char *note) {
    size_t i = 0;
    while (i < PK_MAX_REGION_NOTES && registry.notes[i] && strcmp(registry.notes[i], note) != 0)
        i++;
    if (i < PK_MAX_REGION_NOTES && !registry.notes[i])
        registry.notes[i] = strdup(note);
    registry.notes_dropped |= i == PK_MAX_REGION_NOTES || !registry.notes[i];
}

int32_t pk_regions_complain(int32_t status) {
    pk_lock(PK_LOCK_REGIONS);
    keep_note(papikit_error_message());
    pk_unlock(PK_LOCK_REGIONS);
    return status;
}

static void forget_the_past(void) {
    while (registry.exited_count)
        pk_tree_free(&registry.exited[--registry.exited_count]);
    for (size_t i = 0; i < PK_MAX_REGION_NOTES; i++) {
        free(registry.notes[i]);
        registry.notes[i] = NULL;
    }
    registry.notes_dropped = false;
}

/* Resolves the list of events once, so that every thread counts the same ones. */
static int32_t plan_setup(const char *events, papikit_options options, pk_region_setup *setup) {
    options.flags |= PK_SET_PRIVATE | (pk_is_supervised() ? PK_SET_PREFERS_PERF : 0);
    papikit_set handle;
    int32_t status = pk_set_open(events, &options, &handle);
    if (status)
        return status;
    pk_set *set;
    status = pk_set_claim(handle, &set);
    if (status)
        return status;
    pk_text names = {0};
    for (size_t i = 0; i < set->count; i++)
        pk_text_printf(&names, "%s,", set->members[i].counter.event->name);
    options.flags |= PAPIKIT_SKIP_UNAVAILABLE;
    *setup = (pk_region_setup){0, names.bytes, set->count, options, set->note};
    pk_set_release(set);
    papikit_set_destroy(handle);
    if (names.failed) {
        free(names.bytes);
        return pk_out_of_memory();
    }
    return PAPIKIT_OK;
}

static void adopt_setup(pk_region_setup setup) {
    free(registry.setup.events);
    setup.version = registry.setup.version + 1;
    registry.setup = setup;
    setup_version = setup.version;
}

/* Under a command, regions count the same events as it does. If the events cannot be counted,
 * regions still record calls and time, and a note says why. */
static int32_t adopt_default_setup(void) {
    pk_run run = pk_current_run();
    papikit_options options = {.flags = PAPIKIT_SKIP_UNAVAILABLE |
                                        (run.multiplex ? PAPIKIT_MULTIPLEX : 0),
                               .scope = PAPIKIT_SCOPE_THREAD,
                               .domain = run.domain};
    pk_region_setup setup;
    int32_t status = plan_setup(run.events, options, &setup);
    if (status == PAPIKIT_ENOMEM || status == PAPIKIT_EMFILE)
        return status;
    if (status)
        setup = (pk_region_setup){.note = pk_lasting("%s", papikit_error_message())};
    adopt_setup(setup);
    return PAPIKIT_OK;
}

int32_t pk_regions_open_set(papikit_set *set) {
    return pk_set_open(registry.setup.events, &registry.setup.options, set);
}

static int32_t enrol_recorder(void) {
    pk_recorder *recorder = calloc(1, sizeof *recorder);
    if (!recorder)
        return pk_out_of_memory();
    pthread_mutex_init(&recorder->lock, NULL);
    recorder->tree.thread = (pid_t)syscall(SYS_gettid);
    prctl(PR_GET_NAME, recorder->tree.thread_name);
    recorder->next = registry.recorders;
    if (recorder->next)
        recorder->next->previous = recorder;
    registry.recorders = recorder_here = recorder;
    pk_choose_outputs();
    return PAPIKIT_OK;
}

/* Fits the thread's recorder to the present setup, making either if need be. */
static int32_t refresh_recorder(void) {
    int32_t status = recorder_here ? PAPIKIT_OK : enrol_recorder();
    if (status)
        return status;
    status = registry.setup.version ? PAPIKIT_OK : adopt_default_setup();
    if (status)
        return status;
    size_t bytes = (2 * registry.setup.width * PK_MAX_DEPTH + 1) * sizeof(pk_reading);
    pk_reading *marks = malloc(bytes);
    if (!marks)
        return pk_out_of_memory();
    explicit_bzero(marks, bytes); /* Touch its pages now, so that no region counts their faults. */
    pk_recorder *recorder = recorder_here;
    free(recorder->marks);
    recorder->marks = marks;
    if (recorder->handle)
        papikit_set_destroy(recorder->handle);
    recorder->handle = 0;
    recorder->tree.width = registry.setup.width;
    recorder->version = registry.setup.version;
    return PAPIKIT_OK;
}

static PK_COLD int32_t acquire_afresh(void) {
    int32_t status = pk_watch_thread();
    if (status)
        return status;
    pk_lock(PK_LOCK_REGIONS);
    status = refresh_recorder();
    if (!status)
        recorder_here->in_use++;
    pk_unlock(PK_LOCK_REGIONS);
    return status;
}

int32_t pk_recorder_acquire(pk_recorder **acquired) {
    pk_recorder *recorder = recorder_here;
    bool current = false;
    if (recorder) {
        pthread_mutex_lock(&recorder->lock);
        current = recorder->version && recorder->version == setup_version;
        recorder->in_use += current;
        pthread_mutex_unlock(&recorder->lock);
    }
    int32_t status = current ? PAPIKIT_OK : acquire_afresh();
    *acquired = recorder_here;
    return status;
}

void pk_recorder_release(pk_recorder *recorder) {
    pthread_mutex_lock(&recorder->lock);
    recorder->in_use--;
    pthread_mutex_unlock(&recorder->lock);
}

/* With the version at 0, a thread that begins a region waits for the registry's lock. So a recorder
 * that is found idle here stays idle until the setup has been replaced. */
static int32_t replace_setup(pk_region_setup setup) {
    setup_version = 0;
    bool in_use = false;
    for (pk_recorder *recorder = registry.recorders; recorder; recorder = recorder->next) {
        pthread_mutex_lock(&recorder->lock);
        in_use |= recorder->in_use > 0;
        pthread_mutex_unlock(&recorder->lock);
    }
    if (in_use) {
        setup_version = registry.setup.version;
        free(setup.events);
        return pk_fail(PAPIKIT_EISRUN, "a region is open: configure regions before using them");
    }
    for (pk_recorder *recorder = registry.recorders; recorder; recorder = recorder->next)
        pk_tree_free(&recorder->tree);
    forget_the_past();
    adopt_setup(setup);
    return PAPIKIT_OK;
}

int32_t papikit_regions_configure(const char *events, const papikit_options *options) {
    papikit_options checked;
    int32_t status = pk_read_options(options, &checked);
    if (status)
        return status;
    if (checked.scope != PAPIKIT_SCOPE_THREAD || checked.pid || checked.flags & PAPIKIT_SPLIT_GC)
        return pk_fail(PAPIKIT_ECOMBO, "regions count their own thread, and do not split off the "
                                       "collector");
    pk_region_setup setup;
    status = plan_setup(events, checked, &setup);
    if (status)
        return status;
    pk_lock(PK_LOCK_REGIONS);
    status = replace_setup(setup);
    pk_unlock(PK_LOCK_REGIONS);
    return status;
}

static bool copy_tree(pk_region_snapshot *snapshot, const pk_tree *tree) {
    if (!tree->count)
        return true;
    pk_tree *copy = &snapshot->threads[snapshot->thread_count++];
    *copy = (pk_tree){.width = tree->width, .thread = tree->thread};
    memcpy(copy->thread_name, tree->thread_name, sizeof copy->thread_name);
    return pk_tree_add(copy, tree, SIZE_MAX);
}

static void copy_notes(pk_text *notes) {
    if (registry.setup.note)
        pk_text_printf(notes, "%s\n", registry.setup.note);
    for (size_t i = 0; i < PK_MAX_REGION_NOTES && registry.notes[i]; i++)
        pk_text_printf(notes, "%s\n", registry.notes[i]);
    if (registry.notes_dropped)
        pk_text_add(notes, "there were more problems than these notes have room for\n");
}

int32_t pk_regions_snapshot(bool reset, pk_region_snapshot *snapshot) {
    pk_lock(PK_LOCK_REGIONS);
    size_t threads = registry.exited_count + 1;
    pk_recorder *oldest = NULL;
    for (pk_recorder *recorder = registry.recorders; recorder; recorder = recorder->next, threads++)
        oldest = recorder;
    *snapshot =
        (pk_region_snapshot){.sum.width = registry.setup.width,
                             .threads = calloc(threads, sizeof(pk_tree)),
                             .events = strdup(registry.setup.events ? registry.setup.events : "")};
    copy_notes(&snapshot->notes);
    bool whole = snapshot->threads && snapshot->events && !snapshot->notes.failed;
    for (pk_recorder *recorder = oldest; whole && recorder; recorder = recorder->previous) {
        pthread_mutex_lock(&recorder->lock);
        whole = copy_tree(snapshot, &recorder->tree);
        if (whole && reset)
            pk_tree_reset(&recorder->tree);
        pthread_mutex_unlock(&recorder->lock);
    }
    for (size_t i = 0; whole && i < registry.exited_count; i++)
        whole = copy_tree(snapshot, &registry.exited[i]);
    if (whole && reset)
        forget_the_past();
    pk_unlock(PK_LOCK_REGIONS);
    for (size_t i = 0; whole && i < snapshot->thread_count; i++)
        whole = pk_tree_add(&snapshot->sum, &snapshot->threads[i], SIZE_MAX);
    if (!whole)
        pk_snapshot_free(snapshot);
    return whole ? PAPIKIT_OK : pk_out_of_memory();
}

void pk_snapshot_free(pk_region_snapshot *snapshot) {
    for (size_t i = 0; i < snapshot->thread_count; i++)
        pk_tree_free(&snapshot->threads[i]);
    pk_tree_free(&snapshot->sum);
    free(snapshot->threads);
    free(snapshot->events);
    free(snapshot->notes.bytes);
}

static void retire_tree(pk_tree *tree) {
    if (tree->count && registry.exited_count < EXITED_THREADS_KEPT) {
        registry.exited[registry.exited_count++] = *tree;
        return;
    }
    pk_tree *rest = &registry.exited[EXITED_THREADS_KEPT];
    if (tree->count && registry.exited_count == EXITED_THREADS_KEPT) {
        *rest = (pk_tree){.width = tree->width, .thread_name = "exited threads"};
        registry.exited_count++;
    }
    if (tree->count && !pk_tree_add(rest, tree, MAX_SHARED_REGIONS))
        keep_note("exited threads had too many distinct regions, and some were dropped");
    pk_tree_free(tree);
}

static void free_recorder(pk_recorder *recorder) {
    if (recorder->handle)
        papikit_set_destroy(recorder->handle);
    free(recorder->marks);
    free(recorder);
    recorder_here = NULL;
}

void pk_recorder_retire(pk_recorder *recorder) {
    pk_lock(PK_LOCK_REGIONS);
    *(recorder->previous ? &recorder->previous->next : &registry.recorders) = recorder->next;
    if (recorder->next)
        recorder->next->previous = recorder->previous;
    prctl(PR_GET_NAME, recorder->tree.thread_name);
    retire_tree(&recorder->tree);
    pk_unlock(PK_LOCK_REGIONS);
    pthread_mutex_destroy(&recorder->lock);
    free_recorder(recorder);
}

/* Other threads' recorders may be half changed, so none is freed. They stay reachable, or a leak
 * checker would report them. */
void pk_recorders_forked(void) {
    static pk_recorder *volatile abandoned;
    if (registry.recorders) {
        pk_recorder *last = registry.recorders;
        while (last->next)
            last = last->next;
        last->next = abandoned;
        abandoned = registry.recorders;
    }
    recorder_here = registry.recorders = NULL;
    forget_the_past();
    pk_outputs_forked();
}
