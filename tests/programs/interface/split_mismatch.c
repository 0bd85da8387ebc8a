// SHAPES: 3 3x1 2x2
// FAILS: mismatched collectives
#include <pgas.h>

int main(void) {
    if (pgas_here() == 2) {
        pgas_barrier();
    } else {
        pgas_barrier_begin();
        pgas_barrier_end();
    }
}
