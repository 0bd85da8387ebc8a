/* STREAM triad by pgas_forall, on blocks that grow from locale to locale. The plain build spells out its loops. */
#include <pgas.h>
#include "workload.h"

static size_t border(size_t n, size_t locale) {
    size_t locales = pgas_locales();
    return n * locale * (locale + locales) / (2 * locales * locales);
}

int main(int argc, char **argv) {
    size_t n = problem_size(argc, argv, 1 << 24);
    size_t first = border(n, pgas_here()), end = border(n, pgas_here() + 1);
    double pgas_global *a = pgas_all_alloc_blocks(end - first, sizeof *a);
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
        for (size_t i = first; i < end; i++) a[i] += b[i] + 3.0 * c[i];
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
