/* Sums a matrix by rows and then by columns, with both loops inlined into main. */
#include <stdio.h>

#define INLINED static inline __attribute__((always_inline))

enum { SIDE = 512 };
static volatile double matrix[SIDE][SIDE];

INLINED double by_rows(void) {
    double sum = 0;
    for (int row = 0; row < SIDE; row++)
        for (int column = 0; column < SIDE; column++)
            sum += matrix[row][column]; /* along */
    return sum;
}

INLINED double by_columns(int turns) {
    double sum = 0;
    for (int turn = 0; turn < turns; turn++)
        for (int column = 0; column < SIDE; column++)
            for (int row = 0; row < SIDE; row++)
                sum += matrix[row][column]; /* down */
    return sum;
}

int main(int count, char **words) {
    (void)words;
    double sum = by_rows();
    printf("%f\n", sum + by_columns(count));
}
