/* A gather in which a fifth of the indices are out of range, and skipped. */
#include "indices.h"

int main(int argc, char **argv) {
    size_t n = problem_size(argc, argv, 1 << 21), count = my_share(n);
    uint64_t pgas_global *table = random_table(n, 1000);
    size_t *index = random_indices(n, n + n / 4);
    uint64_t *found = results(n);

    double start = pgas_time();
    for (int pass = 0; pass < PASSES; pass++) {
        for (size_t i = 0; i < count; i++)
            if (index[i] < n) found[i] = table[index[i]];
        pgas_barrier();
    }
    double seconds = pgas_time() - start;

    report(pgas_here(), digest_results(found, n), seconds);
}
