/* Making small allocations cost the same, whatever the heap has been through.
 *
 * Python's allocator takes fewer instructions for a freed block than for a new one, and more where
 * a pool fills or empties. That moves a count by 1% and more. So we fill the holes in the old
 * pools, and make enough new ones of freed blocks, each with one block kept so that it never
 * empties. */
#include "glue.h"

#ifdef Py_GIL_DISABLED
/* This build has another allocator, which cannot be wrapped while threads run. */
PyObject *blocks_needed(PyObject *rehearsal) {
    PyObject *returned = PyObject_CallNoArgs(rehearsal);
    Py_XDECREF(returned);
    return returned ? PyBytes_FromString("") : NULL;
}

PyObject *even_out_heap(PyObject *Py_UNUSED(needs)) {
    Py_RETURN_NONE;
}
#else

enum { SIZE_STEP = 16, SIZES = 32, DEBUG_PADDING = 32, MOST_BYTES_OF_A_SIZE = 32 << 20 };
enum { POOL_BYTES = PY_VERSION_HEX >= 0x030A0000 ? 16384 : 4096 };

/* ---- How many blocks a call needs ---- */

typedef struct census census;

typedef struct watched_domain {
    PyMemAllocatorEx real;
    census *counts;
} watched_domain;

/* A freed block's size is unknown. But no size needs more than were allocated, or ever live. */
struct census {
    size_t allocated[SIZES];
    size_t most_live;
    size_t live; /* above the lowest so far */
    watched_domain domains[2];
};

static const PyMemAllocatorDomain pooled_domains[] = {PYMEM_DOMAIN_OBJ, PYMEM_DOMAIN_MEM};

static void count_block(census *counts, size_t bytes, bool is_new) {
    if (bytes && bytes <= (size_t)SIZES * SIZE_STEP)
        counts->allocated[(bytes - 1) / SIZE_STEP]++;
    counts->live += is_new;
    counts->most_live = Py_MAX(counts->most_live, counts->live);
}

static void *counted_malloc(void *context, size_t bytes) {
    watched_domain *domain = context;
    count_block(domain->counts, bytes, true);
    return domain->real.malloc(domain->real.ctx, bytes);
}

static void *counted_calloc(void *context, size_t items, size_t bytes) {
    watched_domain *domain = context;
    count_block(domain->counts, items * bytes, true);
    return domain->real.calloc(domain->real.ctx, items, bytes);
}

static void *counted_realloc(void *context, void *block, size_t bytes) {
    watched_domain *domain = context;
    count_block(domain->counts, bytes, !block);
    return domain->real.realloc(domain->real.ctx, block, bytes);
}

static void counted_free(void *context, void *block) {
    watched_domain *domain = context;
    domain->counts->live -= block && domain->counts->live;
    domain->real.free(domain->real.ctx, block);
}

PyObject *blocks_needed(PyObject *rehearsal) {
    census *counts = PyMem_RawCalloc(1, sizeof *counts);
    if (!counts)
        return PyErr_NoMemory();
    for (size_t i = 0; i < Py_ARRAY_LENGTH(pooled_domains); i++) {
        watched_domain *domain = &counts->domains[i];
        domain->counts = counts;
        PyMem_GetAllocator(pooled_domains[i], &domain->real);
        PyMem_SetAllocator(pooled_domains[i],
                           &(PyMemAllocatorEx){domain, counted_malloc, counted_calloc,
                                               counted_realloc, counted_free});
    }
    PyObject *returned = PyObject_CallNoArgs(rehearsal);
    Py_XDECREF(returned);
    size_t needed[SIZES];
    for (size_t i = 0; i < SIZES; i++)
        needed[i] = Py_MIN(counts->allocated[i], counts->most_live);

    /* A wrapper that was put on meanwhile, such as tracemalloc's, goes on calling ours. */
    bool is_still_used = false;
    for (size_t i = 0; i < Py_ARRAY_LENGTH(pooled_domains); i++) {
        PyMemAllocatorEx current;
        PyMem_GetAllocator(pooled_domains[i], &current);
        if (current.ctx == &counts->domains[i])
            PyMem_SetAllocator(pooled_domains[i], &counts->domains[i].real);
        else
            is_still_used = true;
    }
    if (!is_still_used)
        PyMem_RawFree(counts);
    return returned ? PyBytes_FromStringAndSize((const char *)needed, sizeof needed) : NULL;
}

/* ---- Providing them ---- */

typedef struct block {
    struct block *next;
} block;

static void push(block **list, block *first, block *last) {
    last->next = *list;
    *list = first;
}

static void free_all(block *list) {
    while (list) {
        block *next = list->next;
        PyObject_Free(list);
        list = next;
    }
}

static bool share_a_pool(const block *one, const block *other) {
    return (uintptr_t)one / POOL_BYTES == (uintptr_t)other / POOL_BYTES;
}

/* The allocator fills one pool at a time, so a long run of blocks in one pool is a new pool.
 *
 * A full pool goes to the front when a block of it is freed, and a loop may then fill it at every
 * turn. The call frees what the one before left, so an old pool keeps one hole, behind the new. */
static void provide_blocks(size_t bytes, size_t needed, block **kept) {
    size_t long_run = POOL_BYTES / (bytes + DEBUG_PADDING) * 3 / 4;
    size_t wanted = Py_MIN(needed + needed / 4, MOST_BYTES_OF_A_SIZE / bytes) + 2 * long_run;
    block *spare = NULL, *holes = NULL, *next = PyObject_Malloc(bytes);
    size_t provided = 0, filled = 0;
    while (next && provided < wanted && filled < MOST_BYTES_OF_A_SIZE / bytes) {
        block *first = next, *last = next;
        size_t length = 1;
        for (; (next = PyObject_Malloc(bytes)) && share_a_pool(first, next); length++)
            last = last->next = next;
        if (length >= long_run) {
            push(&spare, first->next, last);
            provided += length - 1;
            push(kept, first, first);
            continue;
        }
        filled += length; /* Bounded, since another allocator may never give a long run. */
        if (length > 1)
            push(kept, first->next, last);
        push(&holes, first, first);
    }
    if (next)
        push(kept, next, next);
    free_all(holes);
    free_all(spare);
}

typedef struct kept_blocks {
    block *small;
    void *large;
} kept_blocks;

static void free_kept(PyObject *holder) {
    kept_blocks *kept = PyCapsule_GetPointer(holder, NULL);
    free_all(kept->small);
    free_fillers(kept->large);
    PyMem_RawFree(kept);
}

PyObject *even_out_heap(PyObject *needs) {
    size_t needed[SIZES];
    if (!PyBytes_Check(needs) || PyBytes_GET_SIZE(needs) != sizeof needed)
        return PyErr_Format(PyExc_TypeError, "expected what blocks_needed() gave");
    memcpy(needed, PyBytes_AS_STRING(needs), sizeof needed);
    kept_blocks *kept = PyMem_RawCalloc(1, sizeof *kept);
    PyObject *holder = kept ? PyCapsule_New(kept, NULL, free_kept) : PyErr_NoMemory();
    if (!holder) {
        PyMem_RawFree(kept);
        return NULL;
    }
    for (size_t i = 0; i < SIZES; i++)
        if (needed[i])
            provide_blocks((i + 1) * SIZE_STEP, needed[i], &kept->small);
    kept->large = fill_large_holes();
    return holder;
}
#endif
