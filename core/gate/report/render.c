/* Choosing a comparison's format, and where it goes. */
#include "../../base/large_stack.h"
#include "report.h"

int32_t pk_render_comparison(pk_output *out, const void *comparison) {
    int32_t format = out->format;
    if (format == PAPIKIT_FORMAT_HTML)
        pk_write_comparison_page(out, comparison);
    else if (format == PAPIKIT_FORMAT_JSON)
        pk_write_comparison_json(&out->text, comparison);
    else if (format == PAPIKIT_FORMAT_TEXT || format == PAPIKIT_FORMAT_MARKDOWN ||
             format == PAPIKIT_FORMAT_HTML_TABLE)
        pk_write_changes(out, comparison);
    else
        return pk_fail(PAPIKIT_EINVAL, "a comparison can be text, JSON, Markdown or HTML");
    return PAPIKIT_OK;
}

int32_t papikit_comparison_format(const papikit_comparison *comparison, int32_t format,
                                  uint32_t style, char *buffer, uint64_t capacity,
                                  uint64_t *length) {
    PK_NEED_LARGE_STACK(papikit_comparison_format, comparison, format, style, buffer, capacity,
                        length);
    if (!comparison)
        return pk_null_argument();
    return pk_render_to_buffer(pk_render_comparison, comparison, format, style, buffer, capacity,
                               length);
}

int32_t papikit_comparison_save(const papikit_comparison *comparison, int32_t format,
                                const char *path) {
    PK_NEED_LARGE_STACK(papikit_comparison_save, comparison, format, path);
    if (!comparison)
        return pk_null_argument();
    return pk_render_to_file(pk_render_comparison, comparison, format, 0, path);
}
