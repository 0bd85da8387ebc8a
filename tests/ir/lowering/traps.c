// LOWERED: -O2
// LOWERED: -O2 -flto
#include <pgas.h>
#include <string.h>

// From an offset to the table's pointer, the store would have that pointer's provenance.
// CHECK-LABEL: define {{.*}} @provenance(
// CHECK: [[PLAIN:%.*]] = inttoptr i64 %{{.*}} to ptr
// CHECK: store i64 1, ptr [[PLAIN]]
void provenance(long pgas_global *p) { *p = 1; }

// CHECK: define {{.*}} @caller(ptr addrspace(100) noundef %0) {{.*}}[[CALLER:#[0-9]+]]
// CHECK: define {{.*}} @reader(ptr addrspace(100) noundef %0, i64 noundef %1) {{.*}}[[READER:#[0-9]+]]
__attribute__((noinline)) static long reader(long pgas_global *p, long i) { return p[i]; }
long caller(long pgas_global *p) { return reader(p, p[9]) + 1; }

// CHECK-LABEL: define {{.*}} @cast_stays_guarded(
// CHECK: br i1
// CHECK: @__pgas_to_plain(
long *cast_stays_guarded(long pgas_global *p, int wanted) { return wanted ? (long *)p : 0; }

// CHECK-LABEL: define {{.*}} @volatile_copy(
// CHECK: load volatile <20 x i8>, ptr %{{.*}}, align 4
// CHECK: store volatile <20 x i8> %{{.*}}, align 4
typedef struct {
    int parts[5];
} Five;
void volatile_copy(volatile Five pgas_global *to, volatile Five pgas_global *from) { *to = *from; }

// CHECK-LABEL: define {{.*}} @prefetch(
// CHECK-NOT: br
// CHECK: @llvm.prefetch.p0(
void prefetch(long pgas_global *p) { __builtin_prefetch(p); }

// clang declares `strlen` with a wide parameter, and LLVM must still know it.
// CHECK-LABEL: define {{.*}} @lengths(
// CHECK: @__pgas_find(
// CHECK: add {{.*}}, 3
size_t lengths(char pgas_global *p) {
    const char *plain = "abc";
    return strlen(p) + strlen(plain);
}

// CHECK-DAG: attributes [[CALLER]] = { mustprogress norecurse nounwind uwtable "
// CHECK-DAG: attributes [[READER]] = { mustprogress noinline norecurse nounwind uwtable "
