/* Software-defined events. A program declares each one's type, and whether it is a level, to
 * libsde, which passes neither on to libpapi. So they are read from libsde's own record. */
#include "libpapi.h"

#include <dlfcn.h>
#include <stdio.h>

/* How libsde.so.1's record of a counter begins, in releases 7.0 to 7.2. */
typedef struct sde_record {
    uint32_t id;
    const char *name, *description;
    uint32_t kind;
    void *of_kind[2];
    long long at_start;
    int overflows, type, mode;
} sde_record;

enum { SDE_VARIABLE = 1, SDE_CREATED = 2, SDE_CALLBACK = 4, SDE_RECORDER = 8, SDE_SET = 0x10 };
enum { SDE_TYPE_DOUBLE = 2, SDE_TYPE_FLOAT = 3, SDE_MODE_WRITABLE = 1, SDE_MODE_INSTANT = 0x10 };

/* `name` is LIBRARY::EVENT, and its first `length` bytes count. */
static const sde_record *find_sde_record(const char *name, size_t length) {
    void *(*library_called)(const char *), *(*counter_called)(void *, const char *);
    *(void **)&library_called = dlsym(RTLD_DEFAULT, "papi_sde_init");
    *(void **)&counter_called = dlsym(RTLD_DEFAULT, "papi_sde_get_counter_handle");
    char library[PK_MAX_EVENT_NAME + 1];
    snprintf(library, sizeof library, "%.*s", (int)length, name);
    char *event = strstr(library, "::");
    if (!library_called || !counter_called || !event)
        return NULL;
    *event = '\0';
    return counter_called(library_called(library), event + 2);
}

/* A recorder and its quantiles, such as NAME:MED, read as the address of a copy of their data. */
static bool reads_as_address(const sde_record *record, const char *name) {
    if (record && (record->kind == SDE_RECORDER || record->kind == SDE_SET))
        return true;
    const char *suffix = strrchr(name, ':');
    if (!suffix || strcmp(suffix, ":CNT") == 0)
        return false;
    const sde_record *owner = find_sde_record(name, (size_t)(suffix - name));
    return owner && owner->kind == SDE_RECORDER;
}

static bool is_plain_counter(const sde_record *record) {
    return record &&
           (record->kind == SDE_VARIABLE || record->kind == SDE_CREATED ||
            record->kind == SDE_CALLBACK) &&
           record->type >= 0 && record->type <= SDE_TYPE_FLOAT &&
           !(record->mode & ~(SDE_MODE_WRITABLE | SDE_MODE_INSTANT));
}

bool pk_describe_sde_event(pk_event *event) {
    const char *prefix = strstr(event->native, ":::"), *name = prefix ? prefix + 3 : event->native;
    const sde_record *record = find_sde_record(name, strlen(name));
    event->nature.whole_process = event->component.is_of_caller = true;
    event->component.shares_its_start = true;
    if (reads_as_address(record, name))
        event->component.refusal = "its value is the address of recorded data, not a number";
    if (!is_plain_counter(record)) {
        event->component.doubt = "libsde does not say whether it is a count or a level, as it is a "
                                 "group or was named before it was defined: it is taken as a count";
        return false;
    }
    event->nature.is_level = record->mode & SDE_MODE_INSTANT;
    return record->type == SDE_TYPE_DOUBLE || record->type == SDE_TYPE_FLOAT;
}
