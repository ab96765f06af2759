/* Wrappers in front of Python's allocators, which are there only while they are needed: to count
 * ALLOC_BYTES and ALLOC_COUNT, and to give each call a fixed price in a simulated baseline.
 *
 * An optimised interpreter inlines its own allocator wherever it finds that in use, which leaves no
 * call to price. A wrapper keeps the context of the allocator behind it, so a thread that reads the
 * interpreter's table while it changes gets a pair that works. */
#include "allocations.h"

#include <pthread.h>

enum { DOMAINS = 3 };

static PyMemAllocatorEx real[DOMAINS];

/* pymalloc passes large requests on to the raw domain, and keeps its own tables there. Storing the
 * totals from before the call leaves those out. */
#define COUNTED(bytes, call)                                                                       \
    thread_allocations *mine = allocations_of_thread();                                            \
    allocation_totals before = mine->all;                                                          \
    return record_allocation(mine, before, call, bytes)

/* The simulator reads calloc's sizes from the first two arguments. */
#define DEFINE_WRAPPERS(name, domain)                                                              \
    static void *name##_malloc(void *context, size_t bytes) {                                      \
        COUNTED(bytes, real[domain].malloc(context, bytes));                                       \
    }                                                                                              \
    static void *name##_sizes_first(size_t items, size_t bytes, void *context) {                   \
        COUNTED((items) * (bytes), real[domain].calloc(context, items, bytes));                    \
    }                                                                                              \
    static void *name##_calloc(void *context, size_t items, size_t bytes) {                        \
        __typeof__(name##_sizes_first) *volatile not_inlined = name##_sizes_first;                 \
        return not_inlined(items, bytes, context);                                                 \
    }                                                                                              \
    static void *name##_realloc(void *context, void *block, size_t bytes) {                        \
        COUNTED(bytes, real[domain].realloc(context, block, bytes));                               \
    }                                                                                              \
    static void name##_free(void *context, void *block) {                                          \
        real[domain].free(context, block);                                                         \
    }

DEFINE_WRAPPERS(raw, PYMEM_DOMAIN_RAW)
DEFINE_WRAPPERS(memory, PYMEM_DOMAIN_MEM)
DEFINE_WRAPPERS(object, PYMEM_DOMAIN_OBJ)

static const PyMemAllocatorEx wrappers[DOMAINS] = {
    [PYMEM_DOMAIN_RAW] = {NULL, raw_malloc, raw_calloc, raw_realloc, raw_free},
    [PYMEM_DOMAIN_MEM] = {NULL, memory_malloc, memory_calloc, memory_realloc, memory_free},
    [PYMEM_DOMAIN_OBJ] = {NULL, object_malloc, object_calloc, object_realloc, object_free}};

/* Sets start and stop on threads that do not hold the interpreter, so these have a lock. */
static pthread_mutex_t wrapping = PTHREAD_MUTEX_INITIALIZER;
static bool is_installed[DOMAINS], is_priced;
_Atomic int32_t allocator_watchers;

static bool is_outermost(PyMemAllocatorDomain domain) {
    PyMemAllocatorEx current;
    PyMem_GetAllocator(domain, &current);
    return current.malloc == wrappers[domain].malloc;
}

bool allocators_are_wrapped(void) {
    return is_outermost(PYMEM_DOMAIN_OBJ);
}

/* tracemalloc.stop() puts back what tracemalloc.start() found, which may drop our wrappers. Only a
 * request tells that from their being behind another's. */
static bool were_dropped(void) {
    if (!is_installed[PYMEM_DOMAIN_RAW] || is_outermost(PYMEM_DOMAIN_RAW))
        return false;
    thread_allocations *mine = allocations_of_thread();
    allocation_totals before = mine->all;
    PyMem_RawFree(PyMem_RawMalloc(1));
    bool was_seen = mine->all.count != before.count;
    mine->all = before;
    return !was_seen;
}

static void install(PyMemAllocatorDomain domain) {
    if (!is_installed[domain])
        PyMem_GetAllocator(domain, &real[domain]);
    else if (!is_outermost(domain))
        return;
    is_installed[domain] = true;
    PyMemAllocatorEx ours = wrappers[domain];
    ours.ctx = real[domain].ctx;
    if (!is_priced)
        ours.free = real[domain].free;
    PyMem_SetAllocator(domain, &ours);
}

/* A wrapper that was put on meanwhile, such as tracemalloc's, goes on calling ours. */
static void uninstall(PyMemAllocatorDomain domain) {
    if (!is_outermost(domain))
        return;
    PyMem_SetAllocator(domain, &real[domain]);
    is_installed[domain] = false;
}

void watch_allocators(int32_t change) {
    /* Outside the lock, since tracemalloc's wrapper waits for the interpreter. */
    bool starts_afresh = change > 0 && were_dropped();
    pthread_mutex_lock(&wrapping);
    if (starts_afresh)
        memset(is_installed, 0, sizeof is_installed);
    allocator_watchers += change;
    for (int domain = 0; domain < DOMAINS; domain++)
        (allocator_watchers ? install : uninstall)(domain);
    pthread_mutex_unlock(&wrapping);
}

void unlock_allocators_in_child(void) {
    pthread_mutex_init(&wrapping, NULL);
}

PyObject *call_pricing_allocations(PyObject *function) {
    if (!declare_type_cache())
        return NULL;
    for (int domain = PYMEM_DOMAIN_MEM; domain < DOMAINS; domain++) {
        papikit_allocator_declare((uintptr_t)wrappers[domain].malloc, PAPIKIT_ALLOCATES);
        papikit_allocator_declare((uintptr_t)wrappers[domain].realloc, PAPIKIT_RESIZES);
        papikit_allocator_declare((uintptr_t)wrappers[domain].free, PAPIKIT_FREES);
    }
    papikit_allocator_declare((uintptr_t)memory_sizes_first, PAPIKIT_ALLOCATES_ZEROED);
    papikit_allocator_declare((uintptr_t)object_sizes_first, PAPIKIT_ALLOCATES_ZEROED);
    is_priced = true;
    watch_allocators(1);
    PyObject *returned = PyObject_CallNoArgs(function);
    is_priced = false;
    watch_allocators(-1);
    return returned;
}
