/* What every page has. It fetches nothing, and its policy lets no script run but its own. */
#include "format.h"

static const char page_style[] =
#include "page_css.inc"
    ;

#include "page_js.inc"

void pk_begin_page(pk_output *out, const char *title, bool has_script) {
    pk_write(out, "<!DOCTYPE html>\n<html lang=\"en\"><meta charset=\"utf-8\">"
                  "<meta name=\"viewport\" content=\"width=device-width\">"
                  "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
                  "style-src 'unsafe-inline'");
    if (has_script)
        pk_print(out, "; script-src '%s'", page_script_hash);
    pk_print(out, "\"><title>papikit: %s</title>\n<style>%s</style>\n", pk_html(out, title),
             page_style);
}

void pk_add_page_script(pk_output *out) {
    pk_print(out, "<script>%s</script>\n", page_script);
}

void pk_open_chart(pk_output *out, const char *name, bool unfolded) {
    pk_print(out, "<details%s><summary>%s</summary>\n", unfolded ? " open" : "",
             pk_html(out, pk_shown(name).text));
}
