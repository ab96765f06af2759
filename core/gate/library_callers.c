/* For a library's function that changed, the function of the user's that it changed under. Nobody
 * mends memcpy(), but the code that calls it more. */
#include "../format/format.h"
#include "../simulator/protocol.h"
#include "compare.h"

/* This goes by names, since a baseline has no absolute paths. Standard libraries that are linked or
 * inlined into the program are known by their namespaces. */
static bool is_standard_library(const pk_function_change *function) {
    static const char *const modules[] = {
        "libc.so",    "libm.so",   "libmvec.so", "libpthread.so", "ld-linux",
        "ld-musl",    "libgcc_s.", "libstdc++",  "libc++",        "libgfortran.so",
        "libgomp.so", "libomp.so", "[vdso]",     "[kernel",
    };
    static const char *const namespaces[] = {
        "std::",   "__gnu_cxx::", "core::",       "alloc::", "<std::",
        "<core::", "<alloc::",    "operator new", "Stdlib",  "caml_",
    };
    const char *name = pk_without_return_type(function->name);
    return pk_has_any_prefix(function->module, modules, PK_COUNT(modules)) ||
           pk_has_any_prefix(name, namespaces, PK_COUNT(namespaces)) || strstr(name, "@plt") ||
           strstr(pk_or_empty(function->file), "/usr/include/") ||
           strstr(pk_or_empty(function->file), "_fortified.h");
}

/* What a library's function counted under one of the user's, or under none, which is -1. */
typedef struct library_call {
    int64_t function, caller;
    int64_t counts[PK_SIDES];
} library_call;

static pk_keyed_list library_calls_in(pk_arena *arena, const pk_profile_change *profile) {
    pk_keyed_list calls = {0};
    pk_stack_view stacks = profile->stacks[PK_NEW];
    bool *is_library = pk_arena_zeroed(arena, profile->functions.count, sizeof *is_library);
    int64_t *innermost_own = pk_arena_zeroed(arena, stacks.length, sizeof *innermost_own);
    for (size_t i = 0; !arena->failed && i < profile->functions.count; i++)
        is_library[i] = is_standard_library(&PK_AT(pk_function_change, profile->functions, i));
    for (size_t i = 0; !arena->failed && i < stacks.length; i++) {
        int64_t function = stacks.functions[i];
        int64_t caller = stacks.parents[i] < 0 ? -1 : innermost_own[stacks.parents[i]];
        innermost_own[i] = is_library[function] ? caller : function;
        if (!is_library[function] || !(stacks.counts[i] || profile->stacks[PK_OLD].counts[i]))
            continue;
        uint32_t at = pk_keyed_add(arena, &calls, PK_SHAPE(library_call, counts),
                                   &(library_call){function, .caller = caller});
        for (int side = 0; at != PK_NO_ITEM && side < PK_SIDES; side++) {
            int64_t *count = &PK_AT(library_call, calls, at).counts[side];
            *count = pk_capped_sum(*count, profile->stacks[side].counts[i]);
        }
    }
    return calls;
}

/* Stacks are sampled even where own counts are exact. */
typedef struct stack_precision {
    double period;   /* the most events that one sample stands for */
    double lightest; /* a baseline leaves out lighter stacks */
} stack_precision;

static stack_precision precision_of_stacks(const pk_profile_change *profile, bool is_of_baselines) {
    stack_precision worst = {0};
    for (int side = 0; side < PK_SIDES; side++) {
        const pk_profile *about = &profile->profiles[side];
        double total = 0;
        PK_EACH (const pk_function_change, function, profile->functions)
            total += (double)function->sides[side].self_count;
        bool has_growing_period = !about->period && strcmp(about->method, PK_SIMULATED) == 0;
        double period = has_growing_period ? total / SIM_SAMPLES_PER_TOTAL : (double)about->period;
        worst.period = fmax(worst.period, period);
        worst.lightest =
            fmax(worst.lightest, is_of_baselines ? total / PK_FINEST_BASELINE_STACK : 0);
    }
    return worst;
}

/* Three standard deviations. Where all stacks have one caller, it is enough that the change is a
 * few samples large, since another caller would then have been seen. */
static double noise_of_call(stack_precision precision, const library_call *call,
                            const pk_function_change *function) {
    if (call->counts[PK_OLD] == function->sides[PK_OLD].self_count &&
        call->counts[PK_NEW] == function->sides[PK_NEW].self_count)
        return 3 * precision.period;
    double both = (double)call->counts[PK_OLD] + (double)call->counts[PK_NEW];
    return fmax(3 * sqrt(both * precision.period), precision.lightest);
}

void pk_find_library_callers(papikit_comparison *comparison, pk_profile_change *profile) {
    pk_arena scratch = {0};
    pk_keyed_list calls = library_calls_in(&scratch, profile);
    double *largest = pk_arena_zeroed(&scratch, profile->functions.count, sizeof *largest);
    stack_precision precision = precision_of_stacks(profile, comparison->is_of_baselines);
    pk_function_change *functions = profile->functions.items;
    PK_EACH (const library_call, call, calls) {
        pk_function_change *function = &functions[call->function];
        if (!largest || !function->is_real)
            continue;
        double whole = fabs((double)function->difference);
        double grown = (double)(call->counts[PK_NEW] - call->counts[PK_OLD]);
        double part = function->difference > 0 ? grown : -grown;
        double noise = noise_of_call(precision, call, function);
        if (part <= fmax(largest[call->function], noise))
            continue;
        largest[call->function] = part;
        function->caller = call->caller < 0 ? NULL : &functions[call->caller];
        function->has_other_callers = whole - part > fmax(noise, whole / 10);
    }
    pk_arena_end(&scratch, &comparison->arena.failed);
}
