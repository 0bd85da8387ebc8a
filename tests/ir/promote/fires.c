// LOWERED: -O2 -fno-pgas-version -fno-pgas-cache -fno-pgas-bulk -fno-pgas-batch
// LOWERED: -O2 -g -fPIC -fno-pgas-version -fno-pgas-cache -fno-pgas-bulk -fno-pgas-batch
// LOWERED(OFF): -O2 -fno-pgas-promote
#include <pgas.h>

#define CALLED __attribute__((noinline))
typedef struct Node {
    long a, b, c, d, e, f;
    long far[100];
    struct Node pgas_global *next;
} Plain;
typedef Plain pgas_global Node;

// OFF-NOT: .promoted
// OFF: define internal {{.*}} @three(ptr addrspace(100)
// OFF-NOT: .promoted

// CHECK-DAG: define internal {{.*}} @three(i64 %0, i64 %1, i64 %2)
CALLED static long three(Node *p) { return p->a * p->far[20] + p->far[90]; }

// CHECK-DAG: define internal {{.*}} @six_in_one_get(i64 %0, i64 %1, i64 %2, i64 %3, i64 %4, i64 %5)
CALLED static long six_in_one_get(Node *p) { return p->a * p->b + p->c * p->d + p->e * p->f; }

// CHECK-DAG: define internal {{.*}} @in_turn(i64 %0, i64 %1)
CALLED static long in_turn(Node *p) { return p->a * p->next->next->b; }

// CHECK-DAG: define internal {{.*}} @hands_on(i64 %0, i64 %1, i64 %2)
CALLED static long hands_on(Node *p) { return three(p) + 1; }

// CHECK-DAG: define internal {{.*}} @between_certain_fields(i64 %0, i64 %1, i64 %2)
CALLED static long between_certain_fields(Node *p) { return p->a > p->c ? p->b / 3 : 7; }

// CHECK-DAG: define internal {{.*}} @after_a_store_of_another_type(ptr {{.*}}%0, i64 returned %1)
CALLED static long after_a_store_of_another_type(Node *p, float *out) {
    *out = 1;
    return p->a;
}

// CHECK-DAG: define {{.*}} @exported(ptr addrspace(100)
// CHECK-DAG: define internal {{.*}} @exported.promoted(i64 %0, i64 %1)
CALLED long exported(Node *p) { return p->a * p->b; }

// CHECK-DAG: define internal {{.*}} @pointed_to(ptr addrspace(100)
// CHECK-DAG: define internal {{.*}} @pointed_to.promoted(i64 %0, i64 %1)
CALLED static long pointed_to(Node *p) { return p->a - p->b; }
long (*pointer)(Node *) = pointed_to;

long all(Node **p, float *out) {
    return three(p[0]) + six_in_one_get(p[1]) + in_turn(p[2]) + hands_on(p[3]) + between_certain_fields(p[4]) +
           exported(p[5]) + pointed_to(p[6]) + after_a_store_of_another_type(p[7], out);
}
