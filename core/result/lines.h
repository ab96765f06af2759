/* A profile's source lines. A function has all of its lines, which add up to its own count, or
 * none. Line 0 has what the compiler gave no line.
 *
 * The whole result holds the lines of all its profiles, one event after another. Source is never
 * saved: only a hash of each file, to tell that it has changed, and of each line, to find it again
 * after an edit. */
#ifndef PK_LINES_H
#define PK_LINES_H

#include "functions.h"

#include <time.h>

/* ---- source_files.c ---- */

/* In `sources`, in place of a hash: the file was edited after the build, or parts disagree on it.
 */
#define PK_SOURCE_CHANGED "changed"

typedef struct pk_source_file {
    const char *hash; /* NULL if it cannot be read */
    struct timespec modified;
    pk_list lines; /* of const char *, without their endings */
} pk_source_file;

PK_INTERNAL pk_source_file pk_read_source_file(pk_arena *arena, const char *path);

/* Whether the file plainly defines the function elsewhere than at `line`. False if unsure. */
PK_INTERNAL bool pk_definition_has_moved(pk_source_file file, const char *function, int64_t line);

/* Of a line's text without its spaces. */
PK_INTERNAL int64_t pk_source_line_hash(const char *text);

/* ---- lines.c ---- */

/* Adds to what a function counted at a line. Like the counts of stacks, these may be weights. */
PK_INTERNAL void pk_add_line(pk_profiler *self, uint32_t function, const char *file, int64_t line,
                             int64_t count);

/* Adds a node's lines. `functions` has the position in `self` of each of the node's. */
PK_INTERNAL void pk_add_stored_lines(pk_profiler *self, const pk_node *node,
                                     const uint32_t *functions);

/* For functions_finish.c, once the functions have their counts. `positions` are the drafts' among
 * the node's functions. */
PK_INTERNAL void pk_store_lines(pk_profiler *self, pk_node *node, const char *event,
                                const int64_t *positions);

/* The lines of each function of a node's own profile, as lists of pk_line in order of file and
 * line. NULL if out of memory. */
PK_INTERNAL pk_list *pk_lines_by_function(pk_arena *arena, const pk_node *node);

/* The hashes of the files that the lines of a node's profile are in, as a list of pk_setting. */
PK_INTERNAL pk_list pk_sources_of(const pk_node *node);

/* ---- joined_profiles.c: the profiles of one simulated run, side by side ---- */

enum { PK_MAX_JOINED = 8 };

typedef struct pk_joined_function {
    const char *name, *module, *file;
    int64_t line;
    int64_t self_counts[PK_MAX_JOINED];
    pk_list lines[PK_MAX_JOINED]; /* as from pk_lines_by_function() */
    double share;                 /* its largest, of any event */
} pk_joined_function;

typedef struct pk_joined_profiles {
    size_t count;
    const pk_node *nodes[PK_MAX_JOINED];
    const char *events[PK_MAX_JOINED];
    int64_t totals[PK_MAX_JOINED];
    pk_keyed_list functions; /* of pk_joined_function */
    pk_list hottest;         /* pointers to those, by `share` */
} pk_joined_profiles;

/* The node, and if its profile is simulated, its other simulated ones. Returns their number. */
PK_INTERNAL size_t pk_sibling_profiles(const pk_node *node, const pk_node *nodes[PK_MAX_JOINED]);
PK_INTERNAL pk_joined_profiles pk_join_profiles(pk_arena *arena, const pk_node *node);

/* The position in `functions` of a function of one of the nodes. */
PK_INTERNAL uint32_t pk_joined_position(const pk_joined_profiles *self,
                                        const pk_function *function);

#endif
