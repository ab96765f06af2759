/* Laying a table out as aligned text, HTML or Markdown. Every cell is escaped here. */
#include "format.h"

#include <locale.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <wchar.h>

enum { WIDEST_ALIGNED = 60, LONGEST_UNBROKEN_WORD = 24, MOST_COLUMNS_OF_A_NARROW_TABLE = 3 };

void pk_add_cells(pk_table *table, const char *const *texts) {
    for (; *texts; texts++, table->count++) {
        pk_text_add_printable(&table->cells, *texts);
        pk_text_append(&table->cells, "", 1);
        pk_text_append(&table->styles, (char[]){PK_CELL_PLAIN}, 1);
    }
    table->cells.failed |= table->styles.failed;
}

void pk_cell(pk_table *table, const char *format, ...) {
    pk_text cell = {0};
    va_list arguments;
    va_start(arguments, format);
    if (vasprintf(&cell.bytes, format, arguments) < 0)
        cell = (pk_text){.failed = true};
    va_end(arguments);
    pk_text_cell(table, &cell);
}

void pk_style_cell(pk_table *table, pk_cell_style style) {
    if (!table->cells.failed)
        table->styles.bytes[table->count - 1] = (char)style;
}

void pk_text_cell(pk_table *table, pk_text *text) {
    table->cells.failed |= text->failed;
    pk_cells(table, text->failed ? "" : pk_or_empty(text->bytes));
    free(text->bytes);
}

void pk_column(pk_table *table, char alignment, const char *heading) {
    table->alignment[strlen(table->alignment)] = alignment;
    pk_cells(table, heading);
}

/* wcwidth() answers by the thread's locale, which is "C" in most programs. */
static locale_t utf8_locale;

static void open_utf8_locale(void) {
    utf8_locale = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
}

/* Takes one character of several bytes from valid UTF-8, and gives its columns on a terminal. */
static size_t take_wide_character(const char **text) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, open_utf8_locale);
    locale_t programs = uselocale(utf8_locale);
    wchar_t character;
    size_t length = mbrtowc(&character, *text, strnlen(*text, 4), &(mbstate_t){0});
    int width = length <= 4 ? wcwidth(character) : 1;
    uselocale(programs);
    do
        ++*text;
    while ((**text & 0xc0) == 0x80);
    return width < 0 ? 1 : (size_t)width;
}

static size_t width_of(const char *text) {
    size_t width = 0;
    while (*text) {
        if (*text & 0x80) {
            width += take_wide_character(&text);
        } else {
            width++;
            text++;
        }
    }
    return width;
}

typedef struct table_layout {
    const char *alignment;
    size_t columns, widths[PK_MAX_COLUMNS];
    bool shown[PK_MAX_COLUMNS];
    const char *headings[PK_MAX_COLUMNS];
    bool can_stack; /* on a narrow screen, page.css makes each row a block of labelled cells */
    uint32_t style;
    int indent;
} table_layout;

static void measure_columns(const pk_table *table, table_layout *layout) {
    const char *cell = table->cells.bytes;
    for (size_t i = 0; i < table->count; i++, cell += strlen(cell) + 1) {
        size_t column = i % layout->columns, width = width_of(cell);
        if (i < layout->columns)
            layout->headings[column] = cell;
        layout->shown[column] |= i >= layout->columns && width;
        if (width > layout->widths[column])
            layout->widths[column] = width < WIDEST_ALIGNED ? width : WIDEST_ALIGNED;
    }
}

typedef struct table_row {
    const char *cells[PK_MAX_COLUMNS], *styles;
    bool is_head;
} table_row;

static const char *colour_of(const table_row *row, size_t column) {
    static const char *const colours[] = {[PK_CELL_BAD] = "\033[31m",
                                          [PK_CELL_DOUBTFUL] = "\033[33m",
                                          [PK_CELL_DERIVED] = "\033[36m"};
    if (!*row->cells[column])
        return NULL;
    return row->is_head ? "\033[2m" : colours[(int)row->styles[column]];
}

/* Each of these writes one row. */

static void write_text_row(pk_text *out, const table_layout *layout, const table_row *row) {
    pk_text_printf(out, "%*s", layout->indent, "");
    for (size_t i = 0; i < layout->columns; i++) {
        if (!layout->shown[i])
            continue;
        size_t used = width_of(row->cells[i]);
        int padding = used < layout->widths[i] ? (int)(layout->widths[i] - used) : 0;
        bool right = layout->alignment[i] == 'r';
        const char *colour = layout->style & PAPIKIT_STYLE_COLOR ? colour_of(row, i) : NULL;
        pk_text_printf(out, "%*s%s%s%s%*s  ", right ? padding : 0, "", pk_or_empty(colour),
                       row->cells[i], colour ? "\033[0m" : "", right ? 0 : padding, "");
    }
    while (out->length && out->bytes[out->length - 1] == ' ')
        out->length--;
    pk_text_add(out, "\n");
}

