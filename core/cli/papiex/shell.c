/* -s: shell lines that preload our library, which then starts the command from inside a program. */
#include "papiex.h"

static char *shell_quoted(const char *word) {
    char *quoted = allocated(malloc(4 * strlen(word) + 3)), *out = quoted;
    *out++ = '\'';
    for (; *word; word++)
        out = *word == '\'' ? stpcpy(out, "'\\''") : mempcpy(out, word, 1);
    memcpy(out, "'", 2);
    return quoted;
}

int print_shell_lines(const run_options *options) {
    run_environment shell = {0};
    char *words = allocated(strdup(""));
    for (char **word = options->words; word < options->command; word++) {
        char *quoted = shell_quoted(*word);
        append(&words, "%s%s", *words ? " " : "", quoted);
        free(quoted);
    }
    add_variable(&shell, text_of(ENV_DRIVER "=%s", own_path()));
    add_variable(&shell, text_of(ENV_OPTIONS "=%s", words));
    add_preloads(&shell, true, false, options->mpip ? find_mpip() : NULL);
    for (size_t i = 0; i < shell.count; i++) {
        char *value = shell.variables[i], *name = strsep(&value, "="),
             *quoted = shell_quoted(value);
        printf("export %s=%s;\n", name, quoted);
        free(quoted);
        free(name);
    }
    free(words);
    return 0;
}
