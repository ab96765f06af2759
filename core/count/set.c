/* Starting, reading and stopping sets. */
#include "../result/units.h"
#include "count.h"

#include <math.h>

static PK_COLD int32_t fail_buffer(const pk_set *set, const void *buffer, uint64_t length) {
    if (!buffer)
        return pk_fail(PAPIKIT_EINVAL, "the buffer is a null pointer");
    return pk_fail(PAPIKIT_EBUF, "the set has %zu events, but the buffer has room for %zu",
                   set->count, (size_t)length);
}

typedef enum transfer { READ_INT, READ_FLOAT, ACCUM_INT, ACCUM_FLOAT } transfer;

/* The buffer is the caller's and may hold anything, so the sum wraps instead of overflowing. */
PK_INLINE int64_t accumulated(int64_t sum, int64_t count) {
    if (sum == PAPIKIT_NOT_COUNTED || count == PAPIKIT_NOT_COUNTED)
        return PAPIKIT_NOT_COUNTED;
    return (int64_t)((uint64_t)sum + (uint64_t)count);
}

PK_INLINE double as_float(int64_t count) {
    return count == PAPIKIT_NOT_COUNTED ? NAN : (double)count;
}

/* A sum of rounded amounts could lose them all, so only doubles accumulate fractions. */
static PK_COLD void copy_out_fraction(const pk_nature *nature, int64_t count, void *place,
                                      transfer how) {
    double amount = nature->holds_double && count != PAPIKIT_NOT_COUNTED
                        ? pk_double_from(count)
                        : pk_scaled(as_float(count), nature->scale);
    if (how == READ_INT || how == ACCUM_INT)
        *(int64_t *)place = how == READ_INT ? pk_nearest_count(amount) : PAPIKIT_NOT_COUNTED;
    else
        *(double *)place = how == READ_FLOAT ? amount : *(double *)place + amount;
}

PK_INLINE void copy_out(const pk_set *set, void *buffer, transfer how) {
    int64_t *ints = buffer;
    double *floats = buffer;
    for (size_t i = 0; i < set->count; i++) {
        int64_t count = pk_count_of(&set->members[i].counter, &set->members[i].counted);
        if (PK_UNLIKELY(set->members[i].counter.has_fractions))
            copy_out_fraction(&set->members[i].counter.event->nature, count, ints + i, how);
        else if (how == READ_INT)
            ints[i] = count;
        else if (how == ACCUM_INT)
            ints[i] = accumulated(ints[i], count);
        else if (how == READ_FLOAT)
            floats[i] = as_float(count);
        else
            floats[i] += as_float(count);
    }
}

/* The simulator takes nanoseconds over each instruction of a read. A thread's own simulated counts
 * have no times and no levels, and keep their quality, so they can do with half as many. Returns
 * false if the set needs the full read. */
PK_INLINE bool read_simulated(pk_set *set, int64_t *counts) {
    pk_counter_list *list = set->list;
    if (!PK_UNLIKELY(list && list->simulated) || list != set->thread->meter || set->at_origin ||
        set->away || list->group_count != 1)
        return false;
    pk_group *group = list->groups[0];
    pk_reading *readings = list->readings;
    if (group->source->id != PAPIKIT_SOURCE_VALGRIND || group->source->read(group, readings))
        return false;
    for (pk_member *member = set->members, *end = member + set->count; member < end; member++) {
        if (PK_UNLIKELY(member->slot < 0))
            return false;
        *counts++ = member->counted.count = readings[member->slot].count - member->base.count;
    }
    return true;
}

PK_INLINE int32_t transfer_counts(papikit_set handle, void *buffer, uint64_t length, transfer how) {
    pk_set *set = pk_set_if_running_here(handle);
    bool running = set;
    int32_t status = running ? PAPIKIT_OK : pk_set_claim(handle, &set);
    if (PK_UNLIKELY(status))
        return status;
    if (PK_UNLIKELY(length < set->count || (!buffer && set->count))) {
        status = fail_buffer(set, buffer, length);
    } else if (how == READ_INT && running && read_simulated(set, buffer)) {
        return PAPIKIT_OK;
    } else {
        if (running)
            pk_meter_read(set->thread, set);
        copy_out(set, buffer, how);
        if (how == ACCUM_INT || how == ACCUM_FLOAT) {
            pk_set_zero(set);
            set->began_ns = papikit_real_ns();
        }
        if (PK_UNLIKELY(set->lost))
            status = pk_fail_lost();
    }
    if (!running)
        pk_set_release(set);
    return status;
}

PK_HOT int32_t papikit_set_read(papikit_set set, int64_t *counts, uint64_t length) {
    return transfer_counts(set, counts, length, READ_INT);
}

PK_HOT int32_t papikit_set_read_f64(papikit_set set, double *counts, uint64_t length) {
    return transfer_counts(set, counts, length, READ_FLOAT);
}

