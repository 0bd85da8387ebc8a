/* A gather of three fields from each of many records. */
#include "indices.h"

typedef struct { uint64_t price, history[3]; uint32_t quantity, discount; } Order;

int main(int argc, char **argv) {
    size_t n = problem_size(argc, argv, 1 << 21), count = my_share(n);
    Order pgas_global *orders = pgas_all_alloc(n, sizeof *orders);
    pgas_range mine = pgas_block(n, pgas_here());
    for (size_t i = mine.begin; i < mine.end; i++) orders[i] = (Order){i % 1000 + 7, {0}, i % 13 + 1, i % 7};
    size_t *index = random_indices(n, n);
    uint64_t *found = results(n);
    pgas_barrier();

    double start = pgas_time();
    for (int pass = 0; pass < PASSES; pass++) {
        for (size_t i = 0; i < count; i++)
            found[i] = orders[index[i]].price * orders[index[i]].quantity - orders[index[i]].discount;
        pgas_barrier();
    }
    double seconds = pgas_time() - start;

    report(pgas_here(), digest_results(found, n), seconds);
}
