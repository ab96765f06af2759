/* Declaring Python's allocator to the simulator, so that each call of it has a fixed price.
 *
 * An optimised interpreter inlines its own allocator wherever it finds that in use, which leaves no
 * call to price. So ours stands in front of it for as long as a baseline is measured. */
#include "glue.h"

#ifdef Py_GIL_DISABLED
/* This build's allocator cannot be replaced while threads run. */
PyObject *call_pricing_allocations(PyObject *function) {
    return PyObject_CallNoArgs(function);
}
#else

typedef struct priced_domain {
    PyMemAllocatorDomain domain;
    PyMemAllocatorEx real;
    bool is_installed;
} priced_domain;

static priced_domain priced_domains[] = {{.domain = PYMEM_DOMAIN_OBJ},
                                         {.domain = PYMEM_DOMAIN_MEM}};

static void *priced_malloc(void *context, size_t bytes) {
    const PyMemAllocatorEx *real = context;
    return real->malloc(real->ctx, bytes);
}

static void *priced_calloc(size_t items, size_t bytes, const PyMemAllocatorEx *real) {
    return real->calloc(real->ctx, items, bytes);
}

/* The simulator reads the sizes from the first two arguments. */
static void *calloc_with_sizes_first(void *context, size_t items, size_t bytes) {
    __typeof__(priced_calloc) *volatile not_inlined = priced_calloc;
    return not_inlined(items, bytes, context);
}

static void *priced_realloc(void *context, void *block, size_t bytes) {
    const PyMemAllocatorEx *real = context;
    return real->realloc(real->ctx, block, bytes);
}

static void priced_free(void *context, void *block) {
    const PyMemAllocatorEx *real = context;
    real->free(real->ctx, block);
}

static void install(priced_domain *self) {
    if (self->is_installed)
        return;
    self->is_installed = true;
    PyMem_GetAllocator(self->domain, &self->real);
    PyMem_SetAllocator(self->domain,
                       &(PyMemAllocatorEx){&self->real, priced_malloc, calloc_with_sizes_first,
                                           priced_realloc, priced_free});
}

/* A wrapper that was put on meanwhile, such as tracemalloc's, goes on calling ours. */
static void uninstall(priced_domain *self) {
    PyMemAllocatorEx current;
    PyMem_GetAllocator(self->domain, &current);
    if (current.ctx != &self->real)
        return;
    PyMem_SetAllocator(self->domain, &self->real);
    self->is_installed = false;
}

PyObject *call_pricing_allocations(PyObject *function) {
    papikit_allocator_declare((uintptr_t)priced_malloc, PAPIKIT_ALLOCATES);
    papikit_allocator_declare((uintptr_t)priced_calloc, PAPIKIT_ALLOCATES_ZEROED);
    papikit_allocator_declare((uintptr_t)priced_realloc, PAPIKIT_RESIZES);
    papikit_allocator_declare((uintptr_t)priced_free, PAPIKIT_FREES);
    for (size_t i = 0; i < Py_ARRAY_LENGTH(priced_domains); i++)
        install(&priced_domains[i]);
    PyObject *returned = PyObject_CallNoArgs(function);
    for (size_t i = 0; i < Py_ARRAY_LENGTH(priced_domains); i++)
        uninstall(&priced_domains[i]);
    return returned;
}
#endif
