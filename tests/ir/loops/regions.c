// LOWERED: -O2 -fno-pgas-version
// OPTIMISED(FAST): -O2 -fno-pgas-version
// LOWERED(OFF): -O2 -fno-pgas-cache -fno-pgas-bulk -fno-pgas-batch
// OFF-NOT: __pgas_region
#include <pgas.h>

void elsewhere(void);

// CHECK-LABEL: @sweep(
// CHECK: @__pgas_region_begin(
// CHECK-DAG: @__pgas_strip({{.*}}, i32 2,
// CHECK-DAG: @__pgas_region_end(
// FAST-LABEL: @sweep(
// FAST: fadd <2 x double>
void sweep(double pgas_global *a, const double pgas_global *b, long n) {
    for (long i = 1; i < n; i++) a[i] += b[i - 1] + b[i + 1];
}

// CHECK-LABEL: @calls(
// CHECK-NOT: __pgas_region
// CHECK: {{^}}}
void calls(double pgas_global *a, long n) {
    for (long i = 0; i < n; i++) {
        a[i] = i;
        elsewhere();
    }
}

// CHECK-LABEL: @calls_rarely(
// CHECK: [[FRAME:%.*]] = call ptr @__pgas_region_pause()
// CHECK: call void @elsewhere()
// CHECK: call void @__pgas_region_resume(ptr [[FRAME]])
void calls_rarely(double pgas_global *a, long n) {
    for (long i = 0; i < n; i++) {
        a[i] = i;
        if (i % 1000 == 0) elsewhere();
    }
}

// CHECK-LABEL: @gather(
// CHECK: call void @gather.ahead(
void gather(long *found, const long pgas_global *table, const long *index, long by, long n) {
    for (long i = 0; i < n; i++) found[i] = table[index[i] / (by + i)];
}

// The element of a later index is prefetched.
// CHECK-LABEL: @prefetches(
// CHECK: load volatile i64
// CHECK: @llvm.prefetch
long prefetches(const long pgas_global *table, const long *index, long n) {
    long sum = 0;
    for (long i = 0; i < n; i++) sum += table[index[i]];
    return sum;
}

// CHECK-LABEL: @counts(
// CHECK: @llvm.sadd.with.overflow.i8({{.*}}, i8 -2)
void counts(_Atomic long pgas_global *bins, const long *index, long n) {
    for (long i = 0; i < n; i++) __c11_atomic_fetch_sub(&bins[index[i]], 2, __ATOMIC_RELAXED);
}

// CHECK-LABEL: @adds_much(
// CHECK-NOT: with.overflow
// CHECK: {{^}}}
void adds_much(_Atomic long pgas_global *bins, const long *index, long n) {
    for (long i = 0; i < n; i++) __c11_atomic_fetch_add(&bins[index[i]], 1000, __ATOMIC_RELAXED);
}

// A snapshot must age, even in a loop that writes nothing.
// CHECK-LABEL: @roams(
// CHECK: @__pgas_region_flush(
long roams(const _Atomic long pgas_global *table, const long *index, long n) {
    long sum = 0;
    for (long i = 0; i < n; i++) sum += __c11_atomic_load(&table[index[i]], __ATOMIC_RELAXED);
    return sum;
}

// A wait takes none.
// CHECK-LABEL: @waits_for_each(
// CHECK-NOT: @__pgas_region_flush(
// CHECK: {{^}}}
void waits_for_each(const _Atomic long pgas_global *ready, const long *index, long n) {
    for (long i = 0; i < n; i++) {
        const _Atomic long pgas_global *flag = &ready[index[i]];
        while (!__c11_atomic_load(flag, __ATOMIC_RELAXED)) {}
    }
}

// Running ahead asks before it reads, and has no flag that could make poison.
// CHECK-LABEL: define internal void @gather.ahead(
// CHECK-NOT: {{nsw|nuw}}
// CHECK: @__pgas_readable(
// CHECK-NOT: {{nsw|nuw}}
// CHECK: icmp ne i64 {{.*}}, -1
// CHECK: sdiv
