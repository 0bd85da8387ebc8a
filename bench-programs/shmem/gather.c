/* One non-blocking get an element. */
#include "peer.h"

int main(int argc, char **argv) {
    shmem_init();
    size_t n = problem_size(argc, argv, 1 << 23), entries = n / 4 + 1, each = block_length(entries);
    range mine = my_block(n), my_entries = my_block(entries);
    size_t count = mine.end - mine.begin, *index = malloc(count * sizeof *index);
    int64_t *table = shmem_malloc(each * sizeof *table), *found = malloc(count * sizeof *found);
    for (size_t i = my_entries.begin; i < my_entries.end; i++) table[i - my_entries.begin] = scramble(i) % 1000;
    for (size_t i = 0; i < count; i++) {
        index[i] = scramble(mine.begin + i) % entries;
        found[i] = -1;
    }

    double start = peer_clock();
    for (int pass = 0; pass < PASSES; pass++) {
        for (size_t i = 0; i < count; i++)
            shmem_getmem_nbi(&found[i], &table[index[i] % each], sizeof *found, index[i] / each);
        shmem_barrier_all();
    }
    double seconds = peer_clock() - start;

    uint64_t checksum = 0;
    for (size_t i = 0; i < count; i++) checksum += digest(mine.begin + i, found[i]);
    peer_finish(checksum, seconds);
}
