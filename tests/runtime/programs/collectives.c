#include <complex.h>
#include "check.h"

static double term(int locale) { return locale % 3 == 0 ? 1e16 : locale % 3 == 1 ? 1.25 : -1e16; }

int main(void) {
    int here = pgas_here(), n = pgas_locales();
    CHECK(pgas_sum((unsigned char)200) == 200 * n);
    CHECK(pgas_min(-here) == 1 - n && pgas_max(-here) == 0);
    CHECK(pgas_max(here == n / 2 ? UINT64_MAX : 1) == UINT64_MAX);
    CHECK(pgas_sum((__int128)1 << 100) == (__int128)n << 100);
    CHECK(pgas_min(0.5f + here) == 0.5f && pgas_sum(0.25L) == 0.25L * n);
    CHECK(pgas_sum(1.0 + 2.0 * I) == n + 2.0 * n * I);
    CHECK(pgas_sum(pgas_max(here)) == n * (n - 1));
    int evaluated = 0;
    CHECK(pgas_sum(++evaluated) == n && evaluated == 1);

    /* Any other order rounds differently. */
    double in_order = term(0);
    for (int locale = 1; locale < n; locale++) in_order += term(locale);
    CHECK(pgas_sum(term(here)) == in_order);

    static unsigned char data[600001];
    size_t sizes[] = {0, 1, 64, 65, 70000, sizeof data};
    for (int nth = 0; nth < 6; nth++) {
        int root = (n - 1 + nth) % n;
        for (size_t i = 0; i < sizes[nth]; i++) data[i] = i % 251 + here;
        pgas_broadcast(data, sizes[nth], root);
        for (size_t i = 0; i < sizes[nth]; i++) CHECK(data[i] == (unsigned char)(i % 251 + root));
    }

    long pgas_global *ring = pgas_all_alloc(n, sizeof *ring);
    for (long round = 1; round <= 100; round++) {
        ring[next_locale()] = round;
        pgas_barrier();
        CHECK(ring[here] == round);
        CHECK(pgas_sum(round) == round * n);
    }
    puts("ok");
}
