/* Deals keys into buckets: a fetch-and-add picks the slot that each is written to. */
#include <stdatomic.h>
#include "indices.h"

enum { BUCKETS = 4096 };

int main(int argc, char **argv) {
    size_t n = problem_size(argc, argv, 1 << 20), count = my_share(n), room = n / BUCKETS + 1;
    _Atomic size_t pgas_global *used = pgas_all_alloc(BUCKETS, sizeof *used);
    uint64_t pgas_global (*bucket)[room] = pgas_all_alloc(BUCKETS, sizeof *bucket);
    pgas_range mine = pgas_block(n, pgas_here()), my_buckets = pgas_block(BUCKETS, pgas_here());
    uint64_t *key = results(n), checksum = 0;
    for (size_t i = 0; i < count; i++) key[i] = shuffle(mine.begin + i, n);
    pgas_barrier();

    double start = pgas_time();
    for (int pass = 0; pass < PASSES; pass++) {
        for (size_t b = my_buckets.begin; b < my_buckets.end; b++) used[b] = 0;
        pgas_barrier();
        for (size_t i = 0; i < count; i++) {
            size_t b = key[i] % BUCKETS;
            bucket[b][atomic_fetch_add_explicit(&used[b], 1, memory_order_relaxed)] = key[i];
        }
        pgas_barrier();
    }
    double seconds = pgas_time() - start;

    for (size_t b = my_buckets.begin; b < my_buckets.end; b++)
        for (size_t slot = 0; slot < used[b]; slot++) checksum += digest(b, bucket[b][slot]);
    report(pgas_here(), pgas_sum(checksum), seconds);
}
