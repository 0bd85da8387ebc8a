// Stores and relaxed updates go in batches, keep their order, and are combined when they repeat.
#include "../traffic.h"

enum { N = 1 << 18, COUNT = 50000, BINS = 1024, FEW = 40 };

typedef _Atomic uint64_t pgas_global *Counters;

KERNEL void scatter(Words to, const size_t *index) {
    for (size_t i = 0; i < COUNT; i++) to[index[i]] = i; // REMARK: batched
}

KERNEL void scatter_twice(Words to, Words same, const size_t *index) {
    for (size_t i = 0; i + 1 < COUNT; i++) {
        to[index[i]] = i;
        same[index[i + 1]] = ~i;
    }
}

KERNEL void count(Counters bins, const size_t *index, size_t length, uint64_t by) {
    for (size_t i = 0; i < length; i++) atomic_fetch_add_explicit(&bins[index[i]], by, memory_order_relaxed); // REMARK: batched
}

KERNEL void set_bits(_Atomic uint16_t pgas_global *bits, const size_t *index) {
    for (size_t i = 0; i < COUNT; i++) atomic_fetch_or_explicit(&bits[index[i]], 1 << i % 16, memory_order_relaxed); // REMARK: batched
}

KERNEL void ordered(Counters bins, const size_t *index) {
    for (size_t i = 0; i < 50; i++) bins[index[i]]++; // NO-REMARK: batched
}

KERNEL void deal(Counters used, size_t *slots, const size_t *bin, size_t length) {
    for (size_t i = 0; i < length; i++) slots[i] = atomic_fetch_add_explicit(&used[bin[i]], 1, memory_order_relaxed); // REMARK: batched
}

KERNEL size_t until_full(Counters used, const size_t *bin) {
    size_t i = 0;
    while (atomic_fetch_add_explicit(&used[bin[i]], 1, memory_order_relaxed) < 3) i++; // NO-REMARK: batched
    return i;
}

int main(void) {
    Words a = numbers(N, 1000);
    Counters bins = pgas_all_alloc(BINS, sizeof *bins), used = pgas_all_alloc(BINS, sizeof *used);
    // Indices repeat within a locale, but no two locales share one.
    size_t *own = indices(COUNT, N / 16 - 1), *any = indices(COUNT, N), *bin = indices(20 * COUNT, BINS);
    for (size_t i = 0; i < COUNT; i++) own[i] = own[i] * 16 + pgas_here();
    WITHIN(FEW, scatter(a, own));
    show_all("scatter", a, N);
    WITHIN(2 * FEW, scatter_twice(a, a + 16, own));
    show_all("twice", a, N);
    WITHIN(FEW, count((Counters)a, any, COUNT, 5));
    WITHIN(FEW, set_bits((void pgas_global *)a, any));
    show_all("updates", a, N);
    WITHIN(8, count(bins, bin, 20 * COUNT, 1));
    WITHIN(8, count(bins, bin, 20 * COUNT, -100000));
    ordered(bins, bin);
    show_all("bins", bins, BINS);

    // Each bin's slots are given out once each, in whatever order.
    size_t *slots = malloc(COUNT * sizeof *slots), sum = 0;
    WITHIN(FEW, deal(used, slots, bin, COUNT));
    for (size_t i = 0; i < COUNT; i++) sum += mix(bin[i] * COUNT * 8 + slots[i]);
    sum = pgas_sum(sum);
    show("slots", sum);

    // Here each result is the next bin, and the loop stops on one, so no update may be made early.
    Counters fresh = pgas_all_alloc(COUNT, sizeof *fresh);
    if (pgas_here() == pgas_locales() - 1) {
        until_full(fresh, bin);
        size_t *chain = indices(COUNT + 1, 64);
        deal(fresh, chain + 1, chain, 500);
    }
    show_all("fresh", fresh, COUNT);
}
