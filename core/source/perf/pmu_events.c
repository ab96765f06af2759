/* Events written as PMU/TERMS/, such as msr/tsc/ and cpu/event=0xc0,umask=0/. A PMU's `format`
 * folder says which bits each field takes, and its `events` folder gives terms a name. */
#include "pmu.h"

#include <errno.h>
#include <locale.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <unistd.h>

typedef struct term_reader {
    const char *name; /* of the whole event */
    const char *pmu;
    pk_path folder;
    struct pk_term term;
    pk_event *event;
    int64_t weight;
    uint64_t unset[3]; /* the bits of fields that a named event leaves to the user */
    pk_file_name unset_field;
} term_reader;

static int32_t fail_term(const term_reader *self, int32_t status, pk_span term, const char *why) {
    char text[PK_MAX_EVENT_NAME + 1];
    snprintf(text, sizeof text, "%.*s", (int)term.length, term.start);
    return pk_fail(status, "%s: \"%s\" %s", self->name, pk_shown(text).text, why);
}

static bool read_term_value(pk_span text, int base, uint64_t *value) {
    if (!text.length || *text.start == '-')
        return false;
    bool is_hex = text.length > 2 && strncasecmp(text.start, "0x", 2) == 0;
    char *end;
    errno = 0;
    *value = strtoull(text.start, &end, is_hex ? 16 : base);
    return !errno && end == text.start + text.length;
}

/* The format of a field, such as "config:0-7,32-35". */
static bool read_format(const term_reader *self, pk_span field, char *format, size_t capacity) {
    pk_path formats = pk_path_of(self->folder.text, "format");
    pk_file_name file;
    if (pk_find_in_folder(formats.text, field, &file))
        return pk_read_below(formats.text, file.text, format, capacity);
    static const char *const words[] = {"config", "config1", "config2"};
    for (size_t i = 0; i < PK_COUNT(words); i++)
        if (pk_span_is(field, words[i]))
            return snprintf(format, capacity, "%s:0-63", words[i]) > 0;
    return false;
}

static int32_t set_field(term_reader *self, pk_span field, const char *format, pk_span given) {
    bool is_left_open = pk_span_is(given, "?");
    uint64_t value = 0;
    if (!is_left_open && !read_term_value(given, 10, &value))
        return fail_term(self, PAPIKIT_EATTR, given, "is not a number, such as 12 or 0xc0");
    const char *ranges = strchrnul(format, ':');
    size_t word = ranges - format == 7 ? (size_t)(ranges[-1] - '0') : 0;
    if (!*ranges++ || word >= PK_COUNT(self->unset))
        return fail_term(self, PAPIKIT_EATTR, field, "is a field that papikit cannot set");
    uint64_t *words[] = {&self->term.config, &self->term.config1, &self->term.config2}, mask = 0;
    for (unsigned long bit, last; pk_next_range(&ranges, &bit, &last);) {
        for (; bit <= last && bit < 64; bit++, value >>= 1) {
            mask |= UINT64_C(1) << bit;
            *words[word] = (*words[word] & ~(UINT64_C(1) << bit)) | (value & 1) << bit;
        }
    }
    if (value)
        return fail_term(self, PAPIKIT_EATTR, given, "is too large for its field");
    self->unset[word] = is_left_open ? self->unset[word] | mask : self->unset[word] & ~mask;
    if (is_left_open)
        snprintf(self->unset_field.text, sizeof self->unset_field.text, "%.*s", (int)field.length,
                 field.start);
    return PAPIKIT_OK;
}

/* Reads a file such as energy-pkg.unit. */
static bool read_property(const char *events, const char *name, const char *property, char *text,
                          size_t capacity) {
    char file[sizeof(pk_file_name) + 16];
    snprintf(file, sizeof file, "%s.%s", name, property);
    return pk_read_below(events, file, text, capacity);
}

