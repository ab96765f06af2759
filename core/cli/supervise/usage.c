/* The figures of -x and -r: memory, and getrusage's. */
#include "../../result/notes.h"
#include "supervise.h"

#include <stdlib.h>

enum { PEAK_RESIDENT = 1 };

/* Each figure's name, and the one or two lines of /proc/PID/status that add up to it. */
static const char *const memory_fields[MEMORY_FIGURES][3] = {
    {"peak_virtual_kib", "\nVmPeak:"},
    [PEAK_RESIDENT] = {"peak_resident_kib", "\nVmHWM:"},
    {"text_kib", "\nVmExe:"},
    {"library_kib", "\nVmLib:"},
    {"heap_kib", "\nVmData:"},
    {"stack_kib", "\nVmStk:"},
    {"shared_kib", "\nRssFile:", "\nRssShmem:"},
    {"locked_kib", "\nVmLck:"}};

static int64_t status_field(const char *status, const char *label) {
    const char *at = label ? strstr(status, label) : NULL;
    return at ? strtoll(at + strlen(label), NULL, 10) : 0;
}

memory_use memory_of(pid_t process) {
    char *path = text_of("/proc/%d/status", process), *status = file_contents(path, NULL);
    memory_use memory = {.is_known = status && strstr(status, memory_fields[0][1])};
    for (size_t i = 0; memory.is_known && i < MEMORY_FIGURES; i++)
        memory.kib[i] =
            status_field(status, memory_fields[i][1]) + status_field(status, memory_fields[i][2]);
    free(path);
    free(status);
    return memory;
}

void add_memory(pk_node *whole, memory_use memory, const struct rusage *usage) {
    pk_list *figures = &pk_edit_facts(whole)->memory;
    if (!memory.is_known) {
        pk_add_note(whole, PK_NOTE_USAGE_PARTIAL,
                    "%s: the rest is read through preloading, as the program exits",
                    usage ? "only peak resident memory is known" : "memory is not known");
        if (usage)
            pk_add_figure(whole, figures, memory_fields[PEAK_RESIDENT][0], usage->ru_maxrss);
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
        pk_add_figure(whole, figures, memory_fields[i][0], memory.kib[i]);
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
