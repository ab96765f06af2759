/* What regions count, every thread's recorder, and what exited threads left behind. */
#include "../count/out_of_scope.h"
#include "../os/run.h"
#include "aside.h"
#include "nodes.h"
#include "outputs.h"
#include "regions.h"

#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Past this many, exited threads share one tree, so that memory does not grow with them. */
enum { EXITED_THREADS_KEPT = 64 };

/* Guarded by PK_LOCK_REGIONS, which is taken before any recorder's lock. */
static struct region_register {
    pk_region_setup setup;
    pk_recorder *recorders;
    pk_tree exited[EXITED_THREADS_KEPT + 1];
    size_t exited_count;
    pk_tree strays;
    unsigned period; /* grows each time that the counts so far are cleared */
} registry;

/* The setup's version, for checking without the lock. */
static atomic_uint setup_version;

static _Thread_local pk_recorder *recorder_here;

pk_recorder *pk_recorder_here(void) {
    return recorder_here;
}

static void journal_setup(void) {
    if (!pk_journal_is_open())
        return;
    const pk_region_setup *setup = &registry.setup;
    const char *fields[] = {pk_or_empty(setup->events), papikit_scope_name(setup->options.scope),
                            setup->options.flags & PAPIKIT_DESCENDANTS ? "descendants" : "",
                            pk_or_empty(setup->natures), pk_or_empty(setup->note)};
    pk_text text = {0};
    for (size_t i = 0; i < PK_COUNT(fields); i++)
        pk_text_append(&text, fields[i], strlen(fields[i]) + 1);
    pk_journal_put_text(PK_CHUNK_SETUP, &text);
}

static void begin_journal_once(void) {
    if (!pk_choose_outputs())
        return;
    journal_setup();
    pk_journal_notes();
}

/* The period, plus one, in which this thread last lost a call while it had no recorder. */
static _Thread_local unsigned stray_period;

void pk_regions_refuse(pk_region *parent, uint64_t hash, pk_loss loss) {
    pk_recorder *recorder = recorder_here;
    if (recorder) {
        pk_aside aside = pk_begin_aside(recorder->set);
        pthread_mutex_lock(&recorder->lock);
        pk_tree_refuse(&recorder->tree, parent, hash, loss);
        pk_journal_refusal(&recorder->tree, parent, hash);
        pthread_mutex_unlock(&recorder->lock);
        pk_end_aside(aside);
        return;
    }
    pk_lock(PK_LOCK_REGIONS);
    pk_tree_refuse(&registry.strays, NULL, hash, loss);
    stray_period = registry.period + 1;
    begin_journal_once();
    pk_aside aside = pk_begin_aside(NULL);
    pk_journal_refusal(&registry.strays, NULL, hash);
    pk_end_aside(aside);
    pk_unlock(PK_LOCK_REGIONS);
}

void pk_regions_mark_refused(bool open) {
    pk_recorder *recorder = recorder_here;
    if (!recorder || recorder->depth)
        return;
    pk_aside aside = pk_begin_aside(NULL);
    pthread_mutex_lock(&recorder->lock);
    recorder->tree.open_refused = open;
    pk_journal_parked_calls();
    pk_journal_region(&recorder->tree, NULL);
    pthread_mutex_unlock(&recorder->lock);
    pk_end_aside(aside);
}

/* The calls stay counted among the strays, but the thread's own values lack them too. */
static void inherit_stray_losses(pk_tree *tree) {
    if (stray_period != registry.period + 1)
        return;
    tree->refused.causes = registry.strays.refused.causes;
    tree->refusals = registry.strays.refusals;
}

const pk_tree *pk_stray_losses(void) {
    return &registry.strays;
}

void pk_forget_taken(void) {
    for (pk_recorder *recorder = registry.recorders; recorder; recorder = recorder->next)
        pk_tree_discard(&recorder->taken);
    while (registry.exited_count)
        pk_tree_discard(&registry.exited[--registry.exited_count]);
    pk_tree_discard(&registry.strays);
    registry.period++;
    pk_forget_region_notes();
}

/* ---- The setup ---- */

