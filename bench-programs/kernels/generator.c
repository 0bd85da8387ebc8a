/* A gather whose indices come from a random-number generator in the loop. */
#include "indices.h"

int main(int argc, char **argv) {
    size_t n = problem_size(argc, argv, 1 << 21), count = my_share(n);
    uint64_t pgas_global *table = random_table(n, 1000);
    uint64_t *found = results(n), state = scramble(pgas_here());

    double start = pgas_time();
    for (int pass = 0; pass < PASSES; pass++) {
        for (size_t i = 0; i < count; i++) {
            state = state * 6364136223846793005u + 1;
            found[i] = table[(state >> 32) * n >> 32];
        }
        pgas_barrier();
    }
    double seconds = pgas_time() - start;

    report(pgas_here(), digest_results(found, n), seconds);
}
