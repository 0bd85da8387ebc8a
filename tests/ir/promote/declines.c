// LOWERED: -O2 -fno-pgas-version
#include <pgas.h>

// Every function here is exported, so a promoted one would leave a copy.
// CHECK-NOT: .promoted
// CHECK: define {{.*}} @all(
// CHECK-NOT: .promoted

#define CALLED __attribute__((noinline))
typedef struct {
    long a, b, c;
    long far[100];
} Plain;
typedef Plain pgas_global Record;

void unknown(void);
CALLED static void stops_if(long x) {
    if (x == 42) __builtin_trap();
}

CALLED long may_be_null(Record *p) { return p ? p->a : 0; }
CALLED long conditional(Record *p, int c) { return c ? p->a : 0; }
CALLED long may_be_past_the_end(Record *p) { return p->a ? p->b / 3 : 0; }
CALLED long after_a_store(Record *p, long pgas_global *q) { return *q = 1, p->a; }
CALLED long after_a_plain_store(Record *p, long *q) { return *q = 1, p->a; }
CALLED long after_a_call(Record *p) { return unknown(), p->a; }
CALLED long after_a_check(Record *p, long x) { return stops_if(x), p->a; }
CALLED long after_a_fence(Record *p) { return __atomic_thread_fence(__ATOMIC_ACQUIRE), p->a; }
CALLED long after_a_wait(Record *p, _Atomic int *flag) {
    while (!*flag) {}
    return p->a;
}
CALLED long written_later_in_a_loop(Record *p, long *q, long n) {
    long sum = 0;
    do sum += p->a, q[n] = sum;
    while (--n);
    return sum;
}
CALLED long is_volatile(volatile Record *p) { return p->a; }
CALLED long is_atomic(Record *p) { return __atomic_load_n(&p->a, __ATOMIC_RELAXED); }
CALLED long writes(Record *p) { return p->b = p->a; }
CALLED long indexed(Record *p, long i) { return p->far[i]; }
CALLED long four_gets(Record *p) { return p->a * p->far[20] + p->far[50] * p->far[90]; }
CALLED __attribute__((weak)) long replaceable(Record *p) { return p->a; }
CALLED long variadic(Record *p, ...) { return p->a; }

long all(Record *p, long pgas_global *q, long *r, _Atomic int *flag, long x) {
    return may_be_null(p) + conditional(p, x) + may_be_past_the_end(p) + after_a_store(p, q) +
           after_a_plain_store(p, r) + after_a_call(p) + after_a_check(p, x) + after_a_fence(p) +
           after_a_wait(p, flag) + written_later_in_a_loop(p, r, x) + is_volatile(p) + is_atomic(p) + writes(p) +
           indexed(p, x) + four_gets(p) + replaceable(p) + variadic(p, x);
}