static void write_markdown_row(pk_text *out, const table_layout *layout, const table_row *row) {
    for (size_t i = 0; i < layout->columns; i++) {
        if (!layout->shown[i])
            continue;
        pk_text_add(out, "| ");
        pk_add_markdown(out, row->cells[i]);
        pk_text_add(out, " ");
    }
    pk_text_add(out, "|\n");
    if (!row->is_head)
        return;
    for (size_t i = 0; i < layout->columns; i++)
        if (layout->shown[i])
            pk_text_add(out, layout->alignment[i] == 'r' ? "| ---: " : "| --- ");
    pk_text_add(out, "|\n");
}

/* The cell that says what a row is about: its first of words, or else its first. */
static size_t naming_column(const table_layout *layout, const table_row *row) {
    for (size_t i = 0; i < layout->columns; i++)
        if (layout->alignment[i] == 'l' && *row->cells[i])
            return i;
    return 0;
}

static bool has_long_word(const char *text) {
    for (size_t word = 0; *text; text++) {
        word = *text == ' ' ? 0 : word + 1;
        if (word > LONGEST_UNBROKEN_WORD)
            return true;
    }
    return false;
}

/* The styles are inline, since a notebook shows the table without the page's style sheet. */
static void open_html_cell(pk_text *out, const table_layout *layout, const table_row *row,
                           size_t column) {
    const char *cell = row->cells[column];
    bool right = layout->alignment[column] == 'r', is_name = column == naming_column(layout, row);
    pk_text_printf(out, "<t%c style=\"text-align:%s", row->is_head ? 'h' : 'd',
                   right ? "right" : "left");
    if (right && !is_name)
        pk_text_add(out, ";white-space:pre");
    else if (*cell == ' ')
        pk_text_add(out, ";white-space:pre-wrap");
    if (has_long_word(cell))
        pk_text_add(out, ";overflow-wrap:anywhere;min-width:12em");
    pk_text_add(out, row->styles[column] == PK_CELL_BAD ? "\" class=\"bad\"" : "\"");
    if (layout->can_stack && !row->is_head && !is_name && *cell) {
        pk_text_add(out, " data-label=\"");
        pk_add_html(out, layout->headings[column]);
        pk_text_add(out, "\"");
    }
    pk_text_add(out, ">");
}

static void write_html_row(pk_text *out, const table_layout *layout, const table_row *row) {
    pk_text_add(out, "<tr>");
    for (size_t i = 0; i < layout->columns; i++) {
        if (!layout->shown[i])
            continue;
        open_html_cell(out, layout, row, i);
        pk_add_html(out, row->cells[i]);
        pk_text_add(out, row->is_head ? "</th>" : "</td>");
    }
    pk_text_add(out, "</tr>\n");
}

static void write_rows(pk_text *out, const pk_table *table, const table_layout *layout,
                       int32_t format) {
    const char *next = table->cells.bytes;
    for (size_t first = 0; first + layout->columns <= table->count; first += layout->columns) {
        table_row row = {.styles = table->styles.bytes + first, .is_head = first == 0};
        for (size_t i = 0; i < layout->columns; i++, next += strlen(next) + 1)
            row.cells[i] = next;
        if (format == PAPIKIT_FORMAT_TEXT)
            write_text_row(out, layout, &row);
        else if (format == PAPIKIT_FORMAT_MARKDOWN)
            write_markdown_row(out, layout, &row);
        else
            write_html_row(out, layout, &row);
    }
}

void pk_write_table(pk_output *out, pk_table table, int indent) {
    table_layout layout = {table.alignment, strlen(table.alignment), .style = out->style,
                           .indent = indent};
    bool html = out->format != PAPIKIT_FORMAT_TEXT && out->format != PAPIKIT_FORMAT_MARKDOWN;
    out->text.failed |= table.cells.failed;
    if (!table.cells.failed && layout.columns && table.count > layout.columns) {
        measure_columns(&table, &layout);
        size_t shown = 0;
        for (size_t i = 0; i < layout.columns; i++)
            shown += layout.shown[i];
        layout.can_stack = out->format == PAPIKIT_FORMAT_HTML && !table.never_stacks &&
                           shown > MOST_COLUMNS_OF_A_NARROW_TABLE;
        if (html)
            pk_write(out, layout.can_stack ? "<table class=\"wide\">" : "<table>");
        write_rows(&out->text, &table, &layout, out->format);
        pk_write(out, html ? "</table>\n" : "");
    }
    free(table.cells.bytes);
    free(table.styles.bytes);
}
