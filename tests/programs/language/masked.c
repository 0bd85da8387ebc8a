// Lanes that are off point past the array's end, or far outside it.
// FLAGS: -O0
// FLAGS: -O2 -march=native
// SHAPES: 1 2x1
#include "../inputs/far.h"

typedef int Lanes __attribute__((ext_vector_type(4)));
typedef _Bool Mask __attribute__((ext_vector_type(4)));

static void show(Lanes lanes) { printf("%d %d %d %d\n", lanes[0], lanes[1], lanes[2], lanes[3]); }

int main(int argc, char **argv) {
    int pgas_global *a = pgas_all_alloc(8, sizeof *a);
    if (pgas_here() == 0) {
        Mask mask = {argc, 0, argc, 0};
        Lanes values = {11, 22, 33, 44}, indices = {7, 1 << 30, 2, -(1 << 30)};
        for (int i = 0; i < 8; i++) a[i] = i;
        show(__builtin_masked_load(mask, a + 5, values));
        show(__builtin_masked_gather(mask, indices, a, values));
        __builtin_masked_store(mask, values, a + 3);
        __builtin_masked_scatter(mask, indices, values + 2, a);
        for (int i = 0; i < 8; i++) printf("%d ", a[i]);
    }
    pgas_barrier();
}
