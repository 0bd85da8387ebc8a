// Additions of a small constant go straight to counters, which overflow, and are sent in time.
#include "../traffic.h"

enum { COUNT = 400000, BINS = 1000 };

#define ADD(p, by) atomic_fetch_add_explicit(p, by, memory_order_relaxed)

/* Half of the additions are to one bin. */
KERNEL void count(_Atomic uint64_t pgas_global *bins, const size_t *bin) {
    for (size_t i = 0; i < COUNT; i++) ADD(&bins[bin[i] % 2 * bin[i]], 1); // REMARK: batched
}

KERNEL void move_between(_Atomic int16_t pgas_global *bins, const size_t *bin) {
    for (size_t i = 0; i + 1 < COUNT; i++) {
        atomic_fetch_sub_explicit(&bins[bin[i]], 8, memory_order_relaxed);
        ADD(&bins[bin[i + 1] / 2], 7);
        ADD(&bins[bin[i] / 3], bin[i + 1] % 5);
    }
}

/* The loop reads the array too, so its additions cannot wait in counters. */
KERNEL uint64_t count_and_read(_Atomic uint32_t pgas_global *bins, const size_t *own) {
    uint64_t sum = 0;
    for (size_t i = 0; i < COUNT; i++) {
        ADD(&bins[own[i]], 3);
        if (i % 50000 == 49999) sum = mix(sum) + atomic_load_explicit(&bins[own[i - 1]], memory_order_relaxed);
    }
    return sum;
}

/* Goes on until another locale has seen enough of its additions. */
KERNEL size_t count_until(_Atomic uint64_t pgas_global *bins, const size_t *bin, _Atomic int pgas_global *stop) {
    size_t i = 0;
    while (!atomic_load_explicit(stop, memory_order_relaxed)) ADD(&bins[bin[i++ % COUNT]], 1);
    return i;
}

int main(void) {
    size_t *bin = indices(COUNT, BINS), *own = indices(COUNT, BINS / 8);
    for (size_t i = 0; i < COUNT; i++) own[i] = own[i] * 8 + pgas_here();
    _Atomic uint64_t pgas_global *wide = pgas_all_alloc(BINS, sizeof *wide);
    WITHIN(8, count(wide, bin));
    WITHIN(8, count(wide, bin));
    show_all("count", wide, BINS);

    _Atomic int16_t pgas_global *narrow = pgas_all_alloc(BINS, sizeof *narrow);
    move_between(narrow, bin);
    show_all("moved", narrow, BINS / 4);

    _Atomic uint32_t pgas_global *read = pgas_all_alloc(BINS, sizeof *read);
    show("read", count_and_read(read, own));

    _Atomic uint64_t pgas_global *watched = pgas_all_alloc(BINS, sizeof *watched);
    _Atomic int pgas_global *stop = pgas_all_alloc(pgas_locales(), sizeof *stop);
    size_t last = pgas_locales() - 1, missing = 0;
    if (last > 0 && pgas_here() == last) {
        missing = count_until(watched, bin, &stop[last]);
    } else if (last > 0 && pgas_here() == 0) {
        while (watched[0] < 300) {}
        stop[last] = 1;
    }
    pgas_barrier();
    for (size_t i = 0; pgas_here() == 0 && i < BINS; i++) missing -= watched[i];
    show("missing", pgas_sum(missing));
}
