/* The figures of -x and -r: memory, and getrusage's. */
#include "../../os/proc.h"
#include "../../result/notes.h"
#include "supervise.h"

#include <stdlib.h>

enum { PEAK_RESIDENT = 1 };

static const char *const memory_names[MEMORY_FIGURES] = {
    "peak_virtual_kib", "peak_resident_kib", "text_kib",   "library_kib",
    "heap_kib",         "stack_kib",         "shared_kib", "locked_kib"};

memory_use memory_of(pid_t process) {
    pk_proc_status status;
    memory_use memory = {.is_known = pk_read_proc_status(process, 0, &status) && status.vm_peak};
    const uint64_t kib[MEMORY_FIGURES] = {status.vm_peak,
                                          status.vm_hwm,
                                          status.vm_exe,
                                          status.vm_lib,
                                          status.vm_data,
                                          status.vm_stack,
                                          status.rss_file + status.rss_shmem,
                                          status.vm_locked};
    for (size_t i = 0; i < MEMORY_FIGURES; i++)
        memory.kib[i] = (int64_t)kib[i];
    return memory;
}

void add_memory(pk_node *whole, memory_use memory, const struct rusage *usage) {
    pk_list *figures = &pk_edit_facts(whole)->memory;
    if (!memory.is_known) {
        pk_add_note(whole, PK_NOTE_USAGE_PARTIAL,
                    "%s: the rest is read through preloading, as the program exits",
                    usage ? "only peak resident memory is known" : "memory is not known");
        if (usage)
            pk_add_figure(whole, figures, memory_names[PEAK_RESIDENT], usage->ru_maxrss);
        return;
    }
    bool a_child_was_larger = usage && usage->ru_maxrss > memory.kib[PEAK_RESIDENT] * 5 / 4 + 8192;
    if (a_child_was_larger) {
        memory.kib[PEAK_RESIDENT] = usage->ru_maxrss;
        pk_add_note(whole, PK_NOTE_USAGE_PARTIAL,
                    "peak resident memory is the largest process's; the other memory "
                    "figures are the first process's");
    }
    for (size_t i = 0; i < MEMORY_FIGURES; i++)
        pk_add_figure(whole, figures, memory_names[i], memory.kib[i]);
}

void add_rusage(pk_node *whole, const struct rusage *usage) {
    if (!usage) {
        pk_add_note(whole, PK_NOTE_USAGE_PARTIAL,
                    "there are no getrusage figures: they go only to a program's parent");
        return;
    }
    const pk_figure figures[] = {
        {"user_us", usage->ru_utime.tv_sec * 1000000 + usage->ru_utime.tv_usec},
        {"system_us", usage->ru_stime.tv_sec * 1000000 + usage->ru_stime.tv_usec},
        {"max_resident_kib", usage->ru_maxrss},
        {"minor_faults", usage->ru_minflt},
        {"major_faults", usage->ru_majflt},
        {"blocks_in", usage->ru_inblock},
        {"blocks_out", usage->ru_oublock},
        {"voluntary_switches", usage->ru_nvcsw},
        {"involuntary_switches", usage->ru_nivcsw}};
    for (size_t i = 0; i < COUNT(figures); i++)
        pk_add_figure(whole, &pk_edit_facts(whole)->rusage, figures[i].name, figures[i].number);
}
