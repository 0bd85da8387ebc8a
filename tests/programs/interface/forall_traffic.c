// A loop that follows ownership runs in strips, and sends nothing for what it owns.
// OUTPUT: ok
// SHAPES: 2x1
#include "inputs/test.h"

int main(void) {
    size_t n = 100000;
    for (int layout = 0; layout < LAYOUTS; layout++) {
        double pgas_global *a = laid_out(layout, n, sizeof *a), *b = pgas_all_alloc_like(a, sizeof *b);
        size_t before = pgas_messages();
        pgas_forall(i, 0, n, &a[i]) a[i] = i;
        pgas_forall(i, 0, n, &a[i]) b[i] += 2 * a[i]; // REMARK: bulk
        double sum = 0;
        pgas_forall(i, 0, n, &b[i]) sum += b[i];
        assert(pgas_messages() == before && pgas_sum(sum) == n * (n - 1.0));

        /* Its irregular reads are batched, from one block into the next. */
        before = pgas_messages(), sum = 0;
        pgas_forall(i, 0, n, &a[i]) sum += b[i * 7919 % n]; // NO-REMARK: not batched
        assert(pgas_messages() - before < 200 && pgas_sum(sum) == n * (n - 1.0));
    }
    return ok();
}
