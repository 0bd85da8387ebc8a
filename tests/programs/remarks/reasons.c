// Each access that is left alone has a reason and a way out.
// SHAPES:
// FLAGS: -O2 -c
#include <pgas.h>
#include <stdatomic.h>
#include <stdio.h>

#define APART __attribute__((noinline)) static

void log_step(int step);

long with_unknown_call(long pgas_global *a, int n) {
    long sum = 0;
    for (int i = 0; i < n; i++) {
        sum += a[i]; // REMARK: the call to `log_step` on line 16 may synchronise // REMARK: `-flto`
        log_step(i);
    }
    return sum;
}

APART void note(int step) { printf("%d\n", step); }

void with_known_call(long pgas_global *a, int n) {
    for (int i = 0; i < n; i++) {
        a[i] = i; // REMARK: `note` on line 26 may synchronise, through the call to `printf` on line 21 // NO-REMARK: -flto
        note(i);
    }
}

void with_reduction(long pgas_global *a, int n) {
    for (int i = 0; i < n; i++) a[i] = pgas_sum(i); // REMARK: the call to a reduction on line 31
}

void with_free(long pgas_global *pgas_global *a, int n) {
    for (int i = 0; i < n; i++) pgas_free(a[i]); // REMARK: the call to `pgas_free` on line 35
}

void ordered(_Atomic long pgas_global *a, int n) {
    for (int i = 0; i < n; i++) a[i * 7 % n]++; // REMARK: it may synchronise; use `memory_order_relaxed`
}

long exported(long pgas_global *a, int i) {
    return a[i]; // REMARK: if another file calls `exported` in a loop, use `-flto`
}

long polled(volatile long pgas_global *flag) {
    return *flag; // REMARK: it is volatile; drop `volatile`
}

void published(_Atomic long pgas_global *flag) {
    *flag = 1; // REMARK: it is an atomic that orders other accesses
}

APART void set_once(long pgas_global *a, int i) {
    a[i] = 1; // REMARK: left as one message an access: it is in no loop;
}

APART void set_often(long pgas_global *a, int i) {
    a[i] = 1; // REMARK: cached, but not batched: a loop calls `set_often`, which is not inlined
}

APART void set_between_barriers(long pgas_global *a, int i) {
    a[i] = 1; // REMARK: in a loop that calls `set_between_barriers`, the call to `pgas_barrier` on line 71
}

void callers(long pgas_global *a, int n) {
    set_once(a, n);
    for (int i = 0; i < n; i++) set_often(a, i);
    for (int i = 0; i < n; i++) {
        set_between_barriers(a, i);
        pgas_barrier();
    }
}

static inline long twice_inlined(long pgas_global *a, int i) {
    return a[i]; // REMARK: moved in bulk; in another loop, left as one message an access: the call to `log_step`
}

long good_and_bad(long pgas_global *a, int n) {
    long sum = 0;
    for (int i = 0; i < n; i++) sum += twice_inlined(a, i);
    for (int i = 0; i < n; i++) log_step(twice_inlined(a, i));
    return sum;
}

struct node {
    struct node pgas_global *next;
};

int length(struct node pgas_global *node) {
    int count = 0;
    for (; node; count++) node = node->next; // REMARK: each access depends on the value read before
    return count;
}
