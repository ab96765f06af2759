/* The head of a page, which has no script and nothing to fetch. */
#include "format.h"

static const char page_style[] =
#include "page_css.inc"
    ;

void pk_begin_page(pk_text *out, const char *title) {
    pk_text_add(out, "<!DOCTYPE html>\n<html lang=\"en\"><meta charset=\"utf-8\">"
                     "<meta name=\"viewport\" content=\"width=device-width\">"
                     "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
                     "style-src 'unsafe-inline'\"><title>papikit: ");
    pk_add_html(out, title);
    pk_text_printf(out, "</title>\n<style>%s</style>\n<h1>", page_style);
    pk_add_html(out, title);
    pk_text_add(out, "</h1>\n");
}
