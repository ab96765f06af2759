/* Choosing a format, and writing a result in it. */
#include "../base/large_stack.h"
#include "json.h"

#include <stdlib.h>
#include <unistd.h>

int32_t papikit_format_for(const char *path) {
    static const struct {
        const char *suffix;
        int32_t format;
    } suffixes[] = {{".txt", PAPIKIT_FORMAT_TEXT},
                    {".csv", PAPIKIT_FORMAT_CSV},
                    {".html", PAPIKIT_FORMAT_HTML},
                    {".md", PAPIKIT_FORMAT_MARKDOWN},
                    {".folded", PAPIKIT_FORMAT_FOLDED}};
    const char *dot = path ? strrchr(path, '.') : NULL;
    bool begins_name = dot && (dot == path || dot[-1] == '/');
    for (size_t i = 0; dot && !begins_name && i < PK_COUNT(suffixes); i++)
        if (pk_span_is((pk_span){dot, strlen(dot)}, suffixes[i].suffix))
            return suffixes[i].format;
    return PAPIKIT_FORMAT_JSON;
}

uint32_t papikit_style_for(int32_t descriptor) {
    const char *no_color = getenv("NO_COLOR");
    return isatty(descriptor) && !(no_color && *no_color) ? PAPIKIT_STYLE_COLOR : 0;
}

int32_t pk_render_result(pk_output *output, const void *result) {
    switch (output->format) {
    case PAPIKIT_FORMAT_JSON:
        return pk_write_result_json(output, result);
    case PAPIKIT_FORMAT_CSV:
        pk_write_csv(output, result);
        return PAPIKIT_OK;
    case PAPIKIT_FORMAT_FOLDED:
        return pk_write_folded(output, result);
    case PAPIKIT_FORMAT_TERSE:
        pk_write_terse(&output->text, result);
        return PAPIKIT_OK;
    case PAPIKIT_FORMAT_TEXT:
    case PAPIKIT_FORMAT_HTML:
    case PAPIKIT_FORMAT_HTML_TABLE:
        pk_write_text(output, result);
        return PAPIKIT_OK;
    default:
        return pk_fail(
            PAPIKIT_EINVAL,
            "a result can be text, JSON, CSV, HTML or folded; only a comparison can be Markdown");
    }
}

int32_t papikit_result_format(const papikit_result *result, int32_t format, uint32_t style,
                              char *buffer, uint64_t capacity, uint64_t *length) {
    PK_NEED_LARGE_STACK(papikit_result_format, result, format, style, buffer, capacity, length);
    if (!result)
        return pk_null_argument();
    return pk_render_to_buffer(pk_render_result, result, format, style, buffer, capacity, length);
}

int32_t papikit_result_save(const papikit_result *result, int32_t format, const char *path) {
    PK_NEED_LARGE_STACK(papikit_result_save, result, format, path);
    if (!result)
        return pk_null_argument();
    return pk_render_to_file(pk_render_result, result, format, 0, path);
}
