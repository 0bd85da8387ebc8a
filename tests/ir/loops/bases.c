// LOWERED: -O2 -fno-pgas-cache -fno-pgas-bulk -fno-pgas-batch
#include <pgas.h>

typedef struct { long rows; const long *first; double pgas_global *data; } Matrix;

// CHECK-LABEL: @hoisted(
// CHECK: load ptr addrspace(100), ptr
// CHECK: phi
// CHECK-NOT: load ptr addrspace(100), ptr
// CHECK: {{^}}}
void hoisted(const Matrix *m) {
    for (long i = 0; i < m->rows; i++)
        for (long k = m->first[i]; k < m->first[i + 1]; k++) m->data[k] = i;
}

// Nothing shows that `m` points anywhere.
// CHECK-LABEL: @perhaps_null(
// CHECK-NOT: load ptr addrspace(100), ptr
// CHECK: phi
void perhaps_null(const Matrix *m, const long *first, long rows) {
    for (long i = 0; i < rows; i++)
        for (long k = first[i]; k < first[i + 1]; k++) m->data[k] = i;
}

// CHECK-LABEL: @perhaps_written(
// CHECK-NOT: load ptr addrspace(100), ptr
// CHECK: phi
void perhaps_written(const Matrix *m, char *marks) {
    for (long i = 0, rows = m->rows; i < rows; i++)
        for (long k = 0; k < marks[i]; k++) marks[k] = m->data[k];
}
