/* Little but calls and returns, each of which a profile must follow. */

/* NOLINTNEXTLINE(misc-no-recursion) */
__attribute__((noinline)) static long fibonacci(int n) {
    if (n < 2)
        return n;
    long sum = fibonacci(n - 1) + fibonacci(n - 2);
    __asm__ volatile("" : "+r"(sum)); /* Keeps the second call from becoming a loop. */
    return sum;
}

int main(void) {
    return fibonacci(37) != 24157817;
}
