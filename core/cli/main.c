/* One program under three names. */
#include "cli.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

static bool is_help(const char *word) {
    return strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0 || strcmp(word, "help") == 0;
}

static int config_command(int count, char **words) {
    if (count < 2 || is_help(words[1])) {
        print_help(count < 2 ? stderr : stdout, "papiex-config");
        return count < 2 ? EXIT_BAD_INPUT : 0;
    }
    char *line = NULL;
    for (int i = 1; i < count; i++) {
        char *path = NULL;
        append(&line, "%s", i > 1 ? " " : "");
        if (strcmp(words[i], "--cflags") == 0) {
            path = include_folder();
            append(&line, "-I%s", path);
        } else if (strcmp(words[i], "--libs") == 0) {
            path = library_folder();
            append(&line, "-L%s -Wl,-rpath,%s -Wl,-z,now -l:libpapikit.so.1", path, path);
        } else if (strcmp(words[i], "--prefix") == 0 || strcmp(words[i], "--exec-prefix") == 0) {
            path = installed_path("..");
            append(&line, "%s", path);
        } else if (strcmp(words[i], "--version") == 0) {
            append(&line, "%s", papikit_version());
        } else {
            die("unknown flag %s; see --help", words[i]);
        }
        free(path);
    }
    puts(line);
    free(line);
    return 0;
}

static int papikit_command(int count, char **words) {
    static const struct {
        const char *name;
        int (*run)(int count, char **words);
    } commands[] = {{"list", list_command},
                    {"doctor", doctor_command},
                    {"report", report_command},
                    {"compare", compare_command}};
    if (count < 2 || is_help(words[1])) {
        print_help(count < 2 ? stderr : stdout, "papikit");
        return count < 2 ? EXIT_BAD_INPUT : 0;
    }
    if (strcmp(words[1], "--version") == 0 || strcmp(words[1], "-V") == 0)
        return print_version();
    if (strcmp(words[1], "stat") == 0)
        return stat_command(words + 1, false);
    for (size_t i = 0; i < COUNT(commands); i++)
        if (strcmp(words[1], commands[i].name) == 0)
            return commands[i].run(count - 1, words + 1);
    die("\"%s\" is not a command; try stat, list, doctor, report or compare", words[1]);
}

static int run_as(const char *name, int count, char **words) {
    if (strcmp(name, "papiex-config") == 0)
        return config_command(count, words);
    bool as_papiex = strcmp(name, "papiex") == 0;
    if (as_papiex || getenv(ENV_ATTACH))
        return stat_command(words, as_papiex);
    return papikit_command(count, words);
}

int main(int count, char **words) {
    int status = run_as(base_name(own_path()), count, words);
    if (fflush(stdout) != 0 || ferror(stdout))
        die("cannot write to standard output: %s", strerror(errno));
    return status;
}
