// OUTPUT: ok
// FLAGS: -O2 -Wall -Wextra -Wshadow -Wpedantic -Werror
// FLAGS: -O0
#include "inputs/test.h"

/* The loop must run just the iterations that this locale owns, in order. */
#define CHECK(begin, end, address)                                       \
    do {                                                                 \
        uint64_t expected = 0, actual = 0;                               \
        for (long i = begin; i < (long)(end); i++)                       \
            if (pgas_locale_of(address) == HERE) expected = mix(expected + i); \
        pgas_forall(i, begin, end, address) actual = mix(actual + i);    \
        assert(actual == expected);                                      \
    } while (0)

static int cell(int row, int column, int width) { return row * width + column; }

static pgas_global int on_first;

static int first_owned(long pgas_global *a, int n) {
    pgas_forall(i, 0, n, &a[i]) return (int)i;
    return -1;
}

int main(int argc, char **argv) {
    (void)argv;
    int n = 12000, width = 99 + argc, *shuffled = malloc(n * sizeof *shuffled);
    for (int i = 0; i < n; i++) shuffled[i] = mix(i) % n;
    for (int layout = 0; layout < LAYOUTS; layout++) {
        long pgas_global *a = laid_out(layout, n, sizeof *a);
        CHECK(0, n, &a[i]);
        CHECK(5, -1, &a[i]);
        CHECK(-20, 700, &a[i + 20]);
        CHECK(0, n, &a[n - 1 - i]);
        CHECK(0, n / 3, &a[3 * i + 1]);
        CHECK(0, n / width, &a[i * width]);
        CHECK(0, n / width, &a[cell(i, 3, width)]);
        CHECK(0, 50, &a[n / 2]);
        CHECK(0x7ffffff0L, 0x80000100L, &a[(uint32_t)i - 0x7ffffff0L]);
        CHECK(0xfffffff0L, 0x100000100L, &a[(int)i + 5000]);
        CHECK(0, 100, &a[i * i]);
        CHECK(0, 2 * n, &a[i / 2]);
        CHECK(0, 2 * n, &a[i % n]);
        CHECK(0, 1000, &a[(unsigned char)i]);
        CHECK(0, n, &a[shuffled[i]]);
        CHECK(0, n, i < 100 ? &a[i] : &a[n - i]);

        int runs = 0, first = first_owned(a, n);
        pgas_forall(i, 0, n, &a[i]) {
            if (i == first) continue;
            if (++runs == 9) break;
        }
        assert(runs == (first < 0 ? 0 : 9));
        if (runs < 0)
            pgas_forall(i, 0, n, &a[i]) abort();
        else
            pgas_forall(i, 0, n, &a[i]) pgas_forall(j, i, i + 1, &a[j]) a[j] += j + 1;
        pgas_barrier();
        for (int i = 0; i < n; i += 37) assert(a[i] == i + 1);
        pgas_all_free(a);
    }
    int pgas_global *object = pgas_alloc(40);
    pgas_broadcast(&object, sizeof object, LOCALES - 1);
    CHECK(0, 10, &object[i]);
    CHECK(0, 10, &on_first);
    free(shuffled);
    return ok();
}
