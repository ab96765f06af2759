/* Turning libpapi's definition of an event into kernel events. */
#include "libpapi.h"

#include <ctype.h>
#include <dlfcn.h>
#include <math.h>
#include <stdlib.h>

/* libpapi keeps an event's encoding to itself, so we ask the libpfm that it has loaded. */
static bool encode_native(const char *name, struct pk_term *term) {
    enum { PFM_USER_MODE = 8, PFM_OS_PERF_EVENT = 1 };
    union {
        struct perf_event_attr attributes;
        char room_for_a_later_kernel[512];
    } encoded = {.room_for_a_later_kernel = {0}};
    struct {
        struct perf_event_attr *attributes;
        char **full_name;
        size_t size;
        int index, cpu, flags, padding;
    } request = {.attributes = &encoded.attributes, .size = sizeof request};
    int (*encode)(const char *, int, int, void *);
    *(void **)&encode = dlsym(RTLD_DEFAULT, "pfm_get_os_event_encoding");
    if (!encode || encode(name, PFM_USER_MODE, PFM_OS_PERF_EVENT, &request) != 0)
        return false;
    const struct perf_event_attr *found = &encoded.attributes;
    *term = (struct pk_term){found->type, found->config, found->config1, found->config2, 1};
    return true;
}

static double apply_operator(char symbol, double left, double right) {
    switch (symbol) {
    case '+':
        return left + right;
    case '-':
        return left - right;
    case '*':
        return left * right;
    default:
        return left / right;
    }
}

/* Evaluates a formula such as "N0|4|*|N1|+|". NaN if it is not plain arithmetic. */
static double evaluate_postfix(const char *at, const double *terms, size_t count) {
    double stack[32];
    size_t depth = 0;
    while (*at && depth < PK_COUNT(stack)) {
        char *end = NULL;
        if (*at == 'N') {
            unsigned long index = strtoul(at + 1, &end, 10);
            stack[depth++] = index < count ? terms[index] : NAN;
        } else if (isdigit((unsigned char)*at)) {
            stack[depth++] = (double)strtoull(at, &end, 10);
        } else if (strchr("+-*/", *at) && depth >= 2) {
            depth--;
            stack[depth - 1] = apply_operator(*at, stack[depth - 1], stack[depth]);
        } else if (*at != '|') {
            return NAN;
        }
        at = end ? end : at + 1;
    }
    return depth == 1 && !*at ? stack[0] : NAN;
}

/* Finds each term's weight by setting it alone to 1, then checks that the formula is linear. */
static bool weigh_postfix(const char *postfix, pk_formula *formula) {
    double mixed[PK_MAX_TERMS] = {0}, expected = 0;
    for (size_t i = 0; i < formula->count; i++) {
        double alone[PK_MAX_TERMS] = {0};
        alone[i] = 1;
        double weight = evaluate_postfix(postfix, alone, formula->count);
        if (!(fabs(weight) < 0x1p62) || weight != floor(weight))
            return false;
        formula->terms[i].weight = (int64_t)weight;
        mixed[i] = (double)i + 2;
        expected += weight * mixed[i];
    }
    return evaluate_postfix(postfix, mixed, formula->count) == expected;
}

static bool preset_formula(const PAPI_event_info_t *info, pk_formula *formula) {
    if (!info || info->count == 0 || info->count > PK_MAX_TERMS)
        return false;
    bool first_only = strcmp(info->derived, "DERIVED_CMPD") == 0;
    bool subtracts = strcmp(info->derived, "DERIVED_SUB") == 0;
    formula->count = first_only ? 1 : info->count;
    for (size_t i = 0; i < formula->count; i++) {
        if (!encode_native(info->name[i], &formula->terms[i]))
            return false;
        if (subtracts && i > 0)
            formula->terms[i].weight = -1;
    }
    if (strcmp(info->derived, "DERIVED_POSTFIX") == 0)
        return weigh_postfix(info->postfix, formula);
    return first_only || subtracts || strcmp(info->derived, "DERIVED_ADD") == 0 ||
           strcmp(info->derived, "NOT_DERIVED") == 0;
}

/* Such as "A + 4 x B", without the names of libpfm's PMUs. */
static const char *definition_text(const PAPI_event_info_t *info, const pk_formula *weighed) {
    pk_text text = {0};
    for (size_t i = 0; i < (weighed ? weighed->count : info->count); i++) {
        int64_t weight = weighed ? weighed->terms[i].weight : 1;
        if (i || weight < 0)
            pk_text_add(&text, !weighed ? ", " : weight < 0 ? " - " : " + ");
        if (llabs(weight) != 1)
            pk_text_printf(&text, "%lld x ", llabs(weight));
        const char *pmu_end = strstr(info->name[i], "::");
        pk_text_add_printable(&text, pmu_end ? pmu_end + 2 : info->name[i]);
    }
    const char *lasting = text.bytes && !text.failed ? pk_lasting("%s", text.bytes) : "";
    free(text.bytes);
    return lasting;
}

static bool describe_preset(const pk_event *event, int code, pk_formula *formula) {
    const PAPI_event_info_t *info = pk_papi_event_info(code);
    bool is_sum = preset_formula(info, formula);
    formula->text = info ? definition_text(info, is_sum ? formula : NULL) : "";
    formula->flaw = pk_libpapi_flaw(event, formula->text);
    return is_sum;
}

bool pk_papi_formula(const pk_event *event, pk_formula *formula) {
    PK_NEED_LARGE_STACK(pk_papi_formula, event, formula);
    int code = 0;
    if (pk_papi_enter())
        return false;
    bool found = pk_papi_event_code(event, 0, &code) == PAPI_OK;
    formula->count = 1;
    if (found && event->code)
        found = describe_preset(event, code, formula);
    else if (found)
        found = pk_papi_is_cpu(PAPI_get_event_component(code)) &&
                encode_native(event->native, &formula->terms[0]);
    pk_papi_leave();
    return found;
}
