/* From release 3.12, Python can call its interpreter through a small trampoline for each function,
 * and lists those in perf's map file. That puts its functions on the native stack. */
#include "native.h"

static bool begins_with_word(const char *text, const char *word) {
    return strncmp(text, word, strlen(word)) == 0;
}

bool pk_name_python_function(pk_arena *arena, pk_callee *callee, const char *entry) {
    if (!begins_with_word(entry, PK_PYTHON_ENTRY))
        return false;
    const char *name = entry + strlen(PK_PYTHON_ENTRY), *colon = strchr(name, ':');
    if (!colon)
        return false;
    callee->name = pk_intern_printf(arena, "%.*s", (int)(colon - name), name);
    callee->python_file = pk_intern(arena, colon + 1);
    callee->module = pk_intern(arena, pk_last_part(colon + 1));
    return true;
}

/* The first may have a suffix such as ".cold". Clang can build a function for each bytecode. */
bool pk_is_python_interpreter(const pk_callee *callee) {
    const char *name = callee->routine ? pk_or_empty(callee->routine->linker_name) : "";
    return begins_with_word(name, "_PyEval_EvalFrameDefault") ||
           begins_with_word(name, "_TAIL_CALL_");
}
