// Running ahead never faults or traps, and a wrong guess changes nothing.
#include <sys/mman.h>
#include "../traffic.h"

enum { N = 100000, COUNT = 512 };

KERNEL size_t until_found(Words table, const size_t *index, uint64_t wanted) {
    size_t i = 0;
    while (table[index[i]] != wanted) i++; // REMARK: batched
    return i;
}

KERNEL size_t until_found_by_wide(Words table, const size_t pgas_global *index, uint64_t wanted) {
    size_t i = 0;
    while (table[index[i]] != wanted) i++; // REMARK: batched
    return i;
}

/* The prefetch of a counted loop reads on from page to page, but no further than the loop will. */
KERNEL uint64_t both_ways(Words table, const size_t *index, const size_t pgas_global *same, int count) {
    uint64_t sum = 0;
    for (int i = 0; i < count; i++) sum = mix(sum) + table[index[i]];
    for (int i = count - 1; i >= 0; i--) sum = mix(sum) + table[same[i]];
    return sum;
}

/* Each iteration repairs the next one's divisor and pointer. */
KERNEL uint64_t repaired(Words table, size_t *divisor, const size_t **where, size_t *mend, const size_t **point) {
    uint64_t sum = 0;
    for (size_t i = 0; i < COUNT - 1; i++) {
        sum += table[(*where[i] + N - 1000) / divisor[i]]; // REMARK: batched
        mend[i + 1] = sum % 3 + 1;
        point[i + 1] = &divisor[i];
    }
    return sum;
}

KERNEL uint64_t read_and_written(Words table, const size_t *index, size_t count) {
    uint64_t sum = 0;
    for (size_t i = 0; i < count; i++) sum += table[index[i]] = 3 * table[index[i]] + i; // REMARK: batched
    return sum;
}

KERNEL uint64_t chased(Words table) {
    uint64_t at = N - 1;
    for (int i = 0; i < 100; i++) at = table[at] % N; // REMARK: not batched
    return at;
}

int main(void) {
    Words table = numbers(N, 1000);
    // The indices lie between pages that cannot be read.
    size_t *index = (size_t *)mmap(NULL, 3 * 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) + COUNT;
    mprotect(index, 4096, PROT_READ | PROT_WRITE);
    memcpy(index, indices(COUNT, N - 1), 4096);
    index[COUNT - 1] = N - 1;
    if (pgas_here() == 0) table[N - 1] = 1000;
    WITHIN(20, show("found", until_found(table, index, 1000)));
    WITHIN(20, show("found by wide", until_found_by_wide(table, (size_t pgas_global *)index, 1000)));

    // Each node has enough of this table that its elements are prefetched.
    Words large = pgas_all_alloc(pgas_locales() << 20, sizeof *large);
    if (pgas_here() == 0) large[N - 1] = 1000;
    pgas_barrier();
    show("found in large", until_found(large, index, 1000) + until_found_by_wide(large, (size_t pgas_global *)index, 1000));
    show("both ways", both_ways(large, index, (size_t pgas_global *)index, COUNT));

    static size_t divisor[COUNT] = {1};
    static const size_t *where[COUNT] = {divisor};
    size_t *volatile mend = divisor;
    const size_t **volatile point = where;
    show("repaired", repaired(table, divisor, where, mend, point));
    show("chased", chased(table));

    size_t *repeats = indices(20000, 3000);
    for (size_t i = 0; i < 20000; i++) repeats[i] = repeats[i] * pgas_locales() * 8 + pgas_here();
    WITHIN(60, show("updated", read_and_written(table, repeats, 20000)));
    show_all("table", table, N);
}
