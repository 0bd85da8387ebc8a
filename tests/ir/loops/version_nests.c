// LOWERED: -O2 -fno-pgas-cache -fno-pgas-bulk -fno-pgas-batch
#include <pgas.h>

// A fence between short loops leaves one check, and so is in both copies of the nest.
// CHECK-LABEL: @fenced(
// CHECK-COUNT-2: fence seq_cst
void fenced(long pgas_global *a, long n, volatile int *stop) {
    do {
        for (long i = 0; i < n; i++) a[i] += i;
        __atomic_thread_fence(__ATOMIC_SEQ_CST);
    } while (!*stop);
}

// A loop of phases is not copied.
// CHECK-LABEL: @phases(
// CHECK: call void @pgas_barrier
// CHECK-NOT: call void @pgas_barrier
void phases(long pgas_global *a, long n, volatile int *stop) {
    do {
        for (long i = 0; i < n; i++) a[i] += i;
        pgas_barrier();
    } while (!*stop);
}
