/* A gather whose indices all turn out to be local: batching must cost it next to nothing. */
#include "indices.h"

int main(int argc, char **argv) {
    size_t n = problem_size(argc, argv, 1 << 22), count = my_share(n);
    uint64_t pgas_global *table = random_table(n, 1000);
    size_t *index = random_indices(n, count), first = pgas_block(n, pgas_here()).begin;
    for (size_t i = 0; i < count; i++) index[i] += first;
    uint64_t *found = results(n);

    double start = pgas_time();
    for (int pass = 0; pass < PASSES; pass++) {
        for (size_t i = 0; i < count; i++) found[i] = table[index[i]];
        pgas_barrier();
    }
    double seconds = pgas_time() - start;

    report(pgas_here(), digest_results(found, n), seconds);
}
