/* Comparisons of two results, and of one with its baseline. */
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

static papikit_comparison_info describe(const papikit_comparison *comparison) {
    papikit_comparison_info info = {.size = sizeof info};
    check(papikit_comparison_describe(comparison, &info), "Papi.Comparison");
    return info;
}

CAMLprim value papikit_ml_compare(value caller, value how, value before, value after) {
    const char *name = String_val(caller);
    papikit_compare_options options = compare_options_of_record(how, name);
    papikit_comparison *made;
    check(papikit_compare(result_of(before), result_of(after), &options, &made), name);
    value comparison = caml_alloc_custom_mem(&comparison_operations, sizeof(papikit_comparison *),
                                             1024 * (1 + describe(made).changes));
    *comparison_of(comparison) = made;
    return comparison;
}

CAMLprim value papikit_ml_comparison_describe(value comparison) {
    papikit_comparison_info info = describe(*comparison_of(comparison));
    return record_of_comparison_info(&info);
}

CAMLprim value papikit_ml_comparison_change(value comparison, value index) {
    CAMLparam1(comparison);
    papikit_change change = {.size = sizeof change};
    check(papikit_comparison_change(*comparison_of(comparison), (uint64_t)Long_val(index), &change),
          "Papi.Comparison.changes");
    CAMLreturn(record_of_change(&change));
}

CAMLprim value papikit_ml_comparison_note(value comparison, value index) {
    CAMLparam1(comparison);
    const char *note;
    check(papikit_comparison_note(*comparison_of(comparison), (uint64_t)Long_val(index), &note),
          "Papi.Comparison.notes");
    CAMLreturn(caml_copy_string(note));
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

CAMLprim value papikit_ml_baseline_check(value caller, value name, value how, value report) {
    CAMLparam1(report);
    CAMLlocal1(described);
    const char *blamed = String_val(caller);
    papikit_baseline_options options = baseline_options_of_record(how, blamed);
    papikit_verdict *verdict;
    check(
        papikit_baseline_check(c_string(name, blamed), result_of(report), NULL, &options, &verdict),
        blamed);
    papikit_verdict_info info = {.size = sizeof info};
    papikit_verdict_describe(verdict, &info);
    described = record_of_verdict_info(&info);
    papikit_verdict_free(verdict);
    CAMLreturn(described);
}
