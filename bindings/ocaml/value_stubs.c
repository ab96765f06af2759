/* Options on their way to the core, and text on its way back. */
#include "structs.h"

#include <string.h>

papikit_options papikit_ml_options(value options, const char *caller) {
    if (Is_none(options))
        return (papikit_options){.size = sizeof(papikit_options)};
    papikit_options chosen = options_of_record(Some_val(options), caller);
    if (chosen.flags & PAPIKIT_SPLIT_GC)
        papikit_ml_watch_collector(caller);
    return chosen;
}

value papikit_ml_text(text_writer write, const text_request *request, const char *caller) {
    CAMLparam0();
    CAMLlocal2(scratch, text);
    uint64_t length = 8191;
    int32_t status;
    do {
        uint64_t capacity = length + 1;
        scratch = caml_alloc_string(capacity);
        status = write(request, (char *)Bytes_val(scratch), capacity, &length);
    } while (status == PAPIKIT_EBUF);
    check(status, caller);
    text = caml_alloc_string(length);
    memcpy(Bytes_val(text), String_val(scratch), length);
    CAMLreturn(text);
}

CAMLprim value papikit_ml_is_colored(value descriptor) {
    return Val_bool(papikit_style_for(Int_val(descriptor)) & PAPIKIT_STYLE_COLOR);
}
