/* A set's counts as a result. */
#include "../result/notes.h"
#include "../result/units.h"
#include "count.h"
#include "simulator_troubles.h"

static void describe_set(pk_node *whole, const pk_set *set) {
    const char *reason_lost = NULL;
    pk_reserve_values(whole, set->count);
    for (size_t i = 0; i < set->count; i++) {
        papikit_value counted = pk_set_value(set, i);
        pk_value value = pk_value_from(&counted, &set->members[i].counter.event->nature);
        pk_split_value(whole, &value, set->members[i].parts);
        pk_doubt_brief_energy(&value, whole->elapsed_ns);
        pk_add_value(whole, &value);
        if (value.whole_machine > 0)
            pk_edit_facts(whole)->began_ns = set->began_ns;
        if (set->lost && set->members[i].slot >= 0)
            reason_lost = counted.reason;
    }
    if (set->target.pid)
        whole->pid = set->target.pid;
    if (set->target.descendants)
        pk_edit_facts(whole)->descendants = true;
    if (set->note)
        pk_add_note(whole, PK_NOTE_EVENTS_DROPPED, "%s", set->note);
    if (set->lost)
        pk_record_gap(whole,
                      (pk_gap){"reading", PK_TOUCHES_TOTALS, .reason = reason_lost, .count = 1});
    static const pk_out_of_scope_words words = {"other threads", "meanwhile", "the scope process",
                                                "the scope process, with descendants"};
    pk_note_left_out(whole, &set->left_out, whole->elapsed_ns, &words);
    pk_note_stolen_time(whole);
    pk_note_unsplit_collections(whole, pk_unsplit_collections(set));
    pk_add_losses(whole, pk_set_losses(set));
    pk_note_simulator_troubles(whole, pk_set_troubles(set));
}

int32_t papikit_set_result(papikit_set handle, papikit_result **result) {
    if (!result)
        return pk_null_argument();
    *result = NULL;
    pk_set *set;
    int32_t status = pk_set_claim(handle, &set);
    if (status)
        return status;
    if (pk_set_is_running(set))
        pk_meter_read(pk_this_thread(), set);
    int64_t elapsed_ns = pk_set_elapsed(set);
    if (pk_set_is_running(set) && (set->watch || !pk_is_single_threaded()))
        pk_update_left_out(set, elapsed_ns);
    pk_node *whole = pk_begin_result(set->target.scope);
    if (whole) {
        whole->elapsed_ns = elapsed_ns;
        describe_set(whole, set);
    }
    pk_set_release(set);
    return pk_finish_result(whole, result);
}
