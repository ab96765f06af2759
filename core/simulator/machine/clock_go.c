/* Keeping Go's runtime from disturbing the counting clock. It has no setting for that.
 *
 * Its thread sysmon preempts goroutines every 10 ms or so. Those that hand over to each other then
 * go on in another order, whose cost can differ by 15%. So under a tickless clock, sysmon
 * sleeps on while the run is busy.
 *
 * Its scavenger returns free memory to the kernel, and sleeps on a timer in between. While any
 * timer is pending, each switch of goroutines reads the clock, which adds 2%. So the scavenger is
 * never woken. At GOMEMLIMIT, the allocator returns memory itself. */
#include "machine.h"

#include <pub_tool_machine.h>

/* sysmon's shortest sleep, and a time that is longer than a round of `papikit bench`. */
enum { SYSMON_NS = 20000, OVERSLEEP_NS = 100000000 };

/* The first word of the runtime's table of functions. */
#define MAGIC_OF_1_18 0xfffffff0
#define MAGIC_OF_1_20 0xfffffff1

#if defined(VGA_amd64)
static const UChar return_instruction[] = {0xc3};
#else
static const UChar return_instruction[] = {0xc0, 0x03, 0x5f, 0xd6};
#endif

typedef struct go_slice {
    const void *items;
    SizeT count, capacity;
} go_slice;

/* The start of runtime.moduledata, which names the functions even of a stripped program. */
typedef struct go_module {
    const UInt *magic;
    go_slice names, units, files, values, details, functions;
    Addr buckets, lowest, highest, text, text_end;
} go_module;

/* Offsets in `text` and `details`. The last only marks the end of the one before. */
typedef struct go_function {
    UInt entry, details;
} go_function;

static bool is_module_of(const go_module *module, Addr code) {
    return module->text <= code && code < module->text_end &&
           is_readable((Addr)module->magic, sizeof *module->magic) &&
           (*module->magic == MAGIC_OF_1_18 || *module->magic == MAGIC_OF_1_20) &&
           is_readable((Addr)module->functions.items,
                       module->functions.count * sizeof(go_function));
}

/* It is in the data of the same file. NULL if the code is not Go's. */
static const go_module *module_of(Addr code) {
    enum { MOST_SEGMENTS = 4096 };
    static Addr starts[MOST_SEGMENTS];
    const NSegment *text = VG_(am_find_nsegment)(code);
    Int count = text ? VG_(am_get_segment_starts)(SkFileC, starts, MOST_SEGMENTS) : 0;
    for (Int i = 0; i < count; i++) {
        const NSegment *data = VG_(am_find_nsegment)(starts[i]);
        if (data->ino != text->ino || data->dev != text->dev || !data->hasR || !data->hasW)
            continue;
        for (Addr at = data->start; at + sizeof(go_module) <= data->end + 1; at += sizeof at)
            if (is_module_of((const go_module *)at, code))
                return (const go_module *)at;
    }
    return NULL;
}

static bool is_called(const go_module *module, const go_function *function, const HChar *name) {
    const UInt *details = (const UInt *)((Addr)module->details.items + function->details);
    return VG_(strcmp)((const HChar *)module->names.items + details[1], name) == 0;
}

static void make_return_at_once(Addr entry) {
    Addr page = VG_PGROUNDDN(entry);
    if (ASK_KERNEL(__NR_mprotect, page, VKI_PAGE_SIZE, VKI_PROT_READ | VKI_PROT_WRITE) != 0)
        return;
    VG_(memcpy)((void *)entry, return_instruction, sizeof return_instruction);
    ASK_KERNEL(__NR_mprotect, page, VKI_PAGE_SIZE, VKI_PROT_READ | VKI_PROT_EXEC);
    VG_(discard_translations)(entry, sizeof return_instruction, "papikit");
}

/* Returns whether `code` is in the runtime's own sleep. sysmon gets there as the program starts. */
static bool meet_runtime(Addr code) {
    const go_module *module = module_of(code);
    bool is_sleep = false;
    for (SizeT i = 0; module && i + 1 < module->functions.count; i++) {
        const go_function *function = (const go_function *)module->functions.items + i;
        Addr entry = module->text + function[0].entry, end = module->text + function[1].entry;
        if (is_called(module, function, SIM_GO_SCAVENGER))
            make_return_at_once(entry);
        is_sleep |= entry <= code && code < end && is_called(module, function, "runtime.usleep");
    }
    return is_sleep;
}

/* The time is limited, since a goroutine may spin until it is preempted. It varies, so that the
 * rounds of such a benchmark disagree. */
int64_t oversleep_ns(const system_call *call, int64_t timeout_ns) {
    enum { GOLDEN_STEP_NS = 61803399 };
    static Addr sysmons_call, other_call;
    static int64_t sleeps;
    if (call->number != __NR_nanosleep || timeout_ns < SYSMON_NS)
        return 0;
    Addr code = VG_(get_IP)(call->thread);
    if (!sysmons_call && code != other_call)
        *(meet_runtime(code) ? &sysmons_call : &other_call) = code;
    if (code != sysmons_call || !table->clock.holds_ticks)
        return 0;
    return OVERSLEEP_NS + sleeps++ * GOLDEN_STEP_NS % OVERSLEEP_NS;
}
