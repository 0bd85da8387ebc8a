// Two threads on every locale update the same objects at once.
// FLAGS: -O2 -fopenmp
// SHAPES: 2 2x1
// OUTPUT: 200 50 1024 99 19900 4950
#include "../inputs/far.h"

typedef struct {
    int count, most;
    double sum;
    float product;
    long numbers[100];
} Shared;

static long pgas_global tickets;

int main(void) {
    Shared pgas_global *s = far_alloc(sizeof *s);
    if (pgas_here() == 0) s->product = 1;
    pgas_barrier();
    long mine = 0, total = 0;
#pragma omp parallel for num_threads(2) reduction(+ : mine)
    for (int i = 0; i < 100; i++) {
        long ticket;
#pragma omp atomic
        s->count++;
#pragma omp atomic seq_cst
        s->sum += 0.25;
#pragma omp atomic
        s->product *= i < 5 ? 2 : 1;
#pragma omp atomic compare
        if (s->most < i) { s->most = i; }
#pragma omp atomic capture
        ticket = tickets++;
#pragma omp atomic write
        s->numbers[i] = i;
        mine += ticket;
    }
    long all = pgas_sum(mine);
#pragma omp parallel for num_threads(2) reduction(+ : total)
    for (int i = 0; i < 100; i++) total += s->numbers[i];
    if (pgas_here() == 0) printf("%d %g %g %d %ld %ld\n", s->count, s->sum, s->product, s->most, all, total);
    pgas_barrier();
}
