// Relaxed loads at random places come from a snapshot, which keeps to what C asks of atomics.
#include "../traffic.h"

enum { N = 20011, COUNT = 1 << 20 };

typedef _Atomic uint64_t pgas_global *Counters;

#define LOAD(p) atomic_load_explicit(p, memory_order_relaxed)
#define STORE(p, x) atomic_store_explicit(p, x, memory_order_relaxed)

/* The blocks of this array start at odd addresses. */
KERNEL void mark(_Atomic uint8_t pgas_global *marks, const size_t *index) {
    for (size_t i = 0; i < COUNT; i++)
        if (LOAD(&marks[index[i]]) == 0) STORE(&marks[index[i]], index[i] % 255 + 1); // REMARK: batched
}

/* Each way of writing an element must show in the next load of it. */
KERNEL uint64_t own_writes(Counters cells, const size_t *index, size_t rarely) {
    uint64_t sum = 0;
    for (size_t i = 0; i < COUNT / 4; i++) {
        uint64_t old = LOAD(&cells[index[i]]);
        sum = mix(sum) + old;
        if (i % 16 == 0) STORE(&cells[index[i]], old + i);
        if (i % rarely == 1) memset((void pgas_global *)&cells[index[i + 1]], (char)i, 8);
    }
    return sum;
}

KERNEL void add_one(Counters cell) { atomic_fetch_add_explicit(cell, 1, memory_order_relaxed); }

KERNEL uint64_t own_updates(Counters cells, const size_t *index, size_t rarely) {
    uint64_t sum = 0;
    for (size_t i = 0; i < COUNT / 4; i++) {
        sum = mix(sum) + LOAD(&cells[index[i]]);
        if (i % rarely == 0) add_one(&cells[index[i + 1]]);
    }
    return sum;
}

/* While counters only rise, no load may see less than one before it, however each is made. */
KERNEL size_t count_falls(Counters rising, const size_t *index, const size_t *other, size_t fixed, uint64_t *seen) {
    size_t falls = 0;
#define WATCH(at) ({ uint64_t now = LOAD(&rising[at]); falls += now < seen[at]; seen[at] = now; })
    for (size_t i = 0; i < COUNT / 2; i++) {
        WATCH(index[i]);
        WATCH(other[i]);
        if (i % 5000 == 0) WATCH(fixed);
    }
    return falls;
}

typedef struct { _Atomic int32_t wide; _Atomic int16_t narrow; } Pair;

/* One snapshot cannot serve both widths, and a rare call suspends the region. */
KERNEL uint64_t both_fields(Pair pgas_global *pairs, const size_t *index) {
    uint64_t sum = 0;
    for (size_t i = 0; i < COUNT / 16; i++) {
        sum = mix(sum) + LOAD(&pairs[index[i]].wide) + LOAD(&pairs[index[i + 1]].narrow); // REMARK: batched
        if (i % 30000 == 0) fflush(stdout);
    }
    return sum;
}

/* Tells the others once it surely has a snapshot, and then waits for what they write in answer. */
KERNEL void await(Counters flags, const size_t *index, Counters started) {
    for (size_t i = 0; !LOAD(&flags[index[i % COUNT]]); i++)
        if (i == COUNT) STORE(started, 1);
}

int main(void) {
    size_t *any = indices(COUNT, N), *own = indices(COUNT, 500);
    _Atomic uint8_t pgas_global *marks = pgas_all_alloc(N, 1);
    WITHIN(35 * pgas_locales(), mark(marks, any));
    show_all("marks", marks, N / 8);

    for (size_t i = 0; i < COUNT; i++) own[i] = own[i] * pgas_locales() + pgas_here();
    Counters cells = (Counters)numbers(500 * pgas_locales(), 1000);
    show("writes", own_writes(cells, own, 1000));
    show("updates", own_updates(cells, own, 3000));

    Pair pgas_global *pairs = pgas_all_alloc(N, sizeof *pairs);
    pgas_forall(i, 0, N, &pairs[i]) STORE(&pairs[i].wide, i), STORE(&pairs[i].narrow, 3 * i);
    WITHIN(50 * pgas_locales(), show("fields", both_fields(pairs, any)));

    // A block-cyclic array has no snapshot, so its loads wait in two queues.
    enum { RISING = 64 };
    Counters layouts[] = {pgas_all_alloc(RISING, 8), pgas_all_alloc_cyclic(RISING, 8, 4)};
    size_t last = pgas_locales() - 1, *few = indices(COUNT, RISING), *fewer = indices(COUNT, 7);
    for (int layout = 0; layout < 2; layout++) {
        Counters done = pgas_all_alloc(1, sizeof *done);
        uint64_t seen[RISING] = {0};
        size_t falls = 0, before = pgas_messages();
        if (pgas_here() == last) {
            falls = count_falls(layouts[layout], few, fewer, 1, seen);
            assert(pgas_messages() - before < COUNT / 200);
            *done = 1;
        } else if (pgas_here() == 0) {
            while (!*done) add_one(&layouts[layout][1]);
        }
        show("falls", falls);
    }

    Counters flags = pgas_all_alloc(N, sizeof *flags), started = pgas_all_alloc(1, sizeof *started);
    if (pgas_here() == 0 && last > 0) {
        while (!*started) {}
        for (size_t i = 0; i < 100; i++) flags[i] = 1;
    } else if (pgas_here() == last && last > 0) {
        await(flags, any, started);
    }
    show("woken", 0);
}
