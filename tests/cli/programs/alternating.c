/* A test program: `alternating LEAD` makes one call go to the same target LEAD times, and then to
 * two in turn, 100,000 times. No history reaches from one such call to the next. */
#include <stdlib.h>

static volatile int last;

static void even(void) {
    last = 0;
}

static void odd(void) {
    last = 1;
}

static void (*volatile const targets[])(void) = {even, odd};

#define FOUR_TIMES(call) (call, call, call, call)

int main(int count, char **words) {
    for (long turn = count > 1 ? -strtol(words[1], NULL, 10) : 0; turn < 100000; turn++) {
        FOUR_TIMES(FOUR_TIMES(FOUR_TIMES(targets[0]())));
        targets[turn & (turn > 0)]();
    }
    return 0;
}
