/* The core's results. A Report.t pairs the block that frees a whole result with a pointer to one
 * of its parts, so that a region or a thread keeps its parent alive. */
#include "stubs.h"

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
    uint64_t parts = (1 + info.regions) * (1 + info.threads) + info.hotspots;
    uint64_t weight = 4096 * parts + (info.runs > 0 ? 8 * info.values * (uint64_t)info.runs : 0);
    value owner = caml_alloc_custom_mem(&owner_operations, sizeof(papikit_result *), weight);
    *owned_by(owner) = result;
    return report_for(owner, result);
}

/* ---- Contents -------------------------------------------------------------------------------- */

CAMLprim value papikit_ml_report_info(value report) {
    CAMLparam1(report);
    CAMLlocal1(record);
    papikit_result_info info = describe(result_of(report));
    record = caml_alloc_tuple(10);
    Store_field(record, 0, caml_copy_string(info.name));
    Store_field(record, 1, papikit_ml_tag_option(SCOPES, info.scope));
    Store_field(
        record, 2,
        papikit_ml_count_option(info.elapsed_ns < 0 ? PAPIKIT_NOT_COUNTED : info.elapsed_ns));
    const int64_t numbers[] = {info.calls, info.discarded, info.runs,        info.rank,
                               info.pid,   info.tid,       info.lost_samples};
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++)
        Store_field(record, 3 + i, papikit_ml_int_option(numbers[i]));
    CAMLreturn(record);
}

static value list_of(value (*item)(value report, uint64_t index), value report, uint64_t length) {
    CAMLparam1(report);
    CAMLlocal2(list, cell);
    list = Val_emptylist;
    while (length-- > 0) {
        cell = caml_alloc_tuple(2);
        Store_field(cell, 0, item(report, length));
        Store_field(cell, 1, list);
        list = cell;
    }
    CAMLreturn(list);
}

static value value_at(value report, uint64_t index) {
    CAMLparam1(report);
    papikit_value measured = {.size = sizeof measured};
    check(papikit_result_value(result_of(report), index, &measured), "Papi.Report.values");
    CAMLreturn(papikit_ml_copy_value(&measured));
}

static value metric_at(value report, uint64_t index) {
    CAMLparam1(report);
    CAMLlocal1(record);
    papikit_metric metric = {.size = sizeof metric};
    check(papikit_result_metric(result_of(report), index, &metric), "Papi.Report.metrics");
    record = caml_alloc_tuple(4);
    Store_field(record, 0, caml_copy_string(metric.name));
    Store_field(record, 1, caml_copy_double(metric.value));
    Store_field(record, 2, caml_copy_string(metric.unit));
    Store_field(record, 3, caml_copy_string(metric.event));
    CAMLreturn(record);
}

static value hotspot_at(value report, uint64_t index) {
    CAMLparam1(report);
    CAMLlocal1(record);
    papikit_hotspot hotspot = {.size = sizeof hotspot};
    check(papikit_result_hotspot(result_of(report), index, &hotspot), "Papi.Report.hotspots");
    record = caml_alloc_tuple(4);
    Store_field(record, 0, caml_copy_string(hotspot.function));
    Store_field(record, 1, caml_copy_string(hotspot.module));
    Store_field(record, 2, Val_long(hotspot.samples));
    Store_field(record, 3, caml_copy_double(hotspot.share));
    CAMLreturn(record);
}

static value region_at(value report, uint64_t index) {
    const papikit_result *region;
    check(papikit_result_region(result_of(report), index, &region), "Papi.Report.regions");
    return report_for(Field(report, 0), region);
}

static value thread_at(value report, uint64_t index) {
    const papikit_result *thread;
    check(papikit_result_thread(result_of(report), index, &thread), "Papi.Report.threads");
    return report_for(Field(report, 0), thread);
}

static value note_at(value report, uint64_t index) {
    const char *note;
    check(papikit_result_note(result_of(report), index, &note), "Papi.Report.notes");
    return caml_copy_string(note);
}

CAMLprim value papikit_ml_report_values(value report) {
    return list_of(value_at, report, describe(result_of(report)).values);
}

CAMLprim value papikit_ml_report_metrics(value report) {
    return list_of(metric_at, report, describe(result_of(report)).metrics);
}

CAMLprim value papikit_ml_report_hotspots(value report) {
    return list_of(hotspot_at, report, describe(result_of(report)).hotspots);
}

CAMLprim value papikit_ml_report_regions(value report) {
    return list_of(region_at, report, describe(result_of(report)).regions);
}

CAMLprim value papikit_ml_report_threads(value report) {
    return list_of(thread_at, report, describe(result_of(report)).threads);
}

CAMLprim value papikit_ml_report_notes(value report) {
    return list_of(note_at, report, describe(result_of(report)).notes);
}

/* ---- One event ------------------------------------------------------------------------------- */

static uint64_t find(value report, value event, const char *caller) {
    uint64_t index;
    check(papikit_result_find(result_of(report), c_string(event, caller), &index), caller);
    return index;
}

CAMLprim value papikit_ml_report_value(value caller, value report, value event) {
    return value_at(report, find(report, event, String_val(caller)));
}

static papikit_statistics statistics_at(value report, uint64_t index, const char *caller) {
    papikit_statistics statistics = {.size = sizeof statistics};
    check(papikit_result_statistics(result_of(report), index, &statistics), caller);
    return statistics;
}

CAMLprim value papikit_ml_report_statistics(value report, value event) {
    CAMLparam0();
    CAMLlocal1(record);
    const char *caller = "Papi.Report.statistics";
    papikit_statistics statistics = statistics_at(report, find(report, event, caller), caller);
    if (statistics.runs == 0)
        CAMLreturn(Val_none);
    record = caml_alloc_tuple(5);
    Store_field(record, 0, caml_copy_int64(statistics.min));
    Store_field(record, 1, caml_copy_int64(statistics.max));
    Store_field(record, 2, caml_copy_double(statistics.median));
    Store_field(record, 3, caml_copy_double(statistics.mean));
    Store_field(record, 4, papikit_ml_float_option(statistics.stddev));
    CAMLreturn(caml_alloc_some(record));
}

/* The counts as bytes, eight a run. */
CAMLprim value papikit_ml_report_samples(value report, value event) {
    CAMLparam1(report);
    const char *caller = "Papi.Report.samples";
    uint64_t index = find(report, event, caller);
    uint64_t runs = statistics_at(report, index, caller).runs;
    value counts = caml_alloc_string(runs * sizeof(int64_t));
    if (runs > 0)
        check(papikit_result_samples(result_of(report), index, (int64_t *)Op_val(counts), runs),
              caller);
    CAMLreturn(counts);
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
    int32_t number = papikit_ml_number(FORMATS, format);
    char *file = begin_file_access(path, caller);
    end_file_access(file, papikit_result_save(result, number, file), caller);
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
    int32_t status = papikit_result_merge(parts, count, papikit_ml_number(MERGES, how), &merged);
    caml_stat_free(parts);
    check(status, "Papi.Report.merge");
    return papikit_ml_own_result(merged);
}
