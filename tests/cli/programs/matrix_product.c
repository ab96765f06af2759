/* Multiplies two 200 by 200 matrices, and does no other arithmetic. */
#ifndef NUMBER
#define NUMBER double
#endif

enum { SIDE = 200 };

NUMBER left[SIDE][SIDE], right[SIDE][SIDE], product[SIDE][SIDE];

int main(void) {
    for (int i = 0; i < SIDE; i++)
        for (int k = 0; k < SIDE; k++)
            for (int j = 0; j < SIDE; j++)
                product[i][j] += left[i][k] * right[k][j];
    return 0;
}
