/* At a clean exit, saves as JSON what should not stay a journal. No call depends on this. */
#include "../base/large_stack.h"
#include "../os/signals.h"
#include "outputs.h"
#include "regions.h"

#include <stdio.h>

static int32_t add_earlier_regions(const pk_exit_plan *plan, papikit_result **result) {
    papikit_result *parts[] = {plan->earlier, *result};
    if (!plan->earlier)
        return PAPIKIT_OK;
    *result = NULL;
    int32_t status = pk_sum_regions(parts, 2, result);
    papikit_result_free(parts[1]);
    return status;
}

static int32_t save_for_user(papikit_result **result, const pk_exit_plan *plan) {
    int32_t status = add_earlier_regions(plan, result);
    if (status)
        return status;
    pk_add_own_rank(*result);
    pk_add_gaps_of_header(*result, &plan->header);
    if (plan->owned_name)
        pk_add_gap_of_descendants(*result, plan->owned_name, plan->header.loaded_ns);
    status = pk_finish_result(*result, result);
    if (status)
        return status;
    return papikit_result_save(*result, PAPIKIT_FORMAT_JSON,
                               plan->file ? plan->file : plan->in_folder);
}

static void save_as_planned(const pk_exit_plan *plan) {
    bool for_user = plan->file || plan->in_folder;
    if (!for_user && !plan->in_run_folder)
        return;
    PK_MUTE_SIGNAL(SIGXFSZ);
    PK_MUTE_SIGNAL(SIGPIPE);
    papikit_result *result = NULL;
    int32_t status = pk_regions_at_exit(&result);
    if (!status && plan->in_run_folder)
        papikit_result_save(result, PAPIKIT_FORMAT_JSON, plan->in_run_folder);
    if (!status && for_user)
        status = save_for_user(&result, plan);
    /* There is no caller to tell, and the user did ask for the file. */
    if (status && for_user)
        fprintf(stderr, "papikit: PAPIKIT_OUTPUT: %s\n", papikit_error_message());
    papikit_result_free(result);
}

__attribute__((destructor)) static void save_regions_at_exit(void) {
    PK_NEED_LARGE_STACK_VOID(save_regions_at_exit);
    pk_calipers_thread_exits();
    pk_lock(PK_LOCK_REGIONS);
    pk_journal_work_left_out();
    pk_exit_plan plan = pk_plan_exit();
    pk_unlock(PK_LOCK_REGIONS);
    save_as_planned(&plan);
}
