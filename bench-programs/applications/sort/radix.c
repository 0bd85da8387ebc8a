#include "sort.h"

enum { DIGIT_BITS = 8, DIGITS = 1 << DIGIT_BITS };

/* How many keys of each locale have each digit. */
typedef size_t pgas_global (*Tally)[DIGITS];

static int digit_of(Key key, int shift) { return key >> shift & (DIGITS - 1); }

/* Where this locale's first key with each digit goes: after smaller digits, and after earlier locales. */
static void find_positions(Tally tally, size_t position[DIGITS]) {
    size_t before = 0;
    for (int digit = 0; digit < DIGITS; digit++)
        for (int locale = 0; locale < pgas_locales(); locale++) {
            if (locale == pgas_here()) position[digit] = before;
            before += tally[locale][digit];
        }
}

static void sort_by_digit(const Key pgas_global *from, Key pgas_global *to, size_t count, int shift, Tally tally) {
    pgas_range mine = pgas_block(count, pgas_here());
    for (int digit = 0; digit < DIGITS; digit++) tally[pgas_here()][digit] = 0;
    for (size_t i = mine.begin; i < mine.end; i++) tally[pgas_here()][digit_of(from[i], shift)]++;
    pgas_barrier();

    size_t position[DIGITS];
    find_positions(tally, position);
    for (size_t i = mine.begin; i < mine.end; i++) to[position[digit_of(from[i], shift)]++] = from[i];
    pgas_barrier();
}

void radix_sort(Key pgas_global *keys, Key pgas_global *scratch, size_t count) {
    Tally tally = pgas_all_alloc(pgas_locales(), sizeof *tally);
    for (int shift = 0; shift < 32; shift += 2 * DIGIT_BITS) {
        sort_by_digit(keys, scratch, count, shift, tally);
        sort_by_digit(scratch, keys, count, shift + DIGIT_BITS, tally);
    }
    pgas_all_free(tally);
}
