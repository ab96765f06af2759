/* What every page has. It fetches nothing, and its policy lets no script run but its own. */
#include "format.h"

static const char page_style[] =
#include "page_css.inc"
    ;

#include "page_js.inc"

void pk_begin_page(pk_text *out, const char *title, bool has_script) {
    pk_text_add(out, "<!DOCTYPE html>\n<html lang=\"en\"><meta charset=\"utf-8\">"
                     "<meta name=\"viewport\" content=\"width=device-width\">"
                     "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
                     "style-src 'unsafe-inline'");
    if (has_script)
        pk_text_printf(out, "; script-src '%s'", page_script_hash);
    pk_text_add(out, "\"><title>papikit: ");
    pk_add_html(out, title);
    pk_text_printf(out, "</title>\n<style>%s</style>\n", page_style);
}

void pk_add_page_script(pk_text *out) {
    pk_text_printf(out, "<script>%s</script>\n", page_script);
}

void pk_open_chart(pk_text *out, const char *name, bool unfolded) {
    pk_text_printf(out, "<details%s><summary>", unfolded ? " open" : "");
    pk_add_html(out, pk_shown(name).text);
    pk_text_add(out, "</summary>\n");
}
