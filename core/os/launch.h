/* How this process was started, in enough detail to start it again. */
#ifndef PK_LAUNCH_H
#define PK_LAUNCH_H

#include "../base/arena.h"

typedef struct pk_launch {
    pk_list words;      /* of char *: the command line, an interpreter's own flags included */
    pk_list variables;  /* of char *: the environment, before the program changed any of it */
    const char *folder; /* the working folder when the core was loaded; "" if it is unknown */
} pk_launch;

/* False if /proc cannot be read. */
PK_INTERNAL bool pk_read_launch(pk_arena *arena, pk_launch *launch);

/* A word with which a shell in the working folder would start the same program. NULL if its file
 * has been removed or replaced. */
PK_INTERNAL const char *pk_launch_program(pk_arena *arena, const pk_launch *launch);

/* The command that was installed with this copy of the core, or else the one on PATH; or NULL. */
PK_INTERNAL const char *pk_find_command(pk_arena *arena);

#endif
