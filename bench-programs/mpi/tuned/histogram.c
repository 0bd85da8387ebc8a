/* Counts into a private table of 32-bit bins, and sums the tables by owner. */
#include "mpi/peer.h"

int main(int argc, char **argv) {
    peer_start();
    size_t n = problem_size(argc, argv, 1 << 23), bins = n / 4 + 1, each = block_length(bins);
    range mine = block_of(n, rank), my_bins = block_of(bins, rank);
    size_t count = mine.end - mine.begin;
    int64_t *counts = touched(each, sizeof *counts);
    size_t *index = touched(count, sizeof *index);
    uint32_t *out = touched(ranks * each, sizeof *out), *in = touched(ranks * each, sizeof *in);
    for (size_t i = 0; i < count; i++) index[i] = scramble(mine.begin + i) % bins;

    double start = peer_clock();
    for (int pass = 0; pass < PASSES; pass++) {
        memset(out, 0, ranks * each * sizeof *out);
        for (size_t i = 0; i < count; i++) {
            prefetch(&out[index[i + AHEAD]]);
            out[index[i]]++;
        }
        MPI_Alltoall(out, each, MPI_UINT32_T, in, each, MPI_UINT32_T, MPI_COMM_WORLD);
        for (int r = 0; r < ranks; r++)
            for (size_t i = 0; i < each; i++) counts[i] += in[r * each + i];
    }
    double seconds = peer_clock() - start;

    uint64_t checksum = 0;
    for (size_t i = my_bins.begin; i < my_bins.end; i++) checksum += digest(i, counts[i - my_bins.begin]);
    peer_finish(checksum, seconds);
}
