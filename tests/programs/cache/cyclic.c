// A block-cyclic array with short blocks is fetched many blocks at a time, by rows and by columns.
// SHAPES: 2x1 3x1
#include "../traffic.h"

enum { N = 150 };

KERNEL void down_columns(Words a, size_t n) {
    for (size_t j = 0; j < n; j++)
        for (size_t i = 1; i < n; i++) a[i * n + j] += 3 * a[(i - 1) * n + j] + i;
}

KERNEL void along_rows(Words a, size_t n) {
    for (size_t i = 0; i < n; i++)
        for (size_t j = 1; j < n; j++) a[i * n + j] += 3 * a[i * n + j - 1] + j;
}

int main(void) {
    Words a = pgas_all_alloc_cyclic(N * N + 1, sizeof *a, 3);
    WITHIN(80, if (pgas_here() == 0) down_columns(a, N));
    WITHIN(80, if (pgas_here() == 1) along_rows(a, N));
    show_all("cyclic", a, N * N);
}
