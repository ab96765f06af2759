/* Laying a table out as aligned text, HTML or Markdown. Every cell is escaped here. */
#include "report.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_COLUMNS = 16, WIDEST_ALIGNED = 60 };

pk_digits pk_grouped(int64_t count) {
    pk_digits grouped = {"not counted"};
    if (count == PAPIKIT_NOT_COUNTED)
        return grouped;
    char plain[24], *out = grouped.text;
    int length = snprintf(plain, sizeof plain, "%" PRId64, count);
    for (int i = 0; i <= length; i++) {
        if (i > (count < 0) && i < length && (length - i) % 3 == 0)
            *out++ = ',';
        *out++ = plain[i];
    }
    return grouped;
}

pk_digits pk_rounded(double value) {
    double size = fabs(value);
    if (size >= 1000 && size < 9e18)
        return pk_grouped(llround(value));
    return pk_fixed(value, size >= 100 || size == 0 ? 0 : size >= 10 ? 1 : size >= 1 ? 2 : 3);
}

void pk_cell(pk_table *table, const char *format, ...) {
    char *cell;
    va_list arguments;
    va_start(arguments, format);
    bool made = vasprintf(&cell, format, arguments) >= 0;
    va_end(arguments);
    table->cells.failed |= !made;
    if (!made)
        return;
    pk_text_add_printable(&table->cells, cell);
    pk_text_append(&table->cells, "", 1);
    table->count++;
    free(cell);
}

void pk_cells(pk_table *table, const char *bar_separated) {
    for (const char *at = bar_separated, *end = at; *end; at = end + 1) {
        end = strchrnul(at, '|');
        pk_cell(table, "%.*s", (int)(end - at), at);
    }
}

void pk_add_html(pk_text *out, const char *text) {
    for (; *text; text++) {
        if (strchr("&<>\"'", *text))
            pk_text_printf(out, "&#%d;", *text);
        else
            pk_text_append(out, text, 1);
    }
}

/* Punctuation is escaped, except where it cannot be markup: in numbers, and _ inside a word. */
static void add_markdown(pk_text *out, const char *text) {
    for (const char *at = text; *at; at++) {
        bool inside_word =
            *at == '_' && at > text && at[1] && !strchr(" _", at[-1]) && !strchr(" _", at[1]);
        if (strchr("\\`*_[]<>|~&!#$@", *at) && !inside_word)
            pk_text_add(out, "\\");
        pk_text_append(out, at, 1);
    }
}

static size_t characters_in(const char *text) {
    size_t count = 0;
    for (; *text; text++)
        count += (*text & 0xc0) != 0x80;
    return count;
}

typedef struct layout {
    size_t columns, widths[MAX_COLUMNS];
    bool shown[MAX_COLUMNS];
} layout;

static layout measure_table(const pk_table *table) {
    layout plan = {.columns = strlen(table->alignment)};
    const char *cell = table->cells.bytes;
    for (size_t i = 0; i < table->count; i++, cell += strlen(cell) + 1) {
        size_t column = i % plan.columns, width = characters_in(cell);
        plan.shown[column] |= i >= plan.columns && width;
        if (width > plan.widths[column])
            plan.widths[column] = width < WIDEST_ALIGNED ? width : WIDEST_ALIGNED;
    }
    return plan;
}

static void add_text_cell(pk_text *out, const char *cell, size_t width, bool right,
                          const char *colour) {
    size_t used = characters_in(cell);
    int padding = used < width ? (int)(width - used) : 0;
    bool coloured = colour && *cell;
    pk_text_printf(out, "%*s%s%s%s%*s  ", right ? padding : 0, "", coloured ? colour : "", cell,
                   coloured ? "\033[0m" : "", right ? 0 : padding, "");
}

static const char *colour_of(const char *cell, bool head) {
    if (strcmp(cell, "not counted") == 0 || strncmp(cell, "FAIL", 4) == 0)
        return "\033[31m";
    if (strncmp(cell, "estimated", 9) == 0 || strcmp(cell, "simulated") == 0)
        return "\033[33m";
    return head ? "\033[2m" : *cell == '#' ? "\033[36m" : NULL;
}

static const char *write_row(pk_text *out, const pk_table *table, const layout *plan,
                             const char *cell, int32_t format, uint32_t style) {
    bool head = cell == table->cells.bytes;
    for (size_t column = 0; column < plan->columns; column++, cell += strlen(cell) + 1) {
        bool right = table->alignment[column] == 'r';
        if (!plan->shown[column])
            continue;
        if (format == PAPIKIT_FORMAT_TEXT) {
            add_text_cell(out, cell, plan->widths[column], right,
                          style & PAPIKIT_STYLE_COLOR ? colour_of(cell, head) : NULL);
        } else if (format == PAPIKIT_FORMAT_MARKDOWN) {
            pk_text_add(out, "| ");
            add_markdown(out, cell);
            pk_text_add(out, " ");
        } else {
            pk_text_printf(out, "<t%c style=\"text-align:%s\"%s>", head ? 'h' : 'd',
                           right ? "right" : "left",
                           strncmp(cell, "FAIL", 4) == 0 ? " class=\"bad\"" : "");
            pk_add_html(out, cell);
            pk_text_add(out, head ? "</th>" : "</td>");
        }
    }
    return cell;
}

void pk_write_table(pk_text *out, pk_table *table, int32_t format, uint32_t style, int indent) {
    out->failed |= table->cells.failed;
    size_t rows = table->cells.failed ? 0 : table->count / strlen(table->alignment);
    bool text = format == PAPIKIT_FORMAT_TEXT, html = !text && format != PAPIKIT_FORMAT_MARKDOWN;
    layout plan = rows > 1 ? measure_table(table) : (layout){0};
    const char *cell = table->cells.bytes;
    for (size_t row = 0; rows > 1 && row < rows; row++) {
        pk_text_printf(out, "%*s%s", text ? indent : 0, "",
                       !html ? ""
                       : row ? "<tr>"
                             : "<table><tr>");
        cell = write_row(out, table, &plan, cell, format, style);
        while (text && out->length && out->bytes[out->length - 1] == ' ')
            out->length--;
        pk_text_add(out, text             ? "\n"
                         : !html          ? "|\n"
                         : row + 1 < rows ? "</tr>\n"
                                          : "</tr></table>\n");
        for (size_t column = 0; !text && !html && !row && column <= plan.columns; column++)
            if (column == plan.columns || plan.shown[column])
                pk_text_add(out, column == plan.columns            ? "|\n"
                                 : table->alignment[column] == 'r' ? "| ---: "
                                                                   : "| --- ");
    }
    free(table->cells.bytes);
}
