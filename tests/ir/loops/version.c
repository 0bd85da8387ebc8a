// OPTIMISED: -O2 -fno-pgas-cache -fno-pgas-bulk -fno-pgas-batch
// OPTIMISED(OFF): -O2 -fno-pgas-opt
#include <pgas.h>

// The plain copy is vectorised as ordinary C is.
// CHECK-LABEL: @scale(
// CHECK: fmul <2 x double>
// OFF-LABEL: @scale(
// OFF-NOT: <2 x double>
void scale(double pgas_global *a, const double pgas_global *b, long n) {
    for (long i = 0; i < n; i++) a[i] = 3 * b[i];
}

// A pointer that is loaded in the loop may lead anywhere, so each is checked.
// CHECK-LABEL: @length(
// CHECK: [[NODE:%.*]] = phi ptr addrspace(100)
// CHECK: lshr i64 {{.*}}, 48
// CHECK: call void @__pgas_get({{.*}}[[NODE]],
// OFF-LABEL: @length(
long length(void pgas_global *node) {
    long count = 0;
    for (; node; node = *(void pgas_global *pgas_global *)node) count++;
    return count;
}
