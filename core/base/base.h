/* What every layer of the core uses: errors, text, locks and sized structs. */
#ifndef PK_BASE_H
#define PK_BASE_H

#include "../include/papikit.h"

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <string.h>

/* Internal functions are never exported, so two copies of the core in a process never meet.
 * papikit.c makes them static. */
#ifndef PK_INTERNAL
#define PK_INTERNAL __attribute__((visibility("hidden")))
#endif

#define PK_COUNT(array) (sizeof(array) / sizeof *(array))
/* -1, 0 or 1, as a comparison for qsort() gives. `first ?: second` breaks a tie. */
#define PK_ORDER(a, b) (((a) > (b)) - ((a) < (b)))
#define PK_PRINTF(at) __attribute__((format(printf, at, (at) + 1)))
#define PK_INLINE static inline __attribute__((always_inline))
#define PK_HOT __attribute__((flatten)) /* One function, down to the source's own call. */
#define PK_COLD __attribute__((cold, noinline))
#define PK_UNLIKELY(condition) __builtin_expect(!!(condition), 0)

enum { PK_MAX_EVENTS = 384, PK_MAX_EVENT_NAME = 255, PK_MAX_DEPTH = 128 };

/* ---- Errors ---- */

/* Sets the thread's message, which the arguments may quote. */
PK_INTERNAL PK_COLD PK_PRINTF(1) void pk_set_message(const char *format, ...);
#define pk_fail(status, ...) (pk_set_message(__VA_ARGS__), (int32_t)(status))
#define pk_out_of_memory() pk_fail(PAPIKIT_ENOMEM, "out of memory")
#define pk_null_argument() pk_fail(PAPIKIT_EINVAL, "%s was given a null pointer", __func__)
#define pk_past_end(index, count)                                                                  \
    pk_fail(PAPIKIT_EINVAL, "index %zu is past the end of a list of %zu", (size_t)(index),         \
            (size_t)(count))

/* ---- Structs that begin with their size ---- */

/* Copies the caller's options, or defaults for NULL. Fields that the caller's release lacks get
 * their defaults, and a later release's fields must be zero. */
#define pk_struct_in(ours, our_size, theirs)                                                       \
    pk_struct_read(ours, our_size, theirs, __alignof__(*(ours)))

/* Fills as much of the caller's struct as there is, keeping its size and zeroing a later release's
 * fields. */
#define pk_struct_out(theirs, ours, our_size)                                                      \
    pk_struct_write(theirs, ours, our_size, __alignof__(*(ours)))

PK_INTERNAL int32_t pk_struct_read(void *ours, size_t our_size, const void *theirs,
                                   size_t alignment);
PK_INTERNAL int32_t pk_struct_write(void *theirs, const void *ours, size_t our_size,
                                    size_t alignment);

/* ---- Text ---- */

/* A growing string. Zero is empty. A failed allocation is remembered, and checked once. */
typedef struct pk_text {
    char *bytes;
    size_t length, capacity;
    bool failed;
} pk_text;

PK_INTERNAL void pk_text_append(pk_text *text, const char *bytes, size_t length);
PK_INTERNAL void pk_text_add(pk_text *text, const char *string);
PK_INTERNAL PK_PRINTF(2) void pk_text_printf(pk_text *text, const char *format, ...);

/* Adds a user's text with invalid UTF-8, and for a terminal control characters, escaped. */
PK_INTERNAL void pk_text_add_valid(pk_text *text, const char *string);
PK_INTERNAL void pk_text_add_printable(pk_text *text, const char *string);

/* Hands the text to a caller's buffer, as papikit.h describes, and frees it. */
PK_INTERNAL int32_t pk_text_deliver(pk_text *text, char *buffer, uint64_t capacity,
                                    uint64_t *length);

/* A user's text, printable and cut to fit a message: pk_fail(..., "%s", pk_shown(name).text). */
typedef struct pk_excerpt {
    char text[320];
} pk_excerpt;
PK_INTERNAL pk_excerpt pk_shown(const char *string);

/* A number with `decimals` places, whatever the program's locale. */
typedef struct pk_digits {
    char text[48];
} pk_digits;
PK_INTERNAL pk_digits pk_fixed(double value, int decimals);

/* A stretch of a longer string. */
typedef struct pk_span {
    const char *start;
    size_t length;
} pk_span;
PK_INTERNAL pk_span pk_trim(const char *start, size_t length);
PK_INTERNAL bool pk_span_is(pk_span span, const char *word); /* in any letter case */

PK_INTERNAL bool pk_has_any_prefix(const char *text, const char *const *prefixes, size_t count);
/* Whether the text begins as an event of a PMU does, with a name and a slash. */
PK_INTERNAL bool pk_begins_with_pmu(const char *text);

/* Steps through a comma-separated list, passing over blanks and empty items. The commas between
 * the slashes of an event such as cpu/event=0xc0,umask=0/ belong to their item. */
PK_INTERNAL bool pk_next_item(const char **list, pk_span *item);

PK_INTERNAL uint64_t pk_hash(const char *bytes, size_t length);

/* Interns a text for the life of the process, for the strings that the public API returns. */
PK_INTERNAL PK_PRINTF(1) const char *pk_lasting(const char *format, ...);

/* What follows the last slash of a path. */
static inline const char *pk_last_part(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

/* ---- Files ---- */

/* -1 for a pipe or a device too, which could block a reader for ever. */
struct stat;
PK_INTERNAL int pk_open_regular_file(const char *path, struct stat *about);
/* Reads a small file, such as one in /proc, as a string. */
PK_INTERNAL bool pk_read_small_file(const char *path, char *buffer, size_t capacity);

/* ---- Locks ---- */

/* Taken in this order. All are held across fork. */
typedef enum pk_lock_name {
    PK_LOCK_TRACE,
    PK_LOCK_REGIONS,
    PK_LOCK_JOURNAL,
    PK_LOCK_PROCESS_METER,
    PK_LOCK_OUT_OF_SCOPE,
    PK_LOCK_SIGNAL,
    PK_LOCK_LIBPAPI,
    PK_LOCK_SETS,
    PK_LOCK_NAMES,
    PK_LOCK_COUNT
} pk_lock_name;

PK_INTERNAL void pk_lock(pk_lock_name name);
PK_INTERNAL void pk_unlock(pk_lock_name name);

/* Disables pthread_cancel until the block ends. read() is a cancellation point, and the exit
 * handlers can clean up a running set, but not one that is half started. */
#define PK_DEFER_CANCEL                                                                            \
    __attribute__((cleanup(pk_restore_cancel), unused)) const int cancel_state = pk_disable_cancel()
PK_INTERNAL PK_COLD int pk_disable_cancel(void);
PK_INTERNAL PK_COLD void pk_restore_cancel(const int *state);

/* ---- The words of saved results ---- */

/* The number that `name_of` gives this word, or -1. */
PK_INTERNAL int32_t pk_word_number(const char *(*name_of)(int32_t), const char *word);

#endif
