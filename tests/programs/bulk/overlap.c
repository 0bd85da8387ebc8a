// Arrays that turn out to overlap, and a cap that is far smaller than the data, give the same answers.
// SHAPES: 2x1 3x1
// ENV: PGAS_BUFFER_BYTES=65536
#include "../traffic.h"

enum { N = 20000 };

KERNEL void add(Words to, Words from, size_t count, size_t to_step, size_t from_step) {
    for (size_t i = 0; i < count; i++) to[i * to_step] += from[i * from_step] + 1; // REMARK: moved in bulk
}

KERNEL void beside_a_cast(uint64_t *plain, Words wide, size_t count) {
    for (size_t i = 1; i < count; i++) plain[i] += wide[i - 1] + wide[count + i];
}

/* The row that is written lies in a tile that was fetched for the column. */
KERNEL void mirror(size_t n, uint64_t pgas_global (*to)[n][3], uint64_t pgas_global (*from)[n][3]) {
    for (size_t i = 0; i < n; i++)
        for (size_t j = 0; j < n; j++) to[i][j][2] = from[j][i][0] + 1;
}

int main(void) {
    Words a = numbers(N, 1000);
    if (pgas_here() == 0) {
        size_t shifts[] = {0, 1, 9, 300, 5000};
        for (int s = 0; s < 5; s++) {
            add(a + shifts[s], a, N - shifts[s], 1, 1);
            add(a, a + shifts[s], N - shifts[s], 1, 1);
            add(a + N - 9000 + s, a + N - 9000, 80, 100, 1);
            add(a + N - 9000, a + N - 9000 + s, 80, 1, 100);
            add(a + N - 9000 + s, a + N - 9000, 80, 100, 50);
            add((Words)((char pgas_global *)a + 3), a + shifts[s], N / 2 + 100, 1, 1);
        }
        mirror(15, (void pgas_global *)(a + N - 1000), (void pgas_global *)(a + N - 1000));
        beside_a_cast((uint64_t *)a, a, pgas_block(N, 0).end - 1);
    }
    show_all("overlap", a, N);
}
