// SHAPES:
// FLAGS: -O0 -c
#include <pgas.h>

void clear(long pgas_global *a, int n) {
    for (int i = 0; i < n; i++) a[i] = 0; // REMARK: optimisation is off; compile with `-O2`
}
