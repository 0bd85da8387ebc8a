/* Seven-point sweeps over a periodic cube distributed by planes. */
#include <pgas.h>
#include "workload.h"

static void sweep(size_t n, pgas_range planes, double pgas_global (*to)[n][n], double pgas_global (*from)[n][n]) {
    for (size_t i = planes.begin; i < planes.end; i++) {
        size_t below = (i + n - 1) % n, above = (i + 1) % n;
        for (size_t j = 1; j + 1 < n; j++)
            for (size_t k = 1; k + 1 < n; k++)
                to[i][j][k] = 0.25 * from[i][j][k] +
                              0.125 * (from[below][j][k] + from[above][j][k] + from[i][j - 1][k] +
                                       from[i][j + 1][k] + from[i][j][k - 1] + from[i][j][k + 1]);
    }
}

int main(int argc, char **argv) {
    size_t n = problem_size(argc, argv, 160);
    double pgas_global (*a)[n][n] = pgas_all_alloc(n, sizeof *a);
    double pgas_global (*b)[n][n] = pgas_all_alloc(n, sizeof *b);
    pgas_range mine = pgas_block(n, pgas_here());
    for (size_t i = mine.begin; i < mine.end; i++)
        for (size_t j = 0; j < n; j++)
            for (size_t k = 0; k < n; k++) a[i][j][k] = scramble((i * n + j) * n + k) % 100;
    pgas_barrier();

    double start = pgas_time();
    for (int pass = 0; pass < PASSES; pass++) {
        sweep(n, mine, b, a);
        pgas_barrier();
        sweep(n, mine, a, b);
        pgas_barrier();
    }
    double seconds = pgas_time() - start;

    uint64_t checksum = 0;
    for (size_t i = mine.begin; i < mine.end; i++)
        for (size_t j = 0; j < n; j++)
            for (size_t k = 0; k < n; k++) checksum += digest((i * n + j) * n + k, a[i][j][k]);
    report(pgas_here(), pgas_sum(checksum), seconds);
}