static int32_t read_properties(term_reader *self, const char *events, const char *name) {
    pk_event *event = self->event;
    char text[128];
    if (read_property(events, name, "unit", text, sizeof text))
        event->nature.unit = pk_lasting("%.*s", PK_MAX_UNIT, pk_shown(text).text);
    if (read_property(events, name, "snapshot", text, sizeof text))
        event->nature.is_level = *text == '1';
    if (!read_property(events, name, "scale", text, sizeof text))
        return PAPIKIT_OK;
    locale_t plain = newlocale(LC_NUMERIC_MASK, "C", (locale_t)0);
    if (!plain)
        return pk_out_of_memory();
    double scale = strtod_l(text, NULL, plain);
    freelocale(plain);
    if (!(scale > 0x1p-200 && scale < 0x1p200))
        return pk_fail(PAPIKIT_ESYS, "%s/%s.scale is not a positive number", events, name);
    /* A whole multiple, as for Intel's pipeline slots, is still a count. */
    if (scale == floor(scale) && scale < 0x1p20)
        self->weight = (int64_t)scale;
    else
        event->nature.scale = scale;
    return PAPIKIT_OK;
}

static int32_t apply_terms(term_reader *self, const char *terms, bool may_name_events);

/* A term that is no field: one of the PMU's events, a generic event, or a raw code. */
static int32_t apply_event_name(term_reader *self, pk_span name, bool *found) {
    pk_path events = pk_path_of(self->folder.text, "events");
    pk_file_name file;
    char terms[512];
    *found = true;
    if (pk_find_in_folder(events.text, name, &file) && !strchr(file.text, '.') &&
        pk_read_below(events.text, file.text, terms, sizeof terms)) {
        int32_t status = read_properties(self, events.text, file.text);
        return status ? status : apply_terms(self, terms, false);
    }
    const pk_event *generic = pk_generic_called(name);
    if (generic && generic->type != PERF_TYPE_SOFTWARE && pk_is_core_type(self->term.type)) {
        self->term = (struct pk_term){.type = generic->type, .config = generic->config};
        return PAPIKIT_OK;
    }
    *found = pk_read_raw_code(name, &self->term.config);
    return PAPIKIT_OK;
}

static int32_t apply_term(term_reader *self, pk_span term, bool may_name_events) {
    const char *equals = memchr(term.start, '=', term.length), *end = term.start + term.length;
    pk_span field = equals ? pk_trim(term.start, (size_t)(equals - term.start)) : term;
    pk_span value = equals ? pk_trim(equals + 1, (size_t)(end - equals - 1)) : (pk_span){"1", 1};
    if (pk_span_is(field, "ldlat"))
        return fail_term(self, PAPIKIT_EATTR, field,
                         "works only in precise sampling, so it would read 0");
    char format[128];
    if (read_format(self, field, format, sizeof format))
        return set_field(self, field, format, value);
    if (pk_span_is(field, "period") || pk_span_is(field, "freq")) {
        if (!may_name_events)
            return PAPIKIT_OK; /* The PMU's own hint for sampling. */
        return fail_term(self, PAPIKIT_EATTR, field, "is for sampling: use hotspots to sample");
    }
    bool found = false;
    int32_t status = !equals && may_name_events ? apply_event_name(self, term, &found) : PAPIKIT_OK;
    if (found)
        return status;
    char why[sizeof(pk_path) + 256];
    snprintf(why, sizeof why,
             "is neither an event in `papikit list %.63s/` nor a field in %s/format", self->pmu,
             self->folder.text);
    return fail_term(self, PAPIKIT_ENOEVNT, field, why);
}

static int32_t apply_terms(term_reader *self, const char *terms, bool may_name_events) {
    for (pk_span term; pk_next_item(&terms, &term);) {
        int32_t status = apply_term(self, term, may_name_events);
        if (status)
            return status;
    }
    return PAPIKIT_OK;
}

typedef struct box_search {
    const char *name, *terms;
    pk_event *event;
    pk_pmu_event *found;
} box_search;

static bool has_cpumask(const char *pmu) {
    return access(pk_path_of(pk_path_of(PK_PMU_FOLDER, pmu).text, "cpumask").text, F_OK) == 0;
}

static int32_t read_box(const box_search *search, const char *pmu, struct pk_box *box) {
    term_reader reader = {search->name, pmu, pk_path_of(PK_PMU_FOLDER, pmu), .event = search->event,
                          .weight = 1};
    char type[32];
    if (!pk_read_below(reader.folder.text, "type", type, sizeof type))
        return pk_fail(PAPIKIT_ESYS, "%s/type cannot be read", reader.folder.text);
    reader.term.type = (uint32_t)strtoul(type, NULL, 10);
    int32_t status = apply_terms(&reader, search->terms, true);
    if (status)
        return status;
    if (reader.unset[0] | reader.unset[1] | reader.unset[2])
        return pk_fail(PAPIKIT_EATTR, "%s needs a value after its name: add ,%s=NUMBER",
                       search->name, pk_shown(reader.unset_field.text).text);
    box->term = reader.term;
    box->term.weight = reader.weight;
    snprintf(box->pmu, sizeof box->pmu, "%.63s", pmu);
    search->event->nature.whole_machine |= has_cpumask(pmu);
    return PAPIKIT_OK;
}

