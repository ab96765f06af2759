/* Builds and frees binary trees, and prints the milliseconds of processor time that it took. */
#include <stdio.h>
#include <stdlib.h>

#include "workload.h"

typedef struct tree {
    struct tree *left, *right;
} tree;

static tree *grow(int depth) {
    tree *node = malloc(sizeof *node);
    if (!node)
        abort();
    node->left = depth ? grow(depth - 1) : NULL;
    node->right = depth ? grow(depth - 1) : NULL;
    return node;
}

static void fell(tree *node) {
    if (!node)
        return;
    fell(node->left);
    fell(node->right);
    free(node);
}

int main(void) {
    int64_t began = thread_cpu_us();
    for (int i = 0; i < 100; i++)
        fell(grow(12));
    printf("%.3f\n", (double)(thread_cpu_us() - began) / 1000);
    return 0;
}
