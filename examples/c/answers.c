/* Samples a function, then splits a job into regions. Both print with their derived metrics. */
#include <papikit.h>
#include <stdio.h>
#include <stdlib.h>

enum { COUNT = 100000 };

static int compare(const void *left, const void *right) {
    return *(const int *)left - *(const int *)right;
}

static void fill_and_sort(void *numbers) {
    papikit_region_begin("fill");
    for (int i = 0; i < COUNT; i++)
        ((int *)numbers)[i] = i * 7919 % 10007;
    papikit_region_end("fill");
    papikit_region_begin("sort");
    qsort(numbers, COUNT, sizeof(int), compare);
    papikit_region_end("sort");
}

static void require(int32_t status) {
    if (status != PAPIKIT_OK) {
        fprintf(stderr, "%s\n", papikit_error_message());
        exit(1);
    }
}

static void print_and_free(papikit_result *result) {
    char text[8192];
    require(papikit_result_format(result, PAPIKIT_FORMAT_TEXT, papikit_style_for(1), text,
                                  sizeof text, NULL));
    puts(text);
    papikit_result_free(result);
}

int main(void) {
    static int numbers[COUNT];
    papikit_result *result;
    papikit_sampling sampling = {.size = sizeof sampling, .runs = 20, .warmup = 1};
    require(papikit_sample(fill_and_sort, numbers, NULL, NULL, &sampling, &result));
    print_and_free(result);
    require(papikit_regions_result(0, &result));
    print_and_free(result);
    return 0;
}
