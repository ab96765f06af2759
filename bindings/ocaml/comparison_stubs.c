/* Comparisons of two results. */
#include "stubs.h"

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

CAMLprim value papikit_ml_compare(value confidence, value limits, value before, value after) {
    const char *caller = "Papi.Comparison.make";
    papikit_compare_options options = {
        .size = sizeof options,
        .confidence = Is_some(confidence) ? Double_val(Some_val(confidence)) : 0,
        .fail_over = caml_string_length(limits) ? c_string(limits, caller) : NULL,
    };
    papikit_comparison *made;
    check(papikit_compare(result_of(before), result_of(after), &options, &made), caller);
    value comparison = caml_alloc_custom_mem(&comparison_operations, sizeof(papikit_comparison *),
                                             1024 * (1 + count_changes(made)));
    *comparison_of(comparison) = made;
    return comparison;
}

static value copy_change(const papikit_change *change) {
    CAMLparam0();
    CAMLlocal1(record);
    record = caml_alloc_tuple(10);
    Store_field(record, 0, caml_copy_string(change->region));
    Store_field(record, 1, caml_copy_string(change->event));
    Store_field(record, 2, caml_copy_string(change->statement));
    Store_field(record, 3, Val_bool(change->failed));
    const double numbers[] = {change->before, change->after, change->percent,
                              change->low,    change->high,  change->limit};
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++)
        Store_field(record, 4 + i, papikit_ml_float_option(numbers[i]));
    CAMLreturn(record);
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
        Store_field(changes, i, copy_change(&change));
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
    int32_t number = papikit_ml_number(FORMATS, format);
    char *file = begin_file_access(path, caller);
    end_file_access(file, papikit_comparison_save(saved, number, file), caller);
    CAMLreturn(Val_unit);
}
