/* Recording where the program ran otherwise than it would natively, and when.
 *
 * The command reads every trouble from the table. A measurement inside the program asks only for
 * those of its own span of time, so each process keeps when it first and last had each kind. */
#include "tool.h"

static struct { int64_t first_ns, last_ns; } times[32];

static uint32_t untimed, lasting, refused_call;

void report_trouble(enum sim_trouble kind) {
    record_of(VG_(get_running_tid)())->troubles |= kind;
    untimed |= kind;
}

void report_refused_call(UWord number) {
    record_of(VG_(get_running_tid)())->refused_call = refused_call = (uint32_t)number;
    report_trouble(SIM_CALL_REFUSED);
}

void set_lasting_trouble(enum sim_trouble kind, bool lasts) {
    if (lasts || lasting & kind)
        report_trouble(kind);
    lasting = lasts ? lasting | kind : lasting & ~kind;
}

/* Reading a clock ends a time slice, so the program cannot tell this from the exact time. */
void time_troubles(void) {
    for (; untimed; untimed &= untimed - 1) {
        typeof(*times) *span = &times[__builtin_ctz(untimed)];
        span->last_ns = now_ns();
        span->first_ns = span->first_ns ? span->first_ns : span->last_ns;
    }
}

static bool descends_from(uint32_t number, uint32_t process) {
    while (table->threads[number].process != process && table->threads[number].parent < number)
        number = table->threads[number].parent;
    return table->threads[number].process == process;
}

static void add_childrens_troubles(sim_span *span, uint32_t process) {
    for (uint32_t number = records_in_use(); number-- > process;) {
        const sim_thread *record = &table->threads[number];
        bool overlaps = record->began_ns <= span->ended_ns &&
                        (record->state != SIM_ENDED || record->ended_ns >= span->began_ns);
        if (record->troubles && record->process != process && overlaps &&
            descends_from(number, process))
            sim_add_troubles(&span->troubles, sim_troubles_of(record));
    }
}

enum sim_answer serve_troubles(ThreadId thread, sim_span *span) {
    if (!is_writable((Addr)span, sizeof *span))
        return SIM_BAD_REQUEST;
    span->troubles = (sim_troubles){.refused_call = refused_call};
    for (SizeT bit = 0; bit < COUNT(times); bit++) {
        bool has_begun = times[bit].first_ns && times[bit].first_ns <= span->ended_ns;
        if (has_begun && (times[bit].last_ns >= span->began_ns || lasting >> bit & 1))
            span->troubles.kinds |= 1U << bit;
    }
    if (span->has_children)
        add_childrens_troubles(span, record_of(thread)->process);
    return SIM_OK;
}

void notice_signal(ThreadId thread, Int number, Bool on_own_stack) {
    if (number == VKI_SIGSEGV || number == VKI_SIGBUS || number == VKI_SIGFPE)
        report_trouble(SIM_FAULT_HANDLED);
}
