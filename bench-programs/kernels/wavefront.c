/* Each cell depends on the ones above it and to its left, so the locales work as a pipeline: one panel of
 * columns a step, each locale a step behind the one above. */
#include <pgas.h>
#include "workload.h"

enum { PANELS = 8 };

int main(int argc, char **argv) {
    size_t n = problem_size(argc, argv, 2000), width = n / PANELS + 1;
    uint32_t pgas_global (*cost)[n] = pgas_all_alloc(n, sizeof *cost);
    pgas_range mine = pgas_block(n, pgas_here());
    for (size_t i = mine.begin; i < mine.end; i++)
        for (size_t j = 0; j < n; j++) cost[i][j] = scramble(i * n + j) % 100;
    pgas_barrier();

    double start = pgas_time();
    for (int pass = 0; pass < PASSES; pass++)
        for (int step = 0; step < PANELS + pgas_locales() - 1; step++) {
            int panel = step - pgas_here();
            if (panel >= 0) {
                size_t left = 1 + panel * width, right = left + width < n ? left + width : n;
                for (size_t i = mine.begin ? mine.begin : 1; i < mine.end; i++)
                    for (size_t j = left; j < right; j++)
                        cost[i][j] += (cost[i - 1][j] ^ cost[i][j - 1]) + cost[i - 1][j - 1];
            }
            pgas_barrier();
        }
    double seconds = pgas_time() - start;

    uint64_t checksum = 0;
    for (size_t i = mine.begin; i < mine.end; i++)
        for (size_t j = 0; j < n; j++) checksum += digest(i * n + j, cost[i][j]);
    report(pgas_here(), pgas_sum(checksum), seconds);
}
