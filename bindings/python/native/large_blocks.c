/* Making large allocations cost the same, whatever the heap has been through.
 *
 * They come from malloc. Whether realloc copies a growing list or buffer depends on the holes
 * around it, and on a threshold for mmap that rises with what was freed before. That moves a count
 * by 20%. So we fix the threshold, fill every hole, and leave one of a known size. */
#include "glue.h"

#include <malloc.h>

enum {
    SMALLEST_FILLER = 528, /* Python pools the smaller blocks */
    LARGEST_CACHED = 1024,
    LARGEST_FILLER = 64 << 20,
    ROOM = 1 << 20,
    USUAL_THRESHOLD = 128 << 10,
    USUAL_MOST_MAPPINGS = 1 << 16,
};

typedef struct filler {
    struct filler *next;
} filler;

/* A smaller request that fits no hole extends the heap, and a larger one is mapped. */
static void map_from(int bytes) {
#ifdef M_MMAP_THRESHOLD
    mallopt(M_MMAP_MAX, USUAL_MOST_MAPPINGS);
    mallopt(M_MMAP_THRESHOLD, bytes);
#endif
}

/* In glibc's heap a block borrows a word of the next. Mapped ones, and other mallocs', do not. */
static bool is_in_heap(void *block) {
    return block && malloc_usable_size(block) % 16 == sizeof(size_t);
}

static void fill_with(size_t bytes, filler **fillers) {
    filler *next;
    while (is_in_heap(next = malloc(bytes))) {
        next->next = *fillers;
        *fillers = next;
    }
    free(next);
}

void *fill_large_holes(void) {
    map_from(2 * ROOM);
    /* The spare end gets a filler, so that the room never joins the top of the heap. */
    void *padded = malloc(ROOM + 4 * SMALLEST_FILLER);
    void *room = padded ? realloc(padded, ROOM) : NULL;
    map_from(SMALLEST_FILLER);
    filler *fillers = NULL;
    for (size_t bytes = LARGEST_FILLER; bytes > LARGEST_CACHED; bytes /= 2)
        fill_with(bytes, &fillers);
    /* glibc keeps a few freed blocks of each of these sizes apart, for that size alone. */
    for (size_t bytes = LARGEST_CACHED; bytes >= SMALLEST_FILLER; bytes -= 16)
        fill_with(bytes, &fillers);
    map_from(USUAL_THRESHOLD);
    free(room ? room : padded);
    return fillers;
}

void free_fillers(void *fillers) {
    for (filler *each = fillers, *next; each; each = next) {
        next = each->next;
        free(each);
    }
}
