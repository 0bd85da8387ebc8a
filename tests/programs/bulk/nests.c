// Nests over matrices send messages in proportion to their data, and fetch reused data once.
#include "../traffic.h"

enum { N = 300, TILE = 16 };

#define MIN(a, b) ((a) < (b) ? (a) : (b))

KERNEL void halo(int n, pgas_range rows, uint64_t pgas_global (*to)[n], uint64_t pgas_global (*from)[n]) {
    for (int i = rows.begin ? rows.begin : 1; i < (int)rows.end && i < n - 1; i++)
        for (int j = 1; j + 1 < n; j++)
            to[i][j] = from[i - 1][j] + from[i + 1][j] + from[i][j - 1] + from[i][j + 1]; // REMARK: moved in bulk
}

KERNEL void product(size_t n, pgas_range rows, Words c, Words a, Words b) {
    for (size_t i = rows.begin; i < rows.end; i++)
        for (size_t k = 0; k < n; k++)
            for (size_t j = 0; j < n; j++) c[i * n + j] += a[i * n + k] * b[k * n + j]; // REMARK: moved in bulk
}

KERNEL void by_columns(size_t n, pgas_range rows, Words c, Words a, Words b) {
    for (size_t i = rows.begin; i < rows.end; i++)
        for (size_t j = 0; j < n; j++) {
            uint64_t sum = 0;
            for (size_t k = 0; k < n; k++) sum += a[i * n + k] * b[k * n + j]; // REMARK: moved in bulk
            c[i * n + j] = sum;
        }
}

KERNEL void push_tiles(size_t n, pgas_range rows, uint64_t pgas_global (*to)[n], uint64_t pgas_global (*from)[n]) {
    for (size_t top = rows.begin; top < rows.end; top += TILE)
        for (size_t left = 0; left < n; left += TILE)
            for (size_t i = top; i < MIN(top + TILE, rows.end); i++)
                for (size_t j = left; j < MIN(left + TILE, n); j++) to[j][i] = from[i][j]; // REMARK: moved in bulk
}

KERNEL uint64_t upward(size_t n, uint64_t pgas_global (*a)[n]) {
    uint64_t sum = 0;
    for (size_t i = n; i-- > 0;)
        for (size_t j = 0; j < n; j++) sum = 3 * sum + a[i][j]; // REMARK: moved in bulk
    return sum;
}

/* The innermost loop takes the longest stride, and the next skips columns. */
KERNEL uint64_t inside_out(int m, Words a) {
    uint64_t sum = 0;
    for (int x = 0; x < m; x++)
        for (int y = 0; y < m; y++)
            for (int z = 0; z < m; z++) sum = 3 * sum + a[x + m * (y + m * z)]; // REMARK: moved in bulk
    return sum;
}

int main(void) {
    Words a = numbers(N * N, 10), b = numbers(N * N, 7), c = numbers(N * N, 1);
    pgas_range mine = pgas_block(N, pgas_here()), theirs = pgas_block(N, next_locale());
    WITHIN(2, halo(N, mine, (void pgas_global *)c, (void pgas_global *)a));
    WITHIN(16, product(N, mine, c, a, b));
    // The remote rows of `c` are written 300 times each, and sent once.
    WITHIN(40, product(N, theirs, c, a, b));
    show_all("product", c, N * N);
    WITHIN(16, by_columns(N, mine, a, b, c));
    WITHIN(12, push_tiles(N, mine, (void pgas_global *)b, (void pgas_global *)a));
    show_all("transposed", b, N * N);
    WITHIN(40, show("inside out", inside_out(44, b)));
    WITHIN(16, show("upward", upward(N, (void pgas_global *)b)));
}
