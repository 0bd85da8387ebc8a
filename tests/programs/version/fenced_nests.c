// SHAPES: 1 3 2x1 3x1 2x2
// FLAGS: -O2
// FLAGS: -O3 -march=native
/* Short loops between fences and reads of a flag: over the locale's own heap, and over a neighbour's block. */
#include <pgas.h>
#include <stdatomic.h>
#include <stdio.h>

static volatile int width = 5;

/* Sorts a sliding window by insertion, so that each short loop depends on the one before. */
__attribute__((noinline)) static void slide(short pgas_global *keys, long count) {
    for (long end = count; end >= width; end -= 2) {
        for (long at = end - 1, stop = end - width; at > stop && keys[at] < keys[at - 1]; at--) {
            short moved = keys[at];
            keys[at] = keys[at - 1];
            keys[at - 1] = moved;
        }
        if (end % 3 == 0) atomic_thread_fence(memory_order_release);
    }
}

static unsigned long shuffled_and_slid(short pgas_global *keys, long count) {
    for (long i = 0; i < count; i++) keys[i] = (i + pgas_here()) * 7919 % 1009;
    slide(keys, count);
    unsigned long hash = 0;
    for (long i = 0; i < count; i++) hash = hash * 31 + keys[i];
    return hash;
}

int main(void) {
    enum { EACH = 301 };
    short pgas_global *spread = pgas_all_alloc(EACH * pgas_locales(), sizeof *spread);
    unsigned long own = shuffled_and_slid(pgas_alloc(EACH * sizeof *spread), EACH);
    unsigned long next = shuffled_and_slid(spread + (pgas_here() + 1) % pgas_locales() * EACH, EACH);
    own = pgas_sum(own), next = pgas_sum(next);
    if (pgas_here() == 0) printf("%lu %lu\n", own, next);
}
