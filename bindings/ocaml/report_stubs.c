/* The core's results. A Report.t pairs the block that frees a whole result with a pointer to one
 * of its parts, so that a region or a thread keeps its parent alive. */
#include "structs.h"

static papikit_result **owned_by(value owner) {
    return Data_custom_val(owner);
}

static void free_result(value owner) {
    papikit_result_free(*owned_by(owner));
}

static struct custom_operations owner_operations = {
    .identifier = "papikit.report",
    .finalize = free_result,
};

static value report_for(value owner, const papikit_result *part) {
    CAMLparam1(owner);
    CAMLlocal1(report);
    report = caml_alloc_tuple(2);
    Store_field(report, 0, owner);
    Store_field(report, 1, caml_copy_nativeint((intnat)part));
    CAMLreturn(report);
}

static papikit_result_info describe(const papikit_result *result) {
    papikit_result_info info = {.size = sizeof info};
    check(papikit_result_describe(result, &info), "Papi.Report");
    return info;
}

value papikit_ml_own_result(papikit_result *result) {
    /* Roughly its bytes, so that the collector frees large results sooner. */
    papikit_result_info info = describe(result);
    uint64_t parts = (1 + info.regions) * (1 + info.threads) + info.functions / 8 + info.hotspots;
    uint64_t weight = 4096 * parts + (info.runs > 0 ? 8 * info.values * (uint64_t)info.runs : 0);
    value owner = caml_alloc_custom_mem(&owner_operations, sizeof(papikit_result *), weight);
    *owned_by(owner) = result;
    return report_for(owner, result);
}

/* ---- Contents -------------------------------------------------------------------------------- */

CAMLprim value papikit_ml_report_describe(value report) {
    CAMLparam1(report);
    papikit_result_info info = describe(result_of(report));
    CAMLreturn(record_of_result_info(&info));
}

/* Defines papikit_ml_report_ITEM, which gives the papikit_TYPE at an index of one of the lists. */
#define ITEM_STUB(item, type)                                                                      \
    CAMLprim value papikit_ml_report_##item(value report, value index) {                           \
        CAMLparam1(report);                                                                        \
        papikit_##type found = {.size = sizeof found};                                             \
        check(papikit_result_##item(result_of(report), (uint64_t)Long_val(index), &found),         \
              "Papi.Report");                                                                      \
        CAMLreturn(record_of_##type(&found));                                                      \
    }

ITEM_STUB(value, value)
ITEM_STUB(statistics, statistics)
ITEM_STUB(metric, metric)
ITEM_STUB(hotspot, hotspot)
ITEM_STUB(function, function)
ITEM_STUB(line, line)
ITEM_STUB(gap, gap)
ITEM_STUB(environment, setting)

/* Likewise for an item that is itself a report. */
#define PART_STUB(item)                                                                            \
    CAMLprim value papikit_ml_report_##item(value report, value index) {                           \
        const papikit_result *part;                                                                \
        check(papikit_result_##item(result_of(report), (uint64_t)Long_val(index), &part),          \
              "Papi.Report." #item "s");                                                           \
        return report_for(Field(report, 0), part);                                                 \
    }

PART_STUB(region)
PART_STUB(thread)
PART_STUB(interval)

CAMLprim value papikit_ml_report_note(value report, value index) {
    CAMLparam1(report);
    const char *note;
    check(papikit_result_note(result_of(report), (uint64_t)Long_val(index), &note),
          "Papi.Report.notes");
    CAMLreturn(caml_copy_string(note));
}

CAMLprim value papikit_ml_report_note_kind(value report, value index) {
    CAMLparam1(report);
    const char *kind;
    check(papikit_result_note_kind(result_of(report), (uint64_t)Long_val(index), &kind),
          "Papi.Report.typed_notes");
    CAMLreturn(caml_copy_string(kind));
}

