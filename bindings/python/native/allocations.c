/* Each thread's totals of allocations, and the core's reader of them. */
#include "allocations.h"

#include <pthread.h>

/* For threads that there is no memory for. No thread has its address. */
static thread_allocations unrecorded;
static thread_allocations *_Atomic all_threads;
PER_RUNNING_THREAD thread_allocations *_Atomic latest_allocator = &unrecorded;

static thread_allocations *add_thread(void) {
    for (thread_allocations *known = all_threads; known; known = known->next)
        if (known->thread == thread_pointer())
            return known;
    thread_allocations *added = calloc(1, sizeof *added);
    if (!added)
        return &unrecorded;
    added->thread = thread_pointer();
    added->next = all_threads;
    while (!atomic_compare_exchange_weak(&all_threads, &added->next, added)) {
    }
    return added;
}

thread_allocations *find_allocations_of_thread(void) {
    static _Thread_local thread_allocations *mine;
    if (!mine)
        mine = add_thread();
    atomic_store_explicit(&latest_allocator, mine, memory_order_release);
    return mine;
}

static int32_t read_allocations(int32_t scope, int64_t *totals) {
    thread_allocations *mine = allocations_of_thread();
    mine->count_when_read = mine->all.count;
    bool is_alone = scope == PAPIKIT_SCOPE_THREAD;
    totals[0] = totals[1] = 0;
    for (const thread_allocations *thread = is_alone ? mine : all_threads; thread;
         thread = is_alone ? NULL : thread->next) {
        totals[0] += thread->all.bytes - thread->own.bytes;
        totals[1] += thread->all.count - thread->own.count;
    }
    return allocators_are_wrapped() && !unrecorded.all.count ? PAPIKIT_READING_EXACT
                                                             : PAPIKIT_READING_PARTIAL;
}

void register_allocations(void) {
    pthread_atfork(NULL, NULL, unlock_allocators_in_child);
    papikit_allocations_register(read_allocations, watch_allocators,
                                 PAPIKIT_ALLOCATIONS_COUNT | PAPIKIT_ALLOCATIONS_PROCESS);
}

/* The block that is `age` allocations old. NULL if it is forgotten, or is in a reading already. */
static struct recent_block *recent_block(thread_allocations *mine, int64_t age) {
    int64_t number = mine->all.count - 1 - age;
    return age < RECENT_BLOCKS && number >= mine->count_when_read
               ? &mine->recent[number % RECENT_BLOCKS]
               : NULL;
}

static void leave_out_block(thread_allocations *mine, struct recent_block *block) {
    mine->own.bytes += (int64_t)block->bytes;
    mine->own.count++;
    *block = (struct recent_block){0};
}

void leave_out_object(const void *object) {
    thread_allocations *mine = allocations_of_thread();
    struct recent_block *block;
    for (int64_t age = 0; (block = recent_block(mine, age)); age++) {
        if ((uintptr_t)object - block->start < block->bytes) {
            leave_out_block(mine, block);
            return;
        }
    }
}

void leave_out_manager(const PyObject *manager, const void *state) {
#if PY_VERSION_HEX < 0x030E0000
    /* `with` has just bound __enter__ and __exit__, and gives us neither. Only the GIL's collector
     * puts two words before each. */
    thread_allocations *mine = allocations_of_thread();
    struct recent_block *last = recent_block(mine, 0), *before = recent_block(mine, 1);
    if (before && last->bytes == before->bytes &&
        (last->bytes == sizeof(PyCFunctionObject) + 2 * sizeof(void *) ||
         last->bytes == sizeof(PyCFunctionObject))) {
        leave_out_block(mine, last);
        leave_out_block(mine, before);
    }
#endif
    leave_out_object(manager);
    leave_out_object(state);
}

void reserve_exit_arguments(void) {
    allocation_totals began = begin_own_work();
    if (!discard(PyTuple_Pack(3, Py_None, Py_None, Py_None)))
        PyErr_Clear();
    end_own_work(began);
}
