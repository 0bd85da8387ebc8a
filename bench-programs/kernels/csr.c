/* Sums over the neighbours of each vertex: short rows, and the graph itself in distributed arrays. */
#include "indices.h"

enum { MOST_DEGREE = 7 };

int main(int argc, char **argv) {
    size_t n = problem_size(argc, argv, 1 << 20);
    uint64_t pgas_global *value = random_table(n, 1000), *neighbour = random_table(n * MOST_DEGREE, n);
    size_t pgas_global *first = pgas_all_alloc(n, sizeof *first), *last = pgas_all_alloc(n, sizeof *last);
    pgas_range mine = pgas_block(n, pgas_here());
    size_t edge = mine.begin * MOST_DEGREE;
    for (size_t v = mine.begin; v < mine.end; v++) {
        first[v] = edge;
        last[v] = edge += scramble(v) % (MOST_DEGREE + 1);
    }
    uint64_t *found = results(n);
    pgas_barrier();

    double start = pgas_time();
    for (int pass = 0; pass < PASSES; pass++) {
        for (size_t v = mine.begin; v < mine.end; v++) {
            uint64_t sum = 0;
            for (size_t k = first[v]; k < last[v]; k++) sum += value[neighbour[k]];
            found[v - mine.begin] = sum;
        }
        pgas_barrier();
    }
    double seconds = pgas_time() - start;

    report(pgas_here(), digest_results(found, n), seconds);
}