const pk_region_setup *pk_regions_setup(void) {
    return &registry.setup;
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
    pk_text names = {0}, natures = {0};
    for (size_t i = 0; i < set->count; i++) {
        pk_text_printf(&names, "%s,", set->members[i].counter.event->name);
        pk_add_nature_line(&natures, &set->members[i].counter.event->nature);
    }
    const char *lines = pk_lasting("%s", natures.failed ? "" : pk_or_empty(natures.bytes));
    names.failed |= natures.failed || strlen(lines) != natures.length;
    free(natures.bytes);
    options.flags |= PAPIKIT_SKIP_UNAVAILABLE;
    *setup = (pk_region_setup){0, names.bytes, set->count, options, set->note, lines};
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
    journal_setup();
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

/* ---- Recorders ---- */

static int32_t enrol_recorder(void) {
    pk_recorder *recorder = calloc(1, sizeof *recorder);
    if (!recorder)
        return pk_out_of_memory();
    pthread_mutex_init(&recorder->lock, NULL);
    recorder->tree.thread = (pid_t)syscall(SYS_gettid);
    prctl(PR_GET_NAME, recorder->tree.thread_name);
    inherit_stray_losses(&recorder->tree);
    recorder->next = registry.recorders;
    if (recorder->next)
        recorder->next->previous = recorder;
    registry.recorders = recorder_here = recorder;
    begin_journal_once();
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
    size_t width = registry.setup.width, mark_count = 2 * width * PK_MAX_DEPTH + 1;
    size_t bytes = mark_count * sizeof(pk_reading) + width * sizeof(pk_tally);
    pk_reading *marks = malloc(bytes);
    if (!marks)
        return pk_out_of_memory();
    explicit_bzero(marks, bytes); /* Touch its pages now, so that no region counts their faults. */
    pk_recorder *recorder = recorder_here;
    free(recorder->marks);
    recorder->marks = marks;
    recorder->call = (pk_tally *)(marks + mark_count);
    if (recorder->handle)
        papikit_set_destroy(recorder->handle);
    recorder->handle = 0;
    recorder->tree.width = width;
    recorder->version = registry.setup.version;
    pk_regions_gain_thread(&registry.setup.options);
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
    for (pk_recorder *recorder = registry.recorders; recorder; recorder = recorder->next) {
        pthread_mutex_lock(&recorder->lock);
        pk_tree_discard(&recorder->tree);
        pthread_mutex_unlock(&recorder->lock);
    }
    pk_forget_taken();
    pk_out_of_scope_forget_regions();
    pk_journal_losses();
    adopt_setup(setup);
    return PAPIKIT_OK;
}

int32_t papikit_regions_configure(const char *events, const papikit_options *options) {
    if (pk_leader())
        return pk_relayed(pk_leader()->configure(events, options));
    papikit_options checked;
    int32_t status = pk_read_options(options, &checked);
    if (status)
        return status;
    status = pk_check_region_options(&checked);
    if (status)
        return status;
    pk_close_process_meter();
    pk_region_setup setup;
    status = plan_setup(events, checked, &setup);
    if (status)
        return status;
    pk_lock(PK_LOCK_REGIONS);
    status = replace_setup(setup);
    pk_unlock(PK_LOCK_REGIONS);
    return status;
}

/* ---- Reading the trees ---- */

/* Returns to a recorder what a reset took, if that reset then failed. */
static bool give_back_taken(pk_recorder *recorder) {
    if (!pk_tree_add(&recorder->tree, &recorder->taken, SIZE_MAX))
        return false;
    if (!pk_tree_is_empty(&recorder->taken))
        pk_journal_tree(&recorder->tree, &recorder->taken);
    pk_tree_discard(&recorder->taken);
    return true;
}

static bool visit_in_place(pk_recorder *recorder, pk_tree_visitor visit, void *context) {
    pthread_mutex_lock(&recorder->lock);
    bool visited = give_back_taken(recorder) &&
                   (pk_tree_is_empty(&recorder->tree) || visit(&recorder->tree, context));
    pthread_mutex_unlock(&recorder->lock);
    return visited;
}

static bool take_and_visit(pk_recorder *recorder, pk_tree_visitor visit, void *context) {
    pthread_mutex_lock(&recorder->lock);
    bool taken = give_back_taken(recorder) && pk_tree_take(&recorder->tree, &recorder->taken);
    if (taken)
        pk_journal_taken(&recorder->tree, &recorder->taken);
    pthread_mutex_unlock(&recorder->lock);
    return taken && (pk_tree_is_empty(&recorder->taken) || visit(&recorder->taken, context));
}

bool pk_visit_trees(bool take, pk_tree_visitor visit, void *context) {
    pk_recorder *oldest = registry.recorders;
    while (oldest && oldest->next)
        oldest = oldest->next;
    for (pk_recorder *recorder = oldest; recorder; recorder = recorder->previous)
        if (!(take ? take_and_visit : visit_in_place)(recorder, visit, context))
            return false;
    for (size_t i = 0; i < registry.exited_count; i++)
        if (!visit(&registry.exited[i], context))
            return false;
    return true;
}

/* ---- Thread exit and fork ---- */

static pk_tree *shared_exited_tree(void) {
    pk_tree *shared = &registry.exited[EXITED_THREADS_KEPT];
    if (registry.exited_count == EXITED_THREADS_KEPT) {
        *shared = (pk_tree){.width = registry.setup.width, .thread_name = "exited threads"};
        registry.exited_count++;
    }
    return shared;
}

static void retire_tree(pk_tree *tree) {
    if (pk_tree_is_empty(tree)) {
        pk_tree_discard(tree);
        return;
    }
    if (registry.exited_count < EXITED_THREADS_KEPT) {
        pk_journal_tree(tree, NULL); /* Its thread may have another name by now. */
        registry.exited[registry.exited_count++] = *tree;
        return;
    }
    pk_tree *shared = shared_exited_tree();
    shared->thread_count++;
    if (!pk_tree_add(shared, tree, PK_MAX_SHARED_REGIONS))
        pk_tree_add_as_lost(shared, tree);
    pk_journal_tree(shared, tree);
    pk_tree_discard(tree);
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
    if (!give_back_taken(recorder)) {
        pk_tree_add_as_lost(&recorder->tree, &recorder->taken);
        pk_journal_tree(&recorder->tree, &recorder->taken);
        pk_tree_discard(&recorder->taken);
    }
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
    pk_outputs_forked();
    pk_forget_taken();
}