CAMLprim value papikit_ml_report_figure_name(value report, value index, value position) {
    CAMLparam1(report);
    const char *name;
    check(papikit_result_note_figure_name(result_of(report), (uint64_t)Long_val(index),
                                          (uint64_t)Long_val(position), &name),
          "Papi.Report.typed_notes");
    CAMLreturn(caml_copy_string(name));
}

CAMLprim value papikit_ml_report_figure(value report, value index, value name) {
    int64_t figure;
    check(papikit_result_note_figure(result_of(report), (uint64_t)Long_val(index), String_val(name),
                                     &figure),
          "Papi.Report.typed_notes");
    return caml_copy_int64(figure);
}

CAMLprim value papikit_ml_report_rows(value report) {
    CAMLparam1(report);
    CAMLlocal2(array, record);
    papikit_rows *rows;
    uint64_t count;
    int32_t status = papikit_result_rows(result_of(report), &rows, &count);
    check(status, "Papi.Report.rows");
    array = caml_alloc(count, 0);
    for (uint64_t i = 0; i < count; i++) {
        papikit_row row = {.size = sizeof row};
        status = papikit_rows_next(rows, &row);
        if (status != PAPIKIT_OK)
            break;
        record = record_of_row(&row);
        Store_field(array, i, record);
    }
    papikit_rows_free(rows);
    check(status, "Papi.Report.rows");
    CAMLreturn(array);
}

CAMLprim value papikit_ml_report_find(value caller, value report, value event) {
    const char *name = String_val(caller);
    uint64_t index;
    check(papikit_result_find(result_of(report), c_string(event, name), &index), name);
    return Val_long(index);
}

/* Fills `counts` with eight bytes a run. */
CAMLprim value papikit_ml_report_samples(value report, value index, value counts) {
    check(papikit_result_samples(result_of(report), (uint64_t)Long_val(index),
                                 (int64_t *)Op_val(counts),
                                 caml_string_length(counts) / sizeof(int64_t)),
          "Papi.Report.samples");
    return Val_unit;
}

/* ---- Text and files -------------------------------------------------------------------------- */

static int32_t write_result(const text_request *request, char *buffer, uint64_t capacity,
                            uint64_t *length) {
    return papikit_result_format(request->subject, request->format, request->style, buffer,
                                 capacity, length);
}

CAMLprim value papikit_ml_report_format(value format, value color, value report) {
    CAMLparam1(report);
    text_request request = text_request_for(result_of(report), format, color);
    CAMLreturn(papikit_ml_text(write_result, &request, "Papi.Report.to_string"));
}

CAMLprim value papikit_ml_report_save(value format, value report, value path) {
    CAMLparam1(report);
    const char *caller = "Papi.Report.save";
    const papikit_result *result = result_of(report);
    char *file = begin_file_access(path, caller);
    end_file_access(file, papikit_result_save(result, Int_val(format), file), caller);
    CAMLreturn(Val_unit);
}

CAMLprim value papikit_ml_report_load(value path) {
    const char *caller = "Papi.Report.load";
    papikit_result *result;
    char *file = begin_file_access(path, caller);
    end_file_access(file, papikit_result_load(file, &result), caller);
    return papikit_ml_own_result(result);
}

CAMLprim value papikit_ml_report_of_json(value json) {
    papikit_result *result;
    check(papikit_result_parse(String_val(json), caml_string_length(json), &result),
          "Papi.Report.of_json");
    return papikit_ml_own_result(result);
}

CAMLprim value papikit_ml_report_merge(value how, value reports) {
    mlsize_t count = Wosize_val(reports);
    const papikit_result **parts = caml_stat_alloc((count + 1) * sizeof(papikit_result *));
    for (mlsize_t i = 0; i < count; i++)
        parts[i] = result_of(Field(reports, i));
    papikit_result *merged;
    int32_t status = papikit_result_merge(parts, count, Int_val(how), &merged);
    caml_stat_free(parts);
    check(status, "Papi.Report.merge");
    return papikit_ml_own_result(merged);
}
