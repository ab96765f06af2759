/* The files that libpapi's high-level calls write, such as papi_hl_output/rank_000000.json. */
#ifndef PK_PAPI_HL_H
#define PK_PAPI_HL_H

#include "../result/result.h"

#define PK_PAPI_HL_FOLDER "papi_hl_output"

/* The command adds this key to the files of a simulated run, with the model's name. */
#define PK_PAPI_HL_SIMULATOR_KEY "papikit_simulator"

/* And this one, with the time at which the run began. */
#define PK_PAPI_HL_RUN_KEY "papikit_run"

/* And this one, with the number of documents that the run wrote. */
#define PK_PAPI_HL_PROCESSES_KEY "papikit_processes"

/* And this one, if it knows that no process inherited calls. */
#define PK_PAPI_HL_NO_COPIES_KEY "papikit_no_copies"

/* Each process appends a document to its file, which may also hold those of an earlier run. */
typedef struct pk_papi_hl_file {
    const char *path;
    int64_t first_byte; /* of the documents to read, or PK_LAST_HL_RUN */
} pk_papi_hl_file;

enum { PK_LAST_HL_RUN = -1 };

/* What the files do not say, and only a command that saw them written can know. */
typedef struct pk_papi_hl_origin {
    const char *simulator; /* the model's name, or NULL */
    int64_t run;           /* documents that are marked as another's are left out, unless 0 */
    bool is_folder;        /* and so should hold all of its run */
    /* Why a native count of the event is not exact, or NULL. */
    const char *(*doubt)(const char *event);
} pk_papi_hl_origin;

/* The number in a name such as "rank_000003.json", or -1. It is a process's rank if a launcher gave
 * it one, and else a random number. */
PK_INTERNAL long pk_papi_hl_number(const char *path);

/* The paths of those in a folder, in order. */
PK_INTERNAL int32_t pk_list_papi_hl(pk_arena *arena, const char *folder, pk_list *paths);

/* Whether the number is a rank, in a folder of that many files. Random ones go up to a million, so
 * they are all but never this low. */
static inline bool pk_is_papi_hl_rank(long number, size_t files) {
    return number >= 0 && number < 4 * (long)files + 64;
}

/* Sums a list of pk_papi_hl_file, or merges them as ranks. */
PK_INTERNAL int32_t pk_read_papi_hl(pk_list files, bool are_ranks, pk_papi_hl_origin origin,
                                    papikit_result **result);

/* For a file or a folder. It succeeds with no result if that is not libpapi's. */
PK_INTERNAL int32_t pk_load_papi_hl(const char *path, papikit_result **result);

#endif
