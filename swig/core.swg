/* The header itself, less its prefix, and less what classes.swg or Python does instead. */

%rename("%(regex:/^(?:papikit|PAPIKIT)_(.*)/\\1/)s", regextarget=1) "^(papikit|PAPIKIT)_";
%nodefaultctor;
%immutable;

%ignore size;
%ignore papikit_init;
%ignore papikit_shutdown;
%ignore papikit_simulate;
%ignore papikit_error_message;
%ignore papikit_event_name;
%ignore papikit_event_at;
%ignore papikit_event_find;
%ignore papikit_task_switch;
%ignore papikit_task_region_begin;
%ignore papikit_task_region_end;
%ignore PAPIKIT_UNKNOWN_TASK;
%rename("$ignore", regextarget=1) "^papikit_region_";
%ignore papikit_set_elapsed_ns;
%ignore papikit_environment_record;
%ignore papikit_comparison_size;
%ignore papikit_sample;
%ignore papikit_profile;
%ignore papikit_check;
%ignore papikit_allocator_declare;
%ignore papikit_lookup_table_declare;
%ignore papikit_allocations_register;
%ignore papikit_baseline_check;
%rename("$ignore", regextarget=1) "^papikit_set_(add|remove|clear|start|read|accum|reset|stop)";
%rename("$ignore", regextarget=1) "^(papikit_trace_|PAPIKIT_TRACE_)";
%rename("$ignore", regextarget=1) "^papikit_(sampler_|gc_|.*_free$)";

/* A set may be closed twice, a task is kept whether or not it has regions open, and regions never
 * raise. */
%typemap(out) int32_t papikit_set_destroy, int32_t papikit_task_suspend,
              int32_t papikit_regions_add_note
    "(void)$1; $result = SWIG_Py_Void();";

%plain_number(papikit_format_for)

%feature("docstring") papikit_release
    "Close the counters that this thread keeps open between measurements.";
%feature("docstring") papikit_real_ns "Monotonic wall time in nanoseconds.";
%feature("docstring") papikit_thread_cpu_ns "This thread's processor time in nanoseconds.";
%feature("docstring") papikit_process_cpu_ns "This process's processor time in nanoseconds.";
%feature("docstring") enter_region "Open the named region, where `with` does not fit.";
%feature("docstring") leave_region "Close the named region, which should be the innermost.";

%returns(papikit_verdict **, papikit_verdict *,
         SWIG_NewPointerObj(*$1, $*1_descriptor, SWIG_POINTER_OWN))

%include "papikit.h"

/* Opaque in C. Declaring them lets Python own one and free it. */
struct papikit_result {};
%extend papikit_result {
    ~papikit_result() { papikit_result_free($self); }
}

struct papikit_comparison {};
%extend papikit_comparison {
    ~papikit_comparison() { papikit_comparison_free($self); }
}

struct papikit_verdict {};
%extend papikit_verdict {
    ~papikit_verdict() { papikit_verdict_free($self); }
}

struct papikit_rows {};
%extend papikit_rows {
    ~papikit_rows() { papikit_rows_free($self); }
}

struct papikit_task {};
%extend papikit_task {
    ~papikit_task() { papikit_task_free($self); }
}

%rename(region_begin) enter_region;
%rename(region_end) leave_region;
%rename(region_pause) pause_region;
void enter_region(const char *name);
void leave_region(const char *name);
void pause_region(const char *name);
void note_hooked_regions(void);

PyObject *live_count(papikit_set set, uint64_t index);
PyObject *own_method(PyObject *subclass, const char *name);
PyObject *call_work(PyObject *work);
PyObject *call_unhooked(PyObject *function);
PyObject *frame_evaluator(void);
PyObject *set_frame_evaluator(PyObject *address);
PyObject *call_and_reset_code(PyObject *function);
PyObject *call_pricing_allocations(PyObject *function);

%define %gives_result(FUNCTION)
%exception FUNCTION {
    $action
    if (!result)
        SWIG_fail;
}
%newobject FUNCTION;
%enddef

%gives_result(sample_calls)
papikit_result *sample_calls(PyObject *calls, const char *events, const papikit_options *options,
                             const papikit_sampling *sampling);

%gives_result(sample_for_baseline)
papikit_result *sample_for_baseline(PyObject *calls, const char *events,
                                    const papikit_options *options,
                                    const papikit_sampling *sampling, const char *name,
                                    const char *path, const papikit_baseline_options *rules);

int32_t check_baseline(const char *name, const papikit_result *result,
                       const papikit_result *profile, const char *path,
                       const papikit_baseline_options *options, papikit_verdict **verdict);

%gives_result(trace_call)
%newobject trace_kept;
papikit_result *trace_call(PyObject *work, PyObject *event, PyObject *rehearsals);
PyObject *trace_onwards(PyObject *work, PyObject *event, PyObject *rehearsals);
PyObject *trace_finish(void);
papikit_result *trace_kept(void);
void trace_fail_at_exit(void);
void trace_abandon(void);
