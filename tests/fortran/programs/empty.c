/* What empty.f90 prints for a later measurement, without the module. */
#include <papikit.h>
#include <stdio.h>

int main(void) {
    papikit_set set;
    papikit_result *result;
    const papikit_result *region;
    papikit_value value = {.size = sizeof value};
    int64_t count;
    int32_t failed =
        papikit_set_open("TOT_INS", NULL, &set) || papikit_regions_configure("TOT_INS", NULL);
    for (int pass = 0; pass < 2 && !failed; pass++) {
        papikit_set_start(set);
        failed = papikit_set_stop(set, &count, 1);
        papikit_region_begin("empty");
        papikit_region_end("empty");
        failed = failed || papikit_regions_result(1, &result);
    }
    if (failed || papikit_result_region(result, 0, &region) ||
        papikit_result_value(region, 0, &value))
        return 1;
    printf("%lld %lld\n", (long long)count, (long long)value.count);
}
