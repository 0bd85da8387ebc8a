/* Replicates the table, which is quicker than bucketing while it is smaller than the indices. */
#include "mpi/peer.h"

int main(int argc, char **argv) {
    peer_start();
    size_t n = problem_size(argc, argv, 1 << 23), entries = n / 4 + 1;
    range mine = block_of(n, rank), my_entries = block_of(entries, rank);
    size_t count = mine.end - mine.begin;
    int64_t *table = touched(entries, sizeof *table), *found = touched(count, sizeof *found);
    size_t *index = touched(count, sizeof *index);
    for (size_t i = my_entries.begin; i < my_entries.end; i++) table[i] = scramble(i) % 1000;
    for (size_t i = 0; i < count; i++) index[i] = scramble(mine.begin + i) % entries;

    double start = peer_clock();
    for (int pass = 0; pass < PASSES; pass++) {
        replicate(table, entries, 1);
        for (size_t i = 0; i < count; i++) {
            prefetch(&table[index[i + AHEAD]]);
            found[i] = table[index[i]];
        }
    }
    double seconds = peer_clock() - start;

    uint64_t checksum = 0;
    for (size_t i = 0; i < count; i++) checksum += digest(mine.begin + i, found[i]);
    peer_finish(checksum, seconds);
}
