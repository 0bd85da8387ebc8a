/* Back substitution in place on the next locale's block, from its last element to its first. */
#include <pgas.h>
#include "workload.h"

int main(int argc, char **argv) {
    size_t n = problem_size(argc, argv, 1 << 22);
    double pgas_global *x = pgas_all_alloc(n, sizeof *x), *upper = pgas_all_alloc(n, sizeof *upper);
    pgas_range mine = pgas_block(n, pgas_here()), theirs = pgas_block(n, (pgas_here() + 1) % pgas_locales());
    for (size_t i = mine.begin; i < mine.end; i++) {
        x[i] = scramble(i) % 100;
        upper[i] = (i % 7 + 1) / 16.0;
    }
    pgas_barrier();

    double start = pgas_time();
    for (int pass = 0; pass < PASSES; pass++) {
        for (long i = (long)theirs.end - 2; i >= (long)theirs.begin; i--) x[i] -= upper[i] * x[i + 1];
        pgas_barrier();
    }
    double seconds = pgas_time() - start;

    uint64_t checksum = 0;
    for (size_t i = mine.begin; i < mine.end; i++) checksum += digest(i, x[i]);
    report(pgas_here(), pgas_sum(checksum), seconds);
}
