/* STREAM triad by pgas_forall, on a block-cyclic array. The plain build spells out its loops. */
#include <pgas.h>
#include "workload.h"

enum { BLOCK = 1024 };

int main(int argc, char **argv) {
    size_t n = problem_size(argc, argv, 1 << 24);
    double pgas_global *a = pgas_all_alloc_cyclic(n, sizeof *a, BLOCK);
    double pgas_global *b = pgas_all_alloc_like(a, sizeof *b);
    double pgas_global *c = pgas_all_alloc_like(a, sizeof *c);
    pgas_forall(i, 0, n, &a[i]) {
        b[i] = i % 1000;
        c[i] = i % 7;
    }
    pgas_barrier();

    double start = pgas_time();
    for (int pass = 0; pass < PASSES; pass++) {
#ifdef PGAS_PLAIN
        for (size_t first = pgas_here() * BLOCK; first < n; first += pgas_locales() * BLOCK) {
            size_t end = first + BLOCK < n ? first + BLOCK : n;
            for (size_t i = first; i < end; i++) a[i] += b[i] + 3.0 * c[i];
        }
#else
        pgas_forall(i, 0, n, &a[i]) a[i] += b[i] + 3.0 * c[i];
#endif
        pgas_barrier();
    }
    double seconds = pgas_time() - start;

    uint64_t checksum = 0;
    pgas_forall(i, 0, n, &a[i]) checksum += digest(i, a[i]);
    report(pgas_here(), pgas_sum(checksum), seconds);
}
