/* At a clean exit, saves as JSON what should not stay a journal. No call depends on this. */
#include "region_outputs.h"
#include "regions.h"

#include <stdio.h>

static int32_t save_requested_file(papikit_result *result, const pk_exit_plan *plan) {
    if (!plan->earlier)
        return papikit_result_save(result, PAPIKIT_FORMAT_JSON, plan->file);
    papikit_result *parts[] = {plan->earlier, result}, *sum;
    int32_t status = pk_sum_regions(parts, PK_COUNT(parts), &sum);
    if (!status)
        status = papikit_result_save(sum, PAPIKIT_FORMAT_JSON, plan->file);
    papikit_result_free(sum);
    return status;
}

static int32_t save_as_planned(papikit_result *result, const pk_exit_plan *plan) {
    if (plan->in_spool)
        papikit_result_save(result, PAPIKIT_FORMAT_JSON, plan->in_spool);
    if (plan->file)
        return save_requested_file(result, plan);
    pk_add_own_rank(result);
    return plan->in_folder ? papikit_result_save(result, PAPIKIT_FORMAT_JSON, plan->in_folder)
                           : PAPIKIT_OK;
}

__attribute__((destructor)) static void save_regions_at_exit(void) {
    pk_calipers_thread_exits();
    pk_lock(PK_LOCK_REGIONS);
    pk_journal_facts(true);
    pk_exit_plan plan = pk_plan_exit();
    pk_unlock(PK_LOCK_REGIONS);
    if (!plan.file && !plan.in_folder && !plan.in_spool)
        return;
    papikit_result *result = NULL;
    int32_t status = pk_regions_at_exit(&result);
    if (!status)
        status = save_as_planned(result, &plan);
    /* There is no caller to tell, and the user did ask for the file. */
    if (status && (plan.file || plan.in_folder))
        fprintf(stderr, "papikit: PAPIKIT_OUTPUT: %s\n", papikit_error_message());
    papikit_result_free(result);
}
