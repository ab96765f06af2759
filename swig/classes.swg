/* The bases of papikit's counters, EventSet and region. Whatever runs between two readings ends up
 * in the user's counts, so none of it is Python code. */

/* The interpreter has checked the type already. */
%typemap(in) Block *self, Set *self, Region *self {
    if (!($1 = ($1_ltype)((SwigPyObject *)self)->ptr))
        SWIG_exception_fail(SWIG_TypeError, "__init__ was never called");
}

%typemap(in, numinputs=0) PyObject *instance "$1 = self;";

%define %constructor(CLASS)
%exception CLASS::CLASS {
    $action
    if (!result)
        SWIG_fail;
}
%enddef

%constructor(Block)
%constructor(Set)
%constructor(Region)

/* For the methods that use a set's cached size, which must change together with its events. */
%define %one_thread_at_a_time(METHOD)
%exception Set::METHOD {
    Py_BEGIN_CRITICAL_SECTION(self);
    $action
    Py_END_CRITICAL_SECTION();
}
%enddef

%one_thread_at_a_time(add)
%one_thread_at_a_time(remove)
%one_thread_at_a_time(clear)
%one_thread_at_a_time(read)
%one_thread_at_a_time(stop)

%feature("kwargs") Block::Block;
%feature("compactdefaultargs") Block::Block;
%rename(_handle) handle;
%rename(_began_hooked) began_hooked;
%rename(_has_waited) has_waited;

/* The public name, which shows in messages about wrong arguments. */
%rename(counters) Block;

typedef struct {
    papikit_set handle;
    bool began_hooked;
    bool has_waited;
} Block;

%extend Block {
    Block(PyObject *events = NULL, PyObject *scope = NULL, PyObject *domain = NULL,
          PyObject *pid = NULL, PyObject *multiplex = NULL, PyObject *skip_unavailable = NULL,
          PyObject *split_gc = NULL, PyObject *descendants = NULL) {
        papikit_options options;
        if (!options_fill(&options, scope, domain, pid, multiplex, skip_unavailable, split_gc,
                          descendants))
            return NULL;
        return owned_set_open(events, &options);
    }
    ~Block() { owned_set_free($self); }

    PyObject *__enter__(PyObject *instance) {
        $self->context_version = PyThreadState_Get()->context_ver;
        return block_enter($self, instance);
    }
    PyObject *__exit__(PyObject *kind, PyObject *error, PyObject *traceback) {
        (void)error, (void)traceback;
        PyObject *outcome = block_exit($self, kind != Py_None);
        $self->has_waited = outcome && task_has_waited($self->context_version);
        return outcome;
    }
}

%feature("docstring") Set::add "Try one event or several, and append all of them or none.";
%feature("docstring") Set::remove "Take out an event, given in any spelling.";
%feature("docstring") Set::clear "Take out every event.";
%feature("docstring") Set::start "Count from zero, on this thread.";
%feature("docstring") Set::read "The counts so far, in the set's order; None if not counted.";
%feature("docstring") Set::stop "Stop, and return the final counts.";
%feature("docstring") Set::reset "Take the counts back to zero, running or not.";
%feature("docstring") Set::read_into
    "Store the counts at the start of a writable int64 or float64 buffer.";
%feature("docstring") Set::accum_into
    "Add the counts to a writable int64 or float64 buffer and reset the set, in one reading.";

typedef struct {
    papikit_set handle;
    bool began_hooked;
} Set;

%extend Set {
    Set(papikit_set handle) { return owned_set_adopt(handle); }
    ~Set() { owned_set_free($self); }

    int32_t add(const char *events) {
        $self->size = 0;
        return papikit_set_add_named($self->handle, events);
    }
    int32_t remove(const char *event) {
        $self->size = 0;
        return papikit_set_remove_named($self->handle, event);
    }
    int32_t clear() {
        $self->size = 0;
        return papikit_set_clear($self->handle);
    }

    int32_t start() {
        $self->began_hooked = is_hooked(PyThreadState_Get());
        return papikit_set_start($self->handle);
    }
    int32_t reset() { return papikit_set_reset($self->handle); }
    PyObject *read() { return counts_tuple($self, papikit_set_read); }
    PyObject *stop() { return counts_tuple($self, papikit_set_stop); }
    PyObject *read_into(PyObject *buffer) { return counts_into($self, buffer, false); }
    PyObject *accum_into(PyObject *buffer) { return counts_into($self, buffer, true); }
}

%rename(_name) text;

typedef struct {
    const char *text;
} Region;

%extend Region {
    Region(PyObject *name) { return region_new(name); }
    ~Region() { region_free($self); }

    void __enter__(PyObject *instance) {
        if (allocations_are_watched())
            leave_out_manager(instance, $self);
        enter_region($self->text);
    }
    void __exit__(PyObject *kind, PyObject *error, PyObject *traceback) {
        (void)kind, (void)error, (void)traceback;
        leave_region($self->text);
    }
}