PK_HOT int32_t papikit_set_accum(papikit_set set, int64_t *sums, uint64_t length) {
    return transfer_counts(set, sums, length, ACCUM_INT);
}

PK_HOT int32_t papikit_set_accum_f64(papikit_set set, double *sums, uint64_t length) {
    return transfer_counts(set, sums, length, ACCUM_FLOAT);
}

PK_HOT int32_t papikit_set_start(papikit_set handle) {
    pk_thread *thread = pk_this_thread();
    pk_reap_orphans(thread);
    pk_set *set;
    int32_t status = pk_set_claim(handle, &set);
    if (PK_UNLIKELY(status))
        return status;
    if (PK_UNLIKELY(pk_set_is_running(set)))
        return pk_fail(PAPIKIT_EISRUN, "the set is running already");
    if (PK_UNLIKELY(!set->count)) {
        pk_set_release(set);
        return pk_fail(PAPIKIT_EINVAL, "the set has no events to count");
    }
    pk_set_zero(set);
    set->lost = set->in_gc = set->away = false;
    set->task = thread->task;
    set->short_turns = 0;
    if (PK_UNLIKELY(set->flags & PAPIKIT_SPLIT_GC))
        set->collections_began = set->collections_ended = pk_collections_elsewhere(thread);
    set->thread = thread;
    atomic_store_explicit(&set->owner, pk_self(), memory_order_release);
    status = pk_meter_start(thread, set);
    if (PK_UNLIKELY(status))
        pk_set_hand_back(set);
    return status;
}

static PK_COLD int32_t fail_stop(papikit_set handle) {
    pk_set *set;
    int32_t status = pk_set_claim(handle, &set);
    if (status)
        return status;
    pk_set_release(set);
    return pk_fail(PAPIKIT_ENOTRUN, "the set is not running");
}

PK_HOT int32_t papikit_set_stop(papikit_set handle, int64_t *counts, uint64_t length) {
    pk_set *set = pk_set_if_running_here(handle);
    if (PK_UNLIKELY(!set))
        return fail_stop(handle);
    if (PK_UNLIKELY(length < set->count && counts))
        return fail_buffer(set, counts, length);
    pk_thread *thread = set->thread;
    int32_t status = pk_meter_stop(thread, set);
    if (PK_UNLIKELY(set->flags & PAPIKIT_SPLIT_GC))
        set->collections_ended = pk_collections_elsewhere(thread);
    if (counts)
        copy_out(set, counts, READ_INT);
    pk_set_hand_back(set);
    pk_reap_orphans(thread);
    return PK_UNLIKELY(status) ? pk_fail_lost() : PAPIKIT_OK;
}

int32_t papikit_set_reset(papikit_set handle) {
    pk_set *set;
    int32_t status = pk_set_claim(handle, &set);
    if (status)
        return status;
    set->began_ns = papikit_real_ns();
    pk_restart_left_out(set);
    if (pk_set_is_running(set) && pk_meter_read(pk_this_thread(), set))
        status = pk_fail_lost();
    pk_set_zero(set);
    pk_set_release(set);
    return status;
}

int32_t papikit_set_size(papikit_set handle, uint64_t *size) {
    if (!size)
        return pk_null_argument();
    pk_set *set;
    int32_t status = pk_set_claim(handle, &set);
    if (status)
        return status;
    *size = set->count;
    pk_set_release(set);
    return PAPIKIT_OK;
}

int32_t papikit_set_value(papikit_set handle, uint64_t index, papikit_value *value) {
    pk_set *set;
    int32_t status = pk_set_claim(handle, &set);
    if (status)
        return status;
    if (index < set->count) {
        papikit_value counted = pk_set_value(set, index);
        pk_value found = pk_value_from(&counted, &set->members[index].counter.event->nature);
        if (found.whole_machine > 0)
            pk_doubt_brief_energy(&found, pk_set_elapsed(set));
        papikit_value ours = pk_public_value(&found);
        status = pk_struct_out(value, &ours, sizeof ours);
    } else {
        status = pk_past_end(index, set->count);
    }
    pk_set_release(set);
    return status;
}

int32_t papikit_set_elapsed_ns(papikit_set handle, int64_t *elapsed_ns) {
    if (!elapsed_ns)
        return pk_null_argument();
    pk_set *set;
    int32_t status = pk_set_claim(handle, &set);
    if (status)
        return status;
    *elapsed_ns = pk_set_elapsed(set);
    pk_set_release(set);
    return PAPIKIT_OK;
}

PK_AT_LOAD void register_set_code(void) {
    pk_register_hot_code((uintptr_t)papikit_set_start);
    pk_register_hot_code((uintptr_t)papikit_set_stop);
    pk_register_hot_code((uintptr_t)papikit_set_read);
    pk_register_hot_code((uintptr_t)papikit_set_accum);
}
