/* The C behind the interface files. A function that returns false or NULL has set an exception. */
#ifndef GLUE_H
#define GLUE_H

#include <Python.h>
#include <stdbool.h>

#include "papikit.h"

/* ---- With and without the GIL ---- */

#ifdef Py_GIL_DISABLED
#define PER_RUNNING_THREAD _Thread_local
#else
#define PER_RUNNING_THREAD /* Only one runs at a time, so they can share. */
#endif

#if PY_VERSION_HEX < 0x030D0000
#define Py_BEGIN_CRITICAL_SECTION(object) {
#define Py_END_CRITICAL_SECTION() }
#endif

/* A new reference, since another thread may take the item out; or NULL, with no exception. */
static inline PyObject *dict_item(PyObject *dict, const char *key) {
    PyObject *item;
#if PY_VERSION_HEX >= 0x030D0000
    if (PyDict_GetItemStringRef(dict, key, &item) < 0)
        PyErr_Clear();
#else
    item = PyDict_GetItemString(dict, key);
    Py_XINCREF(item);
#endif
    return item;
}

/* Drops a call's value, and says whether there was one. */
static inline bool discard(PyObject *returned) {
    Py_XDECREF(returned);
    return returned != NULL;
}

/* ---- allocations.c ---- */

/* Gives the core its reader of ALLOC_BYTES and ALLOC_COUNT. */
void register_allocations(void);

/* ---- type_cache.c ---- */

bool declare_type_cache(void); /* false with an exception set */

/* ---- allocators.c ---- */

/* Calls `function`. Meanwhile simulated baselines count a fixed price for each allocation. */
PyObject *call_pricing_allocations(PyObject *function);

/* ---- arguments.c ---- */

/* Raise PapiError, with the core's latest message or with one's own. Both return NULL. */
PyObject *raise_status(int32_t status);
PyObject *raise_message(int32_t status, const char *message);

/* A str's UTF-8, which lasts as long as the str. One that holds a NUL is refused. A lone surrogate,
 * which UTF-8 cannot hold, is spelled as in a repr: the text then belongs to `*escaped`, a new
 * reference that is otherwise NULL. */
const char *text_of(PyObject *string, PyObject **escaped);

/* None, a str or an iterable of them, as the core's comma-separated list. PyMem_Free `heap`
 * afterwards, on failure too. */
typedef struct event_list {
    const char *text;
    char *heap;
    char room[256];
} event_list;

bool event_list_fill(event_list *list, PyObject *events);

/* NULL and None stand for the defaults. */
bool options_fill(papikit_options *options, PyObject *scope, PyObject *domain, PyObject *pid,
                  PyObject *multiplex, PyObject *skip_unavailable, PyObject *split_gc,
                  PyObject *descendants);

/* Stores a dict's values in a struct's fields, as PyArg_ParseTupleAndKeywords would. */
bool fields_fill(PyObject *dict, const char *format, char **names, ...);

/* ---- bytecode.c ---- */

/* Calls `function`, and then makes the code that it reached adapt afresh. */
PyObject *call_and_reset_code(PyObject *function);

/* ---- collector.c ---- */

/* Tells the core of every garbage collection from now on. */
bool watch_collector(void);

/* Whether a tracer or a profiler is on, other than through sys.monitoring. */
static inline bool is_hooked(const PyThreadState *thread) {
    return thread->c_tracefunc || thread->c_profilefunc;
}

/* ---- counts.c ---- */

typedef struct owned_set {
    papikit_set handle;
    uint64_t size;      /* 0 until a read has asked the core, and again after each change */
    bool has_fractions; /* known while `size` is */
    bool began_hooked;
    bool has_waited;          /* a block's task, before the block ended */
    uint64_t context_version; /* as the block began */
} owned_set, Block, Set;

typedef int32_t (*set_reader)(papikit_set set, int64_t *counts, uint64_t length);

