// Each thread has its own regions, and OpenMP's barriers end them.
// FLAGS: -O2 -fopenmp
// SHAPES: 2 2x1
// ENV: OMP_WAIT_POLICY=passive
#include "../traffic.h"

enum { N = 30000 };

int main(void) {
    Words a = numbers(N, 1000), b = numbers(N, N);
    pgas_range theirs = pgas_block(N, next_locale());
    size_t count = theirs.end - theirs.begin;
    uint64_t sum = 0;
#pragma omp parallel num_threads(3) reduction(+ : sum)
    for (int round = 0; round < 3; round++) {
#pragma omp for schedule(static, 37)
        for (size_t i = theirs.begin; i < theirs.end; i++) a[i] += b[i];
#pragma omp for schedule(static, 1001)
        for (size_t i = theirs.begin; i < theirs.end; i++) sum += a[theirs.begin + b[i] % count];
    }
    show("sum", sum);
}
