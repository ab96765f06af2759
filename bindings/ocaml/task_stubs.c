/* Tasks, and what the runtime can tell about who is running. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE /* NOLINT: for RTLD_DEFAULT */
#endif
#include <caml/version.h>
#if OCAML_VERSION_MAJOR >= 5
#define CAML_INTERNALS /* for fiber.h */
#endif
#include "stubs.h"

#include <caml/address_class.h>
#include <dlfcn.h>
#include <stdatomic.h>

/* ---- The task type --------------------------------------------------------------------------- */

static papikit_task **task_of(value task) {
    return Data_custom_val(task);
}

CAMLprim value papikit_ml_task_free(value task) {
    papikit_task_free(*task_of(task));
    *task_of(task) = NULL;
    return Val_unit;
}

static void finalize_task(value task) {
    papikit_ml_task_free(task);
}

static struct custom_operations task_operations = {
    .identifier = "papikit.task",
    .finalize = finalize_task,
};

CAMLprim value papikit_ml_task_create(value owns_sets) {
    value task = caml_alloc_custom(&task_operations, sizeof(papikit_task *), 0, 1);
    if (papikit_task_create(Bool_val(owns_sets), task_of(task)) != PAPIKIT_OK)
        caml_raise_out_of_memory();
    return task;
}

CAMLprim value papikit_ml_task_resume(value task) {
    papikit_task_resume(*task_of(task));
    return Val_unit;
}

CAMLprim value papikit_ml_task_suspend(value task) {
    papikit_task_suspend(*task_of(task));
    return Val_unit;
}

/* A task option. It is a root only during a step, since a thread can exit at any other time. */
static _Thread_local value stepping = Val_none;

CAMLprim value papikit_ml_swap_step(value next) {
    value earlier = stepping;
    papikit_task *leaving = Is_some(earlier) ? *task_of(Some_val(earlier)) : NULL;
    papikit_task *entering = Is_some(next) ? *task_of(Some_val(next)) : NULL;
    if (leaving == entering)
        return earlier;
    papikit_task_suspend(leaving);
    if (leaving)
        caml_remove_generational_global_root(&stepping);
    stepping = next;
    if (entering)
        caml_register_generational_global_root(&stepping);
    papikit_task_resume(entering);
    return earlier;
}

/* ---- Fibers ---------------------------------------------------------------------------------- */

#if OCAML_VERSION_MAJOR >= 5
#include <caml/fiber.h>

/* 0 where no effect handler is in force, so that nothing can suspend the caller. */
static uint64_t current_fiber(void) {
    const struct stack_info *stack = Caml_state->current_stack;
    return Stack_parent(stack) ? (uint64_t)stack->id + 1 : 0;
}
#else
static uint64_t current_fiber(void) {
    return 0;
}
#endif

/* The latest only. Forgetting one costs a second handler, and no count. */
static _Thread_local uint64_t followed_fiber;

CAMLprim value papikit_ml_in_unfollowed_fiber(value unit UNUSED) {
    uint64_t fiber = current_fiber();
    return Val_bool(fiber && fiber != followed_fiber);
}

CAMLprim value papikit_ml_mark_fiber_followed(value unit UNUSED) {
    followed_fiber = current_fiber();
    return Val_unit;
}

/* ---- Regions with no enclosing function ------------------------------------------------------ */

static atomic_bool lwt_is_linked, async_is_linked;

/* Lwt and Async have no hook for a switch and no name for a task, so all that can be known is that
 * one is there. ocamlrun has loaded every library's stubs before any module is initialised. */
CAMLprim value papikit_ml_look_for_schedulers(value unit UNUSED) {
    lwt_is_linked = dlsym(RTLD_DEFAULT, "lwt_unix_send_notification") != NULL;
    async_is_linked = dlsym(RTLD_DEFAULT, "dump_core_on_job_delay_watch") != NULL;
    return Val_unit;
}

static bool has_callback_tasks(void) {
    return lwt_is_linked || async_is_linked;
}

static bool is_block(value any, tag_t tag, mlsize_t fields) {
    return Is_block(any) && Tag_val(any) == tag && Wosize_val(any) == fields;
}

/* papikit does not link Lwt, so it goes by the layout in lwt.ml: {state = Pending callbacks}, where
 * Pending is the third constructor, and the last of the callbacks' four fields is an int. */
static bool is_pending_promise(value any) {
    return is_block(any, 0, 1) && is_block(Field(any, 0), 2, 1) &&
           is_block(Field(Field(any, 0), 0), 0, 4) && Is_long(Field(Field(Field(any, 0), 0), 3));
}

/* Async's is {cell = Empty}, where Empty is the only constant constructor. `Ok ()` looks the same,
 * but as a constant it is never in the minor heap. */
static bool is_undetermined_deferred(value any) {
    return is_block(any, 0, 1) && Field(any, 0) == Val_int(0) && Is_young(any);
}

const char *papikit_ml_work_undone(value returned) {
    if (Is_block(returned) && Tag_val(returned) == Lazy_tag)
        return "the function returned a lazy value, whose work is not counted: force it inside";
    if (lwt_is_linked && is_pending_promise(returned))
        return "the function returned a pending Lwt promise, and was counted only up to its first "
               "wait: measure around Lwt_main.run, or use Region_call";
    if (async_is_linked && is_undetermined_deferred(returned))
        return "the function seems to have returned an undetermined Async deferred, and was "
               "counted only up to its first wait: use Region_call";
    return NULL;
}

static uint64_t current_task(void) {
    uint64_t fiber = current_fiber();
    return !fiber && has_callback_tasks() ? PAPIKIT_UNKNOWN_TASK : fiber;
}

CAMLprim value papikit_ml_bare_region_begin(value name) {
    papikit_task_region_begin(c_string(name, "Papi.region_begin"), current_task(), 0);
    return Val_unit;
}

CAMLprim value papikit_ml_bare_region_end(value name) {
    /* A callback may have waited since the begin, as may a fiber whose switches go unreported. */
    uint64_t fiber = current_fiber(), turn = fiber ? fiber != followed_fiber : has_callback_tasks();
    papikit_task_region_end(c_string(name, "Papi.region_end"), current_task(), turn);
    return Val_unit;
}
