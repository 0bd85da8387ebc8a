/* One walk, in no order, over a remote list far larger than the buffers: keeping data must not slow it. */
#include <pgas.h>
#include "workload.h"

typedef struct Page {
    uint64_t key;
    struct Page pgas_global *next;
    char text[2032];
} Page;

int main(int argc, char **argv) {
    size_t n = problem_size(argc, argv, 1 << 17);
    Page pgas_global *pgas_global *heads = pgas_all_alloc(pgas_locales(), sizeof *heads);
    pgas_range mine = pgas_block(n, pgas_here());
    size_t count = mine.end - mine.begin, *order = malloc(count * sizeof *order);
    for (size_t i = 0; i < count; i++) {
        size_t other = scramble(i) % (i + 1);
        order[i] = other < i ? order[other] : i;
        order[other] = i;
    }
    Page pgas_global *pool = pgas_alloc((count + 1) * sizeof *pool);
    for (size_t i = 0; i < count; i++) {
        pool[order[i]].key = scramble(mine.begin + i);
        pool[order[i]].next = heads[pgas_here()];
        heads[pgas_here()] = &pool[order[i]];
    }
    pgas_barrier();

    uint64_t checksum = 0;
    double start = pgas_time();
    for (Page pgas_global *page = heads[(pgas_here() + 1) % pgas_locales()]; page; page = page->next)
        checksum = checksum * 31 + page->key;
    pgas_barrier();
    double seconds = pgas_time() - start;

    report(pgas_here(), pgas_sum(checksum), seconds);
}
