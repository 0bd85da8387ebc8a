// LOWERED(CHECK,PIE): -O2 -fPIE
// LOWERED(CHECK,PIC): -O2 -fPIC
// LOWERED(DEBUG): -O2 -g
#include <pgas.h>

// CHECK-DAG: @flag = internal externally_initialized global i64 0, section "pgas_statics", align 8
// CHECK-DAG: @exported = externally_initialized global i64 3, section "pgas_statics"
// CHECK-DAG: @elsewhere = external externally_initialized global i64, align 8
// CHECK-DAG: @pointer = {{.*}}externally_initialized global ptr addrspace(100) null
// CHECK-DAG: { ptr @pointer, ptr @exported, i64 8 }], section "pgas_relocations"
// DEBUG: @exported = {{.*}}, !dbg
// DEBUG-DAG: !DIGlobalVariable(name: "exported"
// DEBUG-DAG: !DILocalVariable(name: "index"
static long pgas_global flag;
long pgas_global exported = 3, *const pointer = &exported + 1;
extern long pgas_global elsewhere;
static const short pgas_global primes[] = {2, 3, 5, 7};

// CHECK-LABEL: define {{.*}} @set(
// CHECK: @__pgas_statics_delta
// CHECK: store i64 4096,
void set(void) { flag = 4096; }
long get(void) { return flag; }

// CHECK-LABEL: define {{.*}} @may_be_preempted(
// PIE: @__pgas_statics_delta
// PIC: @__pgas_to_wide(ptr {{.*}}@exported)
long may_be_preempted(void) { return exported; }

// CHECK-LABEL: define {{.*}} @declared(
// CHECK: @__pgas_to_wide(ptr {{.*}}@elsewhere)
long declared(void) { return elsewhere; }

// CHECK-LABEL: define {{.*}} @constant(
// CHECK-NOT: __pgas
// CHECK: ret i32
int constant(long index) { return primes[index]; }
