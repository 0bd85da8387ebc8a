// OUTPUT: ok
#include "inputs/test.h"

typedef struct { uint32_t key, place, more; } Record;

static int by_key(const void *a, const void *b) {
    uint32_t left = ((const Record *)a)->key, right = ((const Record *)b)->key;
    return (left > right) - (left < right);
}

static int by_key_and_place(const void *a, const void *b) {
    return by_key(a, b) ?: (int)(((const Record *)a)->place - ((const Record *)b)->place);
}

static int at_random(const void *a, const void *b) { return mix(*(const long *)a * 3 + *(const long *)b) % 3 - 1; }

int main(void) {
    for (int layout = 0; layout < LAYOUTS; layout++)
        for (size_t n = 0; n < 30000; n = n < 2 ? n + 1 : n * 23) {
            uint32_t kinds = (uint32_t[]){1, 5, 1 << 30}[(layout + n) % 3];
            Record pgas_global *a = laid_out(layout, n + 2, sizeof *a);
            Record *expected = malloc((n + 2) * sizeof *expected);
            for (size_t i = 0; i < n + 2; i++) expected[i] = (Record){mix(i) % kinds, i, ~i};
            pgas_forall(i, 0, n + 2, &a[i]) a[i] = expected[i];
            pgas_all_sort(a + 1, n, sizeof *a, by_key);
            qsort(expected + 1, n, sizeof *expected, by_key_and_place);
            pgas_forall(i, 0, n + 2, &a[i]) {
                Record actual = a[i];
                assert(!memcmp(&actual, &expected[i], sizeof actual));
            }
            pgas_all_free(a);
            free(expected);
        }

    /* An order that contradicts itself loses nothing. */
    long pgas_global *a = pgas_all_alloc(5000, sizeof *a);
    uint64_t balance = 0;
    pgas_forall(i, 0, 5000, &a[i]) balance += mix(a[i] = i);
    pgas_all_sort(a, 5000, sizeof *a, at_random);
    pgas_forall(i, 0, 5000, &a[i]) balance -= mix(a[i]);
    assert(pgas_sum(balance) == 0);
    return ok();
}
