/* Stands in for mpiP, which no distribution packages. It shows its options, and like mpiP splits
 * them at blanks and commas, and reports in the folder after the last -f. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

__attribute__((constructor)) static void announce(void) {
    const char *given = getenv("MPIP"), *folder = NULL, *previous = "";
    printf("mpiP options: %s\n", given ? given : "none");
    char path[256], *options = strdup(given ? given : "");
    for (char *rest = options, *word; (word = strsep(&rest, " \t,")); previous = word)
        folder = strcmp(previous, "-f") == 0 ? word : folder;
    if (folder) {
        snprintf(path, sizeof path, "%s/report.mpiP", folder);
        fclose(fopen(path, "w"));
    }
    free(options);
}
