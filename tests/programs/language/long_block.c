// A function with so many accesses that it has no inline checks.
// FLAGS: -O0 -g
// SHAPES: 1 2x1
// OUTPUT: 4109243604 1005
#include "../inputs/far.h"

#define TEN(step) step step step step step step step step step step

int main(void) {
    unsigned pgas_global *p = far_alloc(16);
    if (pgas_here() == 0) {
        TEN(TEN(TEN(p[0] = p[0] * 3 + p[1]; p[1]++;)))
        __atomic_fetch_add(&p[1], 5, __ATOMIC_SEQ_CST);
        memcpy(p + 2, p, 8);
        printf("%u %u\n", p[2], p[3]);
    }
    pgas_barrier();
}