PyObject *counts_tuple(owned_set *set, set_reader reader);
PyObject *counts_into(const owned_set *set, PyObject *buffer, bool accumulate);
PyObject *live_count(papikit_set set, uint64_t index);

/* Makes a Python class the owner of a C method that it inherits. The interpreter calls one
 * directly only on an instance of exactly its owner. */
PyObject *own_method(PyObject *subclass, const char *name);

/* ---- hooks.c ---- */

/* Calls `function` with this thread's trace and profile functions paused, and the global events of
 * sys.monitoring's tools. */
PyObject *call_unhooked(PyObject *function);

/* The address of the function that runs Python's frames (PEP 523), or 0 for Python's own. */
PyObject *frame_evaluator(void);
PyObject *set_frame_evaluator(PyObject *address);

/* ---- measure.c ---- */

owned_set *owned_set_adopt(papikit_set handle);
owned_set *owned_set_open(PyObject *events, const papikit_options *options);
void owned_set_free(owned_set *set);

/* After a fork, the first write to each page is a fault. Rehearsing takes those of the
 * interpreter's call of __exit__ before the count starts. */
void watch_forks(void);
void rehearse_exit(void);

PyObject *block_enter(owned_set *set, PyObject *instance);
PyObject *block_exit(const owned_set *set, bool unwinding);

/* Calls `work`, and gives None. It refuses one that only makes a coroutine. */
PyObject *call_work(PyObject *work);

/* ---- sampling.c ---- */

/* These run a sampler. `calls` has three functions, all uncounted: one that gives the next call,
 * one that takes its value, and one that gives an empty call. */
papikit_result *sample_calls(PyObject *calls, const char *events, const papikit_options *options,
                             const papikit_sampling *sampling);
papikit_result *sample_for_baseline(PyObject *calls, const char *events,
                                    const papikit_options *options,
                                    const papikit_sampling *sampling, const char *name,
                                    const char *path, const papikit_baseline_options *rules);

/* papikit_baseline_check() in the folder `path`, which need not be UTF-8. It gives a status. */
int32_t check_baseline(const char *name, const papikit_result *result,
                       const papikit_result *profile, const char *path,
                       const papikit_baseline_options *options, papikit_verdict **verdict);

/* ---- regions.c ---- */

typedef struct Region {
    PyObject *owner; /* of the text */
    const char *text;
} Region;

Region *region_new(PyObject *name);
void region_free(Region *region);

/* A failure goes into the notes of the regions' result, never into the program. */
void enter_region(const char *name);
void leave_region(const char *name);
void pause_region(const char *name); /* ends it without counting a call */

/* Notes in the regions, and in their journal, that a tracer's or profiler's work is in the counts.
 */
void note_hooked_regions(void);

/* Whether the caller is an asyncio task or a greenlet, and has been switched out since the thread's
 * `context_ver` had that value. */
bool task_has_waited(uint64_t context_version);

/* ---- runtime.c ---- */

/* Records the interpreter's version and hash seed. A failure only leaves them out of results. */
void record_runtime(void);
void share_output_owner(void);

/* ---- trace.c ---- */

/* Calls `work` under the hook. `event` may be None. `rehearsals` has a function for each kind. */
papikit_result *trace_call(PyObject *work, PyObject *event, PyObject *rehearsals);

/* Likewise, but the trace goes on afterwards, even if `work` raises. Gives None. */
PyObject *trace_onwards(PyObject *work, PyObject *event, PyObject *rehearsals);

/* Ends that trace, and keeps its result for trace_kept(). It is for `atexit`, so that no Python
 * function of ours is traced. */
PyObject *trace_finish(void);
papikit_result *trace_kept(void); /* NULL with no exception, if there is none */

/* Turns an exit status of 0 into 2. An `atexit` function cannot, short of skipping the rest of the
 * interpreter's shutdown. */
void trace_fail_at_exit(void);

/* In a forked child, which is not traced. */
void trace_abandon(void);

#endif
