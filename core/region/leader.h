/* Several copies of the core in one process, such as a binding's own and libpapikit.so.1. The first
 * to be loaded is the leader, and keeps all regions and calipers. The others forward to it. */
#ifndef PK_REGION_LEADER_H
#define PK_REGION_LEADER_H

#include "../base/base.h"

/* Takes a result as JSON, since the copies may be of different releases. */
typedef int32_t (*pk_json_receiver)(const char *json, uint64_t length, void *context);

/* Copies of other releases read this, so it only grows at its end. */
typedef struct pk_region_calls {
    uint64_t size;
    const char *(*error_message)(void);
    int32_t (*begin)(const char *name);
    int32_t (*end)(const char *name);
    int32_t (*pause)(const char *name);
    int32_t (*discard)(const char *name, const char *reason);
    int32_t (*end_waited)(const char *name);
    void (*park)(const char *name, int32_t switches_show);
    void (*resume)(const char *name);
    uint64_t (*depth)(void);
    const char *(*name)(void);
    int32_t (*configure)(const char *events, const papikit_options *options);
    int32_t (*result)(int32_t reset, pk_json_receiver receive, void *context);
    void (*caliper_start)(int point, const char *label);
    void (*caliper_stop)(int point);
    void (*caliper_accum)(int point);
    int32_t (*add_note)(const char *kind, const char *text); /* since 1.2 */
} pk_region_calls;

/* NULL if this copy is the leader. It is settled at load. */
PK_INTERNAL const pk_region_calls *pk_leader(void);
PK_INTERNAL void pk_follow_leader(const pk_region_calls *calls);

/* Returns the status of a forwarded call, and on a failure takes over the leader's message. */
PK_INTERNAL int32_t pk_relayed(int32_t status);

#endif
