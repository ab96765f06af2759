/* What the kernel says of its PMUs and tracepoints, in sysfs and tracefs. */
#ifndef PK_PMU_H
#define PK_PMU_H

#include "../formula.h"

#include <sched.h>

#define PK_PMU_FOLDER "/sys/bus/event_source/devices"

/* ---- sysfs.c ---- */

typedef struct pk_file_name {
    char text[256];
} pk_file_name;

/* Reads a file below a folder, less its final blanks. */
PK_INTERNAL bool pk_read_below(const char *folder, const char *file, char *buffer, size_t capacity);

/* Steps through a folder's names, in order. Take all the steps, since the last one frees it. */
typedef struct pk_folder {
    const char *name;
    struct dirent **entries;
    int count, taken; /* The first is negative, with errno set, if the folder cannot be read. */
} pk_folder;
PK_INTERNAL pk_folder pk_open_folder(const char *path);
PK_INTERNAL bool pk_next_name(pk_folder *self);

/* Finds a name in a folder, in any letter case. */
PK_INTERNAL bool pk_find_in_folder(const char *folder, pk_span name, pk_file_name *found);

typedef struct pk_path {
    char text[640];
} pk_path;
PK_INTERNAL pk_path pk_path_of(const char *folder, const char *name);

/* Takes the next range from a list such as "0-7,16". */
PK_INTERNAL bool pk_next_range(const char **list, unsigned long *first, unsigned long *last);

/* A PMU's file that lists CPUs. False if it is missing or lists none. */
PK_INTERNAL bool pk_read_cpus(const char *pmu, const char *file, cpu_set_t *cpus);

/* ---- core_kinds.c ---- */

/* The cores that share a PMU. Only a hybrid processor has more than one kind. */
typedef struct pk_core_kind {
    char name[64];
    uint32_t type;
    cpu_set_t cpus;  /* empty for x86's only kind, which does not say */
    bool is_arm;     /* an Arm PMUv3, which lists the common events that it implements */
    uint64_t listed; /* a bit for each of those */
} pk_core_kind;

PK_INTERNAL const pk_core_kind *pk_core_kind_at(size_t kind); /* NULL past the last */

/* Whether a core's PMU counts events of this type. */
PK_INTERNAL bool pk_is_core_type(uint32_t type);

/* False if the kernel would open the term, and the PMU then count nothing. */
PK_INTERNAL bool pk_kind_implements(const pk_core_kind *kind, const struct pk_term *term);

/* Moves the calling thread to a core of this kind, and fills in the CPUs to give back to it. False
 * if it is allowed on none. */
PK_INTERNAL bool pk_move_to_kind(const pk_core_kind *kind, cpu_set_t *allowed);

/* ---- pmu_events.c ---- */

/* An event written as PMU/TERMS/. A PMU may be several boxes, such as uncore_imc_0 and _1. */
typedef struct pk_pmu_event {
    size_t count;
    struct pk_box {
        char pmu[64];
        struct pk_term term;
    } boxes[];
} pk_pmu_event;

/* Fills in the event, whose `of_pmu` the caller then owns, or fails with a message. */
PK_INTERNAL int32_t pk_find_pmu_event(const char *name, pk_event *event);

/* These list names, each ending in a newline. */
PK_INTERNAL void pk_list_pmu_events(pk_text *names);

/* ---- tracepoints.c ---- */

PK_INTERNAL bool pk_find_tracepoint(const char *name, pk_event *event);
PK_INTERNAL __attribute__((unused)) void pk_list_tracepoints(pk_text *names);

/* Why no tracepoint can be found here, and what helps; NULL if they can. */
PK_INTERNAL const char *pk_tracepoint_trouble(void);

#endif
