// OPTIMISED: -O2 -fno-pgas-version -fno-pgas-cache -fno-pgas-bulk -fno-pgas-batch
#include <pgas.h>
#include <string.h>

typedef struct {
    long parts[50];
} Large;
void take(Large);
void use(long double);

// CHECK-LABEL: define {{.*}} @in_a_loop(
// CHECK-NEXT: [[BUFFER:%.*]] = alloca [10 x i8], align 16
// CHECK-NOT: alloca
// CHECK: @llvm.lifetime.start{{.*}}[[BUFFER]])
// CHECK-NEXT: @__pgas_get(ptr {{.*}}[[BUFFER]],
// CHECK: @llvm.lifetime.end{{.*}}[[BUFFER]])
void in_a_loop(long double pgas_global *p, long n) {
    while (n--) use(p[n]);
}

// CHECK-LABEL: define {{.*}} @by_value(
// CHECK-NEXT: [[COPY:%.*]] = alloca %struct.Large
// CHECK-NOT: alloca
// CHECK: @__pgas_get(ptr {{.*}}[[COPY]], {{.*}}, i64 400,
// CHECK-NOT: memcpy
// CHECK: @take(ptr {{.*}}[[COPY]])
void by_value(Large pgas_global *p) { take(*p); }

// LLVM's own passes remove the local copy.
// CHECK-LABEL: define {{.*}} @constant_data(
// CHECK-NOT: alloca
// CHECK: @__pgas_put({{.*}}@__const.constant_data.text, i64 300,
void constant_data(char pgas_global *p) {
    char text[300] = {[0 ... 6] = 'y', [7 ... 299] = 'x'};
    memcpy(p, text, sizeof text);
}
