/* Notes' kinds and figures, through the public calls. */
#include "check.h"

static papikit_result *plain_result(void) {
    papikit_result *result;
    OK(papikit_set_result(open_set("PAGE_FAULTS"), &result));
    EQUAL(info_of(result).notes, 0);
    return result;
}

static void check_note(const papikit_result *result, uint64_t index, const char *kind,
                       const char *text) {
    const char *found;
    OK(papikit_result_note_kind(result, index, &found));
    CHECK(strcmp(found, kind) == 0);
    OK(papikit_result_note(result, index, &found));
    CHECK(strcmp(found, text) == 0);
}

static int64_t figure_of(const papikit_result *result, uint64_t index, const char *name) {
    int64_t figure = 0;
    OK(papikit_result_note_figure(result, index, name, &figure));
    return figure;
}

TEST(added_notes_keep_their_kinds_and_figures_when_saved) {
    papikit_result *results[2] = {plain_result()};
    char kind[] = "lazy-result";
    OK(papikit_result_add_note(results[0], kind, "100%s of it is lazy"));
    kind[0] = 'x'; /* The result has its own copy. */
    OK(papikit_result_add_figure(results[0], "items", 1));
    OK(papikit_result_add_figure(results[0], "items", INT64_MAX));
    OK(papikit_result_add_note(results[0], "of-a-new-language", "another"));
    OK(papikit_result_add_figure(results[0], "depth", -3));
    OK(papikit_result_save(results[0], PAPIKIT_FORMAT_JSON, "noted.json"));
    OK(papikit_result_load("noted.json", &results[1]));
    for (size_t i = 0; i < 2; i++) {
        EQUAL(info_of(results[i]).notes, 2);
        check_note(results[i], 0, "lazy-result", "100%s of it is lazy");
        check_note(results[i], 1, "of-a-new-language", "another");
        EQUAL(figure_of(results[i], 0, "items"), INT64_MAX);
        EQUAL(figure_of(results[i], 1, "depth"), -3);
        EQUAL(figure_of(results[i], 1, "items"), PAPIKIT_NOT_COUNTED);
        papikit_result_free(results[i]);
    }
}

TEST(a_bad_note_is_refused_and_changes_nothing) {
    papikit_result *result = plain_result();
    const char *kind;
    int64_t figure;
    EQUAL(papikit_result_add_figure(result, "items", 1), PAPIKIT_EORDER);
    EQUAL(papikit_result_add_note(result, "", "text"), PAPIKIT_EINVAL);
    EQUAL(papikit_result_add_note(result, "gap", "text"), PAPIKIT_EINVAL);
    EQUAL(papikit_result_add_note(result, NULL, "text"), PAPIKIT_EINVAL);
    EQUAL(papikit_result_add_note(result, "kind", NULL), PAPIKIT_EINVAL);
    EQUAL(papikit_result_note_kind(result, 0, &kind), PAPIKIT_EINVAL);
    EQUAL(info_of(result).notes, 0);
    OK(papikit_result_add_note(result, "kind", "text"));
    EQUAL(papikit_result_add_figure(result, "items", PAPIKIT_NOT_COUNTED), PAPIKIT_EINVAL);
    EQUAL(papikit_result_add_figure(result, NULL, 1), PAPIKIT_EINVAL);
    EQUAL(papikit_result_note_figure(result, 1, "items", &figure), PAPIKIT_EINVAL);
    EQUAL(papikit_result_note_figure(result, 0, NULL, &figure), PAPIKIT_EINVAL);
    EQUAL(papikit_result_note_kind(result, 0, NULL), PAPIKIT_EINVAL);
    EQUAL(figure_of(result, 0, "items"), PAPIKIT_NOT_COUNTED);
    papikit_result_free(result);
}

TEST(the_regions_keep_a_bindings_note_once_until_they_are_reset) {
    papikit_result *result;
    EQUAL(papikit_regions_add_note("gap", "text"), PAPIKIT_EINVAL);
    EQUAL(papikit_regions_add_note("", "text"), PAPIKIT_EINVAL);
    EQUAL(papikit_regions_add_note("compiler", NULL), PAPIKIT_EINVAL);
    OK(papikit_regions_configure("PAGE_FAULTS", NULL));
    for (int i = 0; i < 100; i++)
        OK(papikit_regions_add_note("compiler", "100%s\tcompiled"));
    OK(papikit_regions_result(1, &result));
    EQUAL(info_of(result).notes, 1);
    check_note(result, 0, "compiler", "100%s\tcompiled");
    papikit_result_free(result);
    OK(papikit_regions_result(0, &result));
    EQUAL(info_of(result).notes, 0);
    papikit_result_free(result);
}
