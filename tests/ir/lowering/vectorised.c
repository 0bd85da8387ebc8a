// clang's vectoriser runs after lowering, and must find no wide access to make a gather of.
// OPTIMISED: -O3 -march=skylake-avx512
#include <pgas.h>

// CHECK-NOT: @llvm.masked.{{.*}}p100
// CHECK: define {{.*}} @gather(
// CHECK-NOT: @llvm.masked.{{.*}}p100
void gather(double *restrict to, double pgas_global *from, int *indices, int n) {
    for (int i = 0; i < n; i++)
        if (indices[i] >= 0) to[i] = from[indices[i]];
}
