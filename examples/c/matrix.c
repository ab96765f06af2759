/* Sums a matrix twice. By columns, every load misses the cache. */
#include <stdio.h>

enum { N = 1024 };
static volatile double m[N][N];

static double by_rows(void) {
    double sum = 0;
    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++)
            sum += m[i][j];
    return sum;
}

static double by_columns(void) {
    double sum = 0;
    for (int j = 0; j < N; j++)
        for (int i = 0; i < N; i++)
            sum += m[i][j];
    return sum;
}

int main(void) {
    return printf("%g\n", by_rows() + by_columns()) < 0;
}
