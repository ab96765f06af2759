/* Turning trees of regions into the nodes and gaps of a result. */
#ifndef PK_REGION_NODES_H
#define PK_REGION_NODES_H

#include "../result/result.h"
#include "tree.h"

/* The caller frees `sum`. */
typedef struct pk_regions_builder {
    pk_node *whole;
    pk_list events;  /* of const char *, in the order of a region's accumulators */
    pk_list natures; /* of pk_nature, likewise. Events past its end are plain counts */
    int64_t pid;
    bool open_calls_are_lost; /* the process has ended, or is ending */
    bool is_adding_threads;
    pk_tree sum;
} pk_regions_builder;

/* `events` is comma-separated, or NULL. */
PK_INTERNAL pk_regions_builder pk_begin_regions(pk_node *whole, const char *events);

/* The events' natures are kept as text, a line each, which a journal can hold. Takes NULL too. */
PK_INTERNAL void pk_add_nature_line(pk_text *lines, const pk_nature *nature);
PK_INTERNAL void pk_read_nature_lines(pk_regions_builder *self, const char *lines);

/* These are false if memory has run out. The second gives the whole its values and gaps. */
PK_INTERNAL bool pk_add_thread_of(const pk_tree *tree, pk_regions_builder *self);
PK_INTERNAL bool pk_add_sum_of_threads(pk_regions_builder *self);

/* The gap for calls that were waiting with their tasks when the process ended. */
PK_INTERNAL void pk_lose_parked_calls(pk_node *whole, int64_t calls);

#endif
