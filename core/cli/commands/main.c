/* One program under three names. */
#include "../../base/large_stack.h"
#include "../papiex/papiex.h"
#include "commands.h"

#include <errno.h>

static bool is_help(const char *word) {
    return strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0 || strcmp(word, "help") == 0;
}

static int papikit_command(int count, char **words) {
    static const struct {
        const char *name;
        int (*run)(int count, char **words);
    } commands[] = {{"list", list_command},
                    {"doctor", doctor_command},
                    {"report", report_command},
                    {"compare", compare_command},
                    {"bench", bench_command}};
    if (strcmp(words[1], "--version") == 0 || strcmp(words[1], "-V") == 0)
        return print_version();
    if (strcmp(words[1], "stat") == 0)
        return stat_command(words + 1, false);
    for (size_t i = 0; i < COUNT(commands); i++)
        if (strcmp(words[1], commands[i].name) == 0)
            return commands[i].run(count - 1, words + 1);
    die("\"%s\" is not a command; try stat, list, doctor, report, compare or bench", words[1]);
}

static int run_as(const char *name, int count, char **words) {
    PK_NEED_LARGE_STACK(run_as, name, count, words);
    bool as_papiex = strcmp(name, "papiex") == 0, as_config = strcmp(name, "papiex-config") == 0;
    if (as_papiex || (!as_config && getenv(ENV_ATTACH)))
        return stat_command(words, as_papiex);
    if (count < 2 || is_help(words[1])) {
        print_help(count < 2 ? stderr : stdout, as_config ? name : "papikit");
        return count < 2 ? EXIT_BAD_INPUT : 0;
    }
    return as_config ? print_build_flags(words + 1) : papikit_command(count, words);
}

static void do_nothing(int number) {
    (void)number;
}

int main(int count, char **words) {
    /* A write past `ulimit -f` must fail with a message, not kill us. Unlike SIG_IGN, a handler is
     * not inherited by the programs that we run. */
    if (signal(SIGXFSZ, do_nothing) == SIG_IGN)
        signal(SIGXFSZ, SIG_IGN);
    offer_allocation_events();
    int status = run_as(base_name(own_path()), count, words);
    if (fflush(stdout) != 0 || ferror(stdout))
        die("cannot write to standard output: %s", strerror(errno));
    return status;
}
