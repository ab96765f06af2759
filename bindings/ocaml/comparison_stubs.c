/* Comparisons of two results. */
#include "structs.h"

static papikit_comparison **comparison_of(value comparison) {
    return Data_custom_val(comparison);
}

static void free_comparison(value comparison) {
    papikit_comparison_free(*comparison_of(comparison));
}

static struct custom_operations comparison_operations = {
    .identifier = "papikit.comparison",
    .finalize = free_comparison,
};

static uint64_t count_changes(const papikit_comparison *comparison) {
    uint64_t changes, failures;
    check(papikit_comparison_size(comparison, &changes, &failures), "Papi.Comparison");
    return changes;
}

CAMLprim value papikit_ml_compare(value how, value before, value after) {
    const char *caller = "Papi.Comparison.make";
    papikit_compare_options options = compare_options_of_record(how, caller);
    papikit_comparison *made;
    check(papikit_compare(result_of(before), result_of(after), &options, &made), caller);
    value comparison = caml_alloc_custom_mem(&comparison_operations, sizeof(papikit_comparison *),
                                             1024 * (1 + count_changes(made)));
    *comparison_of(comparison) = made;
    return comparison;
}

CAMLprim value papikit_ml_comparison_changes(value comparison) {
    CAMLparam1(comparison);
    CAMLlocal1(changes);
    uint64_t count = count_changes(*comparison_of(comparison));
    changes = caml_alloc(count, 0);
    for (uint64_t i = 0; i < count; i++) {
        papikit_change change = {.size = sizeof change};
        check(papikit_comparison_change(*comparison_of(comparison), i, &change),
              "Papi.Comparison.changes");
        Store_field(changes, i, record_of_change(&change));
    }
    CAMLreturn(changes);
}

static int32_t write_comparison(const text_request *request, char *buffer, uint64_t capacity,
                                uint64_t *length) {
    return papikit_comparison_format(request->subject, request->format, request->style, buffer,
                                     capacity, length);
}

CAMLprim value papikit_ml_comparison_format(value format, value color, value comparison) {
    CAMLparam1(comparison);
    text_request request = text_request_for(*comparison_of(comparison), format, color);
    CAMLreturn(papikit_ml_text(write_comparison, &request, "Papi.Comparison.to_string"));
}

CAMLprim value papikit_ml_comparison_save(value format, value comparison, value path) {
    CAMLparam1(comparison);
    const char *caller = "Papi.Comparison.save";
    const papikit_comparison *saved = *comparison_of(comparison);
    char *file = begin_file_access(path, caller);
    end_file_access(file, papikit_comparison_save(saved, Int_val(format), file), caller);
    CAMLreturn(Val_unit);
}
