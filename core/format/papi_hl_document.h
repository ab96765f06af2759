/* A document of PAPI_hl, as it was parsed: its events, and each thread's calls. */
#ifndef PK_PAPI_HL_DOCUMENT_H
#define PK_PAPI_HL_DOCUMENT_H

#include "json.h"
#include "papi_hl.h"

typedef struct hl_event {
    const char *key; /* as the user gave it to libpapi */
    bool is_of_cpu, is_instant;
} hl_event;

typedef struct hl_call {
    int64_t id, parent, elapsed_ns, clock, *counts;
    const char *name;
    struct hl_region *region;
} hl_call;

typedef struct hl_thread {
    const char *number;
    pk_list calls;
} hl_thread;

/* What one process wrote. */
typedef struct hl_document {
    pk_arena arena;
    pk_list events, threads;
    const char *processor, *version, *simulator;
    int64_t run, processes_of_run; /* or 0 */
    bool has_no_copies;
} hl_document;

/* Adds a file's text from that byte on, as valid JSON. It spoils `file`. */
PK_INTERNAL void pk_escape_hl_names(pk_text *json, pk_text *file, size_t first_byte);

/* A failure is left in the walk's status. */
PK_INTERNAL void pk_read_hl_document(hl_document *self, pk_json_walk *walk);

#endif
