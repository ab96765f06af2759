/* Escaping text for a terminal, a page or Markdown, and writing a line of it. */
#include "format.h"

void pk_add_html(pk_text *out, const char *text) {
    for (; *text; text++) {
        if (strchr("&<>\"'", *text))
            pk_text_printf(out, "&#%d;", *text);
        else
            pk_text_append(out, text, 1);
    }
}

/* Punctuation is escaped, except where it cannot be markup: in numbers, and _ inside a word. */
void pk_add_markdown(pk_text *out, const char *text) {
    for (const char *at = text; *at; at++) {
        bool inside_word =
            *at == '_' && at > text && at[1] && !strchr(" _", at[-1]) && !strchr(" _", at[1]);
        if (strchr("\\`*_[]<>|~&!#$@", *at) && !inside_word)
            pk_text_add(out, "\\");
        pk_text_append(out, at, 1);
    }
}

const char *pk_printable(pk_output *out, const char *text) {
    pk_text printable = {0};
    pk_text_add_printable(&printable, text);
    return pk_intern_text(&out->arena, &printable);
}

const char *pk_html(pk_output *out, const char *text) {
    pk_text html = {0};
    pk_add_html(&html, pk_printable(out, text));
    return pk_intern_text(&out->arena, &html);
}

const char *pk_bold(pk_output *out, const char *text) {
    text = pk_printable(out, text);
    return out->style & PAPIKIT_STYLE_COLOR
               ? pk_intern_printf(&out->arena, "\033[1m%s\033[0m", text)
               : text;
}

void pk_write_line(pk_output *out, pk_line_role role, const char *format, ...) {
    static const char *const classes[] = {
        [PK_LINE_PLAIN] = "", [PK_LINE_NOTE] = "note", [PK_LINE_BAD] = "bad"};
    va_list arguments;
    va_start(arguments, format);
    const char *text = pk_intern_list(&out->arena, format, arguments);
    va_end(arguments);
    if (out->format == PAPIKIT_FORMAT_TEXT) {
        pk_write(out, role == PK_LINE_HEADING ? pk_bold(out, text) : pk_printable(out, text));
    } else if (out->format == PAPIKIT_FORMAT_MARKDOWN) {
        pk_write(out, "\n");
        pk_add_markdown(&out->text, pk_printable(out, text));
    } else if (role == PK_LINE_HEADING) {
        pk_print(out, "<p><b>%s</b></p>", pk_html(out, text));
    } else {
        pk_print(out, "<p class=\"%s\">%s</p>", classes[role], pk_html(out, text));
    }
    pk_write(out, "\n");
}