static int32_t add_box(box_search *search, const char *pmu) {
    size_t count = search->found ? search->found->count : 0;
    pk_pmu_event *found =
        realloc(search->found, sizeof *found + (count + 1) * sizeof *found->boxes);
    if (!found)
        return pk_out_of_memory();
    search->found = found;
    found->count = count + 1;
    return read_box(search, pmu, &found->boxes[count]);
}

/* As in perf, uncore_imc and imc both stand for uncore_imc_0, uncore_imc_1 and so on. */
static bool is_box_of(pk_span wanted, const char *pmu) {
    const char *rest = pmu;
    if (strncasecmp(rest, wanted.start, wanted.length) != 0 && strncmp(rest, "uncore_", 7) == 0)
        rest += 7;
    if (strncasecmp(rest, wanted.start, wanted.length) != 0)
        return false;
    rest += wanted.length;
    rest += *rest == '_';
    return !rest[strspn(rest, "0123456789")] && has_cpumask(pmu);
}

static int32_t add_boxes(box_search *search, pk_span wanted) {
    pk_file_name exact;
    if (pk_find_in_folder(PK_PMU_FOLDER, wanted, &exact))
        return add_box(search, exact.text);
    int32_t status = PAPIKIT_OK;
    for (pk_folder pmu = pk_open_folder(PK_PMU_FOLDER); pk_next_name(&pmu);)
        if (!status && is_box_of(wanted, pmu.name))
            status = add_box(search, pmu.name);
    return status;
}

static int32_t fail_no_pmu(const char *name, pk_span pmu) {
    pk_text names = {0};
    for (pk_folder each = pk_open_folder(PK_PMU_FOLDER); pk_next_name(&each);)
        pk_text_printf(&names, "%s%s", names.length ? ", " : "", each.name);
    int32_t status =
        pk_fail(PAPIKIT_ENOEVNT, "%s: this machine has no PMU called \"%.*s\"; it has %s", name,
                (int)pmu.length, pmu.start,
                names.bytes && !names.failed ? pk_shown(names.bytes).text : "none");
    free(names.bytes);
    return status;
}

int32_t pk_find_pmu_event(const char *name, pk_event *event) {
    const char *opening = strchr(name, '/'), *closing = strchr(opening + 1, '/');
    char terms[PK_MAX_EVENT_NAME + 1] = "";
    if (closing)
        memcpy(terms, opening + 1, (size_t)(closing - opening - 1));
    if (!closing || closing[1] || !terms[strspn(terms, ", ")])
        return pk_fail(PAPIKIT_ENOEVNT,
                       "no event is called \"%s\"; write PMU/EVENT/ or PMU/FIELD=NUMBER,.../, and "
                       "after it only u or k",
                       name);
    *event = (pk_event){.family = PK_PMU_EVENT};
    pk_span pmu = pk_trim(name, (size_t)(opening - name));
    box_search search = {name, terms, event, NULL};
    int32_t status = add_boxes(&search, pmu);
    if (status) {
        free(search.found);
        return status;
    }
    if (!search.found)
        return fail_no_pmu(name, pmu);
    event->of_pmu = search.found;
    event->type = search.found->boxes[0].term.type;
    event->config = search.found->boxes[0].term.config;
    const char *unit = event->nature.unit;
    event->description = pk_lasting("An event of the PMU %.*s%s%s%s", (int)pmu.length, pmu.start,
                                    unit ? ", in " : "", unit ? unit : "",
                                    event->nature.whole_machine ? ", for the whole machine" : "");
    return PAPIKIT_OK;
}

void pk_list_pmu_events(pk_text *names) {
    for (pk_folder pmu = pk_open_folder(PK_PMU_FOLDER); pk_next_name(&pmu);) {
        pk_path events = pk_path_of(pk_path_of(PK_PMU_FOLDER, pmu.name).text, "events");
        for (pk_folder event = pk_open_folder(events.text); pk_next_name(&event);)
            if (!strchr(event.name, '.'))
                pk_text_printf(names, "%s/%s/\n", pmu.name, event.name);
    }
}
