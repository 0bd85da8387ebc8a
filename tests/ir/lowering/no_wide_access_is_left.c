// LOWERED: -O0
// OPTIMISED: -O2
#include <pgas.h>

// CHECK-LABEL: define {{.*}} @increment(
// CHECK-NOT: {{(load|store) i64.*}}, ptr addrspace(100)
// CHECK: call {{.*}}pgas
// CHECK-NOT: {{(load|store) i64.*}}, ptr addrspace(100)
void increment(long pgas_global *p) { ++*p; }
