/* papiex-config: the flags that build a program against this installation. */
#include "papiex.h"

int print_build_flags(char *const *flags) {
    char *line = NULL;
    for (char *const *flag = flags; *flag; flag++) {
        char *path = NULL;
        append(&line, "%s", flag > flags ? " " : "");
        if (strcmp(*flag, "--cflags") == 0) {
            path = include_folder();
            append(&line, "-I%s", path);
        } else if (strcmp(*flag, "--libs") == 0) {
            path = library_folder();
            append(&line, "-L%s -Wl,-rpath,%s -Wl,-z,now -l:libpapikit.so.1", path, path);
        } else if (strcmp(*flag, "--prefix") == 0 || strcmp(*flag, "--exec-prefix") == 0) {
            path = installed_path("..");
            append(&line, "%s", path);
        } else if (strcmp(*flag, "--version") == 0) {
            append(&line, "%s", papikit_version());
        } else {
            die("unknown flag %s; see --help", *flag);
        }
        free(path);
    }
    puts(line);
    free(line);
    return 0;
}
