// OUTPUT: ok
// FLAGS: -O2 -Wall -Wextra -Wshadow -Werror
#include "inputs/test.h"

/* Sums of these depend on their order. */
static double term(int locale, size_t i) { return (double)mix(locale * 1000003 + i) / (mix(i + locale) % 1000 + 1) - 1e14; }

/* Neither commutative nor associative. */
static void chain(void *into, const void *next) { *(uint64_t *)into = mix(*(uint64_t *)into) + *(const uint64_t *)next; }

static void reductions(size_t n) {
    double *sums = malloc(8 * n);
    short *least = malloc(2 * n);
    long double *most = malloc(sizeof *most * n);
    uint64_t *chains = malloc(8 * n), *all = malloc(8 * n * LOCALES);
    for (size_t i = 0; i < n; i++) most[i] = sums[i] = term(HERE, i), least[i] = chains[i] = mix(HERE + i);
    memcpy(all + HERE * n, chains, 8 * n);
    pgas_all_gather(all + HERE * n, 8 * n, all);
    pgas_sum_each(sums, n);
    pgas_min_each(least, n);
    pgas_max_each(most, n);
    pgas_reduce(chains, n, sizeof *chains, chain);
    for (size_t i = 0; i < n; i++) {
        double sum = term(0, i), high = sum;
        uint64_t chained = mix(i);
        short low = chained;
        for (int locale = 1; locale < LOCALES; locale++) {
            uint64_t theirs = mix(locale + i);
            assert(all[locale * n + i] == theirs);
            sum += term(locale, i);
            high = term(locale, i) > high ? term(locale, i) : high;
            low = (short)theirs < low ? (short)theirs : low;
            chain(&chained, &theirs);
        }
        assert(sums[i] == sum && most[i] == high && least[i] == low && chains[i] == chained && all[i] == mix(i));
    }
}

static void all_to_all(size_t most) {
    size_t counts[LOCALES], received[LOCALES], k = 0;
    uint32_t *out = malloc(4 * most * LOCALES);
    for (int to = 0; to < LOCALES; to++) {
        counts[to] = mix(HERE * 64 + to) % most;
        for (size_t i = 0; i < counts[to]; i++) out[k++] = mix(HERE * 64 + to + i);
    }
    uint32_t *in = pgas_all_to_all(out, counts, sizeof *out, received), *next = in;
    for (int from = 0; from < LOCALES; from++) {
        assert(received[from] == mix(from * 64 + HERE) % most);
        for (size_t i = 0; i < received[from]; i++) assert(*next++ == (uint32_t)mix(from * 64 + HERE + i));
    }
    free(in);
    free(pgas_all_to_all(out, counts, sizeof *out, NULL));
}

int main(void) {
    for (size_t n = 0; n < 100000; n = 17 * n + 1) reductions(n), all_to_all(n + 1);

    double before = 0;
    for (int locale = 0; locale < HERE; locale++) before += term(locale, 0);
    assert(pgas_prefix_sum(term(HERE, 0)) == before);
    for (int layout = 0; layout < 2; layout++) {
        long pgas_global *a = laid_out(layout, 1000, sizeof *a);
        pgas_forall(i, 0, 1000, &a[i]) a[i] = 2 * i + 1;
        assert(pgas_all_prefix_sum(a, 900) == 900 * 900);
        for (long i = 0; i < 1000; i++) assert(a[i] == (i < 900 ? i * i : 2 * i + 1));
    }
    return ok();
}
