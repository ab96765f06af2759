/* What regions count, every thread's state, and what exited threads left behind. */
#include "../count/out_of_scope.h"
#include "../os/run.h"
#include "exclusion.h"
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

/* Guarded by PK_LOCK_REGIONS, which is taken before any thread's own lock. */
static struct region_registry {
    pk_region_setup setup;
    pk_region_thread *threads;
    pk_tree exited[EXITED_THREADS_KEPT + 1];
    size_t exited_count;
    pk_tree strays;
    unsigned period; /* grows each time that the counts so far are cleared */
} registry;

/* The setup's version, for checking without the lock. */
static atomic_uint setup_version;

static _Thread_local pk_region_thread *thread_here;

pk_region_thread *pk_region_thread_here(void) {
    return thread_here;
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

/* The period, plus one, in which this thread last lost a call before it was registered. */
static _Thread_local unsigned stray_period;

void pk_regions_refuse(pk_region *parent, uint64_t hash, pk_loss loss) {
    pk_region_thread *thread = thread_here;
    if (thread) {
        pk_exclusion exclusion = pk_begin_exclusion(thread->set);
        pthread_mutex_lock(&thread->lock);
        pk_tree_refuse(&thread->tree, parent, hash, loss);
        pk_journal_refusal(&thread->tree, parent, hash);
        pthread_mutex_unlock(&thread->lock);
        pk_end_exclusion(exclusion);
        return;
    }
    pk_lock(PK_LOCK_REGIONS);
    pk_tree_refuse(&registry.strays, NULL, hash, loss);
    stray_period = registry.period + 1;
    begin_journal_once();
    pk_exclusion exclusion = pk_begin_exclusion(NULL);
    pk_journal_refusal(&registry.strays, NULL, hash);
    pk_end_exclusion(exclusion);
    pk_unlock(PK_LOCK_REGIONS);
}

void pk_regions_mark_refused(bool open) {
    pk_region_thread *thread = thread_here;
    if (!thread || thread->depth)
        return;
    pk_exclusion exclusion = pk_begin_exclusion(NULL);
    pthread_mutex_lock(&thread->lock);
    thread->tree.open_refused = open;
    pk_journal_parked_calls();
    pk_journal_region(&thread->tree, NULL);
    pthread_mutex_unlock(&thread->lock);
    pk_end_exclusion(exclusion);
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
    for (pk_region_thread *thread = registry.threads; thread; thread = thread->next)
        pk_tree_discard(&thread->taken);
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

/* ---- Threads ---- */

static int32_t enrol_thread(void) {
    pk_region_thread *thread = calloc(1, sizeof *thread);
    if (!thread)
        return pk_out_of_memory();
    pthread_mutex_init(&thread->lock, NULL);
    thread->tree.thread = (pid_t)syscall(SYS_gettid);
    prctl(PR_GET_NAME, thread->tree.thread_name);
    inherit_stray_losses(&thread->tree);
    thread->next = registry.threads;
    if (thread->next)
        thread->next->previous = thread;
    registry.threads = thread_here = thread;
    begin_journal_once();
    return PAPIKIT_OK;
}

/* Fits the thread's state to the present setup, making either if need be. */
static int32_t refresh_thread(void) {
    int32_t status = thread_here ? PAPIKIT_OK : enrol_thread();
    if (status)
        return status;
    status = registry.setup.version ? PAPIKIT_OK : adopt_default_setup();
    if (status)
        return status;
    size_t width = registry.setup.width, mark_count = 2 * width * PK_MAX_DEPTH + 1;
    size_t bytes = mark_count * sizeof(pk_reading) + width * sizeof(pk_accumulator);
    pk_reading *marks = malloc(bytes);
    if (!marks)
        return pk_out_of_memory();
    explicit_bzero(marks, bytes); /* Touch its pages now, so that no region counts their faults. */
    pk_region_thread *thread = thread_here;
    free(thread->marks);
    thread->marks = marks;
    thread->call = (pk_accumulator *)(marks + mark_count);
    if (thread->handle)
        papikit_set_destroy(thread->handle);
    thread->handle = 0;
    thread->tree.width = width;
    thread->version = registry.setup.version;
    pk_regions_gain_thread(&registry.setup.options);
    return PAPIKIT_OK;
}

static PK_COLD int32_t acquire_afresh(void) {
    int32_t status = pk_watch_thread();
    if (status)
        return status;
    pk_lock(PK_LOCK_REGIONS);
    status = refresh_thread();
    if (!status)
        thread_here->in_use++;
    pk_unlock(PK_LOCK_REGIONS);
    return status;
}

int32_t pk_region_thread_acquire(pk_region_thread **acquired) {
    pk_region_thread *thread = thread_here;
    bool current = false;
    if (thread) {
        pthread_mutex_lock(&thread->lock);
        current = thread->version && thread->version == setup_version;
        thread->in_use += current;
        pthread_mutex_unlock(&thread->lock);
    }
    int32_t status = current ? PAPIKIT_OK : acquire_afresh();
    *acquired = thread_here;
    return status;
}

void pk_region_thread_release(pk_region_thread *thread) {
    pthread_mutex_lock(&thread->lock);
    thread->in_use--;
    pthread_mutex_unlock(&thread->lock);
}

/* With the version at 0, a thread that begins a region waits for the registry's lock. So a thread
 * that is found idle here stays idle until the setup has been replaced. */
static int32_t replace_setup(pk_region_setup setup) {
    setup_version = 0;
    bool in_use = false, has_calls = registry.exited_count;
    for (pk_region_thread *thread = registry.threads; thread; thread = thread->next) {
        pthread_mutex_lock(&thread->lock);
        in_use |= thread->in_use > 0;
        has_calls |= thread->tree.count > 0;
        pthread_mutex_unlock(&thread->lock);
    }
    if (in_use) {
        setup_version = registry.setup.version;
        free(setup.events);
        return pk_fail(PAPIKIT_EISRUN, "a region is open: configure regions before using them");
    }
    for (pk_region_thread *thread = registry.threads; thread; thread = thread->next) {
        pthread_mutex_lock(&thread->lock);
        pk_tree_discard(&thread->tree);
        pthread_mutex_unlock(&thread->lock);
    }
    pk_forget_taken();
    pk_out_of_scope_forget_regions();
    pk_journal_losses();
    if (has_calls)
        pk_outputs_cleared();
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
    bool is_own_scope =
        checked.scope == PAPIKIT_SCOPE_THREAD || checked.scope == PAPIKIT_SCOPE_PROCESS;
    if (!is_own_scope || checked.pid || checked.flags & PAPIKIT_SPLIT_GC)
        return pk_fail(
            PAPIKIT_ECOMBO,
            "regions count their own thread or process, and do not split off the collector");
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

/* Returns to a thread what a reset took, if that reset then failed. */
static bool give_back_taken(pk_region_thread *thread) {
    if (!pk_tree_add(&thread->tree, &thread->taken, SIZE_MAX))
        return false;
    if (!pk_tree_is_empty(&thread->taken))
        pk_journal_tree(&thread->tree, &thread->taken);
    pk_tree_discard(&thread->taken);
    return true;
}

static bool visit_in_place(pk_region_thread *thread, pk_tree_visitor visit, void *context) {
    pthread_mutex_lock(&thread->lock);
    bool visited = give_back_taken(thread) &&
                   (pk_tree_is_empty(&thread->tree) || visit(&thread->tree, context));
    pthread_mutex_unlock(&thread->lock);
    return visited;
}

static bool take_and_visit(pk_region_thread *thread, pk_tree_visitor visit, void *context) {
    pthread_mutex_lock(&thread->lock);
    bool taken = give_back_taken(thread) && pk_tree_take(&thread->tree, &thread->taken);
    if (taken)
        pk_journal_taken(&thread->tree, &thread->taken);
    pthread_mutex_unlock(&thread->lock);
    return taken && (pk_tree_is_empty(&thread->taken) || visit(&thread->taken, context));
}

bool pk_visit_trees(bool take, pk_tree_visitor visit, void *context) {
    pk_region_thread *oldest = registry.threads;
    while (oldest && oldest->next)
        oldest = oldest->next;
    for (pk_region_thread *thread = oldest; thread; thread = thread->previous)
        if (!(take ? take_and_visit : visit_in_place)(thread, visit, context))
            return false;
    for (size_t i = 0; i < registry.exited_count; i++)
        if (!visit(&registry.exited[i], context))
            return false;
    return true;
}

static bool add_elapsed_time(const pk_tree *tree, void *sum_ns) {
    for (size_t i = 0; i < tree->count; i++)
        if (!tree->regions[i]->parent)
            *(int64_t *)sum_ns += tree->regions[i]->elapsed_ns;
    return true;
}

void pk_journal_work_left_out(void) {
    int64_t measured_ns = 0;
    if (pk_journal_is_open())
        pk_visit_trees(false, add_elapsed_time, &measured_ns);
    pk_journal_facts(measured_ns);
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

static void free_thread(pk_region_thread *thread) {
    if (thread->handle)
        papikit_set_destroy(thread->handle);
    free(thread->marks);
    free(thread);
    thread_here = NULL;
}

void pk_region_thread_retire(pk_region_thread *thread) {
    pk_lock(PK_LOCK_REGIONS);
    *(thread->previous ? &thread->previous->next : &registry.threads) = thread->next;
    if (thread->next)
        thread->next->previous = thread->previous;
    prctl(PR_GET_NAME, thread->tree.thread_name);
    if (!give_back_taken(thread)) {
        pk_tree_add_as_lost(&thread->tree, &thread->taken);
        pk_journal_tree(&thread->tree, &thread->taken);
        pk_tree_discard(&thread->taken);
    }
    retire_tree(&thread->tree);
    pk_unlock(PK_LOCK_REGIONS);
    pthread_mutex_destroy(&thread->lock);
    free_thread(thread);
}

/* Other threads' states may be half changed, so none is freed. They stay reachable, or a leak
 * checker would report them. */
void pk_region_threads_forked(void) {
    static pk_region_thread *volatile abandoned;
    if (registry.threads) {
        pk_region_thread *last = registry.threads;
        while (last->next)
            last = last->next;
        last->next = abandoned;
        abandoned = registry.threads;
    }
    thread_here = registry.threads = NULL;
    pk_outputs_forked();
    pk_forget_taken();
}
