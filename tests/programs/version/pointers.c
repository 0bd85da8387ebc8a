// The plain copy of a loop is right for every way of deriving a pointer, and is not taken when it is not.
#include "../traffic.h"

enum { N = 1000, ROWS = 8 };

KERNEL uint64_t chosen(Words a, Words b, size_t count) {
    uint64_t sum = 0;
    for (size_t i = 1; i <= count; i++) sum = 3 * sum + (sum % 2 ? a : b)[i]; // REMARK: plain memory
    return sum;
}

KERNEL uint64_t rows(Words pgas_global *row, size_t count) {
    uint64_t sum = 0;
    for (size_t i = 0; i < ROWS; i++)
        for (size_t j = 0; j < count; j++) sum += row[i][j] * j; // REMARK: plain memory
    return sum;
}

KERNEL uint64_t unused(Words a, Words perhaps_null, size_t count) {
    uint64_t sum = 0;
    for (size_t i = 0; i < count; i++) sum += a[i] < 1000 ? a[i] : perhaps_null[i];
    return sum;
}

int main(void) {
    Words a = numbers(N, 1000), object = pgas_alloc(N * sizeof *object);
    Words pgas_global *row = pgas_all_alloc(ROWS, sizeof *row);
    uint64_t private[N];
    for (size_t i = 0; i < N; i++) private[i] = object[i] = mix(i + pgas_here());
    for (int i = pgas_here(); i < ROWS; i += pgas_locales()) row[i] = i % 3 ? object : a;
    pgas_barrier();
    show("chosen", chosen(a - 1, (Words)private - 1, N));
    show("rows", rows(row, N));
    show("unused", unused(a, NULL, N));
}
