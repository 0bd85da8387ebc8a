// LOWERED: -O2
// LOWERED(OFF): -O2 -fno-pgas-aggregate
#include <pgas.h>

typedef long pgas_global Long;
typedef double Pair __attribute__((vector_size(16)));

// One check serves the group, and the local arm loads in place with no buffer.
// CHECK-LABEL: define {{.*}} @loads(
// CHECK: br i1
// CHECK-NOT: {{br i1|call}}
// CHECK-COUNT-3: load i64, ptr %
// CHECK-NEXT: br label
// CHECK: @__pgas_get({{.*}}, i64 88,
// CHECK-NOT: @__pgas_get
// OFF-LABEL: define {{.*}} @loads(
// OFF-COUNT-3: @__pgas_get({{.*}}, i64 8,
long loads(Long *p) { return p[0] * p[1] + p[10]; }

// CHECK-LABEL: define {{.*}} @gap_too_wide(
// CHECK-COUNT-2: @__pgas_get({{.*}}, i64 8,
long gap_too_wide(Long *p) { return p[0] * p[10]; }

// CHECK-LABEL: define {{.*}} @stores(
// CHECK: @__pgas_put({{.*}}, i64 16,
// CHECK: @__pgas_put({{.*}}, i64 8,
void stores(Long *p, long x) { p[1] = x, p[0] = 2 * x, p[3] = 3 * x; }

// CHECK-LABEL: define {{.*}} @alignment(
// CHECK: load <2 x double>, ptr %{{.*}}, align 16
// CHECK: @__pgas_get({{.*}}, i64 17,
// CHECK: load <2 x double>, ptr %{{.*}}, align 1{{,|$}}
Pair alignment(char pgas_global *p) { return *(Pair pgas_global *)(p + 16) * (double)p[15]; }

// CHECK-LABEL: define {{.*}} @volatile_between(
// CHECK: @__pgas_get({{.*}}, i64 8,
// CHECK: load volatile i64, ptr %
// CHECK-COUNT-2: @__pgas_get({{.*}}, i64 8,
long volatile_between(Long *p) { return p[0] + *(volatile Long *)&p[1] + p[2]; }

// It touches no memory, but it may never return.
__attribute__((noinline)) static long spin(long x) {
    while (1)
        if (x != 42) return x / 3;
}

// CHECK-LABEL: define {{.*}} @past_a_call(
// CHECK: @__pgas_get({{.*}}, i64 8,
// CHECK: @spin(
// CHECK: @__pgas_get({{.*}}, i64 8,
long past_a_call(Long *p) {
    long x = spin(p[0]);
    return x + p[1];
}
