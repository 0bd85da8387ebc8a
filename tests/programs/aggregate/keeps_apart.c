// FLAGS: -O2
// SHAPES: 1 2x1
#include "../inputs/far.h"

#include <setjmp.h>

typedef long pgas_global Long;
static jmp_buf way_out;

APART void leave_if(long condition) {
    if (condition) longjmp(way_out, 1);
}

APART long volatile_first(Long *p) { return *(volatile Long *)p + p[1]; }             // NO-REMARK: aggregated
APART long volatile_second(Long *p) { return p[0] + *(volatile Long *)&p[1]; }        // NO-REMARK: aggregated
APART long atomic_load(Long *p) { return p[0] + __atomic_load_n(&p[1], 0); }          // NO-REMARK: aggregated
APART void atomic_store(Long *p) { p[0] = 5, __atomic_store_n(&p[1], 6, 0); }         // NO-REMARK: aggregated
APART void volatile_store(Long *p) { *(volatile Long *)p = 7, p[1] = 8; }             // NO-REMARK: aggregated
APART long fenced(Long *p) {
    long first = p[0]; // NO-REMARK: aggregated
    __atomic_thread_fence(__ATOMIC_ACQUIRE);
    return first + p[1];
}
APART long load_past_store(Long *p, Long *q) {
    long first = p[0]; // NO-REMARK: aggregated
    *q = 100;
    return first + p[1];
}
APART long load_past_plain_store(Long *p, long *q) {
    long first = p[0]; // NO-REMARK: aggregated
    *q = 200;
    return first + p[1];
}
APART long load_past_copy(Long *p, Long *q, size_t bytes) {
    long first = p[0]; // NO-REMARK: aggregated
    memset(q, 1, bytes);
    return first + p[1];
}
APART long store_past_load(Long *p, Long *q, long x) {
    p[0] = x; // NO-REMARK: aggregated
    long seen = *q;
    p[1] = seen + 1;
    return seen;
}
APART void store_past_store(Long *p, Long *q, long x) {
    p[0] = x; // NO-REMARK: aggregated
    *q = 2 * x;
    p[1] = 3 * x;
}
// The load of `*q` lies between two members, and must stay below the store.
APART long bystander(Long *p, int pgas_global *q, int pgas_global *r) {
    long first = p[0]; // REMARK: aggregated (2 accesses
    *r = 41;
    int other = *q; // NO-REMARK: aggregated
    return first + other + p[1];
}
APART long past_a_call(Long *p, long stop) {
    long first = p[0]; // NO-REMARK: aggregated
    leave_if(stop);
    return first + p[1];
}
APART void store_before_a_call(Long *p, long x) {
    p[0] = x; // NO-REMARK: aggregated
    leave_if(x);
    p[1] = x;
}

int main(void) {
    Long *p = far_alloc(64), *mine = pgas_alloc(16), *one_each = pgas_all_alloc(pgas_locales(), sizeof *p);
    if (pgas_here() == 0) {
        SENDS(2, p, atomic_store(p));
        SENDS(2, p, printf("%ld\n", atomic_load(p)));
        SENDS(2, p, volatile_store(p));
        SENDS(2, p, printf("%ld\n", volatile_first(p)));
        SENDS(2, p, printf("%ld\n", volatile_second(p)));
        SENDS(2, p, printf("%ld\n", fenced(p)));
        printf("%ld\n", load_past_store(p, p + 1));
        printf("%ld\n", load_past_plain_store(mine, (long *)mine + 1));
        printf("%ld\n", load_past_copy(p, p + 1, 2));
        printf("%ld\n", store_past_load(p, p, 30));
        store_past_store(p, p, 11);
        printf("%ld %ld\n", p[0], p[1]);
        printf("%ld\n", bystander(p, (int pgas_global *)&p[4], (int pgas_global *)&p[4]));
        // The second element is past the array's end.
        if (!setjmp(way_out)) past_a_call(&one_each[pgas_locales() - 1], 1);
        if (!setjmp(way_out)) store_before_a_call(p, 77);
        printf("%ld %ld\n", p[0], p[1]);
    }
    pgas_barrier();
}
