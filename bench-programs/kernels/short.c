/* Many gathers of three elements, each on its own: batching must cost them next to nothing. */
#include "indices.h"

/* Reading this keeps one gather apart from the next, and its length from the compiler. */
static volatile size_t length = 3;

int main(int argc, char **argv) {
    size_t n = problem_size(argc, argv, 1 << 14), count = my_share(n);
    uint64_t pgas_global *table = random_table(64 * n, 1000);
    size_t *index = random_indices(n, 64 * n);
    uint64_t sum = 0;

    double start = pgas_time();
    for (int pass = 0; pass < PASSES; pass++) {
        for (size_t from = 0, to; (to = from + length) <= count; from = to)
            for (size_t i = from; i < to; i++) sum += table[index[i]];
        pgas_barrier();
    }
    double seconds = pgas_time() - start;

    report(pgas_here(), pgas_sum(sum), seconds);
}
