/* The descriptors that counters hold, and the reserve that they leave to the program: a quarter of
 * those that the program is not using itself. */
#include "source.h"

#include <errno.h>
#include <poll.h>
#include <stdatomic.h>
#include <sys/resource.h>
#include <unistd.h>

static atomic_size_t open_descriptors, descriptor_limit;
static bool reserve_is_waived;

void pk_waive_descriptor_reserve(void) {
    reserve_is_waived = true;
}

bool pk_keeps_descriptor_reserve(void) {
    return !reserve_is_waived;
}

static void refresh_descriptor_limit(void) {
    struct rlimit limit = {INT32_MAX, INT32_MAX};
    getrlimit(RLIMIT_NOFILE, &limit);
    descriptor_limit = limit.rlim_cur < INT32_MAX ? limit.rlim_cur : INT32_MAX;
}

/* poll() tells which numbers are unused without opening any. The highest are the likeliest. */
static bool has_free_descriptors(size_t wanted) {
    struct pollfd batch[128];
    for (size_t unseen = descriptor_limit; wanted;) {
        if (unseen < wanted)
            return false;
        size_t count = wanted < PK_COUNT(batch) ? wanted : PK_COUNT(batch);
        for (size_t i = 0; i < count; i++)
            batch[i] = (struct pollfd){.fd = (int)--unseen};
        if (TEMP_FAILURE_RETRY(poll(batch, count, 0)) < 0)
            return true; /* Opening will tell. */
        for (size_t i = 0; i < count; i++)
            wanted -= batch[i].revents == POLLNVAL;
    }
    return true;
}

bool pk_can_spare_descriptors(size_t count) {
    refresh_descriptor_limit();
    return reserve_is_waived || has_free_descriptors(count + (open_descriptors + count + 2) / 3);
}

void pk_hold_descriptors(size_t count) {
    open_descriptors += count;
}

void pk_return_descriptors(size_t count) {
    open_descriptors -= count;
}

bool pk_descriptors_are_scarce(void) {
    return atomic_load_explicit(&open_descriptors, memory_order_relaxed) >
           atomic_load_explicit(&descriptor_limit, memory_order_relaxed) / 4;
}

void pk_descriptors_forked(void) {
    open_descriptors = 0;
}
