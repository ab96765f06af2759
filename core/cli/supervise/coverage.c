/* Noticing work in the totals that no thread has. A program's loading is always such work, and can
 * be most of a build's, so it is allowed for. */
#include "../../os/family.h"
#include "../../result/notes.h"
#include "../../result/units.h"
#include "supervise.h"

void add_cost_of_loading(loading_cost *sum, pid_t process) {
    pk_proc_stat stat;
    int64_t cpu_ns = pk_cpu_ns_of(process);
    if (cpu_ns < 0 || !pk_read_proc_stat(process, 0, &stat))
        return;
    sum->cpu_ns += cpu_ns;
    sum->faults += stat.own.minor_faults + stat.own.major_faults;
}

/* The most of an event that the loading can have had, or NaN if that cannot be told. */
static double allowance_for(const char *event, loading_cost loading) {
    enum { MOST_CYCLES_A_NS = 6, MOST_INSTRUCTIONS_A_NS = 12 };
    switch (papikit_event_find(event)) {
    case PAPIKIT_TASK_CLOCK:
    case PAPIKIT_CPU_CLOCK:
        return (double)loading.cpu_ns;
    case PAPIKIT_PAGE_FAULTS:
    case PAPIKIT_MINOR_FAULTS:
        return (double)loading.faults;
    case PAPIKIT_TOT_CYC:
        return MOST_CYCLES_A_NS * (double)loading.cpu_ns;
    case PAPIKIT_TOT_INS:
        return MOST_INSTRUCTIONS_A_NS * (double)loading.cpu_ns;
    default:
        return NAN;
    }
}

void note_poor_coverage(pk_node *whole, loading_cost loading) {
    /* The kernel's work at exit is in no thread either, and is much of a very short run. */
    if (whole->elapsed_ns <= 100000000 || !pk_facts_of(whole)->threads.count)
        return;
    PK_EACH_VALUE (total, whole) {
        double sum = allowance_for(total.event, loading);
        PK_EACH_NODE (thread, pk_facts_of(whole)->threads)
            sum += fmax(pk_amount_in(thread, total.event), 0);
        if (sum < 0.9 * pk_amount_of(&total, total.count)) {
            pk_add_note(whole, PK_NOTE_THREADS_SHORT,
                        "the threads and the loading of programs add up to less than 90%% of %s: "
                        "only the totals have threads that preloading did not reach",
                        total.event);
            return;
        }
    }
}
