/* Calls papikit_simulate() after doing what a restart must not repeat, and shows what it finds. */
#include <papikit.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int main(int count, char **words) {
    printf("buffered, with TWICE %s\n", getenv("TWICE") ? "set" : "unset");
    if (setenv("TWICE", "1", 1) != 0 || chdir("inner") != 0)
        return 1;
    papikit_event_info info = {.size = sizeof info};
    int32_t first = papikit_simulate(); /* The second call must do nothing. */
    if (first != PAPIKIT_OK || papikit_simulate() != PAPIKIT_OK) {
        fprintf(stderr, "%s\n", papikit_error_message());
        return 2;
    }
    papikit_event_describe("TOT_INS", NULL, &info);
    printf("%s\n", papikit_quality_name(info.quality));
    volatile long double precise = 1;
    if (getenv("DIVIDE"))
        precise = precise / (precise + 2);
    papikit_region_begin("echo");
    for (int i = 1; i < count; i++)
        printf("[%s]", words[i]);
    for (int byte; (byte = getchar()) != EOF;)
        putchar(byte);
    papikit_region_end("echo");
    return 7;
}
