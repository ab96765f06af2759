/* Runs a shell command, for tests whose programs come with --with. */
#include <stdlib.h>

int main(int count, char **words) {
    return count != 2 || system(words[1]) != 0;
}
