// Each shape of gather takes a few messages for thousands of remote accesses.
// FLAGS: -O2
// FLAGS: -O1 -g
#include "../traffic.h"

enum { N = 1 << 20, COUNT = 20000, FEW = 40 };

typedef struct { uint32_t key, spare; uint64_t weight; } Entry;

uint64_t generator = 1;

KERNEL uint64_t guarded(Words table, const size_t *index, size_t limit) {
    uint64_t sum = 0;
    for (size_t i = 0; i < COUNT; i++)
        if (index[i] < limit) sum += table[index[i]]; // REMARK: batched
    return sum;
}

KERNEL uint64_t fields(const Entry pgas_global *entries, const size_t *index) {
    uint64_t sum = 0;
    for (size_t i = 0; i < COUNT; i++) {
        const Entry pgas_global *entry = &entries[index[i] / 4];
        sum += entry->key * entry->weight; // REMARK: aggregated (2 accesses, 16 bytes); batched
    }
    return sum;
}

KERNEL void levels(uint64_t *found, Words a, Words b, Words c) {
    for (size_t i = 0; i < COUNT; i++) found[i] = a[b[c[N - 1 - i]]]; // REMARK: batched
}

KERNEL void generated(uint64_t *found, Words table) {
    for (size_t i = 0; i < COUNT; i++) {
        generator = generator * 6364136223846793005u + 1442695040888963407u;
        found[i] = table[generator >> 44]; // REMARK: batched
    }
}

KERNEL void rows(size_t *sums, const size_t *first, size_t count, const size_t *column, Words x) {
    for (size_t row = 0; row < count; row++) {
        sums[row] = 0;
        for (size_t k = first[row]; k < first[row + 1]; k++) sums[row] += x[column[k]]; // REMARK: batched
    }
}

KERNEL uint64_t scattered_rows(Words table, const size_t *index, size_t length) {
    uint64_t sum = 0;
    for (size_t i = 0; i < COUNT; i++)
        for (size_t k = 0; k < length; k++) sum += table[index[i] / 3 + k];
    return sum;
}

KERNEL uint64_t corners(Words grid, const size_t *index, size_t side) {
    uint64_t sum = 0;
    for (size_t i = 0; i < COUNT; i++)
        for (int row = 0; row < 2; row++)
            for (int column = 0; column < 2; column++) sum = 3 * sum + grid[index[i] / 3 + row * side + column];
    return sum;
}

KERNEL uint64_t pointed(const Words *pointers) {
    uint64_t sum = 0;
    for (size_t i = 0; i < COUNT; i++) sum += *pointers[i]; // REMARK: batched
    return sum;
}

KERNEL uint64_t flags(_Atomic uint64_t pgas_global *table, const size_t *index) {
    uint64_t sum = 0;
    for (size_t i = 0; i < COUNT; i++) sum += atomic_load_explicit(&table[index[i] / 2], memory_order_relaxed); // REMARK: batched
    return sum;
}

/* Each row is searched until an element is small enough. */
KERNEL uint64_t searches(const size_t *first, size_t count, const size_t *column, Words table) {
    uint64_t sum = 0;
    for (size_t row = 0; row + 4 < count; row += 4)
        for (size_t k = first[row]; k < first[row + 4]; k++)
            if (table[column[k]] < N / 4) { // REMARK: batched
                sum = 3 * sum + k;
                break;
            }
    return sum;
}

/* Nearly every key's first probe is its last, so only that is worth guessing. */
KERNEL uint64_t probes(Words table, const size_t *home, size_t limit) {
    uint64_t sum = 0;
    for (size_t i = 0; i < COUNT / 4; i++)
        for (size_t at = home[i]; at < limit; at++)
            if (table[at] > N / 1000) {
                sum = 3 * sum + at;
                break;
            }
    return sum;
}

static uint64_t digest(const uint64_t *values, size_t count) {
    uint64_t sum = 0;
    for (size_t i = 0; i < count; i++) sum = 3 * sum + values[i];
    return sum;
}

int main(void) {
    Words a = numbers(N, N), b = numbers(N + 1, N), small = numbers(4096, 1000);
    size_t *index = indices(COUNT, 2 * N), *column = indices(COUNT, N), *first = indices(COUNT / 4 + 1, 4);
    uint64_t *found = malloc(COUNT * sizeof *found);
    Words *pointers = malloc(COUNT * sizeof *pointers);
    for (size_t i = 0; i < COUNT; i++) pointers[i] = (i % 3 ? a : b) + column[i];
    for (size_t row = 0; row < COUNT / 4; row++) first[row + 1] += first[row];

    WITHIN(FEW, show("guarded", guarded(a, index, N)));
    WITHIN(FEW, show("fields", fields((void pgas_global *)a, index)));
    WITHIN(2 * FEW, levels(found, a, b, a));
    show("levels", digest(found, COUNT));
    WITHIN(FEW, generated(found, a));
    show("generated", digest(found, COUNT));
    WITHIN(FEW, rows(found, first, COUNT / 4, column, a));
    show("rows", digest(found, COUNT / 4));
    WITHIN(FEW, show("searches", searches(first, COUNT / 4, column, a)));
    WITHIN(2 * FEW, show("probes", probes(a, column, N)));
    WITHIN(2 * FEW, show("scattered rows", scattered_rows(a, index, 3 + pgas_here())));
    WITHIN(2 * FEW, show("corners", corners(a, index, 1000 + pgas_here())));
    WITHIN(FEW, show("pointed", pointed(pointers)));
    WITHIN(FEW, show("flags", flags((void pgas_global *)a, index)));
    // The requests outnumber the elements, so the table is fetched whole.
    WITHIN(3 * pgas_locales(), show("whole", guarded(small, indices(COUNT, 4096), 4096)));
    // Local indices send nothing.
    WITHIN(0, show("local", guarded(a + pgas_block(N, pgas_here()).begin, indices(COUNT, 1000), N)));
}
