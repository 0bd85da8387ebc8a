/* One atomic increment an element. */
#include "peer.h"

int main(int argc, char **argv) {
    shmem_init();
    size_t n = problem_size(argc, argv, 1 << 23), bins = n / 4 + 1, each = block_length(bins);
    range mine = my_block(n), my_bins = my_block(bins);
    size_t count = mine.end - mine.begin, *index = malloc(count * sizeof *index);
    long *counts = memset(shmem_malloc(each * sizeof *counts), 0, each * sizeof *counts);
    for (size_t i = 0; i < count; i++) index[i] = scramble(mine.begin + i) % bins;

    double start = peer_clock();
    for (int pass = 0; pass < PASSES; pass++) {
        for (size_t i = 0; i < count; i++) shmem_long_atomic_inc(&counts[index[i] % each], index[i] / each);
        shmem_barrier_all();
    }
    double seconds = peer_clock() - start;

    uint64_t checksum = 0;
    for (size_t i = my_bins.begin; i < my_bins.end; i++) checksum += digest(i, counts[i - my_bins.begin]);
    peer_finish(checksum, seconds);
}
