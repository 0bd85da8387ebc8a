// Which addresses of a pgas_forall get a step. -9223372036854775808 is the unknown one.
// LOWERED: -O2
#include <pgas.h>

void use(long);

// CHECK-LABEL: @unit(
// CHECK: @pgas_run_({{.*}}, i64 noundef 8,
void unit(double pgas_global *a, size_t n) { pgas_forall(i, 0, n, &a[i + 1]) use(i); }

// CHECK-LABEL: @backwards(
// CHECK: @pgas_run_({{.*}}, i64 noundef -24,
void backwards(double pgas_global *a, int n) { pgas_forall(i, 0, n, &a[3 * (n - i)]) use(i); }

// CHECK-LABEL: @rows(
// CHECK: @pgas_run_({{.*}}, i64 noundef %{{.*}}, i64
void rows(int n, double pgas_global (*a)[n]) { pgas_forall(i, 0, n, &a[i][2]) use(i); }

typedef struct { int width; float pgas_global *cells; } Grid;
static float pgas_global *cell(const Grid *grid, int row, int column) { return &grid->cells[row * grid->width + column]; }

// CHECK-LABEL: @helper(
// CHECK: @pgas_run_({{.*}}, i64 noundef %{{.*}}, i64
void helper(const Grid *grid, int n) { pgas_forall(i, 0, n, cell(grid, i, 1)) use(i); }

// CHECK-LABEL: @square(
// CHECK: @pgas_run_({{.*}}, i64 noundef -9223372036854775808,
void square(double pgas_global *a, size_t n) { pgas_forall(i, 0, n, &a[i * i]) use(i); }

// CHECK-LABEL: @indirect(
// CHECK: @pgas_run_({{.*}}, i64 noundef -9223372036854775808,
void indirect(double pgas_global *a, int *at, size_t n) { pgas_forall(i, 0, n, &a[i + at[i]]) use(i); }

// CHECK-LABEL: @narrow(
// CHECK: @pgas_run_({{.*}}, i64 noundef -9223372036854775808,
void narrow(double pgas_global *a, size_t n) { pgas_forall(i, 0, n, &a[(short)i]) use(i); }

// CHECK-LABEL: @through_memory(
// CHECK: @pgas_run_({{.*}}, i64 noundef -9223372036854775808,
void through_memory(double pgas_global *a, size_t n, int k) { pgas_forall(i, 0, n, &a[(size_t[]){0, i}[k]]) use(i); }
